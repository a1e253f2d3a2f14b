//! Linearizable reads by ReadIndex, in shared rounds.
//!
//! In a round the leader notes its commit index and has a majority confirm that it still leads.
//! A reader may use any round that starts after the reader did, so all who are waiting share the
//! next one. Each then waits until this node has applied that far.
//!
//! With three voters, a follower that asks is itself the second voice. It says which leader it follows
//! as of after its readers came, and the leader looks at its own vote later still. So a majority had
//! voted for nobody newer when those reads began, which is all that heartbeats would prove.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use openraft::ReadPolicy;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};

use super::core::Core;
use super::fast_election::FastElection;
use super::health::Health;
use super::integrity::contradiction::ContradictionCheck;
use super::machine::Command;
use super::messages::ReadIndex;
use super::records;
use super::types::{LeaderId, LogId, Vote};
use crate::cluster::PATIENCE;
use crate::model::{NodeId, Unavailable};
use crate::store::Note;

/// A leader that is alive answers sooner, if only to say that it has no majority.
const ROUND_TIME_MAX: Duration = Duration::from_secs(1);

const CHECK_INTERVAL: Duration = Duration::from_millis(200);

pub type Reader = oneshot::Sender<u64>;

pub struct ReadBarrier<C: Command> {
    pub core: Arc<Core<C>>,
    pub health: Arc<Health<C>>,
    pub contradictions: Arc<ContradictionCheck<C>>,
    pub election: Arc<FastElection<C>>,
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
            self.election.note_read_round(index.is_some());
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
            // From the log, which has a vote before any candidate does. openraft's metrics may lag.
            let vote: Option<records::Vote> = self.core.store.note(Note::Vote).ok()?;
            let follows = vote.map(|vote| Vote::from(vote).leader_id.into());
            let call = ReadIndex { from: self.core.identity.node, follows };
            let index = self.core.peers.call(leader.node_id, &call).await.ok()??;
            self.contradictions
                .check_read_index(LogId::new(leader, index))
                .await
                .ok()
                .map(|()| index)
        }
    }

    pub async fn read_index_for(&self, ReadIndex { from, follows }: ReadIndex) -> Option<u64> {
        let me = self.core.identity.node;
        let seconded = self.core.raft.with_raft_state(move |state| {
            let voters = state.membership_state.effective().get_joint_config();
            let committed = state.cluster_committed().copied();
            seconded_index(me, *state.vote_ref(), committed, voters, (from, follows?.into()))
        });
        match seconded.await.ok()? {
            Some(index) => Some(index),
            None => self.read_index_as_leader().await,
        }
    }

    pub async fn read_index_as_leader(&self) -> Option<u64> {
        let linearizer = self.core.raft.get_read_linearizer(ReadPolicy::ReadIndex).await.ok()?;
        Some(linearizer.read_log_id().index())
    }
}

/// The read index, if `me` leads and makes a majority with the `follower` alone.
fn seconded_index(
    me: NodeId,
    vote: Vote,
    committed: Option<LogId>,
    voter_sets: &[BTreeSet<NodeId>],
    (follower, follows): (NodeId, LeaderId),
) -> Option<u64> {
    let leads = vote.committed && vote.leader_id.node_id == me && vote.leader_id == follows;
    let is_majority = |voters: &BTreeSet<NodeId>| {
        2 * voters.iter().filter(|id| [me, follower].contains(id)).count() > voters.len()
    };
    // Until it has committed an entry of its own, a leader does not know how far others have.
    let committed = committed.filter(|id| id.leader_id == vote.leader_id)?;
    (leads && voter_sets.iter().all(is_majority)).then_some(committed.index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_follower_seconds_only_the_leader_that_it_follows_and_makes_a_majority_with() {
        let leader = |term| LeaderId { term, node_id: 1.into() };
        let index = |vote, committed_in, voters: &[&[u64]], follows| {
            let sets = voters.iter().map(|ids| ids.iter().map(|&id| id.into()).collect());
            let committed = Some(LogId::new(leader(committed_in), 7));
            seconded_index(1.into(), vote, committed, &Vec::from_iter(sets), (2.into(), follows))
        };
        let (leading, three) = (Vote::new_committed(5, 1.into()), &[&[1, 2, 3][..]]);
        assert_eq!(index(leading, 5, three, leader(5)), Some(7));

        assert_eq!(index(leading, 5, three, LeaderId { term: 6, node_id: 3.into() }), None);
        assert_eq!(index(leading, 4, three, leader(5)), None);
        assert_eq!(index(Vote::new(5, 1.into()), 5, three, leader(5)), None);
        assert_eq!(index(Vote::new_committed(6, 3.into()), 5, three, leader(5)), None);
        for voters in [&[&[1, 3, 4][..]][..], &[&[1, 2, 3, 4]], &[&[1, 2, 3], &[1, 3, 4]]] {
            assert_eq!(index(leading, 5, voters, leader(5)), None, "{voters:?}");
        }
    }
}
