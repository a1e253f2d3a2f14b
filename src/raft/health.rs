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

const CHECK_INTERVAL: Duration = Duration::from_millis(200);

/// Why a node refuses, in words for an operator.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(String);

impl Unavailable {
    pub fn new(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Health {
    Starting,
    Serving,
    Lost,
}

impl Replica {
    pub(super) async fn monitor_health(self: Arc<Self>) -> anyhow::Result<Infallible> {
        loop {
            let mut check = pin!(self.pass_barrier());
            if timeout(PATIENCE, &mut check).await.is_err() {
                self.health.send_replace(Health::Lost);
                tracing::warn!(reason = %self.diagnose(), "refusing requests");
                check.await;
            }
            let is_news = self.health.send_if_modified(|health| {
                std::mem::replace(health, Health::Serving) != Health::Serving
            });
            if is_news {
                tracing::info!("serving requests");
            }
            sleep(CHECK_INTERVAL).await;
        }
    }

    /// Why this node is known to be unable to serve, if it is.
    pub fn outage(&self) -> Option<Unavailable> {
        let is_lost = *self.health.borrow() == Health::Lost;
        is_lost.then(|| self.diagnose())
    }

    /// Returns when there is an [`outage`](Self::outage).
    pub async fn wait_for_outage(&self) {
        self.health.subscribe().wait_for(|health| *health == Health::Lost).await.ok();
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

    pub(super) fn diagnose(&self) -> Unavailable {
        let metrics = self.raft.metrics().borrow_watched().clone();
        let voters: Vec<_> = metrics.membership_config.voter_ids().collect();
        if voters.is_empty() {
            return Unavailable(self.why_not_a_member());
        }

        if self.is_outgrown(metrics.membership_config.membership()) {
            return Unavailable(self.why_not_grown());
        }

        let silent: Vec<_> = voters
            .iter()
            .filter(|&&id| !self.peers.is_reachable(id))
            .map(|&id| self.peers.address_of(id).unwrap_or_default().to_string())
            .collect();
        Unavailable(if 2 * silent.len() >= voters.len() {
            format!("no quorum: this node cannot reach {}", silent.join(", "))
        } else if metrics.current_leader.is_none_or(|id| !self.peers.is_reachable(id)) {
            "no quorum: a leader has not been elected yet".to_owned()
        } else {
            "this node has not caught up: it is behind, or disks or the network are slow".to_owned()
        })
    }
}
