//! A frame holds the records of one write, which one sync makes durable.
//!
//! | Bytes | Hold |
//! |---|---|
//! | 4 | `QLOG` |
//! | 4 | the length of the body |
//! | 4 | the CRC-32 of the body |
//! | 4 | the CRC-32 of the bytes above and the frame's offset, begun at the segment's salt |
//! | length | the body: its records in postcard, then 1 to 16 bytes of `0xff` |
//!
//! Numbers are little-endian. Frames are aligned, so a header never lies in two sectors of a disk.
//! The salt keeps a config's content from passing for a frame.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

pub const ALIGNMENT: usize = 16;
const HEADER_BYTES: usize = 16;
const MAGIC: &[u8] = b"QLOG";

/// The least that a disk writes whole or not at all.
const SECTOR_BYTES: usize = 512;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    /// They replace whatever the log holds from the index `first` on.
    Entries {
        first: u64,
        entries: Vec<Bytes>,
    },
    /// Removes the entry with this index, and all later ones.
    Truncate(u64),
    /// Removes the entry with this index, and all earlier ones.
    Purge(u64),
    Note(String, Bytes),
}

impl Record {
    /// A little more than it takes in a frame.
    pub fn size(&self) -> usize {
        16 + match self {
            Self::Entries { entries, .. } => entries.iter().map(|entry| 4 + entry.len()).sum(),
            Self::Note(name, value) => name.len() + value.len(),
            Self::Truncate(_) | Self::Purge(_) => 0,
        }
    }
}

/// Why some bytes are not a frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    /// The file ends, or a sector is still zeros. A power cut leaves that, and so may a bad disk.
    Incomplete,
    /// No interrupted write leaves that.
    Corrupt,
}

pub fn encode(records: &[Record], salt: u32, offset: usize) -> Vec<u8> {
    let size = 3 * HEADER_BYTES + records.iter().map(Record::size).sum::<usize>();
    let mut frame = Vec::with_capacity(size);
    frame.resize(HEADER_BYTES, 0);
    let mut frame = postcard::to_io(records, frame).expect("a Vec takes any record");
    // With the padding, the last sector of a whole frame is never all zeros.
    frame.resize((frame.len() + 1).next_multiple_of(ALIGNMENT), 0xff);
    let (header, body) = frame.split_at_mut(HEADER_BYTES);
    header.copy_from_slice(&self::header(body.len() as u32, crc32fast::hash(body), salt, offset));
    frame
}

fn header(length: u32, body_crc: u32, salt: u32, offset: usize) -> Vec<u8> {
    let mut header = [MAGIC, &length.to_le_bytes(), &body_crc.to_le_bytes()].concat();
    let mut crc = crc32fast::Hasher::new_with_initial(salt);
    crc.update(&header);
    crc.update(&(offset as u64).to_le_bytes());
    header.extend(crc.finalize().to_le_bytes());
    header
}

/// The records and the size of the frame that `bytes` begin with.
pub fn decode(bytes: &[u8], salt: u32, offset: usize) -> Result<(Vec<Record>, usize), Flaw> {
    let is_blank = |bytes: &[u8]| bytes.iter().all(|&byte| byte == 0);
    let found = bytes.get(..HEADER_BYTES).filter(|it| !is_blank(it)).ok_or(Flaw::Incomplete)?;
    let [length, body_crc] = [1, 2].map(|field| u32::from_le_bytes(found.as_chunks().0[field]));
    if !found.starts_with(MAGIC) || found != header(length, body_crc, salt, offset) {
        return Err(Flaw::Corrupt);
    }
    let frame = bytes.get(..HEADER_BYTES + length as usize).ok_or(Flaw::Incomplete)?;
    let body = &frame[HEADER_BYTES..];
    if crc32fast::hash(body) != body_crc {
        let later_sectors = frame.get(SECTOR_BYTES - offset % SECTOR_BYTES..).unwrap_or_default();
        let is_torn = later_sectors.chunks(SECTOR_BYTES).any(is_blank);
        return Err(if is_torn { Flaw::Incomplete } else { Flaw::Corrupt });
    }
    Ok((postcard::from_bytes(body).map_err(|_| Flaw::Corrupt)?, frame.len()))
}

/// The first frame of a segment whose salt is 7.
#[cfg(any(test, feature = "fuzzing"))]
impl Record {
    pub fn encode_frame(records: &[Self]) -> Vec<u8> {
        encode(records, 7, 0)
    }

    pub fn decode_frame(bytes: &[u8]) -> Option<(Vec<Self>, usize)> {
        decode(bytes, 7, 0).ok()
    }

    /// With the right checksums, whatever `body` holds.
    pub fn frame_around(body: &[u8]) -> Vec<u8> {
        [header(body.len() as u32, crc32fast::hash(body), 7, 0), body.to_vec()].concat()
    }
}
