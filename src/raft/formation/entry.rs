//! How this node comes to be in a cluster, and why it may not be.

use std::collections::BTreeMap;

use anyhow::{bail, ensure};
use rand::seq::IndexedRandom;

use super::plan::{self, Entrance};
use crate::model::{ClusterId, NodeId};
use crate::raft::peer::Order;
use crate::raft::types::{Member, Membership};
use crate::raft::{Replica, Unavailable};

impl Replica {
    /// Makes this node a cluster of one, or checks that it is one already.
    pub(in crate::raft) async fn stand_alone(&self) -> anyhow::Result<()> {
        let me = self.identity.node;
        let members: Vec<_> = self.membership().nodes().map(|(&id, _)| id).collect();
        let is_new =
            members.is_empty() && self.identity.cluster().is_none_or(|id| id == ClusterId(me));
        ensure!(
            is_new || members == [me],
            "this data directory belongs to a cluster of several nodes; \
             start it with that cluster's --members, or choose another --data-dir"
        );
        if is_new {
            let (address, feature_level) =
                (self.identity.address.clone(), self.identity.feature_level);
            self.found([(me, Member { address, feature_level, may_vote: true })].into()).await?;
        }
        Ok(())
    }

    /// One try at founding a cluster or being let into one.
    pub(super) async fn enter(&self, may_vote: bool, may_found: bool) -> anyhow::Result<()> {
        match plan::entrance(self.identity.node, &self.peers.directory()) {
            Entrance::Found(members) if may_found && !self.raft.is_initialized().await? => {
                self.found(members).await?;
            }
            Entrance::Apply(insiders) => {
                let Some(insider) = insiders.choose(&mut rand::rng()) else { return Ok(()) };
                let order = Order::Admit { address: self.identity.address.clone(), may_vote };
                let objection = self.peers.apply_to(insider, order).await.err();
                *self.last_objection.lock() = objection.map(|why| format!("{insider} says: {why}"));
            }
            Entrance::Found(_) | Entrance::Wait(_) => {}
        }
        Ok(())
    }

    async fn found(&self, members: BTreeMap<NodeId, Member>) -> anyhow::Result<()> {
        let cluster = ClusterId(self.identity.node);
        if self.identity.bind(cluster)? == cluster {
            tracing::info!(%cluster, members = members.len(), "founding a cluster");
            self.raft.initialize(members).await?;
        }
        Ok(())
    }

    /// Whether a cluster of one has been pointed at other nodes, and is still the only voter. It
    /// must not serve yet: they may turn out to be a cluster already, with other data.
    pub(in crate::raft) fn is_outgrown(&self, membership: &Membership) -> bool {
        self.has_peer_port
            && !self.identity.had_company()
            && membership.voter_ids().eq([self.identity.node])
    }

    /// Fails if this data directory must not take part in the listed cluster. Comes before Raft
    /// runs, since a copy of another node would vote in that node's name.
    pub(in crate::raft) fn check_place(&self) -> anyhow::Result<()> {
        for (address, profile) in self.peers.directory().profiles() {
            ensure!(
                *address == self.identity.address || profile.node != self.identity.node,
                "{address} has the same node id as this node; if this data directory is a copy \
                 of that node's, start with an empty --data-dir instead; if both addresses lead \
                 here, remove one from --members"
            );
        }
        self.check_cluster()
    }

    pub(super) fn check_cluster(&self) -> anyhow::Result<()> {
        let Some(ours) = self.identity.cluster() else { return Ok(()) };
        let is_alone = self.is_outgrown(self.membership().membership());
        match plan::rival(ours, is_alone, &self.peers.directory()) {
            None => Ok(()),
            Some((address, theirs)) => bail!(
                "this data directory belongs to cluster {ours}, but the listed member {address} \
                 to cluster {theirs}; correct --members, or give the node whose data you do not \
                 want an empty --data-dir"
            ),
        }
    }

    /// Fails for a member that is meant to vote and does not yet. Until it does, the cluster is a
    /// voter short, and whoever waits to restart the next node must go on waiting.
    pub fn check_seat(&self) -> Result<(), Unavailable> {
        let (me, stored) = (self.identity.node, self.membership());
        let is_seated = stored.get_joint_config().iter().all(|voters| voters.contains(&me));
        if !is_seated && stored.get_node(&me).is_some_and(|member| member.may_vote) {
            return Err(Unavailable::new("this node has joined, but does not vote yet"));
        }
        Ok(())
    }

    /// Why this node is not a working member, if it is not.
    pub(in crate::raft) fn why_outside(&self) -> Option<String> {
        let (me, stored, directory) =
            (self.identity.node, self.membership(), self.peers.directory());
        if stored.log_id().is_none() {
            let reason = match plan::entrance(me, &directory) {
                Entrance::Wait(reason) => reason,
                Entrance::Found(_) => "it is about to found one".to_owned(),
                Entrance::Apply(_) => {
                    let objection = self.last_objection.lock().clone();
                    objection.unwrap_or_else(|| "it has asked to be admitted".to_owned())
                }
            };
            Some(format!("this node is not in a cluster yet: {reason}"))
        } else if self.is_outgrown(stored.membership()) {
            let reason = directory.silence();
            let reason = reason.as_deref().unwrap_or("the new nodes are catching up");
            Some(format!("this cluster of one has not grown to its --members yet: {reason}"))
        } else if plan::is_dropped(me, self.identity.cluster()?, &directory) {
            Some(format!(
                "this node has been removed or replaced; stop it, or run `quorate member add {}`",
                self.identity.address
            ))
        } else {
            None
        }
    }
}
