use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::{Client, until};

/// Clients that publish and read back without a pause, and tolerate no failure.
pub struct Load {
    clients: JoinSet<()>,
    rounds: Arc<AtomicUsize>,
    stop: CancellationToken,
}

impl Load {
    /// Returns once it is under way.
    pub async fn on<'a>(nodes: impl IntoIterator<Item = &'a super::Node>) -> Self {
        let (rounds, stop) = (Arc::new(AtomicUsize::new(0)), CancellationToken::new());
        let client = |node: &super::Node| {
            let (node, rounds, stop) = (Client::clone(node), rounds.clone(), stop.clone());
            async move {
                let key = format!("load-{}", node.address);
                while !stop.is_cancelled() {
                    let value = rounds.fetch_add(1, Relaxed).to_string();
                    node.publish(&key, &value).await;
                    assert_eq!(node.get(&key).await, Some(value));
                }
            }
        };
        let load = Self { clients: nodes.into_iter().map(client).collect(), rounds, stop };
        load.go_on().await;
        load
    }

    async fn go_on(&self) {
        let goal = self.rounds.load(Relaxed) + 20;
        until("the load goes on", || async { self.rounds.load(Relaxed) >= goal }).await;
    }

    pub async fn finish(self) {
        self.go_on().await;
        self.stop.cancel();
        self.clients.join_all().await;
    }
}
