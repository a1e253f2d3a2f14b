//! Ways to spell samples, and those that several targets use.

use std::io::{BufReader, Cursor};

use bytes::Bytes;
use zip::ZipArchive;

use super::target::Check;
use crate::store::{Chunk, Keyring, backup};

pub fn labelled(label: impl AsRef<[u8]>, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [label.as_ref(), bytes.as_ref()].concat()
}

/// As [`texts`](super::target::texts) reads them.
pub fn joined(label: &str, texts: &[&str]) -> Vec<u8> {
    labelled(label, Vec::from_iter(texts.iter().map(|text| text.as_bytes())).join(&0xff_u8))
}

/// Spelled as in the tests of the formats, with names for the fields that many have.
pub fn from_hex(text: &str) -> Vec<u8> {
    let digits = text.split_whitespace().map(|word| match word {
        "AUTHOR" => "01026369007f000001e807",
        "CONFIG" => "076465762f472f61",
        "INSTANCE" => "0161500143",
        "MD5" => "9dd4e461268c8034f5c8564e155c67a6",
        "ONE" => "000000000000f03f",
        "SERVICE" => "056e2f672f73",
        digits => digits,
    });
    hex::decode(String::from_iter(digits)).expect("a sample is not hex")
}

/// `start`, and as many zeros as `check` needs. In postcard they spell the emptiest value of a type.
pub fn filled_with_zeros(start: &[u8], check: Check) -> Option<Vec<u8>> {
    (0..150).map(|zeros| labelled(start, vec![0_u8; zeros])).find(|bytes| check(bytes))
}

/// Without the version that a record begins with.
pub const COMMANDS: &[&str] = &[
    "00 CONFIG 00 00 0178 MD5 05 010131 010132 010133 010134 010135 010136 010137 0102 AUTHOR",
    "01 CONFIG 01 AUTHOR",
    "03 01 CONFIG 07 AUTHOR",
    "04 0169 00 02",
    "05 0169 016e 00 AUTHOR",
    "08 01 CONFIG 07 0107",
    "09 02 016e 0168 010168 AUTHOR",
    "09 06 0172 012a01 AUTHOR",
    "0a 0161017300 AUTHOR",
    "0c 01 01 CONFIG 01 CONFIG 0000 AUTHOR 016d 0104 00",
    "10 0f 01 01 CONFIG 00 AUTHOR 016d 0104 00 02 00 CONFIG 0107 01 CONFIG 0101 00 00",
    "11 05 01 SERVICE 00080163 00 01 INSTANCE ONE 01 00 01 00 01016b0176 0107 0172",
    "12 SERVICE 03 0143 0101700009 0150 00 AUTHOR",
    "12 SERVICE 04 0101 INSTANCE 00 01 ONE 00 00 00 01016b AUTHOR",
    "13 SERVICE 01 INSTANCE 05",
    "14 09 0d 07",
    "15 010203 00 0178",
    "16 010203 010173",
];

/// The rows of a backup by a released version, but for one large content.
pub fn released_rows() -> Vec<(Bytes, Bytes)> {
    let zip: &[u8] = include_bytes!("../../tests/fixtures/format-1/backup.zip");
    let (mut zip, mut rows) = (ZipArchive::new(Cursor::new(zip)).unwrap(), Vec::new());
    let keep = |chunk| {
        if let Chunk::Rows(more) = chunk {
            rows.extend(more.into_iter().filter(|(_, value)| value.len() < 4096));
        }
        Ok(())
    };
    backup::read(BufReader::new(zip.by_index(0).unwrap()), &Keyring::default(), keep).unwrap();
    rows
}
