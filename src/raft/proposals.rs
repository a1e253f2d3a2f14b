//! Gets a command into the log from any node, at most once.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use openraft::errors::ClientWriteError;
use openraft::impls::ProgressResponder;
use tokio::sync::{Semaphore, watch};

use super::outcomes::{Outcome, Outcomes};
use super::types::{LeaderId, Member, Proposal};
use super::{PATIENCE, Replica, Unavailable};
use crate::metrics::Limit;
use crate::model::{Command, Reply, limits};

/// Of this node's proposals that have not been applied yet. Further writers are refused.
const BYTES_IN_FLIGHT_MAX: usize = 64 << 20;
const _: () = assert!(BYTES_IN_FLIGHT_MAX >= limits::COMMAND_BYTES_MAX);

/// The extra time that a large command gets: enough for a link that moves a megabyte a second.
fn transfer_time(bytes: usize) -> Duration {
    Duration::from_micros(bytes as u64)
}

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("the change was not made: {0}")]
    NotApplied(Unavailable),
    #[error("the outcome is unknown, so the change may or may not be made: {0}")]
    Unknown(Unavailable),
}

pub struct Proposals {
    outcomes: Arc<Outcomes>,
    bytes_in_flight: Semaphore,
}

impl Proposals {
    pub fn new() -> Self {
        Self {
            outcomes: Arc::new(Outcomes::new()),
            bytes_in_flight: Semaphore::new(BYTES_IN_FLIGHT_MAX),
        }
    }

    pub fn outcomes(&self) -> Arc<Outcomes> {
        self.outcomes.clone()
    }
}

/// What is known about a proposal from having handed it to a leader.
#[derive(PartialEq)]
pub enum Handover {
    NotAppended,
    MaybeAppended,
    /// The connection broke, before or after the leader got it.
    Unanswered,
}

/// Where the latest offer of a command stands.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Offer {
    /// There is none that could still commit.
    #[default]
    None,
    WithLeader,
    /// It may commit, or this node may never hear of it again.
    Astray,
}

impl Replica {
    /// Returns once `command` is on the disks of a majority, and applied on this node.
    pub async fn commit(&self, command: Command) -> Result<Reply, WriteError> {
        let weight = command.weight();
        self.check_known(&command).map_err(WriteError::NotApplied)?;
        let Ok(_room) = self.proposals.bytes_in_flight.try_acquire_many(weight as u32) else {
            return Err(WriteError::NotApplied(Unavailable::overloaded(Limit::Proposals)));
        };
        let offer = watch::Sender::default();
        let mut proposing = pin!(self.propose(command, &offer));
        let mut result = self.within(PATIENCE + transfer_time(weight), &mut proposing).await;
        // It may be behind the largest config, and giving up would only leave the client in doubt.
        // So it waits as long as that would, while it is with the leader and this node serves.
        if result.is_err() {
            let rest = transfer_time(limits::CONTENT_BYTES_MAX.saturating_sub(weight));
            let mut offer = offer.subscribe();
            tokio::select! {
                biased;
                _ = offer.wait_for(|&it| it != Offer::WithLeader) => {}
                later = self.within(rest, proposing) => result = later,
            }
        }
        let reason = match result {
            Ok(Some(reply)) => return Ok(reply),
            Ok(None) => Unavailable::new("this node fell behind and caught up from a snapshot"),
            Err(reason) => reason,
        };
        Err(match *offer.borrow() {
            Offer::None => WriteError::NotApplied(reason),
            Offer::WithLeader | Offer::Astray => WriteError::Unknown(reason),
        })
    }

    /// Fails unless every member has said that it knows `command`.
    pub(super) fn check_known(&self, command: &Command) -> Result<(), Unavailable> {
        self.check_level(command.feature_level())
    }

    /// Fails unless every member has said that it has this feature level.
    pub fn check_level(&self, needed: u32) -> Result<(), Unavailable> {
        if needed == 1 {
            return Ok(());
        }
        let directory = self.peers.directory();
        let name_if_older = |(&id, member): (_, &Member)| {
            // The log's record lags a moment behind a restart with another version.
            let said = directory.profile_of(id).map(|profile| profile.feature_level);
            (said.unwrap_or(member.feature_level) < needed).then(|| self.peers.name_of(id))
        };
        let older: Vec<_> = self.membership().nodes().filter_map(name_if_older).collect();
        if older.is_empty() {
            return Ok(());
        }
        Err(Unavailable::new(format!(
            "not every member knows this command yet; upgrade {} to feature level {needed}",
            older.join(", ")
        )))
    }

    /// Offers `command` to leader after leader, but never while an earlier offer may yet commit.
    /// If this is cancelled, `offer` says whether one may.
    pub(super) async fn propose(
        &self,
        command: Command,
        offer: &watch::Sender<Offer>,
    ) -> Option<Reply> {
        loop {
            let leader = self.known_leader().await;
            if let Some(mut awaited) = self.proposals.outcomes.expect(leader) {
                let proposal = Arc::new(Proposal { id: awaited.id, command: command.clone() });
                let refused = async {
                    let handover = self.offer_to(leader, proposal).await;
                    if handover == Handover::Unanswered {
                        offer.send_replace(Offer::Astray);
                    }
                    handover == Handover::NotAppended
                };
                offer.send_replace(Offer::WithLeader);
                let outcome = tokio::select! {
                    biased;
                    outcome = awaited.outcome() => outcome,
                    true = refused => Outcome::NeverApplied,
                };
                match outcome {
                    Outcome::Applied(reply) => return Some(reply),
                    Outcome::Unknowable => return None,
                    Outcome::NeverApplied => offer.send_replace(Offer::None),
                };
            }
            self.pause_unless_replaced(leader).await;
        }
    }

    async fn offer_to(&self, leader: LeaderId, proposal: Arc<Proposal>) -> Handover {
        if leader.node_id == self.identity.node {
            self.append_as(leader, proposal).await
        } else {
            self.peers.propose(leader, proposal).await
        }
    }

    /// Appends `proposal` if this node still is that very leader. openraft gathers the proposals
    /// that arrive together into one write.
    pub(super) async fn append_as(&self, leader: LeaderId, proposal: Arc<Proposal>) -> Handover {
        let (responder, result) = ProgressResponder::complete_only();
        if self.raft.write(proposal).with_leader(leader).responder(responder).await.is_err() {
            return Handover::NotAppended;
        }
        match result.await {
            Ok(Err(ClientWriteError::ForwardToLeader(_))) => Handover::NotAppended,
            _ => Handover::MaybeAppended,
        }
    }
}
