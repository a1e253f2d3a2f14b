//! Backup files, and the chunks of a snapshot that they consist of.

use std::sync::LazyLock;

use bytes::Bytes;
use ring::digest::{Context, SHA256};

use super::samples::{labelled, released_rows};
use super::target::{Target, by_label, decoded};
use crate::store::for_fuzzing::Cipher;
use crate::store::{Chunk, Digest, Keyring, backup, codec};

pub const BACKUP: Target = Target::new(check, samples);

const PLAIN: &str = "quorate backup, format 1\n";
const ENCRYPTED: &str = "quorate backup, format 1, encrypted\n";

static KEYS: LazyLock<Keyring> =
    LazyLock::new(|| Keyring { current: "1".repeat(64).parse().ok(), old: None });
static CIPHER: LazyLock<Cipher> = LazyLock::new(|| Cipher::generate(KEYS.current.as_ref()));

type Row = (Bytes, Bytes);

fn check(bytes: &[u8]) -> bool {
    by_label(bytes, &[("F", file), ("C", chunk), ("S", sealed_chunk)])
}

fn file(bytes: &[u8]) -> bool {
    read(bytes).is_some()
}

/// Rows come back from a backup as they went in.
fn chunk(bytes: &[u8]) -> bool {
    let Some(Chunk::Rows(rows)) = decoded::<Chunk>(bytes) else { return false };
    assert_eq!(read(&write(PLAIN, &rows)).as_ref(), Some(&rows));
    if rows.iter().all(|(name, _)| !name.is_empty()) {
        assert_eq!(read(&write(ENCRYPTED, &seal(&rows))).as_ref(), Some(&rows));
    }
    true
}

/// As somebody without the key could write it, with the right checksum.
fn sealed_chunk(bytes: &[u8]) -> bool {
    let Some(Chunk::Rows(rows)) = decoded::<Chunk>(bytes) else { return false };
    file(&write(ENCRYPTED, &rows))
}

/// Checking a file must agree with restoring it, except that it cannot tell what takes the key.
fn read(file: &[u8]) -> Option<Vec<Row>> {
    let mut rows = Vec::new();
    let keep = |chunk| {
        if let Chunk::Rows(more) = chunk {
            rows.extend(more);
        }
        Ok(())
    };
    let is_read = backup::read(file, &KEYS, keep).is_ok();
    match backup::check(file, "") {
        Ok(summary) if summary.is_encrypted => {}
        Ok(summary) => assert!(is_read && summary.rows == rows.len()),
        Err(_) => assert!(!is_read),
    }
    is_read.then_some(rows)
}

fn write(header: &str, rows: &[Row]) -> Vec<u8> {
    let mut file = header.as_bytes().to_vec();
    let chunks = rows.iter().map(|row| Chunk::Rows(vec![row.clone()]));
    for chunk in chunks.chain([Chunk::End(digest(rows))]) {
        let bytes = codec::encode(&chunk);
        file.extend((bytes.len() as u32).to_be_bytes());
        file.extend(bytes);
    }
    file
}

fn seal(rows: &[Row]) -> Vec<Row> {
    let key = (Bytes::new(), Bytes::copy_from_slice(CIPHER.wrapped().unwrap()));
    let last = (Bytes::new(), Bytes::from(codec::encode(&digest(rows))));
    let sealed = |(name, value): &Row| (name.clone(), CIPHER.seal_shared(name, value.clone()));
    [key].into_iter().chain(rows.iter().chain([&last]).map(sealed)).collect()
}

fn digest(rows: &[Row]) -> Digest {
    let mut context = Context::new(&SHA256);
    for part in rows.iter().flat_map(|(name, value)| [name, value]) {
        context.update(&(part.len() as u64).to_be_bytes());
        context.update(part);
    }
    Digest(context.finish().as_ref().try_into().unwrap())
}

fn samples() -> Vec<Vec<u8>> {
    let forms = |rows: &[Row]| {
        [
            labelled("F", write(PLAIN, rows)),
            labelled("F", write(ENCRYPTED, &seal(rows))),
            labelled("C", codec::encode(&Chunk::Rows(rows.to_vec()))),
            labelled("S", codec::encode(&Chunk::Rows(seal(rows)))),
        ]
    };
    released_rows().chunks(3).step_by(10).flat_map(forms).collect()
}
