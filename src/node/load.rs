//! How many gRPC clients each member has, which is not part of the replicated state.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::cluster::peer_call;
use crate::context::Context;
use crate::model::{Address, Unavailable};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Load {
    pub connections: usize,
    /// It is neither stopping nor without a quorum.
    pub takes_more: bool,
}

#[derive(Serialize, Deserialize)]
pub struct AskLoad;
peer_call!(10, AskLoad => Load);

/// With the tolerance in percent.
#[derive(Serialize, Deserialize)]
pub struct Rebalance(u32);
peer_call!(11, Rebalance => ());

/// Where this node's gRPC port and the other nodes exchange their numbers of clients.
pub struct LoadBoard {
    context: Arc<Context>,
    connections: AtomicUsize,
    is_closed: AtomicBool,
    tolerance: watch::Sender<u32>,
}

impl LoadBoard {
    pub fn new(context: Arc<Context>) -> Arc<Self> {
        let (connections, is_closed, tolerance) = Default::default();
        let this = Arc::new(Self { context, connections, is_closed, tolerance });
        let peers = this.context.raft.peers();
        peers.register(&this, async |this, AskLoad| Ok(this.own_load()));
        peers.register(&this, async |this, Rebalance(tolerance)| {
            this.tolerance.send_replace(tolerance);
            Ok(())
        });
        this
    }

    pub fn set_connections(&self, count: usize) {
        self.connections.store(count, Relaxed);
    }

    /// From now on, no node sends clients here.
    pub fn close(&self) {
        self.is_closed.store(true, Relaxed);
    }

    /// Changes, to the tolerance in percent, whenever an operator asks for a rebalancing.
    pub fn rebalance_requests(&self) -> watch::Receiver<u32> {
        self.tolerance.subscribe()
    }

    /// Of every member, by address. Needs no quorum. `None` for a member that does not answer.
    pub async fn loads(&self) -> Vec<(Address, Option<Load>)> {
        let peers = self.context.raft.peers();
        let answers = peers.call_members(&AskLoad).await.into_iter();
        let mut loads: Vec<_> =
            answers.filter_map(|(id, load)| Some((peers.address_of(id)?, load))).collect();
        loads.sort_by(|a, b| a.0.cmp(&b.0));
        loads
    }

    /// Asks every node to rebalance its connections, unless all are within `tolerance` percent of
    /// the mean. Returns without waiting for that.
    pub async fn rebalance(&self, tolerance: u32) -> Result<(), Unavailable> {
        let peers = self.context.raft.peers();
        let answers = peers.call_members(&Rebalance(tolerance)).await.into_iter();
        let untold =
            answers.filter(|(_, answer)| answer.is_none()).map(|(id, _)| peers.name_of(id));
        match Vec::from_iter(untold).as_slice() {
            [] => Ok(()),
            untold => Err(Unavailable::new(format!("{} could not be told", untold.join(", ")))),
        }
    }

    pub fn own_load(&self) -> Load {
        Load {
            connections: self.connections.load(Relaxed),
            takes_more: self.context.raft.is_serving() && !self.is_closed.load(Relaxed),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::assert_golden_call;

    #[test]
    fn calls_keep_their_bytes() {
        assert_golden_call(AskLoad, Load { connections: 5, takes_more: true }, ["0a", "09 05 01"]);
        assert_golden_call(Rebalance(10), (), ["0b 0a", "0a"]);
    }
}
