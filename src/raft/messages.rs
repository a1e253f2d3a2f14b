//! What replicas say to each other. Structs never change and enums grow only at the end, so that
//! nodes of different versions understand each other during an upgrade.

use std::io;
use std::sync::Arc;

use openraft::raft;
use openraft::raft::{AppendError, AppendResult};
use serde::{Deserialize, Serialize};

use super::machine::Command;
use super::records::{Entry, Leader, LogId, Vote};
use super::stamps::{Stamp, Stamps};
use super::types;
use super::types::{Proposal, ProposalId, Types};
use crate::cluster::{Call, MemberRequest, peer_call};
use crate::model::NodeId;
use crate::store::Digest;

#[derive(Serialize, Deserialize)]
pub enum Objection {
    /// Retry, perhaps with another leader.
    AskAgain,
    Refused(String),
}

/// What a majority of the voters held at `index`, or `None` if they differed without one.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Verdict {
    pub index: u64,
    pub agreed: Option<Digest>,
}

#[derive(Serialize, Deserialize)]
pub struct Append<C> {
    vote: Vote,
    previous: Option<LogId>,
    committed: Option<LogId>,
    entries: Vec<Entry<C>>,
    sent_at: Stamp,
}

impl<C: Command> Append<C> {
    pub fn new(request: &raft::AppendEntriesRequest<Types<C>>, stamps: &Stamps) -> Self {
        Self {
            vote: request.vote.into(),
            previous: request.prev_log_id.map(Into::into),
            committed: request.leader_commit.map(Into::into),
            entries: request.entries.iter().map(Into::into).collect(),
            sent_at: stamps.now(),
        }
    }

    /// Also notes its stamp.
    pub fn open(self, stamps: &Stamps) -> io::Result<raft::AppendEntriesRequest<Types<C>>> {
        let vote = types::Vote::from(self.vote);
        stamps.note(vote.leader_id, self.sent_at);
        Ok(raft::AppendEntriesRequest {
            vote,
            prev_log_id: self.previous.map(Into::into),
            leader_commit: self.committed.map(Into::into),
            entries: self.entries.into_iter().map(TryInto::try_into).collect::<Result<_, _>>()?,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Appended {
    Matched(Option<LogId>),
    Conflict(LogId),
    HigherVote(Vote),
}

impl<C: Command> From<AppendResult<Types<C>>> for Appended {
    fn from(result: AppendResult<Types<C>>) -> Self {
        match result {
            Ok(matched) => Self::Matched(matched.map(Into::into)),
            Err(AppendError::Conflict { log_id: id, .. }) => Self::Conflict(id.into()),
            Err(AppendError::HigherVote(vote)) => Self::HigherVote(vote.into()),
        }
    }
}

impl<C: Command> From<Appended> for AppendResult<Types<C>> {
    fn from(appended: Appended) -> Self {
        match appended {
            Appended::Matched(matched) => Ok(matched.map(Into::into)),
            Appended::Conflict(id) => Err(AppendError::Conflict { log_id: id.into(), hint: None }),
            Appended::HigherVote(vote) => Err(AppendError::HigherVote(vote.into())),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Candidacy {
    vote: Vote,
    last: Option<LogId>,
    by_transfer: bool,
}

impl Candidacy {
    /// `own` is the receiver's vote. A transfer ends the lease of whichever leader the receiver
    /// follows, which is safe because no read relies on a lease.
    pub fn request<C: Command>(self, own: types::Vote) -> raft::VoteRequest<Types<C>> {
        raft::VoteRequest {
            vote: self.vote.into(),
            last_log_id: self.last.map(Into::into),
            leadership_transfer_from: self.by_transfer.then_some(own),
        }
    }
}

impl<C: Command> From<raft::VoteRequest<Types<C>>> for Candidacy {
    fn from(request: raft::VoteRequest<Types<C>>) -> Self {
        Self {
            vote: request.vote.into(),
            last: request.last_log_id.map(Into::into),
            by_transfer: request.leadership_transfer_from.is_some(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Ballot {
    vote: Vote,
    last: Option<LogId>,
    granted: bool,
}

impl<C: Command> From<raft::VoteResponse<Types<C>>> for Ballot {
    fn from(response: raft::VoteResponse<Types<C>>) -> Self {
        Self {
            vote: response.vote.into(),
            last: response.last_log_id.map(Into::into),
            granted: response.vote_granted,
        }
    }
}

impl<C: Command> From<Ballot> for raft::VoteResponse<Types<C>> {
    fn from(ballot: Ballot) -> Self {
        Self {
            vote: ballot.vote.into(),
            last_log_id: ballot.last.map(Into::into),
            vote_granted: ballot.granted,
        }
    }
}

/// An append that is sent as a call is a heartbeat.
impl<C: Command> Call for Append<C> {
    const KIND: u32 = 0;
    type Answer = Appended;
}

#[derive(Serialize, Deserialize)]
pub struct PreVote(pub Candidacy);
peer_call!(1, PreVote => Ballot);
peer_call!(2, Candidacy => Ballot);

/// The answer says whether the transfer is accepted.
#[derive(Serialize, Deserialize)]
pub struct TransferLeader {
    pub from: Vote,
    pub to: NodeId,
    pub last: Option<LogId>,
}
peer_call!(3, TransferLeader => bool);

/// The answer is `None` if the node could not confirm that it is the leader.
#[derive(Serialize, Deserialize)]
pub struct ReadIndex {
    pub from: NodeId,
    /// The last leader or candidate that the node has accepted, as of after its readers came.
    pub follows: Option<Leader>,
}
peer_call!(4, ReadIndex => Option<u64>);

/// The answer `true` means refused, and certainly not appended. `false` promises nothing.
#[derive(Serialize, Deserialize)]
pub struct Propose<C> {
    pub leader: Leader,
    pub from: NodeId,
    pub stamp: Stamp,
    pub proposal: Arc<Proposal<C>>,
}

impl<C: Command> Call for Propose<C> {
    const KIND: u32 = 5;
    const IS_BULKY: bool = true;
    type Answer = bool;

    /// A proposer learns of its success from the log.
    fn is_urgent(is_refused: &bool) -> bool {
        *is_refused
    }
}

peer_call!(6, MemberRequest => Result<(), Objection>);

/// Asks for the digest of the state at this log index.
#[derive(Serialize, Deserialize)]
pub struct AskDigest(pub u64);
peer_call!(7, AskDigest => Option<Digest>);
peer_call!(8, Verdict => ());

/// The leader asks the node of a delayed proposal whether its client still waits.
#[derive(Serialize, Deserialize)]
pub struct IsAwaited(pub ProposalId);
peer_call!(15, IsAwaited => bool);

/// Tells a node in doubt to copy the given node's state. The answer is `false` if it need not.
#[derive(Serialize, Deserialize)]
pub struct Adopt(pub NodeId);
peer_call!(16, Adopt => Result<bool, String>, bulky);

#[derive(Serialize, Deserialize)]
pub struct IsServing;
peer_call!(19, IsServing => bool);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::assert_golden_call as golden;
    use crate::node::{Verify, samples};
    use crate::raft::records::tests::{blank, leader, log_id, proposal, vote};
    use crate::store::Chunk;
    use crate::store::codec::assert_golden;

    #[test]
    fn messages_keep_their_bytes() {
        let (vote, last) = (vote(), Some(log_id()));
        let (candidacy, ballot) = (
            || Candidacy { vote, last, by_transfer: true },
            || Ballot { vote, last, granted: false },
        );
        let (from, stamp) = (8.into(), Stamp::default());
        let append = Append {
            vote,
            previous: last,
            committed: None,
            entries: vec![blank()],
            sent_at: stamp,
        };
        let proposal = || proposal(samples::command(Verify));
        let propose = || Propose { leader: leader(), from, stamp, proposal: proposal() };
        golden(
            append,
            Appended::Matched(last),
            ["00 020301 01020304 00 0102030400 00", "00 00 01020304"],
        );
        assert_golden(
            &[Appended::Conflict(log_id()), Appended::HigherVote(vote)],
            "01 01 020304 02 020301",
        );
        golden(PreVote(candidacy()), ballot(), ["01 020301 01020304 01", "01 020301 01020304 00"]);
        golden(candidacy(), ballot(), ["02 020301 01020304 01", "01 020301 01020304 00"]);
        golden(
            TransferLeader { from: vote, to: 8.into(), last },
            true,
            ["03 020301 08 01020304", "02 01"],
        );
        golden(ReadIndex { from, follows: Some(leader()) }, Some(4), ["04 08 010203", "03 0104"]);
        golden(propose(), true, ["05 0203 08 00 0506 02", "04 01"]);
        golden(MemberRequest::Remove(8.into()), Err(Objection::AskAgain), ["06 01 08", "05 01 00"]);
        golden(
            MemberRequest::Lead(8.into()),
            Err(Objection::Refused("n".into())),
            ["06 02 08", "05 01 01 016e"],
        );
        golden(AskDigest(4), None, ["07 04", "06 00"]);
        golden(Verdict { index: 4, agreed: None }, (), ["08 04 00", "07"]);
        golden(IsAwaited(propose().proposal.id), true, ["0f 0506", "0e 01"]);
        golden(Adopt(8.into()), Ok(true), ["10 08", "0f 00 01"]);
        golden(IsServing, true, ["13", "12 01"]);
        assert_golden(&Chunk::Rows(vec![("k".into(), "v".into())]), "01 00 01 016b 0176");
        assert_golden(&Chunk::End(Digest([0xff; 32])), &format!("01 01 {}", "ff".repeat(32)));
    }
}
