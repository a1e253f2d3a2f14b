//! How hard the clients work: as hard as they can.

use std::time::Duration;

pub const KEYS: usize = 8;

/// Workers stay with their node, so that those of a stuck node do not stop the rest.
pub const WORKERS_PER_NODE: usize = 2;

/// After a failure, so that clients do not starve the nodes that are starting.
pub const PAUSE: Duration = Duration::from_millis(20);

/// Keys that never change, in a poll that races a publish. Comparing them takes time, which widens
/// any gap after the comparison.
pub const BYSTANDERS: usize = 300;

/// Added to every time that discovery states, so that a slow machine breaks no promise.
pub const SLACK: Duration = Duration::from_secs(20);

/// Between two operations of a client.
pub async fn think(least: Duration) {
    if !least.is_zero() {
        tokio::time::sleep(least).await;
    }
}
