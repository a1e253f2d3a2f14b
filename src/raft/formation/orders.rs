//! Adding, removing and favouring members. Any node takes an order, and the leader carries it out.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use openraft::ChangeMembers;

use crate::model::{Address, NodeId};
use crate::raft::peer::{Objection, Order, Profile, Request, Response};
use crate::raft::types::Member;
use crate::raft::{Replica, Unavailable};

/// Enough for a handover and then a change.
const ORDER_TIME_MAX: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum MemberError {
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

impl Replica {
    /// The node at `address` becomes a learner. If it `may_vote`, it does once it has caught up.
    pub async fn add_member(&self, address: Address, may_vote: bool) -> Result<(), MemberError> {
        self.order(Order::Add { address, may_vote }).await
    }

    pub async fn remove_member(&self, name: &str) -> Result<(), MemberError> {
        self.order(Order::Remove(self.member_named(name).await?)).await
    }

    pub async fn transfer_leadership(&self, name: &str) -> Result<(), MemberError> {
        self.order(Order::Lead(self.member_named(name).await?)).await
    }

    /// By id or by address.
    async fn member_named(&self, name: &str) -> Result<NodeId, MemberError> {
        self.catch_up().await?;
        let address = name.parse().ok();
        let is_meant = |id: &NodeId| {
            id.to_string().eq_ignore_ascii_case(name.trim())
                || self.peers.address_of(*id) == address
        };
        let meant: Vec<_> = self.membership().nodes().map(|(&id, _)| id).filter(is_meant).collect();
        Err(MemberError::Refused(match meant.as_slice() {
            [only] => return Ok(*only),
            [] => format!("{name:?} is not the address or id of a member"),
            [one, other, ..] => format!("both {one} and {other} were last at {name}; give the id"),
        }))
    }

    /// A newcomer's own order.
    pub(in crate::raft) async fn take_application(
        &self,
        mut order: Order,
    ) -> Result<(), MemberError> {
        // A learner that was given a vote comes back from a wipe with `--learner` still set.
        if let Order::Admit { address, may_vote } = &mut order {
            let sat_there = |voter| self.peers.address_of(voter).as_ref() == Some(address);
            *may_vote |= self.membership().voter_ids().any(sat_there);
        }
        self.order(order).await
    }

    /// Carrying out an order twice changes nothing, so it is simply repeated until it is answered.
    async fn order(&self, order: Order) -> Result<(), MemberError> {
        let persist = async {
            loop {
                let leader = self.elected_leader().await;
                let result = if leader.node_id == self.identity.node {
                    self.obey(order.clone()).await
                } else {
                    match self.peers.call(leader.node_id, Request::Order(order.clone())).await {
                        Some(Response::Order(result)) => result,
                        _ => Err(Objection::AskAgain),
                    }
                };
                match result {
                    Ok(()) => return Ok(()),
                    Err(Objection::Refused(reason)) => return Err(MemberError::Refused(reason)),
                    Err(Objection::AskAgain) => tokio::time::sleep(crate::raft::RETRY_PAUSE).await,
                }
            }
        };
        tokio::time::timeout(ORDER_TIME_MAX, persist).await.map_err(|_| self.diagnose())?
    }

    pub(in crate::raft) async fn obey(&self, order: Order) -> Result<(), Objection> {
        if !self.has_peer_port {
            return Err(Objection::Refused(
                "this is a cluster of one with its peer port shut; restart it with --members"
                    .into(),
            ));
        }
        let _alone = self.changing_members.lock().await;
        let is_settled = self.membership().get_joint_config().len() == 1;
        if !is_settled || self.read_index_as_leader().await.is_none() {
            return Err(Objection::AskAgain);
        }
        match order {
            Order::Add { address, may_vote } => {
                self.add(&address, &self.profile_at(&address).await?, may_vote).await
            }
            Order::Admit { address, may_vote } => match self.profile_at(&address).await? {
                // It has got in since it asked. Its request must not undo a later removal.
                Profile { membership_index: Some(_), cluster, .. }
                    if cluster == self.identity.cluster() =>
                {
                    Ok(())
                }
                profile => self.add(&address, &profile, may_vote).await,
            },
            Order::Remove(id) => self.remove(id).await,
            Order::Lead(id) => self.favour(id).await,
        }
    }

    async fn profile_at(&self, address: &Address) -> Result<Profile, Objection> {
        self.peers.ask(address).await.map_err(|error| {
            Objection::Refused(format!("{address} does not answer on its peer port: {error}"))
        })
    }

    async fn add(
        &self,
        address: &Address,
        profile: &Profile,
        may_vote: bool,
    ) -> Result<(), Objection> {
        let refuse = |problem: String| Err(Objection::Refused(format!("{address} {problem}")));
        let (id, stored) = (profile.node, self.membership());
        let known = stored.get_node(&id);
        let level_in_use = stored.nodes().map(|(_, member)| member.feature_level).min();

        if profile.cluster.is_some() && profile.cluster != self.identity.cluster() {
            return refuse("belongs to another cluster; start it with an empty --data-dir".into());
        }
        if known.is_some_and(|member| member.may_vote == may_vote) {
            return Ok(());
        }
        if stored.voter_ids().any(|voter| voter == id) {
            return refuse("is a voter; remove it before adding it as a learner".into());
        }
        if Some(profile.feature_level) < level_in_use {
            return refuse("runs an older version than all members; upgrade it first".into());
        }
        // A lone voter may be a stray, and must not carry off the blank nodes of the real cluster.
        if self.is_outgrown(stored.membership())
            && let Some(silence) = self.peers.directory().silence()
        {
            return refuse(format!("cannot be added yet: {silence}"));
        }
        self.check_cluster().map_err(|error| Objection::Refused(error.to_string()))?;

        self.peers.hear_of(id, address);
        let member = Member::at(address, profile, may_vote);
        self.change(ChangeMembers::SetNodes([(id, member)].into())).await?;
        tracing::info!(node = %address, %id, may_vote, "added a learner");
        Ok(())
    }

    async fn remove(&self, id: NodeId) -> Result<(), Objection> {
        let (stored, name) = (self.membership(), self.peers.name_of(id));
        if stored.get_node(&id).is_none() {
            return Ok(());
        }
        let staying: BTreeSet<_> = stored.voter_ids().filter(|&voter| voter != id).collect();
        if staying.is_empty() {
            return Err(Objection::Refused(format!("{name} is the last voter")));
        }
        // Asked now: a node that froze a moment ago still looks well in the surveys.
        let name_if_absent = async |&voter| {
            (!self.peers.answers_now(voter).await).then(|| self.peers.name_of(voter))
        };
        let absent = join_all(staying.iter().map(name_if_absent)).await;
        let absent: Vec<_> = absent.into_iter().flatten().collect();
        if 2 * absent.len() >= staying.len() {
            return Err(Objection::Refused(format!(
                "removing {name} would lose the quorum, because {} cannot be reached",
                absent.join(", ")
            )));
        }
        if id == self.identity.node {
            self.hand_over().await;
            return Err(Objection::AskAgain);
        }
        let is_voter = stored.voter_ids().any(|voter| voter == id);
        self.change(match is_voter {
            true => ChangeMembers::ReplaceAllVoters(staying),
            false => ChangeMembers::RemoveNodes([id].into()),
        })
        .await?;
        tracing::info!(node = %name, %id, "removed a member");
        Ok(())
    }

    async fn favour(&self, id: NodeId) -> Result<(), Objection> {
        let refuse =
            |problem| Err(Objection::Refused(format!("{} {problem}", self.peers.name_of(id))));
        if id == self.identity.node {
            Ok(())
        } else if self.membership().voter_ids().all(|voter| voter != id) {
            refuse("is not a voter")
        } else if !self.peers.is_reachable(id) {
            refuse("cannot be reached")
        } else {
            self.hand_over_to_voter(id).await;
            Err(Objection::AskAgain)
        }
    }

    async fn change(&self, change: ChangeMembers<NodeId, Member>) -> Result<(), Objection> {
        self.change_members(change).await.then_some(()).ok_or(Objection::AskAgain)
    }
}
