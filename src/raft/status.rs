//! The cluster as this node sees it. Needs no quorum, since operators ask most during an outage.

use openraft::async_runtime::WatchReceiver;
use openraft::{LogIdOptionExt, ServerState};

use super::health::Health;
use super::integrity::check::Findings;
use super::integrity::doubt::Doubt;
use super::machine::Command;
use crate::model::{Address, ClusterId, NodeId, Unavailable};

pub struct Status {
    pub node: Address,
    pub id: NodeId,
    pub cluster: Option<ClusterId>,
    pub role: Role,
    pub leader: Option<Address>,
    pub term: u64,
    pub applied_index: u64,
    /// The term and the index of the last entry, applied or not. The greater pair is the later log.
    pub last_log: (u64, u64),
    /// Entries before this one have been compacted away.
    pub first_log_index: u64,
    pub members: Vec<MemberStatus>,
    pub unavailable: Option<Unavailable>,
    pub doubt: Option<Doubt>,
    pub findings: Findings,
}

pub struct MemberStatus {
    pub address: Address,
    pub id: NodeId,
    pub is_voter: bool,
    pub is_reachable: bool,
    /// Entries that it has yet to confirm. Only the leader knows.
    pub lag: Option<u64>,
}

#[derive(Clone, Copy)]
pub enum Role {
    Leader,
    Follower,
    Candidate,
    Learner,
}

pub fn status<C: Command>(health: &Health<C>, findings: Findings) -> Status {
    let core = &health.core;
    let metrics = core.raft.metrics().borrow_watched().clone();
    let membership = &metrics.membership_config;
    let mut members: Vec<_> = membership
        .nodes()
        .map(|(&id, member)| MemberStatus {
            address: core.peers.address_of(id).unwrap_or_else(|| member.address.clone()),
            id,
            is_voter: membership.voter_ids().any(|voter| voter == id),
            is_reachable: core.peers.is_reachable(id),
            lag: metrics.replication.as_ref().and_then(|progress| progress.get(&id)).map(
                |matched| {
                    metrics
                        .last_log_index
                        .map_or(0, |last| last + 1)
                        .saturating_sub(matched.next_index())
                },
            ),
        })
        .collect();
    members.sort_by(|a, b| a.address.cmp(&b.address));

    let last_log = core.raft.data_metrics().borrow_watched().last_log;
    let condition = *health.condition.borrow();
    Status {
        node: core.identity.address.clone(),
        id: core.identity.node,
        cluster: core.identity.cluster(),
        role: match metrics.state {
            ServerState::Leader => Role::Leader,
            ServerState::Follower => Role::Follower,
            ServerState::Candidate => Role::Candidate,
            ServerState::Learner | ServerState::Shutdown => Role::Learner,
        },
        leader: metrics.current_leader.and_then(|id| core.peers.address_of(id)),
        term: metrics.current_term,
        applied_index: core.applied.borrow().unwrap_or(0),
        last_log: last_log.map_or((0, 0), |id| (id.leader_id.term, id.index)),
        first_log_index: metrics.purged.next_index(),
        members,
        unavailable: match condition.is_serving() {
            true => health.check_seat().err(),
            false => Some(health.diagnose()),
        },
        doubt: condition.doubt,
        findings,
    }
}
