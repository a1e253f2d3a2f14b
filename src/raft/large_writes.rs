//! Large writes queue among themselves, and their parts enter the log at a pace that leaves room for
//! everything else.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep_until};

use crate::metrics::Limit;
use crate::model::{Unavailable, limits};

/// The total size of this node's large proposals that are not applied yet. More are refused.
const BYTES_MAX: usize = 48 << 20;
const _: () = assert!(BYTES_MAX >= limits::COMMAND_BYTES_MAX);

/// Enough to keep up the pace between distant nodes, and little to wait behind on a slow disk.
pub const PARTS_IN_FLIGHT: usize = 8;

/// Between two parts, of whichever writes. It makes 10 MiB a second.
const PART_INTERVAL: Duration = Duration::from_millis(25);

pub struct LargeWrites {
    bytes: Semaphore,
    proposing: Semaphore,
    next_part_at: Mutex<Instant>,
}

pub fn is_large(weight: usize) -> bool {
    weight > limits::BATCH_BYTES
}

impl LargeWrites {
    pub fn new() -> Self {
        Self {
            bytes: Semaphore::new(BYTES_MAX),
            proposing: Semaphore::new(1),
            next_part_at: Mutex::new(Instant::now()),
        }
    }

    /// Waits until this node's earlier ones have ended. The next waits until the result is dropped.
    pub async fn admit(&self, weight: usize) -> Result<[SemaphorePermit<'_>; 2], Unavailable> {
        let overloaded = || Unavailable::overloaded(Limit::Proposals);
        let room = self.bytes.try_acquire_many(weight as u32).map_err(|_| overloaded())?;
        Ok([room, self.proposing.acquire().await.map_err(|_| overloaded())?])
    }

    /// On the leader, returns when the next part may be appended.
    pub fn pace(&self) -> impl Future<Output = ()> + use<> {
        let mut next = self.next_part_at.lock();
        let turn = Instant::now().max(*next);
        *next = turn + PART_INTERVAL;
        Box::pin(sleep_until(turn))
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn they_are_admitted_one_by_one_and_refused_past_the_budget() {
        let (writes, weight) = (LargeWrites::new(), BYTES_MAX / 2);
        let first = writes.admit(weight).await.unwrap();
        let mut second = writes.admit(weight).boxed();
        assert!((&mut second).now_or_never().is_none());
        assert!(writes.admit(weight).await.is_err());
        drop(first);
        assert!(second.await.is_ok());
    }
}
