//! Large writes queue among themselves, so that a small one waits for at most one of them.

use tokio::sync::{Mutex, Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep_until};

use crate::cluster::PATIENCE;
use crate::metrics::Limit;
use crate::model::{Unavailable, limits};

/// The total size of this node's large proposals that are not applied yet. More are refused.
const BYTES_MAX: usize = 48 << 20;
const _: () = assert!(BYTES_MAX >= limits::COMMAND_BYTES_MAX);

pub struct LargeWrites {
    bytes: Semaphore,
    proposing: Semaphore,
    /// With the time at which the pause after the last one ends.
    appending: Mutex<Instant>,
}

pub fn is_large(weight: usize) -> bool {
    weight > limits::BATCH_BYTES
}

impl LargeWrites {
    pub fn new() -> Self {
        Self {
            bytes: Semaphore::new(BYTES_MAX),
            proposing: Semaphore::new(1),
            appending: Mutex::new(Instant::now()),
        }
    }

    /// Waits until this node's earlier ones have ended. The next waits until the result is dropped.
    pub async fn admit(&self, weight: usize) -> Result<[SemaphorePermit<'_>; 2], Unavailable> {
        let overloaded = || Unavailable::overloaded(Limit::Proposals);
        let room = self.bytes.try_acquire_many(weight as u32).map_err(|_| overloaded())?;
        Ok([room, self.proposing.acquire().await.map_err(|_| overloaded())?])
    }

    /// On the leader, runs one `commit` at a time. One that had to wait also pauses for as long as
    /// the last one took, so that small writes and the slower followers get half of the time.
    pub async fn in_turn<T>(&self, commit: impl Future<Output = T>) -> T {
        let mut pause_end = match self.appending.try_lock() {
            Ok(free) => free,
            Err(_) => {
                let pause_end = self.appending.lock().await;
                sleep_until(*pause_end).await;
                pause_end
            }
        };
        let started = Instant::now();
        let result = commit.await;
        *pause_end = Instant::now() + started.elapsed().min(PATIENCE);
        result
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
