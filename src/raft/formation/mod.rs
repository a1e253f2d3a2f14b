//! Turns a list of addresses into a cluster, and keeps the two in step.
//!
//! [`plan`] decides from what the listed addresses last said. This module carries it out.

mod plan;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use openraft::async_runtime::WatchReceiver;
use openraft::{ChangeMembers, LogIdOptionExt};
use tokio::time::timeout;

use self::plan::{Founding, Step};
use super::Replica;
use super::types::Member;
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

    /// Fails if most of the listed nodes agree on a cluster that this node is not part of.
    pub(super) fn check_cluster(&self) -> anyhow::Result<()> {
        if let Some(ours) = self.identity.cluster()
            && let Some(theirs) = plan::majority_cluster(&self.peers.survey())
        {
            ensure!(
                ours == theirs,
                "this data directory belongs to cluster {ours}, but most of the listed members \
                 form cluster {theirs}; correct --members, or join them with an empty --data-dir"
            );
        }
        Ok(())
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
        let change = match plan::next_step(membership, &self.peers.survey(), is_caught_up) {
            None => return Ok(()),
            Some(Step::Admit(id, member)) => {
                tracing::info!(node = %member.address, %id, "admitting a new node as a learner");
                ChangeMembers::AddNodes([(id, member)].into())
            }
            Some(Step::Forget(id)) => {
                tracing::info!(%id, "forgetting a learner that is no longer at any listed address");
                ChangeMembers::RemoveNodes([id].into())
            }
            Some(Step::SetVoters(voters)) => {
                let names: Vec<_> = voters.iter().map(NodeId::to_string).collect();
                tracing::info!(voters = %names.join(","), "changing the voters");
                ChangeMembers::ReplaceAllVoters(voters)
            }
        };
        self.raft.change_membership(change, false).await?;
        Ok(())
    }
}
