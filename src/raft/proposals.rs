//! Gets a command into the log from any node, at most once.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use openraft::errors::ClientWriteError;
use openraft::impls::ProgressResponder;
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;

use super::core::Core;
use super::health::Health;
use super::large_writes::{LargeWrites, PARTS_IN_FLIGHT, is_large};
use super::machine::Command;
use super::messages::{IsAwaited, Propose};
use super::outcomes::{Outcome, Outcomes, Presence};
use super::sequencer::{Sequencer, Ticket};
use super::stamps::{Stamp, Stamps};
use super::types::{LeaderId, Proposal, ProposalId};
use crate::cluster::{CallError, PATIENCE};
use crate::metrics::Limit;
use crate::model::{NodeId, Unavailable, WriteError, limits};
use crate::runtime::sized;

/// The total size of this node's proposals that are neither large nor applied yet. More are refused.
const BYTES_IN_FLIGHT_MAX: usize = 32 << 20;

/// How long a large proposal waits for this node's earlier ones.
const QUEUE_TIME_MAX: Duration = Duration::from_secs(10);

/// How long the leader waits to hear that a client still waits. Writes of the same configs queue.
const CONFIRMATION_TIME_MAX: Duration = Duration::from_millis(500);

/// The extra time that a large command gets: enough for a link that moves a megabyte a second.
fn transfer_time(bytes: usize) -> Duration {
    Duration::from_micros(bytes as u64)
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
    /// No offer could still commit.
    #[default]
    None,
    WithLeader,
    /// The connection broke. The offer may commit, or this node may never hear of it again.
    Unanswered,
}

pub struct Proposer<C: Command> {
    core: Arc<Core<C>>,
    health: Arc<Health<C>>,
    outcomes: Arc<Outcomes<C::Reply>>,
    bytes_in_flight: Semaphore,
    large: LargeWrites,
    sequencer: Sequencer,
    stamps: Arc<Stamps>,
}

impl<C: Command> Proposer<C> {
    pub fn new(
        core: Arc<Core<C>>,
        health: Arc<Health<C>>,
        outcomes: Arc<Outcomes<C::Reply>>,
        stamps: Arc<Stamps>,
    ) -> Arc<Self> {
        let (bytes_in_flight, sequencer) =
            (Semaphore::new(BYTES_IN_FLIGHT_MAX), Sequencer::new(stamps.clone()));
        let this = Arc::new(Self {
            core,
            health,
            outcomes,
            bytes_in_flight,
            large: LargeWrites::new(),
            sequencer,
            stamps,
        });
        let peers = &this.core.peers;
        peers.register(&this, async |this, call| Ok(this.receive(call).await));
        peers.register(&this, async |this, IsAwaited(id)| Ok(this.outcomes.is_awaited(id)));
        this
    }

    /// Returns once `command` is on the disks of a majority, and applied on this node. After this
    /// has returned or `client` has gone, the command cannot overtake another.
    pub async fn commit(&self, client: &Presence, command: C) -> Result<C::Reply, WriteError> {
        let weight = command.weight();
        self.core.peers.check_level(command.feature_level()).map_err(WriteError::NotApplied)?;
        if is_large(weight) {
            return self.commit_in_parts(client, command).boxed().await;
        }
        let overloaded = |_| WriteError::NotApplied(Unavailable::overloaded(Limit::Proposals));
        let _room = self.bytes_in_flight.try_acquire_many(weight as u32).map_err(overloaded)?;
        self.commit_entry(client, command).await
    }

    async fn commit_in_parts(&self, client: &Presence, command: C) -> Result<C::Reply, WriteError> {
        let weight = command.weight();
        let admitted = self.health.within(QUEUE_TIME_MAX, self.large.admit(weight)).await;
        let why =
            |_| self.health.outage().unwrap_or_else(|| Unavailable::overloaded(Limit::Proposals));
        let _turn = admitted.map_err(why).flatten().map_err(WriteError::NotApplied)?;

        let (parts, last) = sized(weight, move || command.split(self.core.identity.node));
        // Whatever becomes of a part, it changes nothing without the last entry.
        let harmless =
            |(WriteError::NotApplied(why) | WriteError::Unknown(why))| WriteError::NotApplied(why);
        let commit = |part| self.commit_entry(client, part).map(|result| result.map(drop));
        let sending = stream::iter(parts).map(Ok).try_for_each_concurrent(PARTS_IN_FLIGHT, commit);
        sending.await.map_err(harmless)?;
        self.commit_entry(client, last).await
    }

    async fn commit_entry(&self, client: &Presence, command: C) -> Result<C::Reply, WriteError> {
        let (weight, offer) = (command.weight(), watch::Sender::default());
        let mut proposing = pin!(self.propose(command, client, &offer));
        let mut result = self.health.within(PATIENCE + transfer_time(weight), &mut proposing).await;
        // On a slow link the command may be queued behind megabytes, and giving up leaves the client
        // in doubt. So wait as long as the largest config would, while the offer is with the leader.
        if result.is_err() {
            let rest = transfer_time(limits::CONTENT_BYTES_MAX.saturating_sub(weight));
            let mut offer = offer.subscribe();
            tokio::select! {
                biased;
                _ = offer.wait_for(|&it| it != Offer::WithLeader) => {}
                later = self.health.within(rest, proposing) => result = later,
            }
        }
        let reason = match result {
            Ok(Ok((_, reply))) => return Ok(reply),
            Ok(Err(reason)) | Err(reason) => reason,
        };
        Err(match *offer.borrow() {
            Offer::None => WriteError::NotApplied(reason),
            Offer::WithLeader | Offer::Unanswered => WriteError::Unknown(reason),
        })
    }

    /// Offers `command` to leader after leader, but never while an earlier offer may yet commit.
    /// If this is cancelled, `offer` says whether one may.
    pub async fn propose(
        &self,
        command: C,
        client: &Presence,
        offer: &watch::Sender<Offer>,
    ) -> Result<(u64, C::Reply), Unavailable> {
        loop {
            let leader = self.core.known_leader().await;
            // The stamp first, so that it is older than whatever the client does after leaving.
            let stamp = self.stamps.latest_of(leader);
            if !client.is_waiting() {
                tracing::debug!("dropped a write whose client has gone");
                return Err(Unavailable::new(
                    "it has been held up for longer than its client waits",
                ));
            }
            if let Some(mut awaited) = self.outcomes.expect(leader, client.clone()) {
                let proposal = Arc::new(Proposal { id: awaited.id, command: command.clone() });
                let refused = async {
                    let handover = self.offer_to(leader, proposal, stamp).await;
                    if handover == Handover::Unanswered {
                        offer.send_replace(Offer::Unanswered);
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
                    Outcome::Applied(index, reply) => return Ok((index, reply)),
                    Outcome::Unknowable => {
                        tracing::debug!("a snapshot hides the outcome of a proposal");
                        return Err(Unavailable::new(
                            "this node fell behind and caught up from a snapshot",
                        ));
                    }
                    Outcome::NeverApplied => offer.send_replace(Offer::None),
                };
                tracing::debug!(
                    term = leader.term,
                    "a proposal is not in the log, and is sent again"
                );
            }
            self.core.pause_unless_replaced(leader).await;
        }
    }

    async fn offer_to(
        &self,
        leader: LeaderId,
        proposal: Arc<Proposal<C>>,
        stamp: Stamp,
    ) -> Handover {
        let from = self.core.identity.node;
        if leader.node_id == from {
            let ticket = self.sequencer.enqueue(proposal.command.subjects());
            return match self.outcomes.is_awaited(proposal.id) {
                true => self.append(leader, proposal, ticket).await,
                false => Handover::NotAppended,
            };
        }
        let call = Propose { leader: leader.into(), from, stamp, proposal };
        match self.core.peers.call(leader.node_id, &call).await {
            Ok(true) | Err(CallError::NotSent(_)) => Handover::NotAppended,
            Ok(false) => Handover::MaybeAppended,
            Err(CallError::Unanswered) => Handover::Unanswered,
        }
    }

    /// Handles a proposal from another node, and returns whether it is refused.
    async fn receive(&self, Propose { leader, from, stamp, proposal }: Propose<C>) -> bool {
        let ticket = self.sequencer.enqueue(proposal.command.subjects());
        if !ticket.is_clear(stamp) && !self.is_awaited_at(from, proposal.id).await {
            return true;
        }
        self.append(leader.into(), proposal, ticket).await == Handover::NotAppended
    }

    async fn is_awaited_at(&self, node: NodeId, id: ProposalId) -> bool {
        let answer =
            timeout(CONFIRMATION_TIME_MAX, self.core.peers.call(node, &IsAwaited(id))).await;
        let is_awaited = matches!(answer, Ok(Ok(true)));
        if !is_awaited {
            tracing::debug!(%node, "refused a late proposal, since its client may have gone");
        }
        is_awaited
    }

    /// Appends `proposal` if this node still is that very leader. openraft gathers the proposals
    /// that arrive together into one write.
    async fn append(
        &self,
        leader: LeaderId,
        proposal: Arc<Proposal<C>>,
        ticket: Ticket<'_>,
    ) -> Handover {
        ticket.wait_for_earlier().await;
        if proposal.command.is_part() {
            self.large.pace().await;
        }
        let (responder, result) = ProgressResponder::complete_only();
        if self.core.raft.write(proposal).with_leader(leader).responder(responder).await.is_err() {
            return Handover::NotAppended;
        }
        drop(ticket);
        match result.await {
            Ok(Err(ClientWriteError::ForwardToLeader(_))) => Handover::NotAppended,
            _ => Handover::MaybeAppended,
        }
    }
}
