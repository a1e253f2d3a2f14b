//! Reads a log when it is opened, and tells a torn write from damage.
//!
//! A frame is written only after the one before it is synced, so only the last can be torn. That
//! one was never acknowledged, and is dropped. The log is damaged instead if:
//!
//! - a frame is wrong in a way that no interrupted write explains;
//! - a whole frame or another segment follows one that is incomplete;
//! - the frames end before the position that was noted as synced.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::frame::{self, ALIGNMENT, Flaw};
use super::index::Index;
use super::progress::{Progress, Slot};
use super::segment::Segment;
use crate::store::Note;
use crate::store::bad_sectors::read_around;

/// All that can be read of a log, also from beyond any damage.
pub struct Recovered {
    pub(super) dir: PathBuf,
    pub(super) segments: VecDeque<Arc<Segment>>,
    pub(super) index: Index,
    pub(super) progress: Progress,
    /// The bytes of the last frame, if that is in the last segment.
    pub(super) last_frame: Vec<u8>,
    pub(super) is_torn: bool,
    /// The first that was found.
    pub damage: Option<String>,
}

impl Recovered {
    pub fn read(dir: &Path) -> io::Result<Self> {
        let mut log = Self {
            dir: dir.into(),
            segments: VecDeque::new(),
            index: Index::default(),
            progress: Progress::open(dir)?,
            last_frame: Vec::new(),
            is_torn: false,
            damage: None,
        };
        for segment in Segment::list(dir)? {
            if log.index.end != segment.start {
                log.note_damage_at_end();
            }
            log.read_segment(&segment)?;
        }
        if log.index.end == 0 {
            log.damage.get_or_insert_with(|| "log/ has lost all that it held".into());
        } else if log.progress.get(Slot::Synced) > Some(log.index.end) {
            log.note_damage_at_end();
        }
        Ok(log)
    }

    fn read_segment(&mut self, segment: &Arc<Segment>) -> io::Result<()> {
        let (bytes, mut offset, mut last) = (read_around(&segment.file)?, 0, 0..0);
        self.index.end = segment.start;
        self.segments.push_back(segment.clone());
        while offset < bytes.len() {
            let is_next = segment.start + offset as u64 == self.index.end;
            let decoded = frame::decode(&bytes[offset..], segment.salt, offset);
            if matches!((is_next, &decoded), (true, Err(Flaw::Corrupt)) | (false, Ok(_))) {
                self.note_damage_at_end();
            }
            offset += decoded.map_or(ALIGNMENT, |(records, size)| {
                last = offset..offset + size;
                self.index.add(segment, &last, &records);
                size
            });
        }
        self.is_torn = bytes[last.end..].iter().any(|&byte| byte != 0);
        self.last_frame = bytes[last].into();
        Ok(())
    }

    fn note_damage_at_end(&mut self) {
        if let Some(last) = self.segments.back() {
            let offset = (self.index.end - last.start) as usize;
            self.damage.get_or_insert_with(|| last.damage_at(offset));
        }
    }

    /// Whether its node has never been part of a cluster, and so has no data.
    pub fn is_unused(&self) -> bool {
        let is_early = |name: &String| {
            [Note::NodeId, Note::Listed, Note::Joining].iter().any(|it| it.name() == name)
        };
        self.damage.is_none() && self.index.runs.is_empty() && self.index.notes.keys().all(is_early)
    }

    /// Whether it has every entry from the cluster's very first.
    pub fn is_whole_and_unpurged(&self) -> bool {
        self.damage.is_none() && self.index.span().is_some_and(|span| span.start == 0)
    }
}
