//! How this node and the other members are doing. Needs no quorum.

use std::sync::Arc;

use futures::future::join_all;
use serde::{Deserialize, Serialize};

use super::command::Command;
use super::load::LoadBoard;
use crate::auth::Authenticator;
use crate::cache::{Cache, ListenerCounts, Reads};
use crate::cluster::peer_call;
use crate::metrics::METRICS;
use crate::model::{Error, Timestamp, Unavailable};
use crate::raft::{Consensus, MemberStatus, Replica, Role, Status};

pub struct NodeStatus {
    pub raft: Status,
    pub configs: usize,
    pub listeners: ListenerCounts,
    pub reads: Reads,
    pub refused_listens: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub struct MemberStats {
    pub leads: bool,
    pub term: u64,
    pub applied_index: u64,
    /// Why it is not serving.
    pub trouble: Option<String>,
    pub verified_at: Option<Timestamp>,
    pub polls: u64,
    pub connections: u64,
    /// This and the next two count from the node's start.
    pub requests: u64,
    pub notifications: u64,
    pub notify_micros: u64,
}

#[derive(Serialize, Deserialize)]
pub struct AskStats;
peer_call!(13, AskStats => MemberStats);

pub struct Monitor {
    replica: Arc<Replica<Command>>,
    auth: Arc<Authenticator>,
    cache: Arc<Cache>,
    load: Arc<LoadBoard>,
}

impl Monitor {
    pub fn new(
        replica: Arc<Replica<Command>>,
        auth: Arc<Authenticator>,
        cache: Arc<Cache>,
        load: Arc<LoadBoard>,
    ) -> Arc<Self> {
        let this = Arc::new(Self { replica, auth, cache, load });
        this.replica.peers().register(&this, async |this, AskStats| Ok(this.own_stats()));
        this
    }

    /// Succeeds if a read would, right now, and the node has the vote that it is meant to have.
    pub async fn ready(&self) -> Result<(), Error> {
        if self.auth.context.stopping.is_cancelled() {
            return Err(Unavailable::stopping().into());
        }
        self.replica.catch_up().await?;
        self.auth.check_logins_work()?;
        Ok(self.replica.health.check_seat()?)
    }

    pub fn status(&self) -> NodeStatus {
        NodeStatus {
            raft: self.replica.status(),
            configs: self.cache.config_count(),
            listeners: self.cache.listener_counts(),
            reads: self.cache.reads(),
            refused_listens: self.cache.refused_listens.all().len(),
        }
    }

    /// `None` for a member that does not answer.
    pub async fn stats(&self) -> Vec<(MemberStatus, Option<MemberStats>)> {
        let ask = async |member: MemberStatus| match member.is_reachable {
            true => {
                let stats = self.replica.peers().call_in_time(member.id, &AskStats).await;
                (member, stats)
            }
            false => (member, None),
        };
        join_all(self.replica.status().members.into_iter().map(ask)).await
    }

    fn own_stats(&self) -> MemberStats {
        let status = self.replica.status();
        MemberStats {
            leads: matches!(status.role, Role::Leader),
            term: status.term,
            applied_index: status.applied_index,
            trouble: status.unavailable.map(|reason| reason.to_string()),
            verified_at: status.findings.verified_at.map(Into::into),
            polls: self.cache.listener_counts().polls as u64,
            connections: self.load.own_load().connections as u64,
            requests: METRICS.requests_answered(),
            notifications: METRICS.notify_delay.get_sample_count(),
            notify_micros: (METRICS.notify_delay.get_sample_sum() * 1e6) as u64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::assert_golden_call;

    #[test]
    fn the_call_keeps_its_bytes() {
        let stats = MemberStats {
            leads: true,
            term: 2,
            applied_index: 3,
            trouble: Some("n".into()),
            verified_at: Some(Timestamp(4)),
            polls: 5,
            connections: 6,
            requests: 7,
            notifications: 8,
            notify_micros: 9,
        };
        assert_golden_call(AskStats, stats, ["0d", "0c 01 02 03 01016e 0104 05 06 07 08 09"]);
    }
}
