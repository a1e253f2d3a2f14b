//! Clients that retry as the official ones do. Each publishes two values of a key of its own, one
//! after the other, so the second must stand whatever became of the attempts that it gave up.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::{Shared, Workload, refused};
use crate::harness::{Answer, in_time, until};
use crate::pace::{PAUSE, think};
use futures::future::join_all;

/// The second value is the name of the key.
pub const FIRST_VALUE: &str = "first";

/// After this, the official Java client hangs up.
const TIMEOUT: Duration = Duration::from_secs(3);

impl Workload {
    /// Returns once each node has a client that starts on the next key as soon as it is done with
    /// one. They do so only around faults, since every key adds to the snapshots.
    pub async fn start_retrying_clients(&self) {
        let counts = &self.shared.published_twice;
        let before: Vec<_> = counts.iter().map(|count| count.load(Relaxed)).collect();
        self.shared.is_retrying.store(true, Relaxed);
        for (count, before) in counts.iter().zip(before) {
            until("a retrying client gets through", || async { count.load(Relaxed) > before })
                .await;
        }
    }

    /// Each still finishes the key that it has begun.
    pub fn stop_retrying_clients(&self) {
        self.shared.is_retrying.store(false, Relaxed);
    }

    /// Starts one more client at a random node, at some time in the next `millis`.
    pub fn retry_once_soon(&mut self, millis: u64) {
        let shared = self.shared.clone();
        self.latecomers.spawn(async move {
            tokio::time::sleep(Duration::from_millis(rand::random_range(0..millis))).await;
            shared.publish_twice(rand::random_range(0..shared.nodes.len())).await;
        });
    }

    /// Starts one more client at each node, and waits until all are done.
    pub async fn publish_twice_from_each_node(&self) {
        let clients = (0..self.shared.nodes.len()).map(|home| self.shared.publish_twice(home));
        in_time("the retrying clients get through", join_all(clients)).await;
    }
}

impl Shared {
    pub(super) async fn work_with_retries(self: Arc<Self>, home: usize) {
        while !self.stop_writing.is_cancelled() {
            if self.is_retrying.load(Relaxed) {
                self.publish_twice(home).await;
            } else {
                think(PAUSE).await;
            }
        }
    }

    /// Moves to the next node after any failure, and stays with the one that works.
    async fn publish_twice(&self, home: usize) {
        let key = format!("twice{}", self.next_value.fetch_add(1, Relaxed));
        let mut retries = 0;
        for content in [FIRST_VALUE, key.as_str()] {
            loop {
                if self.stop_writing.is_cancelled() {
                    return;
                }
                let node = &self.nodes[(home + retries) % self.nodes.len()];
                match Answer::try_to(node.publishing(&key, content).timeout(TIMEOUT)).await {
                    Ok(answer) if answer.body == "true" => break,
                    failure => refused(failure).await,
                }
                retries += 1;
            }
        }
        self.published_twice[home].fetch_add(1, Relaxed);
        let mut record = self.record.lock();
        record.published_twice.push(key);
        record.retried += usize::from(retries > 0);
    }
}
