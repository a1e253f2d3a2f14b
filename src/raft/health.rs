//! Whether this node can vouch for its answers, and if not, why not.
//!
//! Being the leader proves nothing, nor does hearing from one. A node is healthy if it can pass
//! the read barrier, so it keeps trying that. Once it has failed for longer than an election
//! takes, requests are refused at once instead of each waiting to find out.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use openraft::async_runtime::WatchReceiver;
use tokio::time::{sleep, timeout};

use super::{PATIENCE, Replica};
use crate::metrics::{Limit, METRICS};

const CHECK_INTERVAL: Duration = Duration::from_millis(200);

/// Why a node refuses, in words for an operator.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(String);

impl Unavailable {
    pub fn new(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }

    /// Counts a refusal at `limit`, and explains it.
    pub fn overloaded(limit: Limit) -> Self {
        METRICS.refusals(limit).inc();
        let what = match limit {
            Limit::Connections => "has --max-connections open",
            Limit::Listeners => "has as many polls or listened keys as it may",
            Limit::Bodies => "is receiving too many large requests",
            Limit::Answers => "is sending too many large answers",
            Limit::Proposals => "has too many changes in flight",
            Limit::Logins => "has too many passwords to check",
            Limit::Backups => "is sending too many backups",
            Limit::Queries => "is working on too many searches, imports or exports",
            Limit::Watches => "has as many watches open as it may",
        };
        Self(format!("overloaded: this node {what}"))
    }
}

#[derive(Clone, Copy)]
pub struct Health {
    /// Whether the read barrier can be passed. `None` until that is known.
    pub is_current: Option<bool>,
    /// This replica's state differs from the majority's.
    pub is_diverged: bool,
}

impl Health {
    fn is_out(self) -> bool {
        self.is_diverged || self.is_current == Some(false)
    }

    pub fn is_serving(self) -> bool {
        !self.is_diverged && self.is_current == Some(true)
    }
}

impl Replica {
    pub(super) async fn monitor_health(self: Arc<Self>) -> anyhow::Result<Infallible> {
        let set = |now| {
            self.health.send_if_modified(|health| health.is_current.replace(now) != Some(now))
        };
        loop {
            let mut check = pin!(self.pass_barrier());
            if timeout(PATIENCE, &mut check).await.is_err() {
                set(false);
                tracing::warn!(reason = %self.diagnose(), "refusing requests");
                check.await;
            }
            if set(true) && !self.is_diverged() {
                tracing::info!("serving requests");
            }
            sleep(CHECK_INTERVAL).await;
        }
    }

    /// Why this node is known to be unable to serve, if it is.
    pub fn outage(&self) -> Option<Unavailable> {
        let is_out = self.health.borrow().is_out();
        is_out.then(|| self.diagnose())
    }

    /// Returns when there is an [`outage`](Self::outage).
    pub async fn wait_for_outage(&self) {
        self.health.subscribe().wait_for(|health| health.is_out()).await.ok();
    }

    /// If so, this node's copy is not just stale but wrong.
    pub fn is_diverged(&self) -> bool {
        self.health.borrow().is_diverged
    }

    /// Runs `work` unless, and only until, time is up or the node is known to be unable to serve.
    pub(super) async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = T>,
    ) -> Result<T, Unavailable> {
        if let Some(outage) = self.outage() {
            return Err(outage);
        }
        tokio::select! {
            biased;
            result = timeout(limit, work) => result.map_err(|_| self.diagnose()),
            () = self.wait_for_outage() => Err(self.diagnose()),
        }
    }

    pub fn diagnose(&self) -> Unavailable {
        if self.is_diverged() {
            return Unavailable::new("this replica differs from the majority and is being rebuilt");
        }
        if let Some(reason) = self.why_outside() {
            return Unavailable(reason);
        }
        let metrics = self.raft.metrics().borrow_watched().clone();
        // In the middle of a change there are two sets of voters, and each needs its majority.
        let silent = metrics.membership_config.get_joint_config().iter().find_map(|voters| {
            let silent = voters.iter().filter(|&&id| !self.peers.is_reachable(id));
            let silent: Vec<_> = silent.map(|&id| self.peers.name_of(id)).collect();
            (2 * silent.len() >= voters.len()).then_some(silent)
        });
        Unavailable(if let Some(silent) = silent {
            format!("no quorum: this node cannot reach {}", silent.join(", "))
        } else if metrics.current_leader.is_none_or(|id| !self.peers.is_reachable(id)) {
            "no quorum: a leader has not been elected yet".to_owned()
        } else {
            "this node has not caught up: it is behind, or disks or the network are slow".to_owned()
        })
    }
}
