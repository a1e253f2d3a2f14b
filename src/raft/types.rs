//! openraft's generic types, filled in with ours.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use derive_where::derive_where;
use openraft::EntryPayload;
use serde::{Deserialize, Serialize};

use super::machine::Command;
use crate::cluster::Member;
use crate::model::NodeId;
use crate::store::{Export, StagedSnapshot};

#[derive_where(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Types<C>(PhantomData<C>);

impl<C: Command> openraft::RaftTypeConfig for Types<C> {
    type D = Arc<Proposal<C>>;
    // The node that proposed an entry learns the reply by applying it. See `outcomes`.
    type R = ();
    type NodeId = NodeId;
    type Node = Member;
    type Term = u64;
    type LeaderId = LeaderId;
    type Vote = Vote;
    type Membership = Membership;
    type MembershipEdit = openraft::ChangeMembers<NodeId, Member>;
    type Payload = EntryPayload<Self::D, Membership>;
    type Entry = Entry<C>;
    type AsyncRuntime = openraft::impls::TokioRuntime;
    type Responder<T: Send + 'static> = openraft::impls::ProgressResponder<Self, T>;
    type Batch<T: Send + 'static> = openraft::impls::InlineBatch<T>;
    type ErrorSource = openraft::impls::BoxedErrorSource;
}

pub type Entry<C> = openraft::Entry<LeaderId, EntryPayload<Arc<Proposal<C>>, Membership>>;
pub type LeaderId = openraft::impls::leader_id_adv::LeaderId<u64, NodeId>;
pub type LogId = openraft::LogId<LeaderId>;
pub type Membership = openraft::Membership<NodeId, Member>;
pub type Snapshot = openraft::Snapshot<LeaderId, Membership, SnapshotData>;
pub type SnapshotMeta = openraft::SnapshotMeta<LeaderId, Membership>;
pub type StoredMembership = openraft::StoredMembership<LeaderId, Membership>;
pub type Vote = openraft::Vote<LeaderId>;

pub enum SnapshotData {
    /// This node's state, to be sent.
    Local(Box<Export>),
    /// Another node's state, whole and verified.
    Received(Box<StagedSnapshot>),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Proposal<C> {
    pub id: ProposalId,
    pub command: C,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProposalId {
    /// Drawn at random by the proposing process when it starts.
    pub origin: u64,
    pub sequence: u64,
}

/// openraft logs proposals this way, so it leaves out the content.
impl<C> fmt::Display for Proposal<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "proposal {:x}-{}", self.id.origin, self.id.sequence)
    }
}

/// About how many bytes an entry takes.
pub fn weight<C: Command>(entry: &Entry<C>) -> usize {
    match &entry.payload {
        EntryPayload::Normal(proposal) => proposal.command.weight(),
        _ => 64,
    }
}
