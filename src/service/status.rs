use super::{Error, Service, stopping};
use crate::cache::{ListenerCounts, Reads};
use crate::raft::Status;
pub use crate::raft::{MemberStatus, Role, Vitals};

pub struct NodeStatus {
    pub raft: Status,
    pub configs: usize,
    pub listeners: ListenerCounts,
    pub reads: Reads,
}

impl Service {
    /// Succeeds if a read would, right now, and the node has the vote that it is meant to have.
    pub async fn ready(&self) -> Result<(), Error> {
        if self.stopping.is_cancelled() {
            return Err(stopping().into());
        }
        self.replica.catch_up().await?;
        self.check_logins_work()?;
        Ok(self.replica.check_seat()?)
    }

    /// Needs no quorum.
    pub async fn vitals(&self) -> Vec<(MemberStatus, Option<Vitals>)> {
        self.replica.vitals().await
    }

    pub fn status(&self) -> NodeStatus {
        NodeStatus {
            raft: self.replica.status(),
            configs: self.cache.config_count(),
            listeners: self.cache.listener_counts(),
            reads: self.cache.reads(),
        }
    }
}
