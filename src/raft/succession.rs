//! Electing a new leader without waiting for a timeout, when the old one's process is gone.
//!
//! A refused connection says what silence cannot: nobody is listening there. A voter that is
//! refused by its leader stops standing up for it, and asks for pre-votes. Only voters that have
//! been refused themselves grant one, so it takes a majority of witnesses to start an election.
//! It is an ordinary election, and no read relies on a lease, so a false alarm breaks no promise.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use openraft::raft::TransferLeaderRequest;
use parking_lot::Mutex;
use tokio::time::sleep;

use super::types::{LeaderId, Vote};
use super::{LEASE, Replica};

/// Survivors stand one after another, this far apart, so that one usually wins unopposed.
const TURN: Duration = Duration::from_millis(15);

/// What has not worked by then is left to the election timeout.
const ROUNDS: usize = 10;

#[derive(Default)]
pub struct Succession {
    /// The last heartbeat, unless the leader has refused a connection since. openraft never renews
    /// a lease that was ended early, so after a false alarm it takes this to stand by the leader.
    heard_at: Mutex<Option<Instant>>,
    has_resigned: AtomicBool,
}

impl Succession {
    pub fn note_heartbeat(&self) {
        *self.heard_at.lock() = Some(Instant::now());
    }

    pub fn stands_by_leader(&self) -> bool {
        self.heard_at.lock().is_some_and(|at| at.elapsed() < LEASE)
    }

    pub fn resign(&self) {
        self.has_resigned.store(true, Relaxed);
    }
}

impl Replica {
    pub(super) async fn succeed_dead_leaders(self: Arc<Self>) -> anyhow::Result<Infallible> {
        loop {
            let leader = self.known_leader().await;
            tokio::select! {
                biased;
                () = self.replaced(leader) => {}
                failure = self.watch_over(leader) => match failure? {},
            }
        }
    }

    async fn watch_over(&self, leader: LeaderId) -> anyhow::Result<Infallible> {
        loop {
            self.peers.wait_until_reachable(leader.node_id, false).await;
            let mut is_reported = false;
            for _ in 0..ROUNDS {
                // Asked anew, since the survey's last word may be older than this leader.
                if !self.peers.refuses_now(leader.node_id).await {
                    sleep(TURN).await;
                    continue;
                }
                if !std::mem::replace(&mut is_reported, true) {
                    let leader = self.peers.name_of(leader.node_id);
                    tracing::warn!(%leader, "the leader refuses connections");
                }
                self.stand_in_turn(leader).await?;
            }
            self.peers.wait_until_reachable(leader.node_id, true).await;
        }
    }

    async fn stand_in_turn(&self, leader: LeaderId) -> anyhow::Result<()> {
        let survivors: Vec<_> =
            self.membership().voter_ids().filter(|&id| self.peers.is_reachable(id)).collect();
        let Some(rank) = survivors.iter().position(|&id| id == self.identity.node) else {
            return Ok(());
        };
        // A transfer to another node is openraft's one way to end a leader's lease early.
        let vote = Vote { leader_id: leader, committed: true };
        let transfer = TransferLeaderRequest::new(vote, leader.node_id, None);
        self.raft.handle_transfer_leader(transfer).await?.ok();
        *self.succession.heard_at.lock() = None;

        sleep(TURN * (rank + 1) as u32).await;
        let is_open = self.raft.with_raft_state(move |state| *state.vote_ref() == vote).await?;
        if is_open && !self.succession.has_resigned.load(Relaxed) {
            self.raft.trigger().elect(true).await?;
        }
        sleep(TURN * (survivors.len() - rank - 1) as u32).await;
        Ok(())
    }
}
