//! openraft's types as we store and send them.
//!
//! openraft changes its structs between releases. These do not change, so that upgrading the
//! library cannot strand a data directory or split a cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use openraft::EntryPayload;
use serde::{Deserialize, Serialize};

use super::machine::Command;
use super::types;
use super::types::Proposal;
use crate::cluster::Member;
use crate::model::NodeId;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Leader {
    term: u64,
    node: NodeId,
}

impl From<types::LeaderId> for Leader {
    fn from(leader: types::LeaderId) -> Self {
        Self { term: leader.term, node: leader.node_id }
    }
}

impl From<Leader> for types::LeaderId {
    fn from(leader: Leader) -> Self {
        Self { term: leader.term, node_id: leader.node }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Vote {
    leader: Leader,
    committed: bool,
}

impl From<types::Vote> for Vote {
    fn from(vote: types::Vote) -> Self {
        Self { leader: vote.leader_id.into(), committed: vote.committed }
    }
}

impl From<Vote> for types::Vote {
    fn from(vote: Vote) -> Self {
        Self { leader_id: vote.leader.into(), committed: vote.committed }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct LogId {
    leader: Leader,
    pub index: u64,
}

impl From<types::LogId> for LogId {
    fn from(id: types::LogId) -> Self {
        Self { leader: id.leader_id.into(), index: id.index }
    }
}

impl From<LogId> for types::LogId {
    fn from(id: LogId) -> Self {
        Self::new(id.leader.into(), id.index)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Membership {
    /// One set, or two in the middle of a change.
    voters: Vec<BTreeSet<NodeId>>,
    members: BTreeMap<NodeId, Member>,
}

impl From<&types::Membership> for Membership {
    fn from(membership: &types::Membership) -> Self {
        Self {
            voters: membership.get_joint_config().clone(),
            members: membership.nodes().map(|(id, member)| (*id, member.clone())).collect(),
        }
    }
}

impl TryFrom<Membership> for types::Membership {
    type Error = io::Error;

    fn try_from(membership: Membership) -> io::Result<Self> {
        Self::new(membership.voters, membership.members).map_err(io::Error::other)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Entry<C> {
    pub id: LogId,
    payload: Payload<C>,
}

#[derive(Serialize, Deserialize)]
enum Payload<C> {
    Blank,
    Proposal(Arc<Proposal<C>>),
    Membership(Membership),
}

impl<C: Command> From<&types::Entry<C>> for Entry<C> {
    fn from(entry: &types::Entry<C>) -> Self {
        let payload = match &entry.payload {
            EntryPayload::Blank => Payload::Blank,
            EntryPayload::Normal(proposal) => Payload::Proposal(proposal.clone()),
            EntryPayload::Membership(membership) => Payload::Membership(membership.into()),
        };
        Self { id: entry.log_id.into(), payload }
    }
}

impl<C: Command> TryFrom<Entry<C>> for types::Entry<C> {
    type Error = io::Error;

    fn try_from(entry: Entry<C>) -> io::Result<Self> {
        let payload = match entry.payload {
            Payload::Blank => EntryPayload::Blank,
            Payload::Proposal(proposal) => EntryPayload::Normal(proposal),
            Payload::Membership(membership) => EntryPayload::Membership(membership.try_into()?),
        };
        Ok(Self { log_id: entry.id.into(), payload })
    }
}

/// How much of the log a state reflects.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Applied {
    pub last: Option<LogId>,
    pub membership: Option<(LogId, Membership)>,
}

impl Applied {
    pub fn last_of(row: Option<Self>) -> Option<types::LogId> {
        row?.last.map(Into::into)
    }
}

impl TryFrom<Applied> for types::SnapshotMeta {
    type Error = io::Error;

    fn try_from(applied: Applied) -> io::Result<Self> {
        let last_membership = match applied.membership {
            Some((id, members)) => {
                types::StoredMembership::new(Some(id.into()), members.try_into()?)
            }
            None => types::StoredMembership::default(),
        };
        Ok(Self { last_log_id: applied.last.map(Into::into), last_membership })
    }
}

/// The log index of the last entry whose changes are in `view`.
pub fn revision_of(view: &crate::store::View) -> std::io::Result<u64> {
    Ok(Applied::last_of(view.applied()?).map_or(0, |last| last.index))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::config::{Delete, Publish};
    use crate::model::{ClientMd5, ConfigType, Details, Variant};
    use crate::node::samples::{author, command, key, publish};
    use crate::node::{Command, Verify};
    use crate::raft::types::ProposalId;
    use crate::store::codec::assert_golden;

    pub fn leader() -> Leader {
        Leader { term: 2, node: 3.into() }
    }

    pub fn vote() -> Vote {
        Vote { leader: leader(), committed: true }
    }

    pub fn log_id() -> LogId {
        LogId { leader: leader(), index: 4 }
    }

    pub fn blank() -> Entry<Command> {
        Entry { id: log_id(), payload: Payload::Blank }
    }

    pub fn proposal(command: Command) -> Arc<Proposal<Command>> {
        Arc::new(Proposal { id: ProposalId { origin: 5, sequence: 6 }, command })
    }

    #[test]
    fn stored_records_keep_their_bytes() {
        let entry = |payload| Entry { id: log_id(), payload };
        let text = |text: &str| Some(text.to_owned());
        let details = Details {
            config_type: ConfigType::Yaml,
            app_name: text("1"),
            tags: text("2"),
            description: text("3"),
            usage: text("4"),
            effect: text("5"),
            schema: text("6"),
            encrypted_data_key: text("7"),
        };
        let publish = Publish { details, if_md5: Some(ClientMd5::Garbled), ..publish("a", "x") };
        let delete = command(Delete { key: key("a"), variant: Variant::Beta, author: author() });
        let membership = Membership {
            voters: vec![[3.into()].into()],
            members: [(
                3.into(),
                Member { address: "n:80".parse().unwrap(), feature_level: 2, may_vote: true },
            )]
            .into(),
        };

        assert_golden(&vote(), "01 0203 01");
        assert_golden(&blank(), "01 020304 00");
        assert_golden(&entry(Payload::Proposal(proposal(command(Verify)))), "01 020304 01 0506 02");
        assert_golden(
            &entry(Payload::Proposal(proposal(command(publish)))),
            "01 020304 01 0506 00 076465762f472f61 00 00 0178 9dd4e461268c8034f5c8564e155c67a6
             05 010131 010132 010133 010134 010135 010136 010137 0102 01026369 007f000001 e807",
        );
        assert_golden(
            &entry(Payload::Proposal(proposal(delete))),
            "01 020304 01 0506 01 076465762f472f61 01 01026369 007f000001 e807",
        );
        assert_golden(
            &entry(Payload::Membership(membership.clone())),
            "01 020304 02 010103 0103016e500201",
        );
        assert_golden(
            &Applied { last: Some(log_id()), membership: Some((log_id(), membership)) },
            "01 01020304 01020304 010103 0103016e500201",
        );
    }
}
