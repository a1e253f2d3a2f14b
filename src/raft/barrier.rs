//! Linearizable reads by ReadIndex, in shared rounds.
//!
//! In a round the leader notes its commit index and has a majority confirm that it still leads.
//! A reader may use any round that starts after the reader did, so all who are waiting share the
//! next one. Each then waits until this node has applied that far.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use openraft::ReadPolicy;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};

use super::core::Core;
use super::health::Health;
use super::integrity::contradiction::ContradictionCheck;
use super::machine::Command;
use super::messages::ReadIndex;
use super::types::{LeaderId, LogId};
use crate::cluster::PATIENCE;
use crate::model::Unavailable;

/// A leader that is alive answers sooner, if only to say that it has no majority.
const ROUND_TIME_MAX: Duration = Duration::from_secs(1);

const CHECK_INTERVAL: Duration = Duration::from_millis(200);

pub type Reader = oneshot::Sender<u64>;

pub struct ReadBarrier<C: Command> {
    pub core: Arc<Core<C>>,
    pub health: Arc<Health<C>>,
    pub contradictions: Arc<ContradictionCheck<C>>,
    /// Unbounded, because each reader in it is a request that is being served anyway.
    pub readers: mpsc::UnboundedSender<Reader>,
}

impl<C: Command> ReadBarrier<C> {
    pub async fn monitor_health(self: Arc<Self>) -> anyhow::Result<Infallible> {
        let set = |now| {
            self.health.condition.send_if_modified(|it| {
                it.has_been_current |= now;
                it.is_current.replace(now) != Some(now)
            })
        };
        loop {
            let mut check = pin!(self.pass_barrier());
            if timeout(PATIENCE, &mut check).await.is_err() {
                set(false);
                tracing::warn!(reason = %self.health.diagnose(), "refusing requests");
                check.await;
            }
            if set(true) && self.health.doubt().is_none() {
                tracing::info!("serving requests");
            }
            sleep(CHECK_INTERVAL).await;
        }
    }

    /// Returns once this node has applied every change that was committed before the call.
    pub async fn catch_up(&self) -> Result<(), Unavailable> {
        self.health.within(PATIENCE, self.pass_barrier()).await
    }

    /// Like [`Self::catch_up`], but waits for as long as it takes.
    pub async fn pass_barrier(&self) {
        let (reader, index) = oneshot::channel();
        self.readers.send(reader).ok();
        match index.await {
            Ok(index) => self.core.wait_until_applied(index).await,
            // The node is going down. Returning would let an old value through.
            Err(_) => std::future::pending().await,
        }
    }

    pub async fn run_read_rounds(
        self: Arc<Self>,
        mut arrivals: mpsc::UnboundedReceiver<Reader>,
    ) -> anyhow::Result<Infallible> {
        let mut readers = Vec::new();
        loop {
            if (readers.is_empty() || !arrivals.is_empty())
                && arrivals.recv_many(&mut readers, usize::MAX).await == 0
            {
                bail!("the read barrier has closed");
            }
            let Some(leader) = *self.core.leader.borrow() else {
                timeout(ROUND_TIME_MAX, self.core.known_leader()).await.ok();
                readers.retain(|reader| !reader.is_closed());
                continue;
            };
            let index = tokio::select! {
                index = timeout(ROUND_TIME_MAX, self.read_index_from(leader)) => index.ok().flatten(),
                () = self.core.replaced(leader) => None,
            };
            match index {
                Some(index) => readers.drain(..).for_each(|reader| _ = reader.send(index)),
                None => {
                    self.core.pause_unless_replaced(leader).await;
                    readers.retain(|reader| !reader.is_closed());
                }
            }
        }
    }

    async fn read_index_from(&self, leader: LeaderId) -> Option<u64> {
        if leader.node_id == self.core.identity.node {
            self.read_index_as_leader().await
        } else {
            let index = self.core.peers.call(leader.node_id, &ReadIndex).await.ok()??;
            self.contradictions
                .check_read_index(LogId::new(leader, index))
                .await
                .ok()
                .map(|()| index)
        }
    }

    pub async fn read_index_as_leader(&self) -> Option<u64> {
        let linearizer = self.core.raft.get_read_linearizer(ReadPolicy::ReadIndex).await.ok()?;
        Some(linearizer.read_log_id().index())
    }
}
