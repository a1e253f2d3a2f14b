//! Asks every member about its listeners, which are not part of the replicated state.

use futures::future::join_all;
use tokio::time::timeout;

use super::peer::{Request, Response};
use super::{PATIENCE, Replica};
use crate::model::{Interest, ListenerQuery, NodeId, Sightings, limits};

#[derive(Default)]
pub struct Census {
    pub sightings: Sightings,
    /// The members whose listeners are missing from it.
    pub unanswered: Vec<String>,
}

impl Replica {
    pub async fn census(&self, query: ListenerQuery) -> Census {
        let ask = async |(&id, _)| (id, timeout(PATIENCE, self.ask(id, query.clone())).await);
        let mut census = Census::default();
        for (id, answer) in join_all(self.membership().nodes().map(ask)).await {
            match answer {
                Ok(Some(sightings)) => census.sightings.extend(sightings),
                Ok(None) | Err(_) => census.unanswered.push(self.peers.name_of(id)),
            }
        }
        census
    }

    async fn ask(&self, member: NodeId, query: ListenerQuery) -> Option<Sightings> {
        if member == self.identity.node {
            return self.own_sightings(query).await;
        }
        match self.peers.call_for_bulk(member, Request::Listeners(query)).await? {
            Response::Listeners(sightings) => sightings,
            _ => None,
        }
    }

    /// `None` if they would not fit into a message.
    pub(super) async fn own_sightings(&self, query: ListenerQuery) -> Option<Sightings> {
        let cache = self.cache.clone();
        let sightings = tokio::task::spawn_blocking(move || cache.sightings(&query)).await.ok()?;
        let weight = |(_, Interest { key, .. }): &(_, Interest)| 64 + key.as_str().len();
        (sightings.iter().map(weight).sum::<usize>() <= limits::COMMAND_BYTES_MAX)
            .then_some(sightings)
    }
}
