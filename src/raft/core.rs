//! What every part of a replica needs: openraft itself, who leads, and how far the log is applied.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Context;
use openraft::async_runtime::WatchReceiver;
use openraft::metrics::RaftServerMetrics;
use tokio::sync::watch;
use tokio::time::timeout;

use super::applier::Applier;
use super::machine::Command;
use super::types::{LeaderId, Membership, StoredMembership, Types, Vote};
use crate::cluster::{Identity, Member, Peers};
use crate::metrics::METRICS;
use crate::model::{NodeId, Unavailable};
use crate::store::Store;

/// A leadership transfer takes a few round trips. One that takes this long is left to an election.
const HANDOVER_TIME_MAX: Duration = Duration::from_secs(1);

/// Between tries at something that a node has just failed to do, unless the leader changes sooner.
pub const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// For this long after a heartbeat, a follower votes for no other leader. No read relies on it.
pub const LEASE: Duration = Duration::from_millis(550);

#[derive(Debug, thiserror::Error)]
pub enum MemberError {
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

pub type Raft<C> = openraft::Raft<Types<C>, Applier<C>>;

fn leader_in<C: Command>(state: &RaftServerMetrics<Types<C>>) -> Option<LeaderId> {
    let leader = state.vote.leader_id;
    (state.vote.committed && state.current_leader == Some(leader.node_id)).then_some(leader)
}

pub struct Core<C: Command> {
    pub raft: Raft<C>,
    pub store: Arc<Store>,
    pub identity: Arc<Identity>,
    pub peers: Arc<Peers>,
    pub has_peer_port: bool,
    /// The last leader that this node knows to have been elected. It may be dead by now.
    pub leader: watch::Sender<Option<LeaderId>>,
    /// The index of the last entry that the state machine has applied.
    pub applied: watch::Receiver<Option<u64>>,
    /// This node starts no more elections.
    pub has_resigned: AtomicBool,
}

impl<C: Command> Core<C> {
    /// Whether a cluster of one has been pointed at other nodes, and is still the only voter. It
    /// must not serve yet: they may turn out to be a cluster already, with other data.
    pub fn must_grow(&self, membership: &Membership) -> bool {
        self.has_peer_port
            && !self.identity.had_peers()
            && membership.voter_ids().eq([self.identity.node])
    }

    /// Passes on openraft's changes of leader and membership. Ends when Raft does.
    pub async fn follow_leadership(self: Arc<Self>) -> anyhow::Result<Infallible> {
        let mut updates = self.raft.server_metrics();
        loop {
            let state = updates.borrow_and_update().clone();
            let members = &state.membership_config;
            let nodes = members.nodes().map(|(&id, member)| (id, member.clone()));
            self.peers.set_members(members.log_id().map(|id| id.index), nodes.collect());
            if members.voter_ids().count() > 1 && members.get_node(&self.identity.node).is_some() {
                self.identity.note_peers();
            }

            let leader = leader_in(&state).filter(|_| !self.must_grow(members.membership()));
            let is_changed =
                self.leader.send_if_modified(|old| std::mem::replace(old, leader) != leader);
            if is_changed && let Some(LeaderId { term, node_id }) = leader {
                METRICS.leader_changes.inc();
                tracing::info!(leader = %self.peers.name_of(node_id), term, "the cluster has a leader");
            }
            updates.changed().await.context("Raft has stopped")?;
        }
    }

    pub fn vote(&self) -> Vote {
        self.raft.server_metrics().borrow_watched().vote
    }

    /// The newest membership in this node's log, which may not have committed yet.
    pub fn membership(&self) -> Arc<StoredMembership> {
        self.raft.server_metrics().borrow_watched().membership_config.clone()
    }

    /// The membership, unless it has yet to be applied and may thus still be undone.
    pub fn applied_membership(&self) -> Option<Arc<StoredMembership>> {
        let stored = self.membership();
        (stored.log_id().map(|id| id.index) <= *self.applied.borrow()).then_some(stored)
    }

    /// `name` is a node id or an address.
    pub fn find_member(&self, among: &StoredMembership, name: &str) -> Result<NodeId, MemberError> {
        let address = name.parse().ok();
        let is_meant = |&(&id, member): &(&NodeId, &Member)| {
            let last_at = self.peers.address_of(id).unwrap_or_else(|| member.address.clone());
            id.to_string().eq_ignore_ascii_case(name.trim()) || Some(last_at) == address
        };
        let meant: Vec<_> = among.nodes().filter(is_meant).map(|(&id, _)| id).collect();
        Err(MemberError::Refused(match meant.as_slice() {
            [only] => return Ok(*only),
            [] => format!("{name:?} is not the address or id of a member"),
            [one, other, ..] => format!("both {one} and {other} were last at {name}; give the id"),
        }))
    }

    /// A leader that may be used for clients' requests.
    pub async fn known_leader(&self) -> LeaderId {
        let mut leader = self.leader.subscribe();
        loop {
            if let Some(leader) = *leader.borrow_and_update() {
                return leader;
            }
            leader.changed().await.ok();
        }
    }

    /// Any leader, even one that must grow its cluster before it serves.
    pub async fn elected_leader(&self) -> LeaderId {
        loop {
            if let Some(leader) = leader_in(&self.raft.server_metrics().borrow_watched()) {
                return leader;
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    /// Returns once this node no longer takes `leader` for the leader.
    pub async fn replaced(&self, leader: LeaderId) {
        self.leader.subscribe().wait_for(|now| *now != Some(leader)).await.ok();
    }

    pub async fn pause_unless_replaced(&self, leader: LeaderId) {
        timeout(RETRY_PAUSE, self.replaced(leader)).await.ok();
    }

    pub async fn wait_until_applied(&self, index: u64) {
        wait_for_index(&self.applied, index).await;
    }

    /// Gives up leadership for good, so that nobody waits for an election when this node stops.
    pub async fn resign(&self) {
        self.raft.runtime_config().elect(false);
        self.has_resigned.store(true, Relaxed);
        self.hand_over().await;
    }

    /// If this node is the leader, transfers leadership to the most up-to-date reachable voter.
    pub async fn hand_over(&self) {
        let metrics = self.raft.metrics().borrow_watched().clone();
        let Some(progress) = metrics.replication else { return };
        let successor = metrics
            .membership_config
            .voter_ids()
            .filter(|&id| id != self.identity.node && self.peers.is_reachable(id))
            .max_by_key(|id| progress.get(id).copied());
        if let Some(successor) = successor {
            self.hand_over_to(successor).await;
        }
    }

    pub async fn hand_over_to(&self, successor: NodeId) {
        if self.raft.trigger().transfer_leader(successor).await.is_ok() {
            let mut leader = self.leader.subscribe();
            let is_another =
                |now: &Option<LeaderId>| now.is_some_and(|now| now.node_id != self.identity.node);
            timeout(HANDOVER_TIME_MAX, leader.wait_for(is_another)).await.ok();
        }
    }
}

/// Returns once that index is applied, and never if the node stops first.
pub async fn wait_for_index(applied: &watch::Receiver<Option<u64>>, index: u64) {
    if *applied.borrow() < Some(index)
        && applied.clone().wait_for(|applied| *applied >= Some(index)).await.is_err()
    {
        std::future::pending::<()>().await;
    }
}
