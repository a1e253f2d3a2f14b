//! openraft's types as we store and send them.
//!
//! openraft changes its structs between releases. These do not change, so that upgrading the
//! library cannot strand a data directory or split a cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use openraft::EntryPayload;
use serde::{Deserialize, Serialize};

use super::types::{self, Member, Proposal};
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
pub struct Entry {
    pub id: LogId,
    payload: Payload,
}

#[derive(Serialize, Deserialize)]
enum Payload {
    Blank,
    Proposal(Arc<Proposal>),
    Membership(Membership),
}

impl From<&types::Entry> for Entry {
    fn from(entry: &types::Entry) -> Self {
        let payload = match &entry.payload {
            EntryPayload::Blank => Payload::Blank,
            EntryPayload::Normal(proposal) => Payload::Proposal(proposal.clone()),
            EntryPayload::Membership(membership) => Payload::Membership(membership.into()),
        };
        Self { id: entry.log_id.into(), payload }
    }
}

impl TryFrom<Entry> for types::Entry {
    type Error = io::Error;

    fn try_from(entry: Entry) -> io::Result<Self> {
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

/// The last entry whose changes are in `view`.
pub fn revision_of(view: &crate::store::View) -> std::io::Result<u64> {
    Ok(view.applied::<Applied>()?.and_then(|applied| applied.last).map_or(0, |last| last.index))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::model::samples::{author, key, publish};
    use crate::model::{
        AccessChange, ChangeId, Deed, Expired, Grant, Hidden, Namespace, OnConflict, Trail, Variant,
    };
    use crate::model::{ClientMd5, Command, ConfigType, Details, Publish};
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

    pub fn blank() -> Entry {
        Entry { id: log_id(), payload: Payload::Blank }
    }

    pub fn proposal(command: Command) -> Arc<Proposal> {
        Arc::new(Proposal { id: ProposalId { origin: 5, sequence: 6 }, command })
    }

    #[test]
    fn commands_keep_their_bytes() {
        let (id, namespace) = (ChangeId(7), || Namespace::new("i", "n".into(), None).unwrap());
        let import =
            |on_conflict| Command::Import { namespace: "i".into(), publishes: vec![], on_conflict };
        for (command, hex) in [
            (
                Command::DeleteByIds { configs: vec![(key("a"), id)], author: author() },
                "03 01 076465762f472f61 07 01026369 007f000001 e807",
            ),
            (import(OnConflict::Abort), "04 0169 00 00"),
            (import(OnConflict::Skip), "04 0169 00 01"),
            (import(OnConflict::Overwrite), "04 0169 00 02"),
            (
                Command::CreateNamespace(namespace(), author()),
                "05 0169 016e 00 01026369 007f000001 e807",
            ),
            (
                Command::EditNamespace(namespace(), author()),
                "06 0169 016e 00 01026369 007f000001 e807",
            ),
            (Command::DeleteNamespace("i".into(), author()), "07 0169 01026369 007f000001 e807"),
            (
                Command::Access { change: AccessChange::DeleteUser("n".into()), author: author() },
                "09 03016e 01026369 007f000001 e807",
            ),
            (
                Command::Note { deed: Deed::new("a", "s", ""), author: author() },
                "0a 0161017300 01026369 007f000001 e807",
            ),
            (Command::ForgetAudit { trail: Trail::Configs, up_to: id }, "0b 00 07"),
            (Command::ForgetAudit { trail: Trail::Administration, up_to: id }, "0b 01 07"),
            (
                Command::Forget(vec![Expired { key: key("a"), change: id, content: Some(id) }]),
                "08 01 076465762f472f61 07 0107",
            ),
        ] {
            assert_golden(&command, &format!("01 {hex}"));
        }
    }

    #[test]
    fn releases_keep_their_bytes() {
        use crate::model::{Edit, Expected, Inherit, Receipt, Release, Retry, samples};
        const AUTHOR: &str = "01026369 007f000001 e807";
        let retry = Retry { key: [7; 16], request: [8; 16] };
        let digests = "07".repeat(16) + &"08".repeat(16);
        let mut release = Release { retry: Some(retry), ..samples::release() };
        release.conditions.push(Expected { key: key("a"), variant: Variant::Main, md5: None });
        assert_golden(
            &Command::Release(release.into()),
            &format!(
                "01 0c 01 01076465762f472f61 01 076465762f472f610000 {AUTHOR} 016d 0104 01{digests}"
            ),
        );
        assert_golden(
            &Edit::Put(publish("a", "x").into(), Inherit::Nothing),
            &format!(
                "01 00 076465762f472f61 00 00 0178 9dd4e461268c8034f5c8564e155c67a6 0000000000000000 00 {AUTHOR} 00"
            ),
        );
        assert_golden(&Edit::Remove(key("a"), Variant::Beta), "01 02 076465762f472f61 01");
        assert_golden(
            &(Inherit::Details, Inherit::DetailsAndType, ConfigType::Toml),
            "01 01 02 07",
        );
        assert_golden(&Receipt { number: 3, retry, revision: 4 }, &format!("01 03 {digests} 04"));
        assert_golden(&Command::ForgetJournal { up_to: 7 }, "01 0d 07");
        let check = Command::CheckSyntax { namespace: "i".into(), is_on: true, author: author() };
        assert_golden(&check, &format!("01 0e 0169 01 {AUTHOR}"));
    }

    #[test]
    fn changes_of_access_keep_their_bytes() {
        let (name, role, password) = (|| "n".to_owned(), || "r".to_owned(), || Hidden("h".into()));
        let (grant, sevens) = (|| Grant::new("*".into(), "w").unwrap(), "07".repeat(32));
        let set_up =
            AccessChange::SetUp { key: Hidden([7; 32]), password: password(), is_reset: true };
        for (change, hex) in [
            (set_up, &*format!("00 {sevens} 0168 01")),
            (AccessChange::CreateUser { name: name(), password: password() }, "01 016e 0168"),
            (
                AccessChange::SetPassword {
                    name: name(),
                    password: password(),
                    replacing: Some(password()),
                },
                "02 016e 0168 010168",
            ),
            (AccessChange::Assign { role: role(), user: name() }, "04 0172 016e"),
            (AccessChange::Unassign { role: role(), user: Some(name()) }, "05 0172 01016e"),
            (AccessChange::Grant { role: role(), grant: grant() }, "06 0172 012a01"),
            (AccessChange::Revoke { role: role(), grant: grant() }, "07 0172 012a01"),
            (
                AccessChange::CreateToken(crate::model::samples::token()),
                &format!("08 016e {sevens} 01 00 0105 01026369 007f000001 e807"),
            ),
            (AccessChange::DeleteToken(name()), "09 016e"),
        ] {
            assert_golden(&change, &format!("01 {hex}"));
        }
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
        let delete = Command::Delete { key: key("a"), variant: Variant::Beta, author: author() };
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
        assert_golden(&entry(Payload::Proposal(proposal(Command::Verify))), "01 020304 01 0506 02");
        assert_golden(
            &entry(Payload::Proposal(proposal(Command::Publish(publish.into())))),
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
