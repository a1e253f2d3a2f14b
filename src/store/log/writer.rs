//! The thread that writes the log. Requests that arrive during one sync share the next frame.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::frame::{self, Record};
use super::index::Index;
use super::progress::{Progress, Slot};
use super::segment::Segment;
use crate::metrics::METRICS;
use crate::runtime::split_size;

/// A segment is closed by the frame that takes it to this size.
const SEGMENT_BYTES: usize = split_size(8 << 20);

/// Likewise a frame, which is always read whole.
const FRAME_BYTES: usize = 1 << 20;

/// A file grows by this many zeros at a time. A frame that overwrites zeros is synced without a
/// commit of the file system's journal, which would take as long again.
const GROWTH_BYTES: usize = SEGMENT_BYTES / 32;

pub struct Request {
    pub records: Vec<Record>,
    pub done: Box<dyn FnOnce(io::Result<()>) + Send>,
}

pub struct Writer {
    pub dir: PathBuf,
    /// Never empty. The last is written to.
    pub segments: VecDeque<Arc<Segment>>,
    /// Of the last segment's file.
    pub length: usize,
    pub index: Arc<Mutex<Index>>,
    pub progress: Arc<Progress>,
}

impl Writer {
    /// Writes one frame, unless `result` is a failure already.
    pub fn serve(
        &mut self,
        requests: impl Iterator<Item = Request>,
        result: &mut Result<(), String>,
    ) {
        let (mut records, mut waiting, mut bytes) = (Vec::new(), Vec::new(), 0);
        for request in requests {
            bytes += request.records.iter().map(Record::size).sum::<usize>();
            records.extend(request.records);
            waiting.push(request.done);
            if bytes >= FRAME_BYTES {
                break;
            }
        }
        if result.is_ok() && !records.is_empty() {
            *result = self.write(records).map_err(|why| format!("cannot write the log: {why}"));
        }
        for done in waiting {
            done(result.clone().map_err(io::Error::other));
        }
    }

    pub fn write(&mut self, mut records: Vec<Record>) -> io::Result<()> {
        let position = self.index.lock().end;
        if position - self.last().start >= SEGMENT_BYTES as u64 {
            self.segments.push_back(Segment::create(&self.dir, position)?);
            self.length = 0;
        }
        let segment = self.last().clone();
        let offset = (position - segment.start) as usize;
        // Each segment begins with all notes, so that the older ones can go.
        if offset == 0 {
            let notes = self.index.lock().notes.clone();
            records.splice(..0, notes.into_iter().map(|(name, value)| Record::Note(name, value)));
        }
        let mut bytes = frame::encode(&records, segment.salt, offset);
        let frame = offset..offset + bytes.len();
        if frame.end > self.length && frame.len() < GROWTH_BYTES / 4 {
            self.length = frame.end.next_multiple_of(GROWTH_BYTES);
            bytes.resize(self.length - offset, 0);
        }

        self.progress.set(Slot::Synced, &position)?;
        METRICS.log_sync.observe_closure_duration(|| {
            segment.file.write_all_at(&bytes, offset as u64)?;
            segment.file.sync_data()
        })?;
        self.index.lock().add(&segment, &frame, &records);
        if records.iter().any(|record| matches!(record, Record::Purge(_))) {
            self.remove_unused_segments()?;
        }
        Ok(())
    }

    fn last(&self) -> &Arc<Segment> {
        self.segments.back().expect("the last segment is never removed")
    }

    fn remove_unused_segments(&mut self) -> io::Result<()> {
        let first_used = self.index.lock().runs.front().map(|run| run.segment.start);
        let first_kept = first_used.unwrap_or(self.last().start);
        while let Some(unused) = self.segments.pop_front_if(|it| it.start < first_kept) {
            tracing::debug!(start = unused.start, "removing a segment of the log");
            fs::remove_file(&unused.path)?;
            // After each, or a power cut could bring back an older one alone, and leave a gap.
            File::open(&self.dir)?.sync_all()?;
        }
        Ok(())
    }
}
