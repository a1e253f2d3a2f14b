//! Who leads, as far as this node knows, and handing the lead on.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use openraft::async_runtime::WatchReceiver;
use tokio::time::timeout;

use super::types::LeaderId;
use super::{RETRY_PAUSE, Replica};

/// A handover takes a few round trips. One that takes this long is left to an election.
const HANDOVER_TIME_MAX: Duration = Duration::from_secs(1);

impl Replica {
    /// Passes on openraft's news of leaders and members. Ends when Raft does.
    pub(super) async fn follow_leadership(self: Arc<Self>) -> anyhow::Result<Infallible> {
        let mut news = self.raft.server_metrics();
        loop {
            let state = news.borrow_and_update().clone();
            for (&id, member) in state.membership_config.nodes() {
                self.peers.suggest_address(id, &member.address);
            }
            let vote = state.vote;
            let elected = vote.committed && state.current_leader == Some(vote.leader_id.node_id);
            let is_trusted = !self.is_outgrown(state.membership_config.membership());
            let leader = (elected && is_trusted).then_some(vote.leader_id);
            let is_news =
                self.leader.send_if_modified(|old| std::mem::replace(old, leader) != leader);
            if is_news && let Some(LeaderId { term, node_id }) = leader {
                let address = self.peers.address_of(node_id).unwrap_or_default();
                tracing::info!(leader = %address, term, "the cluster has a leader");
            }

            news.changed().await.context("Raft has stopped")?;
        }
    }

    pub(super) async fn known_leader(&self) -> LeaderId {
        let mut leader = self.leader.subscribe();
        loop {
            if let Some(leader) = *leader.borrow_and_update() {
                return leader;
            }
            leader.changed().await.ok();
        }
    }

    /// Returns once this node has stopped believing in `leader`.
    pub(super) async fn replaced(&self, leader: LeaderId) {
        self.leader.subscribe().wait_for(|now| *now != Some(leader)).await.ok();
    }

    pub(super) async fn pause_unless_replaced(&self, leader: LeaderId) {
        timeout(RETRY_PAUSE, self.replaced(leader)).await.ok();
    }

    /// If this node leads, has the best placed follower take over, so that nobody waits for an
    /// election. This node does not stand again.
    pub async fn resign(&self) {
        self.raft.runtime_config().elect(false);
        let metrics = self.raft.metrics().borrow_watched().clone();
        let Some(progress) = metrics.replication else { return };
        let successor = metrics
            .membership_config
            .voter_ids()
            .filter(|&id| id != self.identity.node && self.peers.is_reachable(id))
            .max_by_key(|id| progress.get(id).copied());
        if let Some(successor) = successor
            && self.raft.trigger().transfer_leader(successor).await.is_ok()
        {
            let mut leader = self.leader.subscribe();
            let another = leader.wait_for(|now| now.is_some_and(|now| now.node_id != metrics.id));
            timeout(HANDOVER_TIME_MAX, another).await.ok();
        }
    }
}
