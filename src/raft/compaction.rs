//! Bounds the log by bytes. Counting entries would not do: one may be a million times another.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;

use openraft::LogIdOptionExt;
use openraft::async_runtime::WatchReceiver;
use tokio::sync::watch;

use super::{RETRY_PAUSE, Replica};

/// The budget is this many segments. The oldest is given up when one more has filled.
const SEGMENTS_KEPT: usize = 4;

/// Remembers where the log's segments end.
pub struct Ledger {
    segment_bytes: u64,
    open_segment_bytes: u64,
    segment_ends: VecDeque<u64>,
    purgeable: watch::Sender<u64>,
}

impl Ledger {
    pub fn new(bytes_kept: u64) -> Self {
        Self {
            segment_bytes: bytes_kept / SEGMENTS_KEPT as u64,
            open_segment_bytes: 0,
            segment_ends: VecDeque::new(),
            purgeable: watch::Sender::new(0),
        }
    }

    pub fn purgeable(&self) -> watch::Receiver<u64> {
        let mut purgeable = self.purgeable.subscribe();
        if *purgeable.borrow() > 0 {
            purgeable.mark_changed();
        }
        purgeable
    }

    pub fn add(&mut self, index: u64, bytes: usize) {
        self.open_segment_bytes += bytes as u64;
        if self.open_segment_bytes < self.segment_bytes {
            return;
        }
        self.open_segment_bytes = 0;
        self.segment_ends.push_back(index);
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

impl Replica {
    pub(super) async fn compact_log(
        self: Arc<Self>,
        mut purgeable: watch::Receiver<u64>,
    ) -> anyhow::Result<Infallible> {
        let snapshot_end = || self.raft.metrics().borrow_watched().snapshot.index();
        loop {
            purgeable.changed().await?;
            let index = *purgeable.borrow_and_update();
            self.wait_until_applied(index).await;
            self.peers.wait_for_snapshot_transfers().await;

            // openraft purges only what a snapshot covers. Ours cost nothing to take.
            while snapshot_end() < Some(index) {
                self.raft.trigger().snapshot().await?;
                tokio::time::sleep(RETRY_PAUSE).await;
            }
            self.raft.trigger().purge_log(index).await?;
        }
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
