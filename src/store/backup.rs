//! The backup file: a line that names the format, then the chunks of a snapshot, each behind its
//! length in four bytes. The last chunk is the checksum of the others.

use std::io;
use std::io::Read;

use super::snapshot::Checksum;
use super::{Chunk, codec};

pub const HEADER: &[u8] = b"quorate backup, format 1\n";

/// Far above any real chunk. It keeps a damaged length from being believed.
const CHUNK_BYTES_MAX: u32 = 64 << 20;

pub fn frame(chunk: &Chunk) -> Vec<u8> {
    let bytes = codec::encode(chunk);
    [&(bytes.len() as u32).to_be_bytes(), bytes.as_slice()].concat()
}

/// Hands each chunk of `file` to `take`. Fails unless the file is whole. Returns the number of rows
/// in the table whose prefix is `counted`.
pub fn read(
    mut file: impl Read,
    counted: &str,
    mut take: impl FnMut(Chunk) -> io::Result<()>,
) -> io::Result<usize> {
    let mut next = |length: usize| {
        let mut bytes = Vec::new();
        file.by_ref().take(length as u64).read_to_end(&mut bytes).map(|_| bytes)
    };
    if next(HEADER.len())? != HEADER {
        return Err(io::Error::other(
            "it is not a quorate backup of a format that this version reads",
        ));
    }

    let truncated = || io::Error::other("the backup is truncated");
    let altered = || io::Error::other("the backup has been altered or damaged");
    let (mut checksum, mut count) = (Checksum::new(), 0);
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
            Chunk::Rows(rows) => {
                rows.iter().for_each(|(key, value)| checksum.add(key, value));
                count += rows.iter().filter(|(key, _)| key.starts_with(counted.as_bytes())).count();
            }
            Chunk::End(digest) if *digest == checksum.value() && next(1)?.is_empty() => {
                return take(chunk).map(|()| count);
            }
            Chunk::End(_) => return Err(altered()),
        }
        take(chunk)?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        assert_eq!(read(FILE, "m", rewrite).unwrap(), 1);
        assert_eq!(written, FILE);

        let is_refused = |file: &[u8]| read(file, "m", |_| Ok(())).is_err();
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
}
