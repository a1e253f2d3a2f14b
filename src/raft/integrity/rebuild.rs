//! Replaces the state of a replica that has diverged. Its log and its vote are sound, and stay: it
//! goes on counting towards the quorum throughout.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::time::sleep;

use crate::metrics::METRICS;
use crate::model::NodeId;
use crate::raft::Replica;

/// Between tries that did not help. Each one has every node read its whole state.
const RETRY_PAUSE: Duration = Duration::from_secs(5);

impl Replica {
    pub(in crate::raft) async fn rebuild_when_diverged(
        self: Arc<Self>,
    ) -> anyhow::Result<Infallible> {
        let mut has_just_rebuilt = false;
        loop {
            self.health.subscribe().wait_for(|health| health.is_diverged).await?;
            self.known_leader().await;
            self.hand_over().await;
            // A check both names the nodes to copy from, and is the only way back into service.
            let source = self.verify().await.ok().and_then(|report| {
                let holds_it = |(_, _, digest): &&_| *digest == report.agreed;
                report.agreed.and(report.members.iter().find(holds_it)).map(|(id, ..)| *id)
            });
            if !self.is_diverged() {
                has_just_rebuilt = false;
            } else if let Some(source) = source.filter(|_| !has_just_rebuilt) {
                has_just_rebuilt = true;
                if let Err(error) = self.rebuild_from(source).await? {
                    tracing::warn!(%error, "cannot rebuild this replica yet");
                }
            } else {
                has_just_rebuilt = false;
                sleep(RETRY_PAUSE).await;
            }
        }
    }

    /// The inner error is worth another try. The outer one is this node's storage failing.
    async fn rebuild_from(&self, source: NodeId) -> anyhow::Result<io::Result<()>> {
        // The entries after the copy are applied again, so they must stay in the log.
        let _no_compaction = self.peers.hold_compaction().await;
        let stage = match self.fetch_state(source).await {
            Ok(stage) => stage,
            Err(error) => return Ok(Err(error)),
        };
        let Some(index) = stage.applied::<crate::raft::records::Applied>()?.and_then(|it| it.last)
        else {
            return Ok(Err(io::Error::other("the copy is empty")));
        };
        self.wait_until_applied(index.index).await;
        let is_rebuilt =
            self.raft.with_state_machine(|machine| machine.rebuild(stage).boxed()).await??;
        if !is_rebuilt {
            return Ok(Err(io::Error::other("the log no longer reaches back to the copy")));
        }
        METRICS.rebuilds.inc();
        tracing::info!(source = %self.peers.name_of(source), "rebuilt the state");
        Ok(Ok(()))
    }
}
