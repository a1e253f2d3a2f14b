//! How many gRPC clients each member has, which is not part of the replicated state.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use futures::future::join_all;
use tokio::sync::watch;
use tokio::time::timeout;

use super::peer::{Request, Response};
use super::{PATIENCE, Replica};
use crate::model::{Address, Load, NodeId};

/// Where this node's gRPC port and the other nodes leave word for each other.
#[derive(Default)]
pub struct LoadBoard {
    connections: AtomicUsize,
    is_closed: AtomicBool,
    tolerance: watch::Sender<u32>,
}

impl LoadBoard {
    pub fn set_connections(&self, count: usize) {
        self.connections.store(count, Relaxed);
    }

    /// From now on, no node sends clients here.
    pub fn close(&self) {
        self.is_closed.store(true, Relaxed);
    }

    /// Changes, to the tolerance in percent, whenever an operator asks for a rebalancing.
    pub fn rebalance_orders(&self) -> watch::Receiver<u32> {
        self.tolerance.subscribe()
    }

    pub(super) fn ask_to_rebalance(&self, tolerance: u32) {
        self.tolerance.send_replace(tolerance);
    }
}

impl Replica {
    /// Of every member, by address. `None` for one that does not answer.
    pub async fn loads(&self) -> Vec<(Address, Option<Load>)> {
        let ask = async |(&id, member): (&NodeId, &super::types::Member)| {
            let load = match id == self.identity.node {
                true => Some(self.own_load()),
                false => match self.call_in_time(id, Request::Load).await {
                    Some(Response::Load(load)) => Some(load),
                    _ => None,
                },
            };
            (self.peers.address_of(id).unwrap_or_else(|| member.address.clone()), load)
        };
        let mut loads = join_all(self.membership().nodes().map(ask)).await;
        loads.sort_by(|a, b| a.0.cmp(&b.0));
        loads
    }

    /// Returns the members that could not be told.
    pub async fn order_rebalancing(&self, tolerance: u32) -> Vec<String> {
        self.load.ask_to_rebalance(tolerance);
        let name_if_untold = async |id: NodeId| {
            let answer = self.call_in_time(id, Request::Rebalance { tolerance }).await;
            answer.is_none().then(|| self.peers.name_of(id))
        };
        let members = self.membership();
        let others = members.nodes().map(|(&id, _)| id).filter(|&id| id != self.identity.node);
        join_all(others.map(name_if_untold)).await.into_iter().flatten().collect()
    }

    pub fn address(&self) -> &Address {
        &self.identity.address
    }

    pub(super) async fn call_in_time(&self, member: NodeId, request: Request) -> Option<Response> {
        timeout(PATIENCE, self.peers.call(member, request)).await.ok()?
    }

    pub(super) fn own_load(&self) -> Load {
        Load {
            connections: self.load.connections.load(Relaxed),
            takes_more: self.health.borrow().is_serving() && !self.load.is_closed.load(Relaxed),
        }
    }
}
