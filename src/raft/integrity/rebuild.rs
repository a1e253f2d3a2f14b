//! Replaces the state of a replica that has diverged. Its log and its vote are sound, and stay: it
//! goes on counting towards the quorum throughout.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::time::sleep;

use super::check::ReplicaCheck;
use super::doubt::Doubt;
use crate::cluster::Lane;
use crate::metrics::METRICS;
use crate::model::NodeId;
use crate::raft::core::Core;
use crate::raft::health::Health;
use crate::raft::machine::Command;
use crate::raft::records::Applied;
use crate::raft::snapshots::{Transfers, receive_state};
use crate::store::StagedSnapshot;

/// Between tries that did not help. Each one has every node read its whole state.
const RETRY_PAUSE: Duration = Duration::from_secs(5);

pub struct Rebuilder<C: Command> {
    pub core: Arc<Core<C>>,
    pub health: Arc<Health<C>>,
    pub check: Arc<ReplicaCheck<C>>,
    pub transfers: Arc<Transfers>,
}

impl<C: Command> Rebuilder<C> {
    /// Copies the state of another member, which stays out of use until it is installed.
    async fn fetch_state(&self, from: NodeId) -> io::Result<Box<StagedSnapshot>> {
        let mut connection = self.core.peers.dialer.dial(from, Lane::Fetch).await?;
        receive_state(&mut connection.reader, self.core.store.clone()).await
    }

    pub async fn rebuild_when_diverged(self: Arc<Self>) -> anyhow::Result<Infallible> {
        let mut has_just_rebuilt = false;
        loop {
            self.health
                .condition
                .subscribe()
                .wait_for(|it| matches!(it.doubt, Some(Doubt::Diverged | Doubt::Disputed)))
                .await?;
            self.core.known_leader().await;
            if self.health.doubt() == Some(Doubt::Diverged) {
                self.core.hand_over().await;
            }
            // A check finds a node to copy from, and is also the only way back into service.
            let source = self.check.verify().await.ok().and_then(|report| {
                let holds_it = |(_, _, digest): &&_| *digest == report.agreed;
                report.agreed.and(report.members.iter().find(holds_it)).map(|(id, ..)| *id)
            });
            if self.health.doubt().is_none() {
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
    pub async fn rebuild_from(&self, source: NodeId) -> anyhow::Result<io::Result<()>> {
        // The entries after the copy are applied again, so they must stay in the log.
        let _no_compaction = self.transfers.hold_compaction().await;
        let staged = match self.fetch_state(source).await {
            Ok(staged) => staged,
            Err(error) => return Ok(Err(error)),
        };
        let Some(index) = Applied::last_of(staged.applied()?) else {
            return Ok(Err(io::Error::other("the copy is empty")));
        };
        self.core.wait_until_applied(index.index).await;
        let is_rebuilt =
            self.core.raft.with_state_machine(|applier| applier.rebuild(staged).boxed()).await??;
        if !is_rebuilt {
            return Ok(Err(io::Error::other("the log no longer reaches back to the copy")));
        }
        METRICS.rebuilds.inc();
        tracing::info!(source = %self.core.peers.name_of(source), "rebuilt the state");
        Ok(Ok(()))
    }
}
