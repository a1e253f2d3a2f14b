//! Linearizable reads by ReadIndex, in shared rounds.
//!
//! In a round the leader notes its commit index and has a majority confirm that it still leads.
//! A reader may use any round that starts after the reader did, so all who are waiting share the
//! next one. Each then waits until this node has applied that far.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use openraft::ReadPolicy;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::peer::{Request, Response};
use super::types::LeaderId;
use super::{PATIENCE, Replica, Unavailable};

/// A leader that is alive answers sooner, if only to say that it has no majority.
const ROUND_TIME_MAX: Duration = Duration::from_secs(1);

type Reader = oneshot::Sender<u64>;

/// Unbounded, because each reader in it is a request that is being served anyway.
pub struct Barrier(mpsc::UnboundedSender<Reader>);

impl Barrier {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Reader>) {
        let (sender, readers) = mpsc::unbounded_channel();
        (Self(sender), readers)
    }
}

impl Replica {
    /// Returns once the cache holds every change that was committed before the call.
    pub async fn catch_up(&self) -> Result<(), Unavailable> {
        self.within(PATIENCE, self.pass_barrier()).await
    }

    /// Like [`Self::catch_up`], but waits for as long as it takes.
    pub(super) async fn pass_barrier(&self) {
        let (reader, index) = oneshot::channel();
        self.barrier.0.send(reader).ok();
        match index.await {
            Ok(index) => self.wait_until_applied(index).await,
            // The node is going down. Returning would let an old value through.
            Err(_) => std::future::pending().await,
        }
    }

    pub async fn wait_until_applied(&self, index: u64) {
        if *self.applied.borrow() < Some(index)
            && self.applied.clone().wait_for(|applied| *applied >= Some(index)).await.is_err()
        {
            std::future::pending::<()>().await;
        }
    }

    pub(super) async fn run_read_rounds(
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
            let Some(leader) = *self.leader.borrow() else {
                timeout(ROUND_TIME_MAX, self.known_leader()).await.ok();
                readers.retain(|reader| !reader.is_closed());
                continue;
            };
            let index = tokio::select! {
                index = timeout(ROUND_TIME_MAX, self.read_index_from(leader)) => index.ok().flatten(),
                () = self.replaced(leader) => None,
            };
            match index {
                Some(index) => readers.drain(..).for_each(|reader| _ = reader.send(index)),
                None => {
                    self.pause_unless_replaced(leader).await;
                    readers.retain(|reader| !reader.is_closed());
                }
            }
        }
    }

    async fn read_index_from(&self, leader: LeaderId) -> Option<u64> {
        if leader.node_id == self.identity.node {
            self.read_index_as_leader().await
        } else {
            match self.peers.call(leader.node_id, Request::ReadIndex).await? {
                Response::ReadIndex(index) => index,
                _ => None,
            }
        }
    }

    pub(super) async fn read_index_as_leader(&self) -> Option<u64> {
        let linearizer = self.raft.get_read_linearizer(ReadPolicy::ReadIndex).await.ok()?;
        Some(linearizer.read_log_id().index())
    }
}
