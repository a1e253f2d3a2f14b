//! Waiting for a condition.

use std::time::Duration;

/// Only a failing test waits this long. It is shorter than a poll's hold, so that a lost wake-up
/// cannot hide behind the next poll.
pub const GIVE_UP: Duration = Duration::from_secs(25);

/// Asks `probe` until it has an answer.
pub async fn until_some<T, F>(what: &str, mut probe: impl FnMut() -> F) -> T
where
    F: Future<Output = Option<T>>,
{
    in_time(what, async {
        loop {
            if let Some(found) = probe().await {
                return found;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await
}

pub async fn until<F: Future<Output = bool>>(what: &str, mut holds: impl FnMut() -> F) {
    until_some(what, || {
        let holds = holds();
        async { holds.await.then_some(()) }
    })
    .await;
}

pub async fn in_time<T>(what: &str, work: impl Future<Output = T>) -> T {
    tokio::time::timeout(GIVE_UP, work).await.unwrap_or_else(|_| panic!("gave up waiting: {what}"))
}
