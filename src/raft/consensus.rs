//! The interface that the layers above use to reach a replica.

use std::any::Any;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::watch;

use super::core::wait_for_index;
use super::health::Condition;
use super::integrity::doubt::Doubt;
use super::machine::Command;
use super::outcomes::Presence;
use super::replica::Replica;
use crate::cluster::Peers;
use crate::model::{NodeId, Unavailable, WriteError};

/// What the owners of the replicated state use of a replica, whatever its type of command.
pub trait Consensus<Reply>: Send + Sync {
    /// See [`Proposer::commit`](super::proposals::Proposer::commit) and [`Command::from_any`].
    fn commit<'a>(
        &'a self,
        client: &'a Presence,
        operation: Box<dyn Any + Send>,
    ) -> BoxFuture<'a, Result<Reply, WriteError>>;
    /// The read barrier: returns once this node has applied all that was committed before the call.
    fn catch_up(&self) -> BoxFuture<'_, Result<(), Unavailable>>;
    /// The index of the last entry that is applied.
    fn applied(&self) -> &watch::Receiver<Option<u64>>;
    fn condition(&self) -> &watch::Sender<Condition>;
    /// Why this node would not serve.
    fn diagnose(&self) -> Unavailable;
    /// May be stale: good for choosing who does background work, never for correctness.
    fn believes_it_leads(&self) -> bool;
    /// The last leader that this node knows of. It may be dead by now.
    fn leader(&self) -> Option<NodeId>;
    fn peers(&self) -> &Peers;

    fn revision(&self) -> u64 {
        self.applied().borrow().unwrap_or(0)
    }

    fn is_serving(&self) -> bool {
        self.condition().borrow().is_serving()
    }

    fn doubt(&self) -> Option<Doubt> {
        self.condition().borrow().doubt
    }

    fn outage(&self) -> Option<Unavailable> {
        let is_out = self.condition().borrow().is_out();
        is_out.then(|| self.diagnose())
    }

    fn wait_until_applied(&self, index: u64) -> BoxFuture<'_, ()> {
        wait_for_index(self.applied(), index).boxed()
    }
}

impl<C: Command> Consensus<C::Reply> for Replica<C> {
    fn commit<'a>(
        &'a self,
        client: &'a Presence,
        operation: Box<dyn Any + Send>,
    ) -> BoxFuture<'a, Result<C::Reply, WriteError>> {
        self.proposer.commit(client, C::from_any(operation)).boxed()
    }

    fn catch_up(&self) -> BoxFuture<'_, Result<(), Unavailable>> {
        self.barrier.catch_up().boxed()
    }

    fn applied(&self) -> &watch::Receiver<Option<u64>> {
        &self.core.applied
    }

    fn condition(&self) -> &watch::Sender<Condition> {
        &self.health.condition
    }

    fn diagnose(&self) -> Unavailable {
        self.health.diagnose()
    }

    fn believes_it_leads(&self) -> bool {
        self.core.raft.is_leader()
    }

    fn leader(&self) -> Option<NodeId> {
        self.core.leader.borrow().map(|it| it.node_id)
    }

    fn peers(&self) -> &Peers {
        &self.core.peers
    }
}
