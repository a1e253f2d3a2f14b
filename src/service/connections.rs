//! Whether clients that stay connected should be on this node, and where the others are.

use super::{LoadBoard, Service, Unavailable, stopping};
use crate::model::{Address, Load};

impl Service {
    /// Whether a client may connect. Through an election, it waits.
    pub async fn admit(&self) -> Result<(), Unavailable> {
        let caught_up = self.replica.catch_up().await;
        match self.reason_to_leave() {
            Some(reason) => Err(reason),
            None if self.serves_stale_reads() => Ok(()),
            None => caught_up,
        }
    }

    /// Why another node would do more for a client, if that is known.
    pub fn reason_to_leave(&self) -> Option<Unavailable> {
        if self.stopping.is_cancelled() {
            return Some(stopping());
        }
        self.outage().filter(|_| !self.serves_stale_reads())
    }

    /// Why listeners hear of no change here, if they do not.
    pub fn outage(&self) -> Option<Unavailable> {
        self.replica.outage()
    }

    fn serves_stale_reads(&self) -> bool {
        self.policy.stale_reads_without_quorum && !self.replica.is_diverged()
    }

    pub fn address(&self) -> &Address {
        self.replica.address()
    }

    pub fn load_board(&self) -> &LoadBoard {
        &self.replica.load
    }

    /// Needs no quorum. `None` for a member that does not answer.
    pub async fn loads(&self) -> Vec<(Address, Option<Load>)> {
        self.replica.loads().await
    }

    /// Has every node even out its connections, unless all are within `tolerance` percent of the
    /// mean. Returns without waiting for that.
    pub async fn rebalance(&self, tolerance: u32) -> Result<(), Unavailable> {
        match self.replica.order_rebalancing(tolerance).await.as_slice() {
            [] => Ok(()),
            untold => Err(Unavailable::new(format!("{} could not be told", untold.join(", ")))),
        }
    }
}
