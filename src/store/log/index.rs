//! What the frames of the log add up to: where each entry is, and the value of each note.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::frame::Record;
use super::segment::Segment;

#[derive(Default)]
pub struct Index {
    pub runs: VecDeque<Run>,
    pub notes: BTreeMap<String, Bytes>,
    /// The position at which the last frame ends.
    pub end: u64,
}

/// The entries of one frame that are still in the log.
#[derive(Clone)]
pub struct Run {
    pub indexes: Range<u64>,
    pub segment: Arc<Segment>,
    frame: Range<usize>,
}

impl Index {
    pub fn add(&mut self, segment: &Arc<Segment>, frame: &Range<usize>, records: &[Record]) {
        self.end = segment.start + frame.end as u64;
        for record in records {
            match record {
                Record::Entries { first, entries } => {
                    self.truncate(*first);
                    let indexes = *first..first.saturating_add(entries.len() as u64);
                    match self.runs.back_mut() {
                        Some(run) if Arc::ptr_eq(&run.segment, segment) && run.frame == *frame => {
                            run.indexes.end = indexes.end;
                        }
                        _ => {
                            let (segment, frame) = (segment.clone(), frame.clone());
                            self.runs.push_back(Run { indexes, segment, frame });
                        }
                    }
                }
                Record::Truncate(first_gone) => self.truncate(*first_gone),
                Record::Purge(last_gone) => {
                    let first_kept = last_gone.saturating_add(1);
                    while self.runs.pop_front_if(|run| run.indexes.end <= first_kept).is_some() {}
                    if let Some(run) = self.runs.front_mut() {
                        run.indexes.start = run.indexes.start.max(first_kept);
                    }
                }
                Record::Note(name, value) => _ = self.notes.insert(name.clone(), value.clone()),
            }
        }
    }

    fn truncate(&mut self, first_gone: u64) {
        while self.runs.pop_back_if(|run| run.indexes.start >= first_gone).is_some() {}
        if let Some(run) = self.runs.back_mut() {
            run.indexes.end = run.indexes.end.min(first_gone);
        }
    }

    /// From the first entry to the last.
    pub fn span(&self) -> Option<Range<u64>> {
        Some(self.runs.front()?.indexes.start..self.runs.back()?.indexes.end)
    }

    /// The runs that overlap `wanted`, cut to it.
    pub fn find(&self, wanted: &Range<u64>) -> Vec<Run> {
        let cut = |run: &Run| {
            let indexes = run.indexes.start.max(wanted.start)..run.indexes.end.min(wanted.end);
            Run { indexes, ..run.clone() }
        };
        let first = self.runs.partition_point(|run| run.indexes.end <= wanted.start);
        self.runs.range(first..).map(cut).take_while(|run| !run.indexes.is_empty()).collect()
    }
}

impl Run {
    pub fn read(&self) -> io::Result<BTreeMap<u64, Bytes>> {
        let mut by_index = BTreeMap::new();
        for record in self.segment.read(self.frame.clone())? {
            if let Record::Entries { first, entries } = record {
                by_index.extend((first..).zip(entries));
            }
        }
        by_index.retain(|index, _| self.indexes.contains(index));
        Ok(by_index)
    }
}
