//! The backup file: a line that names the format, then the chunks of a snapshot, each behind its
//! length in four bytes. The last chunk is the checksum of the others.
//!
//! An encrypted backup has a data key of its own, which seals every value. Two rows without a name
//! enclose the others: the wrapped key, and the sealed digest of the state. So anybody can check
//! that the file is whole, and nobody can leave a row out without the key.

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use bytes::Bytes;
use serde::Serialize;

use super::cipher::Cipher;
use super::keys::Keyring;
use super::snapshot::Checksum;
use super::{Chunk, Export, Key, Store, Table, codec};

const HEADER: &[u8] = b"quorate backup, format 1\n";
const ENCRYPTED_HEADER: &[u8] = b"quorate backup, format 1, encrypted\n";

/// Far above any real chunk. It keeps a damaged length from being believed.
const CHUNK_BYTES_MAX: u32 = 64 << 20;

/// The pieces of a backup of the state at one instant. Each waits for the disk.
pub struct Writer {
    /// `None` after the last piece.
    export: Option<Export>,
    cipher: Cipher,
    checksum: Checksum,
    has_begun: bool,
    /// A row, and the value that the backup has for it instead.
    substitute: Option<(Vec<u8>, Bytes)>,
}

impl Writer {
    pub fn new(store: &Arc<Store>) -> io::Result<Self> {
        let cipher = Cipher::generate(store.keys.current.as_ref());
        let (export, checksum) = (Some(Export::new(store)?), Checksum::new());
        Ok(Self { export, cipher, checksum, has_begun: false, substitute: None })
    }

    /// Keeps the value of a row from whoever gets the file, unless encryption does that already.
    pub fn withhold<K: Key, V: Serialize>(&mut self, table: Table<K, V>, key: &K, instead: &V) {
        if self.cipher.key_id().is_none() {
            self.substitute = Some((table.row(key), codec::encode(instead).into()));
        }
    }

    pub fn next_piece(&mut self) -> io::Result<Option<Vec<u8>>> {
        let (Some(export), cipher) = (&mut self.export, self.cipher.clone()) else {
            return Ok(None);
        };
        if !std::mem::replace(&mut self.has_begun, true) {
            return Ok(Some(match cipher.wrapped() {
                Some(key) => [ENCRYPTED_HEADER, &self.nameless(key)].concat(),
                None => HEADER.into(),
            }));
        }
        Ok(Some(match export.next_chunk()? {
            Chunk::Rows(mut rows) => {
                if let Some((name, instead)) = &self.substitute {
                    rows.iter_mut().filter(|it| it.0 == name).for_each(|it| it.1 = instead.clone());
                }
                let seal =
                    |(row, value): (Bytes, _)| (row.clone(), cipher.seal_shared(&row, value));
                self.rows(rows.into_iter().map(seal).collect())
            }
            Chunk::End(digest) => {
                self.export = None;
                let sealed =
                    cipher.key_id().map(|_| cipher.seal(&[], &codec::encode(&digest)).into_owned());
                let last_row = sealed.map(|it| self.nameless(&it)).unwrap_or_default();
                [last_row, frame(&Chunk::End(self.checksum.value()))].concat()
            }
        }))
    }

    fn nameless(&mut self, value: &[u8]) -> Vec<u8> {
        self.rows(vec![(Bytes::new(), Bytes::copy_from_slice(value))])
    }

    fn rows(&mut self, rows: Vec<(Bytes, Bytes)>) -> Vec<u8> {
        rows.iter().for_each(|(row, value)| self.checksum.add(row, value));
        frame(&Chunk::Rows(rows))
    }
}

fn frame(chunk: &Chunk) -> Vec<u8> {
    let bytes = codec::encode(chunk);
    [&(bytes.len() as u32).to_be_bytes(), bytes.as_slice()].concat()
}

pub struct Summary {
    /// In the table that was asked about.
    pub rows: usize,
    pub is_encrypted: bool,
}

/// Fails unless the file is whole. It needs no key. `counted` is the prefix of a table.
pub fn check(mut file: impl BufRead, counted: &str) -> io::Result<Summary> {
    let (is_encrypted, mut rows) = (read_header(&mut file)?, 0);
    read_chunks(file, |chunk| {
        if let Chunk::Rows(all) = chunk {
            rows += all.iter().filter(|(row, _)| row.starts_with(counted.as_bytes())).count();
        }
        Ok(())
    })?;
    Ok(Summary { rows, is_encrypted })
}

/// Hands each chunk of the state to `take`. Fails unless the file is whole.
pub fn read(
    mut file: impl BufRead,
    keys: &Keyring,
    mut take: impl FnMut(Chunk) -> io::Result<()>,
) -> io::Result<()> {
    if !read_header(&mut file)? {
        return read_chunks(file, take);
    }
    let (mut cipher, mut digest, mut checksum) = (None::<Cipher>, None, Checksum::new());
    read_chunks(file, |chunk| match (chunk, &cipher) {
        (Chunk::Rows(rows), None) => {
            let opened = Cipher::unwrap(&rows.first().ok_or_else(altered)?.1, keys);
            cipher = Some(opened.map_err(|why| match why.kind() {
                io::ErrorKind::PermissionDenied => {
                    io::Error::other(format!("it is encrypted {why}"))
                }
                _ => altered(),
            })?);
            Ok(())
        }
        (Chunk::Rows(mut rows), Some(cipher)) => {
            for (row, value) in &mut rows {
                *value = cipher.open(row, value).map_err(|_| altered())?.into_owned().into();
            }
            if let [(row, value)] = &*rows
                && row.is_empty()
            {
                digest = Some(codec::decode(value)?);
                return Ok(());
            }
            rows.iter().for_each(|(row, value)| checksum.add(row, value));
            take(Chunk::Rows(rows))
        }
        (Chunk::End(_), _) if digest == Some(checksum.value()) => {
            take(Chunk::End(checksum.value()))
        }
        (Chunk::End(_), _) => Err(altered()),
    })
}

/// Hands `take` the key and the value of each row of the table with that prefix. They can be
/// trusted only once this has succeeded.
pub fn scan(
    file: impl BufRead,
    keys: &Keyring,
    prefix: &str,
    mut take: impl FnMut(&[u8], Bytes) -> io::Result<()>,
) -> io::Result<()> {
    read(file, keys, |chunk| {
        let Chunk::Rows(rows) = chunk else { return Ok(()) };
        for (row, value) in rows {
            if let Some(key) = row.strip_prefix(prefix.as_bytes()) {
                take(key, value)?;
            }
        }
        Ok(())
    })
}

/// Whether it is encrypted.
fn read_header(file: &mut impl BufRead) -> io::Result<bool> {
    let mut line = Vec::new();
    file.take(100).read_until(b'\n', &mut line)?;
    match &*line {
        HEADER | ENCRYPTED_HEADER => Ok(line == ENCRYPTED_HEADER),
        _ => {
            Err(io::Error::other("it is not a quorate backup of a format that this version reads"))
        }
    }
}

fn read_chunks(
    mut file: impl Read,
    mut take: impl FnMut(Chunk) -> io::Result<()>,
) -> io::Result<()> {
    let mut next = |length: usize| {
        let mut bytes = Vec::new();
        file.by_ref().take(length as u64).read_to_end(&mut bytes).map(|_| bytes)
    };
    let (truncated, mut checksum) =
        (|| io::Error::other("the backup is truncated"), Checksum::new());
    loop {
        let length = u32::from_be_bytes(next(4)?.try_into().map_err(|_| truncated())?);
        if length > CHUNK_BYTES_MAX {
            return Err(altered());
        }
        let bytes = next(length as usize)?;
        if bytes.len() < length as usize {
            return Err(truncated());
        }
        let chunk = codec::decode(&bytes).map_err(|_| altered())?;
        match &chunk {
            Chunk::Rows(rows) => rows.iter().for_each(|(key, value)| checksum.add(key, value)),
            Chunk::End(digest) if *digest == checksum.value() && next(1)?.is_empty() => {
                return take(chunk);
            }
            Chunk::End(_) => return Err(altered()),
        }
        take(chunk)?;
    }
}

fn altered() -> io::Error {
    io::Error::other("the backup has been altered or damaged")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::node::samples::publish_into;

    /// One row, `m` = `v`.
    const FILE: &[u8] =
        b"quorate backup, format 1\n\0\0\0\x07\x01\x00\x01\x01m\x01v\0\0\0\x22\x01\x01\
        \x86\x2a\x8b\x4f\x1d\xdb\x22\xb9\x8c\x3b\x42\xe0\xf4\x03\x8d\x01\
        \x5c\xee\x9f\x82\xc3\x61\x4e\x71\x5b\x61\xf9\x74\x29\x56\xf9\xbe";

    #[test]
    fn a_backup_is_read_only_if_every_byte_is_as_written() {
        let mut written = HEADER.to_vec();
        let rewrite = |chunk| {
            written.extend(frame(&chunk));
            Ok(())
        };
        read(FILE, &Keyring::default(), rewrite).unwrap();
        assert_eq!((&*written, check(FILE, "m").unwrap().rows), (FILE, 1));

        let is_refused = |file: &[u8]| check(file, "m").is_err();
        assert!(is_refused(&[FILE, b"\n"].concat()));
        for position in 0..FILE.len() {
            assert!(is_refused(&FILE[..position]), "cut at {position}");
            for bit in 0..8 {
                let mut file = FILE.to_vec();
                file[position] ^= 1 << bit;
                assert!(is_refused(&file), "bit {bit} of byte {position}");
            }
        }
    }

    #[test]
    fn no_row_can_be_left_out_of_an_encrypted_one_even_with_a_new_checksum() {
        let keys = Keyring { current: Some("1".repeat(64).parse().unwrap()), old: None };
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path(), &keys).unwrap();
        publish_into(&store, &[("a", "x"), ("b", "y")], 1);
        let mut writer = Writer::new(&store).unwrap();
        let file = Vec::from_iter(std::iter::from_fn(|| writer.next_piece().unwrap()).flatten());
        let mut rows = Vec::new();
        let collect = |chunk| {
            rows.extend(if let Chunk::Rows(more) = chunk { more } else { Vec::new() });
            Ok(())
        };
        read_chunks(&file[ENCRYPTED_HEADER.len()..], collect).unwrap();

        for left_out in 0..=rows.len() {
            let (mut forged, mut checksum) = (ENCRYPTED_HEADER.to_vec(), Checksum::new());
            for (_, row) in rows.iter().enumerate().filter(|it| it.0 != left_out) {
                checksum.add(&row.0, &row.1);
                forged.extend(frame(&Chunk::Rows(vec![row.clone()])));
            }
            forged.extend(frame(&Chunk::End(checksum.value())));
            assert!(check(&*forged, "m").unwrap().is_encrypted);
            assert_eq!(read(&*forged, &keys, |_| Ok(())).is_ok(), left_out == rows.len());
        }
    }
}
