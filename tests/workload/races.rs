//! Hunts for lost wake-ups. On a busy key the next change would hide one, so each race has a key
//! of its own, which changes exactly once.

use std::time::{Duration, Instant};

use tokio::time::sleep;

use crate::harness::{Answer, Client, entry};
use crate::pace::BYSTANDERS;

/// The shortest hold that a poll can ask for.
const HOLD: Duration = Duration::from_secs(10);

pub enum Race {
    Woken,
    /// A fault got in the way.
    Void,
    Missed,
}

/// Creates `key` through `node`, and `delay` later polls the same node for it.
pub async fn race(node: Client, key: String, delay: Duration) -> Race {
    let bystanders = (0..BYSTANDERS).map(|number| entry(&format!("idle{number}"), None));
    let entries: String = [entry(&key, None)].into_iter().chain(bystanders).collect();
    let (poll, started) = (node.polling_for("1", &entries), Instant::now());

    let publish = async {
        let answer = Answer::try_to(node.publishing(&key, "new").timeout(HOLD)).await;
        // Half of it, since the node's clock may run fast.
        answer.ok().filter(|it| it.status == 200 && started.elapsed() < HOLD / 2).ok_or(())
    };
    let poll = async {
        sleep(delay).await;
        Answer::try_to(poll).await.ok().filter(|answer| answer.status == 200).ok_or(())
    };
    match tokio::try_join!(publish, poll) {
        Ok((_, answer)) if answer.body.is_empty() => Race::Missed,
        Ok(_) => Race::Woken,
        Err(()) => Race::Void,
    }
}
