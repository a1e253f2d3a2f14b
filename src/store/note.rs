//! Facts about this node alone. They are in its log, but are not replicated.

use serde::Serialize;

use super::codec;
use super::log::Record;

#[derive(Clone, Copy)]
pub enum Note {
    NodeId,
    ClusterId,
    Vote,
    LastPurged,
    /// An entry that was committed when the log was last appended to.
    Committed,
    HadPeers,
    Diverged,
    Disputed,
    Contradicted,
    /// Why no node may run on this directory, if there is a reason.
    Unfit,
    /// The last member list that could be used.
    Listed,
    /// It has asked to join a cluster, and has not yet seen that committed.
    Joining,
}

impl Note {
    /// The record that gives it this value.
    pub fn set(self, value: &impl Serialize) -> Record {
        Record::Note(self.name().into(), codec::encode(value).into())
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::NodeId => "node-id",
            Self::ClusterId => "cluster-id",
            Self::Vote => "vote",
            Self::LastPurged => "last-purged",
            Self::Committed => "committed",
            Self::HadPeers => "had-company",
            Self::Diverged => "diverged",
            Self::Disputed => "disputed",
            Self::Contradicted => "contradicted",
            Self::Unfit => "unfit",
            Self::Listed => "listed",
            Self::Joining => "joining",
        }
    }
}
