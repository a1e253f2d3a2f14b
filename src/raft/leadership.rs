//! Who leads, as far as this node knows, and handing the lead on.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use openraft::async_runtime::WatchReceiver;
use openraft::metrics::RaftServerMetrics;
use tokio::time::timeout;

use super::types::{LeaderId, StoredMembership, Types};
use super::{RETRY_PAUSE, Replica};
use crate::metrics::METRICS;
use crate::model::NodeId;

/// A handover takes a few round trips. One that takes this long is left to an election.
const HANDOVER_TIME_MAX: Duration = Duration::from_secs(1);

fn leader_in(state: &RaftServerMetrics<Types>) -> Option<LeaderId> {
    let leader = state.vote.leader_id;
    (state.vote.committed && state.current_leader == Some(leader.node_id)).then_some(leader)
}

impl Replica {
    /// Passes on openraft's news of leaders and members. Ends when Raft does.
    pub(super) async fn follow_leadership(self: Arc<Self>) -> anyhow::Result<Infallible> {
        let mut news = self.raft.server_metrics();
        loop {
            let state = news.borrow_and_update().clone();
            let members = &state.membership_config;
            self.peers.set_members(members);
            if members.voter_ids().count() > 1 && members.get_node(&self.identity.node).is_some() {
                self.identity.note_company()?;
            }

            let leader = leader_in(&state).filter(|_| !self.is_outgrown(members.membership()));
            let is_news =
                self.leader.send_if_modified(|old| std::mem::replace(old, leader) != leader);
            if is_news && let Some(LeaderId { term, node_id }) = leader {
                METRICS.leader_changes.inc();
                tracing::info!(leader = %self.peers.name_of(node_id), term, "the cluster has a leader");
            }
            news.changed().await.context("Raft has stopped")?;
        }
    }

    /// The newest membership in this node's log, which may not have committed yet.
    pub(super) fn membership(&self) -> Arc<StoredMembership> {
        self.raft.server_metrics().borrow_watched().membership_config.clone()
    }

    /// A leader that may be used for clients' requests.
    pub(super) async fn known_leader(&self) -> LeaderId {
        let mut leader = self.leader.subscribe();
        loop {
            if let Some(leader) = *leader.borrow_and_update() {
                return leader;
            }
            leader.changed().await.ok();
        }
    }

    /// Any leader, even one that must grow its cluster before it serves.
    pub(super) async fn elected_leader(&self) -> LeaderId {
        loop {
            if let Some(leader) = leader_in(&self.raft.server_metrics().borrow_watched()) {
                return leader;
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    /// Returns once this node has stopped believing in `leader`.
    pub(super) async fn replaced(&self, leader: LeaderId) {
        self.leader.subscribe().wait_for(|now| *now != Some(leader)).await.ok();
    }

    pub(super) async fn pause_unless_replaced(&self, leader: LeaderId) {
        timeout(RETRY_PAUSE, self.replaced(leader)).await.ok();
    }

    /// Gives up the lead for good, so that nobody waits for an election when this node stops.
    pub async fn resign(&self) {
        self.raft.runtime_config().elect(false);
        self.succession.resign();
        self.hand_over().await;
    }

    /// If this node leads, has the best placed follower take over.
    pub(super) async fn hand_over(&self) {
        let metrics = self.raft.metrics().borrow_watched().clone();
        let Some(progress) = metrics.replication else { return };
        let successor = metrics
            .membership_config
            .voter_ids()
            .filter(|&id| id != self.identity.node && self.peers.is_reachable(id))
            .max_by_key(|id| progress.get(id).copied());
        if let Some(successor) = successor {
            self.hand_over_to_voter(successor).await;
        }
    }

    pub(super) async fn hand_over_to_voter(&self, successor: NodeId) {
        if self.raft.trigger().transfer_leader(successor).await.is_ok() {
            let mut leader = self.leader.subscribe();
            let is_another =
                |now: &Option<LeaderId>| now.is_some_and(|now| now.node_id != self.identity.node);
            timeout(HANDOVER_TIME_MAX, leader.wait_for(is_another)).await.ok();
        }
    }
}
