//! What nodes say to each other. Structs never change and enums grow only at the end, so that
//! nodes of different versions understand each other during an upgrade.

use std::io;
use std::sync::Arc;

use openraft::raft::{self, StreamAppendError, StreamAppendResult};
use serde::{Deserialize, Serialize};

use crate::model::{
    Address, ClusterId, Expected, Headcount, ListenerQuery, Load, NodeId, PasswordHash, Sightings,
};
use crate::raft::Vitals;
use crate::raft::records::{Entry, Leader, LogId, Vote};
use crate::raft::types::{Proposal, Types};
use crate::store::Digest;

/// The first message on a connection.
#[derive(Serialize, Deserialize)]
pub enum Hello {
    /// To whoever is there. Each [`Profile`] that follows is answered by the other side's.
    Survey,
    Member(Route, Lane),
    /// From a node that wants to join. The [`Welcome`] says whether the order was carried out.
    Apply(Order),
    /// From an operator, who has proved to hold the secret. It is answered likewise.
    ResetAdmin(PasswordHash),
}

/// The answer to a [`Hello`], or the reason for refusing it.
pub type Welcome = Result<(), String>;

#[derive(Serialize, Deserialize)]
pub struct Route {
    pub cluster: ClusterId,
    pub to: NodeId,
    pub from: NodeId,
    pub from_address: Address,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Lane {
    /// Numbered [`Request`]s, answered in any order by [`Response`]s with the same number.
    Calls,
    /// [`Append`]s, answered in order by [`Appended`]s up to the first that is not accepted.
    Log,
    /// The sender's [`Vote`] and then the chunks of a snapshot, answered by the receiver's vote.
    Snapshot,
    /// Answered by the chunks of the other side's state.
    Fetch,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub node: NodeId,
    pub address: Address,
    pub cluster: Option<ClusterId>,
    pub listed: Vec<Address>,
    pub feature_level: u32,
    pub membership_index: Option<u64>,
    /// Each with its address if the node reaches it there.
    pub members: Vec<(NodeId, Option<Address>)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Order {
    Add {
        address: Address,
        may_vote: bool,
    },
    Remove(NodeId),
    Lead(NodeId),
    /// Like `Add`, but at the wish of that node itself.
    Admit {
        address: Address,
        may_vote: bool,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Objection {
    /// Perhaps of another leader.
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
pub enum Request {
    Heartbeat(Append),
    PreVote(Candidacy),
    Vote(Candidacy),
    TransferLeader {
        from: Vote,
        to: NodeId,
        last: Option<LogId>,
    },
    ReadIndex,
    Propose {
        leader: Leader,
        proposal: Arc<Proposal>,
    },
    Order(Order),
    Digest {
        index: u64,
    },
    Verdict(Verdict),
    Listeners(ListenerQuery),
    Load,
    /// Even out the connections now, unless all nodes are within this many percent of the mean.
    Rebalance {
        tolerance: u32,
    },
    /// Answered once the node has applied that revision.
    Headcounts {
        revision: u64,
        targets: Vec<Expected>,
    },
    Vitals,
}

#[derive(Serialize, Deserialize)]
pub enum Response {
    Heartbeat(Appended),
    Vote(Ballot),
    TransferLeader {
        accepted: bool,
    },
    /// `None` from a node that could not confirm that it leads.
    ReadIndex(Option<u64>),
    /// `refused` promises that the proposal was not appended. Its absence promises nothing.
    Propose {
        refused: bool,
    },
    Order(Result<(), Objection>),
    Digest(Option<Digest>),
    Verdict,
    /// `None` if there are too many for one message.
    Listeners(Option<Sightings>),
    Load(Load),
    Rebalance,
    /// `None` if there are too many for one message, or the node is behind.
    Headcounts(Option<Vec<Headcount>>),
    Vitals(Vitals),
}

#[derive(Serialize, Deserialize)]
pub struct Append {
    vote: Vote,
    previous: Option<LogId>,
    committed: Option<LogId>,
    entries: Vec<Entry>,
}

impl From<raft::AppendEntriesRequest<Types>> for Append {
    fn from(request: raft::AppendEntriesRequest<Types>) -> Self {
        Self {
            vote: request.vote.into(),
            previous: request.prev_log_id.map(Into::into),
            committed: request.leader_commit.map(Into::into),
            entries: request.entries.iter().map(Into::into).collect(),
        }
    }
}

impl TryFrom<Append> for raft::AppendEntriesRequest<Types> {
    type Error = io::Error;

    fn try_from(append: Append) -> io::Result<Self> {
        Ok(Self {
            vote: append.vote.into(),
            prev_log_id: append.previous.map(Into::into),
            leader_commit: append.committed.map(Into::into),
            entries: append.entries.into_iter().map(TryInto::try_into).collect::<Result<_, _>>()?,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Appended {
    Matched(Option<LogId>),
    Conflict(LogId),
    HigherVote(Vote),
}

impl From<StreamAppendResult<Types>> for Appended {
    fn from(result: StreamAppendResult<Types>) -> Self {
        match result {
            Ok(matched) => Self::Matched(matched.map(Into::into)),
            Err(StreamAppendError::Conflict(id)) => Self::Conflict(id.into()),
            Err(StreamAppendError::HigherVote(vote)) => Self::HigherVote(vote.into()),
        }
    }
}

impl From<Appended> for StreamAppendResult<Types> {
    fn from(appended: Appended) -> Self {
        match appended {
            Appended::Matched(matched) => Ok(matched.map(Into::into)),
            Appended::Conflict(id) => Err(StreamAppendError::Conflict(id.into())),
            Appended::HigherVote(vote) => Err(StreamAppendError::HigherVote(vote.into())),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Candidacy {
    vote: Vote,
    last: Option<LogId>,
    by_transfer: bool,
}

impl From<raft::VoteRequest<Types>> for Candidacy {
    fn from(request: raft::VoteRequest<Types>) -> Self {
        Self {
            vote: request.vote.into(),
            last: request.last_log_id.map(Into::into),
            by_transfer: request.leadership_transfer,
        }
    }
}

impl From<Candidacy> for raft::VoteRequest<Types> {
    fn from(candidacy: Candidacy) -> Self {
        Self {
            vote: candidacy.vote.into(),
            last_log_id: candidacy.last.map(Into::into),
            leadership_transfer: candidacy.by_transfer,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Ballot {
    vote: Vote,
    last: Option<LogId>,
    granted: bool,
}

impl From<raft::VoteResponse<Types>> for Ballot {
    fn from(response: raft::VoteResponse<Types>) -> Self {
        Self {
            vote: response.vote.into(),
            last: response.last_log_id.map(Into::into),
            granted: response.vote_granted,
        }
    }
}

impl From<Ballot> for raft::VoteResponse<Types> {
    fn from(ballot: Ballot) -> Self {
        Self {
            vote: ballot.vote.into(),
            last_log_id: ballot.last.map(Into::into),
            vote_granted: ballot.granted,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{ChangeId, ClientMd5, Command, Interest, Stage, Variant, samples};
    use crate::raft::records::tests::{blank, leader, log_id, proposal, vote};
    use crate::store::Chunk;
    use crate::store::codec::assert_golden;

    impl Profile {
        pub fn sample(node: NodeId) -> Self {
            let (address, listed, members) = Default::default();
            Self {
                node,
                address,
                cluster: None,
                listed,
                feature_level: 1,
                membership_index: None,
                members,
            }
        }
    }

    #[test]
    fn the_handshake_keeps_its_bytes() {
        let (cluster, address) = (ClusterId(7.into()), || "n:80".parse().unwrap());
        let route = || Route { cluster, to: 8.into(), from: 9.into(), from_address: address() };
        assert_golden(&Hello::Survey, "01 00");
        assert_golden(&Hello::ResetAdmin(crate::model::Hidden("h".into())), "01 03 0168");
        let admit = Order::Admit { address: address(), may_vote: true };
        assert_golden(&Hello::Apply(admit), "01 02 03 016e50 01");
        assert_golden(&Order::Add { address: address(), may_vote: true }, "01 00 016e50 01");
        assert_golden(&Hello::Member(route(), Lane::Calls), "01 01 070809 016e50 00");
        assert_golden(&[Lane::Log, Lane::Snapshot, Lane::Fetch], "01 01 02 03");
        assert_golden::<[Welcome; 2]>(&[Ok(()), Err("n".into())], "01 00 01016e");
        assert_golden(
            &Profile {
                cluster: Some(cluster),
                listed: vec![address()],
                membership_index: Some(4),
                members: vec![(9.into(), Some(address()))],
                ..Profile::sample(8.into())
            },
            "01 08 0000 0107 01016e50 01 0104 0109 01016e50",
        );
    }

    #[test]
    fn messages_keep_their_bytes() {
        let (vote, last) = (vote(), Some(log_id()));
        let candidacy = || Candidacy { vote, last, by_transfer: true };
        let append = Append { vote, previous: last, committed: None, entries: vec![blank()] };
        let (key, address) = (samples::key("a"), samples::author().address);
        let sighting = (address, Interest { key: key.clone(), md5: ClientMd5::Absent });
        let expected = Expected { key: key.clone(), variant: Variant::Beta, md5: None };
        let counts = [
            Stage::Confirmed { over_grpc: true },
            Stage::Behind { over_grpc: false, has: ClientMd5::Garbled },
            Stage::Told { of: Some(ChangeId(7)), had: ClientMd5::Absent, one_is_back: true },
        ]
        .map(|stage| Headcount { target: 3, address, stage, count: 5 });
        for (request, hex) in [
            (Request::Heartbeat(append), "00 020301 01020304 00 0102030400"),
            (Request::PreVote(candidacy()), "01 020301 01020304 01"),
            (Request::Vote(candidacy()), "02 020301 01020304 01"),
            (Request::TransferLeader { from: vote, to: 8.into(), last }, "03 020301 08 01020304"),
            (Request::ReadIndex, "04"),
            (Request::Order(Order::Remove(8.into())), "06 01 08"),
            (Request::Order(Order::Lead(8.into())), "06 02 08"),
            (Request::Digest { index: 4 }, "07 04"),
            (Request::Verdict(Verdict { index: 4, agreed: None }), "08 04 00"),
            (Request::Listeners(ListenerQuery::To(key)), "09 00 076465762f472f61"),
            (Request::Listeners(ListenerQuery::From(address)), "09 01 007f000001"),
            (Request::Load, "0a"),
            (Request::Vitals, "0d"),
            (Request::Rebalance { tolerance: 10 }, "0b 0a"),
            (
                Request::Headcounts { revision: 4, targets: vec![expected] },
                "0c 04 01 076465762f472f61 01 00",
            ),
            (
                Request::Propose { leader: leader(), proposal: proposal(Command::Verify) },
                "05 0203 0506 02",
            ),
        ] {
            assert_golden(&(9_u64, request), &format!("01 09 {hex}"));
        }
        let vitals = Vitals {
            leads: true,
            term: 2,
            applied_index: 3,
            trouble: Some("n".into()),
            verified_at: Some(crate::model::Timestamp(4)),
            polls: 5,
            connections: 6,
            requests: 7,
            notifications: 8,
            notify_micros: 9,
        };
        for (response, hex) in [
            (Response::Heartbeat(Appended::Matched(last)), "00 00 01020304"),
            (Response::Heartbeat(Appended::Conflict(log_id())), "00 01 020304"),
            (Response::Heartbeat(Appended::HigherVote(vote)), "00 02 020301"),
            (Response::Vote(Ballot { vote, last, granted: false }), "01 020301 01020304 00"),
            (Response::TransferLeader { accepted: true }, "02 01"),
            (Response::ReadIndex(Some(4)), "03 0104"),
            (Response::Propose { refused: true }, "04 01"),
            (Response::Order(Err(Objection::AskAgain)), "05 01 00"),
            (Response::Order(Err(Objection::Refused("n".into()))), "05 01 01 016e"),
            (Response::Digest(None), "06 00"),
            (Response::Verdict, "07"),
            (Response::Listeners(Some(vec![sighting])), "08 0101 007f000001 076465762f472f61 00"),
            (Response::Load(Load { connections: 5, takes_more: true }), "09 05 01"),
            (Response::Rebalance, "0a"),
            (Response::Vitals(vitals), "0c 01 02 03 01016e 0104 05 06 07 08 09"),
            (
                Response::Headcounts(Some(counts.into())),
                "0b 0103 03007f000001 0001 05 03007f000001 010002 05 03007f000001 0201070001 05",
            ),
        ] {
            assert_golden(&(9_u64, response), &format!("01 09 {hex}"));
        }
        assert_golden(&Chunk::Rows(vec![("k".into(), "v".into())]), "01 00 01 016b 0176");
        assert_golden(&Chunk::End(Digest([0xff; 32])), &format!("01 01 {}", "ff".repeat(32)));
    }
}
