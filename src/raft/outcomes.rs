//! What became of this node's proposals, read off the log as it is applied.
//!
//! A proposal is addressed to one leader, and no other may append it. Leaders follow one another
//! in the log and never return. So once this node applies an entry of a later leader without
//! having met the proposal, it is certain that the proposal is not in the log and never will be.
//! Sending it again is then safe, and no replica has to remember past requests.

use std::collections::HashMap;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::types::{LeaderId, ProposalId};
use crate::model::Reply;

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Applied(Reply),
    NeverApplied,
    /// A snapshot took the place of the entries that would have told.
    Unknowable,
}

pub struct Outcomes {
    origin: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    awaited: HashMap<u64, (LeaderId, oneshot::Sender<Outcome>)>,
    next_sequence: u64,
    /// The leader of the last applied entry.
    latest_leader: Option<LeaderId>,
}

/// A proposal whose outcome somebody waits for. Dropping it ends the wait.
pub struct Awaited<'a> {
    pub id: ProposalId,
    outcomes: &'a Outcomes,
    outcome: oneshot::Receiver<Outcome>,
}

impl Outcomes {
    pub fn new() -> Self {
        Self { origin: rand::random(), state: Mutex::default() }
    }

    /// Names a new proposal for `leader`, unless the log has already moved past that leader.
    pub fn expect(&self, leader: LeaderId) -> Option<Awaited<'_>> {
        let mut state = self.state.lock();
        if state.latest_leader > Some(leader) {
            return None;
        }
        state.next_sequence += 1;
        let id = ProposalId { origin: self.origin, sequence: state.next_sequence };
        let (sender, outcome) = oneshot::channel();
        state.awaited.insert(id.sequence, (leader, sender));
        Some(Awaited { id, outcomes: self, outcome })
    }

    /// Takes note of an applied batch: its proposals, and the leader of its last entry.
    pub fn applied(&self, replies: Vec<(ProposalId, Reply)>, leader: LeaderId) {
        let mut state = self.state.lock();
        for (id, reply) in replies.into_iter().filter(|(id, _)| id.origin == self.origin) {
            if let Some((_, sender)) = state.awaited.remove(&id.sequence) {
                sender.send(Outcome::Applied(reply)).ok();
            }
        }
        if state.latest_leader < Some(leader) {
            state.latest_leader = Some(leader);
            for (_, (_, sender)) in state.awaited.extract_if(|_, (to, _)| *to < leader) {
                sender.send(Outcome::NeverApplied).ok();
            }
        }
    }

    /// Takes note of a snapshot whose last entry is of `leader`.
    pub fn skipped_to(&self, leader: LeaderId) {
        let mut state = self.state.lock();
        state.latest_leader = Some(leader);
        state.awaited.retain(|_, (to, _)| *to > leader);
    }
}

impl Awaited<'_> {
    pub async fn outcome(&mut self) -> Outcome {
        (&mut self.outcome).await.unwrap_or(Outcome::Unknowable)
    }
}

impl Drop for Awaited<'_> {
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
        let outcomes = Outcomes::new();
        let [mut kept, mut lost, mut later] =
            [1, 1, 2].map(|n| outcomes.expect(leader(n)).unwrap());
        let of_another_node = ProposalId { origin: !outcomes.origin, ..lost.id };

        outcomes.applied(vec![(of_another_node, Reply::Done)], leader(1));
        assert_eq!(lost.outcome().now_or_never(), None);

        outcomes.applied(vec![(kept.id, Reply::At(7))], leader(2));
        assert_eq!(kept.outcome().now_or_never(), Some(Outcome::Applied(Reply::At(7))));
        assert_eq!(lost.outcome().now_or_never(), Some(Outcome::NeverApplied));
        assert_eq!(later.outcome().now_or_never(), None);
        assert!(outcomes.expect(leader(1)).is_none());
    }

    #[test]
    fn a_snapshot_may_hide_a_proposal_so_it_is_never_called_lost() {
        let outcomes = Outcomes::new();
        let [mut old, mut same] = [1, 2].map(|n| outcomes.expect(leader(n)).unwrap());
        outcomes.skipped_to(leader(2));
        outcomes.applied(Vec::new(), leader(3));
        assert_eq!(old.outcome().now_or_never(), Some(Outcome::Unknowable));
        assert_eq!(same.outcome().now_or_never(), Some(Outcome::Unknowable));
    }
}
