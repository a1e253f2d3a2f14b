//! Bounds the log by bytes. Counting entries would not do: one may be a million times another.

use std::collections::VecDeque;

use tokio::sync::watch;

/// The budget is this many segments. The oldest may be purged when one more has filled.
const SEGMENTS_KEPT: usize = 4;

/// A turnover, which prompts the expiry of history, is this many segments: four times the budget.
const SEGMENTS_PER_TURNOVER: u64 = 16;

/// Remembers where the log's segments end.
pub struct Ledger {
    segment_bytes: u64,
    open_segment_bytes: u64,
    segment_ends: VecDeque<u64>,
    segments_filled: u64,
    purgeable: watch::Sender<u64>,
    turnovers: watch::Sender<()>,
}

impl Ledger {
    pub fn new(bytes_kept: u64) -> Self {
        Self {
            segment_bytes: bytes_kept / SEGMENTS_KEPT as u64,
            open_segment_bytes: 0,
            segment_ends: VecDeque::new(),
            segments_filled: 0,
            purgeable: watch::Sender::new(0),
            turnovers: watch::Sender::default(),
        }
    }

    pub fn purgeable(&self) -> watch::Receiver<u64> {
        let mut purgeable = self.purgeable.subscribe();
        if *purgeable.borrow() > 0 {
            purgeable.mark_changed();
        }
        purgeable
    }

    pub fn turnovers(&self) -> watch::Receiver<()> {
        self.turnovers.subscribe()
    }

    pub fn add(&mut self, index: u64, bytes: usize) {
        self.open_segment_bytes += bytes as u64;
        if self.open_segment_bytes < self.segment_bytes {
            return;
        }
        self.open_segment_bytes = 0;
        self.segment_ends.push_back(index);
        self.segments_filled += 1;
        self.turnovers
            .send_if_modified(|()| self.segments_filled.is_multiple_of(SEGMENTS_PER_TURNOVER));
        if self.segment_ends.len() > SEGMENTS_KEPT
            && let Some(oldest_end) = self.segment_ends.pop_front()
        {
            self.purgeable.send_replace(oldest_end);
        }
    }

    pub fn truncate(&mut self, first_gone: u64) {
        self.segment_ends.retain(|&end| end < first_gone);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_budget_is_always_kept_and_never_exceeded_by_more_than_a_segment() {
        let mut ledger = Ledger::new(400);
        let purgeable = ledger.purgeable();
        for index in 1..=200 {
            ledger.add(index, 10);
            let kept = 10 * (index - *purgeable.borrow());
            assert!((400.min(10 * index)..500).contains(&kept), "{kept} bytes at {index}");
        }
    }
}
