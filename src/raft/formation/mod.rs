//! Turns a list of addresses into a cluster, and keeps the two in step.
//!
//! [`plan`] decides from what the listed addresses last said. This module carries it out.

mod plan;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{bail, ensure};
use openraft::async_runtime::WatchReceiver;
use openraft::{ChangeMembers, LogIdOptionExt};
use tokio::time::timeout;

use self::plan::{Founding, Step};
use super::Replica;
use super::types::{Member, Membership};
use crate::model::{ClusterId, NodeId};

/// The plan is looked at when a survey brings news, and this often besides.
const REVIEW_INTERVAL: Duration = Duration::from_millis(200);

/// A change that has not committed by now has lost its quorum. The plan picks it up again later.
const CHANGE_TIME_MAX: Duration = Duration::from_secs(5);

/// A learner this few entries behind is level with the leader, but for the writes in flight.
const CAUGHT_UP_LAG: u64 = 1000;

impl Replica {
    /// Makes this node a cluster of one, or checks that it is one already.
    pub(super) async fn stand_alone(&self) -> anyhow::Result<()> {
        let me = self.identity.node;
        let has_company = self
            .raft
            .with_raft_state(move |state| {
                state.membership_state.effective().nodes().any(|(&id, _)| id != me)
            })
            .await?;
        ensure!(
            !has_company && self.identity.cluster().is_none_or(|cluster| cluster == ClusterId(me)),
            "this data directory belongs to a cluster of several nodes; \
             start it with that cluster's --members, or choose another --data-dir"
        );
        if !self.raft.is_initialized().await? {
            self.found([(me, Member { address: self.identity.address.clone() })].into()).await?;
        }
        Ok(())
    }

    /// Whether a cluster of one has been given a member list, and is still the only voter. It must
    /// not serve yet: the listed nodes may turn out to be a cluster already, with other data.
    pub(super) fn is_outgrown(&self, membership: &Membership) -> bool {
        !self.identity.listed.is_empty() && membership.voter_ids().count() == 1
    }

    /// Fails if this data directory must not take part in the listed cluster. Comes before Raft
    /// runs, since a copy of another node would vote in that node's name.
    pub(super) fn check_place(&self) -> anyhow::Result<()> {
        for (address, seen) in self.peers.survey() {
            ensure!(
                address == self.identity.address
                    || !seen.is_ok_and(|it| it.node == self.identity.node),
                "{address} has the same node id as this node; if this data directory is a copy \
                 of that node's, start with an empty --data-dir instead; if both addresses lead \
                 here, remove one from --members"
            );
        }
        self.check_cluster()
    }

    fn check_cluster(&self) -> anyhow::Result<()> {
        let Some(ours) = self.identity.cluster() else { return Ok(()) };
        let members = self.raft.server_metrics().borrow_watched().membership_config.clone();
        match plan::rival(ours, self.is_outgrown(members.membership()), &self.peers.survey()) {
            None => Ok(()),
            Some((address, theirs)) => bail!(
                "this data directory belongs to cluster {ours}, but the listed member {address} \
                 to cluster {theirs}; correct --members, or give the node whose data you do not \
                 want an empty --data-dir"
            ),
        }
    }

    pub(super) async fn keep_members(self: Arc<Self>) -> anyhow::Result<Infallible> {
        loop {
            self.check_cluster()?;
            if self.raft.is_initialized().await? {
                // Failure means that the lead was lost. The next leader has the same plan.
                if let Ok(Err(error)) = timeout(CHANGE_TIME_MAX, self.adjust_members()).await {
                    tracing::debug!(%error, "a membership change did not go through");
                }
            } else if let Founding::Found(members) =
                plan::founding(self.identity.node, &self.peers.survey())
            {
                self.found(members).await?;
            }
            timeout(REVIEW_INTERVAL, self.peers.survey_changed()).await.ok();
        }
    }

    pub(super) fn why_not_a_member(&self) -> String {
        let reason = match plan::founding(self.identity.node, &self.peers.survey()) {
            Founding::Wait(reason) => reason,
            Founding::Found(_) => "it is about to found one".to_owned(),
        };
        format!("this node is not in a cluster yet: {reason}")
    }

    pub(super) fn why_not_grown(&self) -> String {
        let reason = plan::silence(&self.peers.survey());
        let reason = reason.as_deref().unwrap_or("the new nodes are catching up");
        format!("this cluster of one has not grown to its --members yet: {reason}")
    }

    async fn found(&self, members: BTreeMap<NodeId, Member>) -> anyhow::Result<()> {
        let cluster = ClusterId(self.identity.node);
        if self.identity.bind(cluster)? == cluster {
            tracing::info!(%cluster, members = members.len(), "founding a cluster");
            self.raft.initialize(members).await?;
        }
        Ok(())
    }

    async fn adjust_members(&self) -> anyhow::Result<()> {
        let metrics = self.raft.metrics().borrow_watched().clone();
        let Some(progress) = &metrics.replication else { return Ok(()) };
        let is_caught_up = |id| {
            let matched = progress.get(&id).copied().flatten();
            let lag = metrics.last_applied.next_index().saturating_sub(matched.next_index());
            matched.is_some() && lag <= CAUGHT_UP_LAG
        };
        let membership = metrics.membership_config.membership();
        let Some(cluster) = self.identity.cluster() else { return Ok(()) };
        let Some(step) = plan::next_step(cluster, membership, &self.peers.survey(), is_caught_up)
        else {
            return Ok(());
        };
        let change = match step.clone() {
            Step::Admit(id, member) => ChangeMembers::AddNodes([(id, member)].into()),
            Step::Forget(id) => ChangeMembers::RemoveNodes([id].into()),
            Step::SetVoters(voters) => ChangeMembers::ReplaceAllVoters(voters),
        };
        self.raft.change_membership(change, false).await?;

        // Only now, since a step that fails is tried again and again.
        match step {
            Step::Admit(id, member) => {
                tracing::info!(node = %member.address, %id, "admitted a new node as a learner");
            }
            Step::Forget(id) => tracing::info!(%id, "forgot a learner that is gone"),
            Step::SetVoters(ids) => {
                let address = |&id| self.peers.address_of(id).unwrap_or_default().to_string();
                let voters = ids.iter().map(address).collect::<Vec<_>>().join(",");
                tracing::info!(%voters, "changed the voters");
            }
        }
        Ok(())
    }
}
