//! `quorate resolve`: an operator says whose data is right when the nodes cannot tell.

use std::sync::Arc;

use futures::future::join_all;
use tokio_util::sync::CancellationToken;

use super::doubt::Doubt;
use super::rebuild::Rebuilder;
use crate::model::NodeId;
use crate::raft::core::{Core, MemberError};
use crate::raft::health::Health;
use crate::raft::machine::Command;
use crate::raft::messages::{Adopt, IsServing};

/// A member's name, and whether it has replaced its state, or why it could not.
pub type Adoption = (String, Result<bool, String>);

pub struct Resolver<C: Command> {
    core: Arc<Core<C>>,
    health: Arc<Health<C>>,
    rebuilder: Arc<Rebuilder<C>>,
    /// Cancelled once this node is to set its data aside, and join its cluster anew.
    pub rejoining: CancellationToken,
}

impl<C: Command> Resolver<C> {
    pub fn new(rebuilder: Arc<Rebuilder<C>>) -> Arc<Self> {
        let (core, health) = (rebuilder.core.clone(), rebuilder.health.clone());
        let this = Arc::new(Self { core, health, rebuilder, rejoining: CancellationToken::new() });
        this.core.peers.register(&this, async |this, Adopt(source)| Ok(this.adopt(source).await));
        this.core.peers.register(&this.health, async |health, IsServing| Ok(health.is_serving()));
        this
    }

    /// Has every member that is in doubt take the state of the member `name`.
    pub async fn resolve(&self, name: &str) -> Result<Vec<Adoption>, MemberError> {
        let members = self.core.membership();
        let source = self.core.find_member(&members, name)?;
        if source == self.core.identity.node && self.health.doubt() == Some(Doubt::Contradicted) {
            return Err(MemberError::Refused(
                "the other nodes have gone on without this one; to keep its data instead of theirs, stop all \
                 nodes, run `quorate recover` on this one, and start the others with empty data directories".into(),
            ));
        }
        let adopt = async |id: NodeId| {
            let result = match self.core.peers.is_reachable(id) {
                true => self
                    .core
                    .peers
                    .call(id, &Adopt(source))
                    .await
                    .unwrap_or(Err("it does not answer".into())),
                false => Err("it cannot be reached".into()),
            };
            (self.core.peers.name_of(id), result)
        };
        let others = members.nodes().map(|(&id, _)| id).filter(|&id| id != source);
        let adoptions = join_all(others.map(adopt)).await;
        // They serve again once they agree. If this check fails, they repeat it by themselves.
        if self.health.doubt() == Some(Doubt::Disputed) {
            self.rebuilder.check.verify().await.ok();
        }
        Ok(adoptions)
    }

    async fn adopt(&self, source: NodeId) -> Result<bool, String> {
        let cannot = |cause: &dyn std::fmt::Display| {
            format!("it cannot copy the state of {}: {cause}", self.core.peers.name_of(source))
        };
        match self.health.doubt() {
            None | Some(Doubt::Diverged) => return Ok(false),
            Some(Doubt::Disputed) => {
                let rebuilt = self.rebuilder.rebuild_from(source).await;
                // The state may be half replaced, so this node must stop.
                let rebuilt = rebuilt
                    .map_err(|error| cannot(&self.core.store.condemn(&format!("{error:#}"))))?;
                rebuilt.map_err(|error| cannot(&error))?;
            }
            // This node's log is wrong too, so it starts again as a new node.
            Some(Doubt::Contradicted) => {
                match self.core.peers.call_in_time(source, &IsServing).await {
                    Some(true) => {
                        self.rejoining.cancel();
                    }
                    _ => return Err(cannot(&"that node is not serving")),
                }
            }
        }
        Ok(true)
    }
}
