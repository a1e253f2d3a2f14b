//! Membership changes and leadership transfer. Any node takes a request and sends it to the leader.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use openraft::ChangeMembers;
use tokio::time::timeout;

use super::bootstrap::Bootstrap;
use crate::cluster::{Member, MemberRequest, Profile};
use crate::model::{Address, NodeId};
use crate::raft::barrier::ReadBarrier;
use crate::raft::core::{Core, MemberError, RETRY_PAUSE};
use crate::raft::health::Health;
use crate::raft::machine::Command;
use crate::raft::messages::Objection;

/// A change that has not committed by now has lost its quorum.
const CHANGE_TIME_MAX: Duration = Duration::from_secs(5);

/// Enough for a leadership transfer and then a membership change.
const REQUEST_TIME_MAX: Duration = Duration::from_secs(10);

pub struct MemberChanges<C: Command> {
    pub core: Arc<Core<C>>,
    pub health: Arc<Health<C>>,
    pub barrier: Arc<ReadBarrier<C>>,
    pub bootstrap: Bootstrap<C>,
    /// Held by the leader from deciding on a change of members until it has committed.
    pub changing: tokio::sync::Mutex<()>,
}

impl<C: Command> MemberChanges<C> {
    /// Whether the change committed.
    pub async fn change_members(&self, change: ChangeMembers<NodeId, Member>) -> bool {
        let result =
            timeout(CHANGE_TIME_MAX, self.core.raft.change_membership(change, false)).await;
        result.is_ok_and(|result| result.is_ok())
    }

    /// The node at `address` becomes a learner. If it `may_vote`, it does once it has caught up.
    pub async fn add_member(&self, address: Address, may_vote: bool) -> Result<(), MemberError> {
        self.submit(MemberRequest::Add { address, may_vote }).await
    }

    pub async fn remove_member(&self, name: &str) -> Result<(), MemberError> {
        self.submit(MemberRequest::Remove(self.member_named(name).await?)).await
    }

    pub async fn transfer_leadership(&self, name: &str) -> Result<(), MemberError> {
        self.submit(MemberRequest::Lead(self.member_named(name).await?)).await
    }

    /// Goes by what has committed. To a caller that retries a removal, "not a member" means that the
    /// removal is done.
    async fn member_named(&self, name: &str) -> Result<NodeId, MemberError> {
        self.barrier.catch_up().await?;
        let members = self.core.raft.with_raft_state(|it| it.membership_state.committed().clone());
        self.core.find_member(&*members.await.map_err(|_| self.health.diagnose())?, name)
    }

    /// Handles a new node's own request to join.
    pub async fn take_application(&self, mut request: MemberRequest) -> Result<(), MemberError> {
        // A learner that was given a vote comes back from a wipe with `--learner` still set.
        if let MemberRequest::Admit { address, may_vote } = &mut request {
            let was_there = |voter| self.core.peers.was_last_at(voter, address);
            *may_vote |= self.core.membership().voter_ids().any(was_there);
        }
        self.submit(request).await
    }

    /// Requests are idempotent, so this retries until a leader answers.
    async fn submit(&self, request: MemberRequest) -> Result<(), MemberError> {
        let retry = async {
            loop {
                let leader = self.core.elected_leader().await;
                let result = self
                    .core
                    .peers
                    .call(leader.node_id, &request)
                    .await
                    .unwrap_or(Err(Objection::AskAgain));
                match result {
                    Ok(()) => return Ok(()),
                    Err(Objection::Refused(reason)) => return Err(MemberError::Refused(reason)),
                    Err(Objection::AskAgain) => tokio::time::sleep(RETRY_PAUSE).await,
                }
            }
        };
        tokio::time::timeout(REQUEST_TIME_MAX, retry).await.map_err(|_| self.health.diagnose())?
    }

    pub async fn execute(&self, request: MemberRequest) -> Result<(), Objection> {
        if !self.core.has_peer_port {
            return Err(Objection::Refused(
                "this is a cluster of one with its peer port shut; restart it with --members"
                    .into(),
            ));
        }
        let _alone = self.changing.lock().await;
        // The last change must be complete and committed, or a yes could rest on it and be undone.
        let is_settled =
            self.core.applied_membership().is_some_and(|it| it.get_joint_config().len() == 1);
        if !is_settled || self.barrier.read_index_as_leader().await.is_none() {
            return Err(Objection::AskAgain);
        }
        match request {
            MemberRequest::Add { address, may_vote } => {
                self.add(&address, &self.profile_at(&address).await?, may_vote).await
            }
            MemberRequest::Admit { address, may_vote } => match self.profile_at(&address).await? {
                // The node has joined since it asked. Its request must not undo a later removal.
                Profile { membership_index: Some(_), cluster, .. }
                    if cluster == self.core.identity.cluster() =>
                {
                    Ok(())
                }
                profile => self.add(&address, &profile, may_vote).await,
            },
            MemberRequest::Remove(id) => self.remove(id).await,
            MemberRequest::Lead(id) => self.transfer_to(id).await,
        }
    }

    async fn profile_at(&self, address: &Address) -> Result<Profile, Objection> {
        self.core.peers.ask(address).await.map_err(|error| {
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
        // This node may have been deposed while it asked for the profile.
        let stored = self.core.applied_membership().ok_or(Objection::AskAgain)?;
        let (id, known) = (profile.node, stored.get_node(&profile.node));
        let level_in_use = stored.nodes().map(|(_, member)| member.feature_level).min();

        if profile.cluster.is_some() && profile.cluster != self.core.identity.cluster() {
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
        // A lone voter may have started by mistake, and must not take the real cluster's new nodes.
        if self.core.must_grow(stored.membership())
            && let Some(silence) = self.core.peers.directory().silence()
        {
            return refuse(format!("cannot be added yet: {silence}"));
        }
        self.bootstrap.check_cluster().map_err(|error| Objection::Refused(error.to_string()))?;

        // Only a new node takes a learner's place. If a member has moved to the learner's address,
        // the learner has probably moved too.
        let is_gone = |&it: &NodeId| known.is_none() && self.core.peers.was_last_at(it, address);
        let gone = BTreeSet::from_iter(stored.membership().non_write_voter_ids().filter(is_gone));

        self.core.peers.hint_address(id, address);
        let member = Member::at(address, profile, may_vote);
        self.change(ChangeMembers::Batch(vec![
            ChangeMembers::RemoveNodes(gone.clone()),
            ChangeMembers::SetNodes([(id, member)].into()),
        ]))
        .await?;
        gone.iter().for_each(|id| tracing::info!(%id, "forgot a learner that is gone"));
        tracing::info!(node = %address, %id, may_vote, "added a learner");
        Ok(())
    }

    async fn remove(&self, id: NodeId) -> Result<(), Objection> {
        let (stored, name) = (self.core.membership(), self.core.peers.name_of(id));
        if stored.get_node(&id).is_none() {
            return Ok(());
        }
        let staying: BTreeSet<_> = stored.voter_ids().filter(|&voter| voter != id).collect();
        if staying.is_empty() {
            return Err(Objection::Refused(format!("{name} is the last voter")));
        }
        // Asked now: a node that froze a moment ago still looks reachable in the last probe.
        let name_if_absent = async |&voter| {
            (!self.core.peers.answers_now(voter).await).then(|| self.core.peers.name_of(voter))
        };
        let absent = join_all(staying.iter().map(name_if_absent)).await;
        let absent: Vec<_> = absent.into_iter().flatten().collect();
        if 2 * absent.len() >= staying.len() {
            return Err(Objection::Refused(format!(
                "removing {name} would lose the quorum, because {} cannot be reached",
                absent.join(", ")
            )));
        }
        if id == self.core.identity.node {
            self.core.hand_over().await;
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

    async fn transfer_to(&self, id: NodeId) -> Result<(), Objection> {
        let refuse =
            |problem| Err(Objection::Refused(format!("{} {problem}", self.core.peers.name_of(id))));
        if id == self.core.identity.node {
            Ok(())
        } else if self.core.membership().voter_ids().all(|voter| voter != id) {
            refuse("is not a voter")
        } else if !self.core.peers.is_reachable(id) {
            refuse("cannot be reached")
        } else {
            self.core.hand_over_to(id).await;
            Err(Objection::AskAgain)
        }
    }

    async fn change(&self, change: ChangeMembers<NodeId, Member>) -> Result<(), Objection> {
        self.change_members(change).await.then_some(()).ok_or(Objection::AskAgain)
    }
}
