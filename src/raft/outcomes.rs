//! What became of this node's proposals, read off the log as it is applied.
//!
//! A proposal is addressed to one leader, and no other may append it. Leaders follow one another
//! in the log and never return. So once this node applies an entry of a later leader without
//! having met the proposal, it is certain that the proposal is not in the log and never will be.
//! Sending it again is then safe, and no replica has to remember past requests.

use std::collections::HashMap;
use std::sync::Arc;

use derive_where::derive_where;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::types::{LeaderId, ProposalId};

#[derive(Debug, PartialEq)]
pub enum Outcome<R> {
    /// The log index and the reply.
    Applied(u64, R),
    NeverApplied,
    /// A snapshot has replaced the entries that would have shown the outcome.
    Unknowable,
}

/// Says whether the client of a write still waits for its answer. By default it does.
#[derive(Clone, Default)]
pub struct Presence(Option<Arc<dyn Fn() -> bool + Send + Sync>>);

impl Presence {
    pub fn new(is_waiting: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(is_waiting)))
    }

    pub fn is_waiting(&self) -> bool {
        self.0.as_ref().is_none_or(|is_waiting| is_waiting())
    }
}

pub struct Outcomes<R> {
    origin: u64,
    state: Mutex<State<R>>,
}

#[derive_where(Default)]
struct State<R> {
    awaited: HashMap<u64, (LeaderId, Presence, oneshot::Sender<Outcome<R>>)>,
    next_sequence: u64,
    /// The leader of the last applied entry.
    latest_leader: Option<LeaderId>,
}

/// A proposal whose outcome somebody waits for. Dropping it ends the wait.
pub struct Awaited<'a, R> {
    pub id: ProposalId,
    outcomes: &'a Outcomes<R>,
    outcome: oneshot::Receiver<Outcome<R>>,
}

impl<R> Outcomes<R> {
    pub fn new() -> Self {
        Self { origin: rand::random(), state: Mutex::default() }
    }

    /// Registers a new proposal for `leader`, unless the log has already moved past that leader.
    pub fn expect(&self, leader: LeaderId, client: Presence) -> Option<Awaited<'_, R>> {
        let mut state = self.state.lock();
        if state.latest_leader > Some(leader) {
            return None;
        }
        state.next_sequence += 1;
        let id = ProposalId { origin: self.origin, sequence: state.next_sequence };
        let (sender, outcome) = oneshot::channel();
        state.awaited.insert(id.sequence, (leader, client, sender));
        Some(Awaited { id, outcomes: self, outcome })
    }

    /// Whether the proposal is this process's, and its client is still there for the answer.
    pub fn is_awaited(&self, id: ProposalId) -> bool {
        let state = self.state.lock();
        id.origin == self.origin
            && state.awaited.get(&id.sequence).is_some_and(|(_, client, _)| client.is_waiting())
    }

    /// Records an applied batch: its proposals, and the leader of its last entry.
    pub fn applied(&self, replies: Vec<(ProposalId, u64, R)>, leader: LeaderId) {
        let mut state = self.state.lock();
        for (id, index, reply) in replies.into_iter().filter(|(id, ..)| id.origin == self.origin) {
            if let Some((.., sender)) = state.awaited.remove(&id.sequence) {
                sender.send(Outcome::Applied(index, reply)).ok();
            }
        }
        if state.latest_leader < Some(leader) {
            state.latest_leader = Some(leader);
            for (_, (.., sender)) in state.awaited.extract_if(|_, (to, ..)| *to < leader) {
                sender.send(Outcome::NeverApplied).ok();
            }
        }
    }

    /// Records an installed snapshot, whose last entry is from `leader`.
    pub fn skipped_to(&self, leader: LeaderId) {
        let mut state = self.state.lock();
        state.latest_leader = Some(leader);
        state.awaited.retain(|_, (to, ..)| *to > leader);
    }
}

impl<R> Awaited<'_, R> {
    pub async fn outcome(&mut self) -> Outcome<R> {
        (&mut self.outcome).await.unwrap_or(Outcome::Unknowable)
    }
}

impl<R> Drop for Awaited<'_, R> {
    fn drop(&mut self) {
        self.outcomes.state.lock().awaited.remove(&self.id.sequence);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn leader(term: u64) -> LeaderId {
        LeaderId { term, node_id: 1.into() }
    }

    #[test]
    fn a_later_leader_settles_what_was_sent_to_earlier_ones() {
        let outcomes = Outcomes::<&str>::new();
        let [mut kept, mut lost, mut later] =
            [1, 1, 2].map(|n| outcomes.expect(leader(n), Presence::default()).unwrap());
        let of_another_node = ProposalId { origin: !outcomes.origin, ..lost.id };

        outcomes.applied(vec![(of_another_node, 6, "theirs")], leader(1));
        assert_eq!(lost.outcome().now_or_never(), None);

        outcomes.applied(vec![(kept.id, 7, "ours")], leader(2));
        assert_eq!(kept.outcome().now_or_never(), Some(Outcome::Applied(7, "ours")));
        assert_eq!(lost.outcome().now_or_never(), Some(Outcome::NeverApplied));
        assert_eq!(later.outcome().now_or_never(), None);
        assert!(outcomes.expect(leader(1), Presence::default()).is_none());
    }

    #[test]
    fn a_snapshot_may_hide_a_proposal_so_it_is_never_called_lost() {
        let outcomes = Outcomes::<&str>::new();
        let [mut old, mut same] =
            [1, 2].map(|n| outcomes.expect(leader(n), Presence::default()).unwrap());
        outcomes.skipped_to(leader(2));
        outcomes.applied(Vec::new(), leader(3));
        assert_eq!(old.outcome().now_or_never(), Some(Outcome::Unknowable));
        assert_eq!(same.outcome().now_or_never(), Some(Outcome::Unknowable));
    }
}
