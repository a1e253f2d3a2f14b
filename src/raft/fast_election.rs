//! Electing a new leader without waiting for a timeout, when the old one's process is gone.
//!
//! Unlike a timeout, a refused connection shows that no process is listening. A voter that is
//! refused by its leader ends that leader's lease, and asks for pre-votes. Only voters that have
//! been refused themselves grant one, so it takes a majority to start an election. It is an
//! ordinary election, and no read relies on a lease, so a false alarm is safe.
//!
//! The same goes for a leader that keeps sending heartbeats without a quorum. The voters that hear
//! them would refuse pre-votes for ever, and the others may be too few without them.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use openraft::raft::TransferLeaderRequest;
use parking_lot::Mutex;
use tokio::time::sleep;

use super::core::{Core, LEASE};
use super::machine::Command;
use super::types::{LeaderId, Vote};
use crate::cluster::PATIENCE;

/// The other voters campaign one after another, this far apart, so that one usually wins unopposed.
const STAGGER: Duration = Duration::from_millis(15);

/// After this many rounds, the election timeout takes over.
const ROUNDS: usize = 10;

pub struct FastElection<C: Command> {
    core: Arc<Core<C>>,
    /// `None` once the leader has refused a connection. openraft never renews a lease that was
    /// ended early, so after a false alarm it is this field that makes the node refuse pre-votes.
    heard_at: Mutex<Option<Instant>>,
    /// Since when the leader has given no read index.
    unconfirmed_since: Mutex<Option<Instant>>,
}

impl<C: Command> FastElection<C> {
    pub fn new(core: Arc<Core<C>>) -> Self {
        Self { core, heard_at: None.into(), unconfirmed_since: None.into() }
    }

    pub fn note_read_round(&self, is_confirmed: bool) {
        let mut since = self.unconfirmed_since.lock();
        *since = (!is_confirmed).then(|| since.unwrap_or_else(Instant::now));
    }

    pub fn note_heartbeat(&self) {
        *self.heard_at.lock() = Some(Instant::now());
    }

    pub fn has_live_leader(&self) -> bool {
        self.hears_leader() && !self.leader_lacks_quorum()
    }

    fn leader_lacks_quorum(&self) -> bool {
        self.unconfirmed_since.lock().is_some_and(|since| since.elapsed() > PATIENCE)
    }

    fn hears_leader(&self) -> bool {
        self.heard_at.lock().is_some_and(|at| at.elapsed() < LEASE)
    }

    pub async fn replace_dead_leaders(self: Arc<Self>) -> anyhow::Result<Infallible> {
        loop {
            let leader = self.core.known_leader().await;
            *self.unconfirmed_since.lock() = None;
            tokio::select! {
                biased;
                () = self.core.replaced(leader) => {}
                failure = self.watch_leader(leader) => match failure? {},
                failure = self.watch_quorum(leader) => match failure? {},
            }
        }
    }

    async fn watch_leader(&self, leader: LeaderId) -> anyhow::Result<Infallible> {
        loop {
            self.core.peers.wait_until_reachable(leader.node_id, false).await;
            let mut is_reported = false;
            for _ in 0..ROUNDS {
                // Asked anew, since the last probe may be older than this leader.
                if !self.core.peers.refuses_now(leader.node_id).await {
                    sleep(STAGGER).await;
                    continue;
                }
                if !std::mem::replace(&mut is_reported, true) {
                    let leader = self.core.peers.name_of(leader.node_id);
                    tracing::warn!(%leader, "the leader refuses connections");
                }
                self.campaign(leader).await?;
            }
            self.core.peers.wait_until_reachable(leader.node_id, true).await;
        }
    }

    async fn watch_quorum(&self, leader: LeaderId) -> anyhow::Result<Infallible> {
        let mut is_reported = false;
        loop {
            sleep(LEASE).await;
            if self.hears_leader() && self.leader_lacks_quorum() {
                if !std::mem::replace(&mut is_reported, true) {
                    let leader = self.core.peers.name_of(leader.node_id);
                    tracing::warn!(%leader, "the leader has no quorum");
                }
                self.campaign(leader).await?;
            }
        }
    }

    async fn campaign(&self, leader: LeaderId) -> anyhow::Result<()> {
        let survivors: Vec<_> = self
            .core
            .membership()
            .voter_ids()
            .filter(|&id| self.core.peers.is_reachable(id))
            .collect();
        let Some(rank) = survivors.iter().position(|&id| id == self.core.identity.node) else {
            return Ok(());
        };
        // A transfer to another node is openraft's one way to end a leader's lease early.
        let vote = Vote { leader_id: leader, committed: true };
        let transfer = TransferLeaderRequest::new(vote, leader.node_id, None);
        self.core.raft.handle_transfer_leader(transfer).await?.ok();
        *self.heard_at.lock() = None;

        sleep(STAGGER * (rank + 1) as u32).await;
        let is_open =
            self.core.raft.with_raft_state(move |state| *state.vote_ref() == vote).await?;
        if is_open && !self.core.has_resigned.load(Relaxed) {
            self.core.raft.trigger().elect(true).await?;
        }
        sleep(STAGGER * (survivors.len() - rank - 1) as u32).await;
        Ok(())
    }
}
