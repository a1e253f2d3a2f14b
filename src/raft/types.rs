//! openraft's generic types, filled in with ours.

use std::fmt;
use std::sync::Arc;

use openraft::EntryPayload;
use serde::{Deserialize, Serialize};

use super::state_machine::{SnapshotData, StateMachine};
use crate::model::{Address, Command, NodeId};

openraft::declare_raft_types!(
    pub Types:
        D = Arc<Proposal>,
        // The node that proposed an entry learns the reply by applying it. See `outcomes`.
        R = (),
        NodeId = NodeId,
        Node = Member,
);

pub type Raft = openraft::Raft<Types, StateMachine>;
pub type Entry = openraft::Entry<LeaderId, EntryPayload<Arc<Proposal>, NodeId, Member>>;
pub type LeaderId = openraft::impls::leader_id_adv::LeaderId<u64, NodeId>;
pub type LogId = openraft::LogId<LeaderId>;
pub type Membership = openraft::Membership<NodeId, Member>;
pub type Snapshot = openraft::Snapshot<LeaderId, NodeId, Member, SnapshotData>;
pub type SnapshotMeta = openraft::SnapshotMeta<LeaderId, NodeId, Member>;
pub type StoredMembership = openraft::StoredMembership<LeaderId, NodeId, Member>;
pub type Vote = openraft::Vote<LeaderId>;

/// What the log says about a member.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    /// Where the leader last saw it: a last resort, for until it has been heard from.
    pub address: Address,
    /// What it last said that it knows. In the log, so that this holds while it is down.
    pub feature_level: u32,
    /// `false` for a learner that is meant to stay one.
    pub may_vote: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Proposal {
    pub id: ProposalId,
    pub command: Command,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProposalId {
    /// Drawn at random by the proposing process when it starts.
    pub origin: u64,
    pub sequence: u64,
}

/// openraft logs proposals this way, so it leaves out the content.
impl fmt::Display for Proposal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "proposal {:x}-{}", self.id.origin, self.id.sequence)
    }
}

/// About how many bytes an entry takes.
pub fn weight(entry: &Entry) -> usize {
    match &entry.payload {
        EntryPayload::Normal(proposal) => proposal.command.weight(),
        _ => 64,
    }
}
