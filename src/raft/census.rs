//! Asks every member about its listeners, which are not part of the replicated state.

use futures::future::join_all;
use tokio::time::timeout;

use super::peer::{Request, Response};
use super::{PATIENCE, Replica, Unavailable};
use crate::model::{
    Expected, Headcount, Interest, ListenerQuery, NodeId, Progress, RELEASES_LEVEL, Rollout,
    Sightings, limits,
};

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

    /// Each member answers once it has applied `revision`. `targets` are in the order of their keys.
    pub async fn rollout(
        &self,
        revision: u64,
        targets: &[Expected],
    ) -> Result<Rollout, Unavailable> {
        self.check_level(RELEASES_LEVEL)?;
        let counts_of = async |member| {
            let targets = targets.to_vec();
            if member == self.identity.node {
                return self.own_headcounts(revision, targets).await;
            }
            match self
                .peers
                .call_for_bulk(member, Request::Headcounts { revision, targets })
                .await?
            {
                Response::Headcounts(counts) => counts,
                _ => None,
            }
        };
        let ask = async |(&id, _)| (self.peers.name_of(id), timeout(PATIENCE, counts_of(id)).await);
        let (mut answers, mut unanswered) = (Vec::new(), Vec::new());
        for (name, answer) in join_all(self.membership().nodes().map(ask)).await {
            match answer {
                Ok(Some(counts)) => answers.push((name, counts)),
                Ok(None) | Err(_) => unanswered.push(name),
            }
        }
        let bytes = answers.iter().map(|(_, counts)| size_of_val(counts.as_slice())).sum();
        Ok(Rollout {
            progress: crate::runtime::sized(bytes, || Progress::add_up(targets, answers)),
            unanswered,
        })
    }

    pub(super) async fn own_headcounts(
        &self,
        revision: u64,
        targets: Vec<Expected>,
    ) -> Option<Vec<Headcount>> {
        timeout(PATIENCE, self.wait_until_applied(revision)).await.ok()?;
        let cache = self.cache.clone();
        let counts = tokio::task::spawn_blocking(move || cache.headcounts(&targets)).await.ok()?;
        (size_of_val(counts.as_slice()) <= limits::COMMAND_BYTES_MAX).then_some(counts)
    }
}
