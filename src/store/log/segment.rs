//! One file of the log.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::frame::{self, Record};

pub struct Segment {
    /// Its position in the whole log, which is where the frames of the one before it end.
    pub start: u64,
    pub salt: u32,
    pub path: PathBuf,
    pub file: File,
}

impl Segment {
    pub fn create(dir: &Path, start: u64) -> io::Result<Arc<Self>> {
        let salt = rand::random();
        let path = dir.join(format!("{start:016x}-{salt:08x}.log"));
        let file = File::create_new(&path)?;
        File::open(dir)?.sync_all()?;
        Ok(Arc::new(Self { start, salt, path, file }))
    }

    /// Oldest first.
    pub fn list(dir: &Path) -> io::Result<Vec<Arc<Self>>> {
        let parse = |path: &Path| {
            let (start, salt) =
                path.file_name()?.to_str()?.strip_suffix(".log")?.split_once('-')?;
            u64::from_str_radix(start, 16).ok().zip(u32::from_str_radix(salt, 16).ok())
        };
        let mut segments = Vec::new();
        for entry in fs::read_dir(dir)? {
            let path = entry?.path();
            if let Some((start, salt)) = parse(&path) {
                let file = File::options().read(true).write(true).open(&path)?;
                segments.push(Arc::new(Self { start, salt, path, file }));
            }
        }
        segments.sort_by_key(|segment| segment.start);
        Ok(segments)
    }

    pub fn read(&self, frame: Range<usize>) -> io::Result<Vec<Record>> {
        let mut bytes = vec![0; frame.len()];
        self.file.read_exact_at(&mut bytes, frame.start as u64)?;
        let decoded = frame::decode(&bytes, self.salt, frame.start);
        Ok(decoded.map_err(|_| io::Error::other(self.damage_at(frame.start)))?.0)
    }

    pub fn damage_at(&self, offset: usize) -> String {
        let name = self.path.file_name().unwrap_or_default().display();
        format!("log/{name} cannot be read at byte {offset}")
    }
}
