//! The newest file of a stopped node's Raft log, for damaging it.

use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

pub const PAGE: usize = 4096;

pub struct LogFile {
    file: File,
    /// As it was found, without the zeros at its end.
    pub bytes: Vec<u8>,
}

impl LogFile {
    /// `None` if the node has not got as far as making one.
    pub fn of(data_dir: &Path) -> Option<Self> {
        let paths = fs::read_dir(data_dir.join("log")).ok()?.map(|it| it.unwrap().path());
        let path = paths.filter(|it| it.extension() == Some("log".as_ref())).max()?;
        let mut bytes = fs::read(&path).unwrap();
        bytes.truncate(bytes.iter().rposition(|&byte| byte != 0)? + 1);
        Some(Self { file: File::options().write(true).open(path).unwrap(), bytes })
    }

    pub fn find(&self, text: &str) -> usize {
        memchr::memmem::find(&self.bytes, text.as_bytes()).expect("the text is in the log")
    }

    /// Where the header of the frame that holds `text` is. Its length is in bytes 4 to 7.
    pub fn header_before(&self, text: &str) -> usize {
        memchr::memmem::rfind(&self.bytes[..self.find(text)], b"QLOG").unwrap()
    }

    pub fn flip(&self, at: usize, bit: u8) {
        self.write(at, &[self.bytes[at] ^ (1 << bit)]);
    }

    pub fn blank(&self, range: Range<usize>) {
        self.write(range.start, &vec![0; range.len()]);
    }

    pub fn write(&self, at: usize, bytes: &[u8]) {
        self.file.write_all_at(bytes, at as u64).unwrap();
    }
}
