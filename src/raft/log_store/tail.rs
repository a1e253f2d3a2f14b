use std::collections::VecDeque;
use std::ops::{Range, RangeBounds};

use derive_where::derive_where;

use crate::raft::machine::Command;
use crate::raft::types::{Entry, weight};

/// Little more than is in flight. Memory that is used again soon is still in the CPU's cache.
const ENTRIES_MAX: usize = 1024;
const BYTES_MAX: usize = 8 << 20;

/// The newest entries of the log, without a gap and up to its very end.
#[derive_where(Default)]
pub struct Tail<C: Command> {
    entries: VecDeque<Entry<C>>,
    bytes: usize,
}

impl<C: Command> Tail<C> {
    pub fn push(&mut self, entry: Entry<C>) {
        if self.entries.back().is_some_and(|last| last.log_id.index + 1 != entry.log_id.index) {
            *self = Self::default();
        }
        self.bytes += weight(&entry);
        self.entries.push_back(entry);
        while (self.bytes > BYTES_MAX || self.entries.len() > ENTRIES_MAX)
            && let Some(oldest) = self.entries.pop_front()
        {
            self.bytes -= weight(&oldest);
        }
    }

    pub fn retain(&mut self, indexes: impl RangeBounds<u64>) {
        self.entries.retain(|entry| indexes.contains(&entry.log_id.index));
        self.bytes = self.entries.iter().map(weight).sum();
    }

    /// The entries of `range` up to the one for which `is_full`, or `None` if it starts too early.
    pub fn read(
        &self,
        range: Range<u64>,
        mut is_full: impl FnMut(&Entry<C>) -> bool,
    ) -> Option<Vec<Entry<C>>> {
        let mut entries = Vec::new();
        if range.is_empty() {
            return Some(entries);
        }
        let skipped = range.start.checked_sub(self.entries.front()?.log_id.index)?;
        let rest = self.entries.range(self.entries.len().min(skipped as usize)..);
        for entry in rest.take_while(|entry| entry.log_id.index < range.end) {
            entries.push(entry.clone());
            if is_full(entry) {
                break;
            }
        }
        Some(entries)
    }
}
