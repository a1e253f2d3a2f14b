//! The Raft log and a node's notes, in append-only files.
//!
//! The log is a row of [`segment`]s, each a row of [`frame`]s. One [`writer`] appends to the last,
//! and an [`index`] in memory says where each entry is. [`recovery`] rebuilds that index.

mod frame;
mod index;
mod progress;
mod recovery;
mod segment;
#[cfg(test)]
mod tests;
mod writer;

use std::ops::{ControlFlow, Range};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::{fs, io};

use bytes::Bytes;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::frame::Record;
use self::index::Index;
use self::progress::{Progress, Slot};
pub use self::recovery::Recovered;
use self::segment::Segment;
use self::writer::{Request, Writer};
use super::cipher::Cipher;
use crate::runtime::Worker;

pub struct Log {
    /// Of what is on the disk.
    index: Arc<Mutex<Index>>,
    progress: Arc<Progress>,
    /// For entries. Notes hold nothing secret.
    cipher: Cipher,
    /// Dropping it waits for the writer, for which the directory must stay locked.
    writer: Worker<Request>,
}

impl Log {
    /// In a new directory. Its first frame is empty, so a log without frames has lost them.
    pub fn create(dir: &Path, cipher: Cipher) -> io::Result<Self> {
        fs::create_dir(dir)?;
        let mut writer = Writer {
            dir: dir.into(),
            segments: [Segment::create(dir, 0)?].into(),
            length: 0,
            index: Arc::default(),
            progress: Progress::open(dir)?.into(),
        };
        writer.write(Vec::new())?;
        Self::start(writer, cipher)
    }

    /// Goes on after the last whole frame. A damaged log keeps its files as they are, and remains
    /// damaged until a purge has removed them.
    pub fn resume(recovered: Recovered, cipher: Cipher) -> io::Result<Self> {
        let Recovered { dir, mut segments, mut index, progress, last_frame, is_torn, damage } =
            recovered;
        let mut length = 0;
        if let (Some(last), None) = (segments.back(), damage) {
            if is_torn {
                tracing::warn!("dropping an unfinished write from the end of the log");
            }
            length = (index.end - last.start) as usize;
            last.file.set_len(length as u64)?;
            // The last process may have ended before its sync, or because that failed. Linux then
            // takes the pages for written, so they are written again.
            last.file.write_all_at(&last_frame, (length - last_frame.len()) as u64)?;
            last.file.sync_all()?;
            fs::File::open(&dir)?.sync_all()?;
            progress.set(Slot::Synced, &index.end)?;
        } else {
            index.end += frame::ALIGNMENT as u64;
            segments.push_back(Segment::create(&dir, index.end)?);
        }
        let (index, progress) = (Arc::new(index.into()), progress.into());
        Self::start(Writer { dir, segments, length, index, progress }, cipher)
    }

    fn start(mut writer: Writer, cipher: Cipher) -> io::Result<Self> {
        let (index, progress) = (writer.index.clone(), writer.progress.clone());
        // A failure is final, since a later sync might succeed without the data that one has lost.
        let mut result = Ok(());
        let writer = Worker::start("log", move |requests| writer.serve(requests, &mut result))?;
        Ok(Self { index, progress, cipher, writer })
    }

    /// Calls `done` once these records and all earlier ones are on the disk. A crash keeps all of
    /// them or none.
    pub fn submit(
        &self,
        mut records: Vec<Record>,
        done: impl FnOnce(io::Result<()>) + Send + 'static,
    ) {
        for record in &mut records {
            let Record::Entries { first, entries } = record else { continue };
            for (index, entry) in (*first..).zip(entries) {
                *entry = self.cipher.seal_shared(&place_of(index), std::mem::take(entry));
            }
        }
        if let Err(unsent) = self.writer.send(Request { records, done: Box::new(done) }) {
            (unsent.0.done)(Err(io::Error::other("the writer of the log has ended")));
        }
    }

    /// Like [`Self::submit`], but waits.
    pub fn write(&self, records: Vec<Record>) -> io::Result<()> {
        let (sender, result) = mpsc::channel();
        self.submit(records, move |result| _ = sender.send(result));
        self.writer.wait_for(&result)?
    }

    /// Notes that no write is under way, so that even the last frame cannot pass for a torn one.
    pub fn seal(&self) -> io::Result<()> {
        self.write(Vec::new())?;
        let end = self.index.lock().end;
        self.progress.set(Slot::Synced, &end)?;
        self.progress.sync()
    }

    pub fn note(&self, name: &str) -> Option<Bytes> {
        self.index.lock().notes.get(name).cloned()
    }

    /// The records that give another log the same notes.
    pub(super) fn notes(&self) -> Vec<Record> {
        let notes = self.index.lock().notes.clone();
        notes.into_iter().map(|(name, value)| Record::Note(name, value)).collect()
    }

    /// Whether nothing has ever been written to it.
    pub(super) fn is_blank(&self) -> bool {
        let index = self.index.lock();
        index.notes.is_empty() && index.runs.is_empty()
    }

    /// From the first entry to the last, once all that has been submitted is written.
    pub fn span(&self) -> io::Result<Option<Range<u64>>> {
        self.write(Vec::new())?;
        Ok(self.index.lock().span())
    }

    /// Calls `visit` with the written entries in `range` and their indexes, in order, until it breaks.
    pub(super) fn scan(
        &self,
        range: &Range<u64>,
        mut visit: impl FnMut(u64, &[u8]) -> io::Result<ControlFlow<()>>,
    ) -> io::Result<()> {
        let runs = self.index.lock().find(range);
        for run in runs {
            for (index, entry) in run.read()? {
                if visit(index, &self.cipher.open(&place_of(index), &entry)?)?.is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Does not wait for the disk. See [`progress`].
    pub fn set_committed(&self, id: &impl Serialize) -> io::Result<()> {
        self.progress.set(Slot::Committed, id)
    }

    /// The log may lack this entry, if a majority had it without this node.
    pub fn committed<T: DeserializeOwned>(&self) -> Option<T> {
        self.progress.get(Slot::Committed)
    }

    pub(super) fn take_committed_from(&self, other: &Self) -> io::Result<()> {
        self.progress.copy(Slot::Committed, &other.progress)
    }
}

/// What an entry's seal is bound to. It is the name of no row, since none begins with a zero.
fn place_of(index: u64) -> [u8; 16] {
    u128::from(index).to_be_bytes()
}
