//! How hard the clients work. Every operation costs real time, so they mostly rest, and all set off
//! together just before something goes wrong or right.

use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

pub const KEYS: usize = 2;
pub const WORKERS_PER_NODE: usize = 1;

/// After a failure.
pub const PAUSE: Duration = Duration::from_millis(200);

/// They would only take time, and no time passes while a node computes.
pub const BYSTANDERS: usize = 0;

/// Added to every time that discovery states. No machine is slow here, but an election takes a while.
pub const SLACK: Duration = Duration::from_secs(5);

const REST_MILLIS_MAX: u64 = 2000;

/// By the end of this, each client that was resting has begun its next operation.
pub const RUSH_MILLIS: u64 = 30;

static RUSH: Notify = Notify::const_new();

/// Between two operations of a client. It often makes several in a row.
pub async fn think(least: Duration) {
    if least.is_zero() && rand::random_ratio(1, 3) {
        return;
    }
    let rest = least + Duration::from_millis(rand::random_range(0..REST_MILLIS_MAX));
    if timeout(rest, RUSH.notified()).await.is_ok() {
        sleep(Duration::from_millis(rand::random_range(0..RUSH_MILLIS))).await;
    }
}

pub fn rush() {
    RUSH.notify_waiters();
}
