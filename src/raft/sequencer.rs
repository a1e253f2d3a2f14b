//! Keeps a write that nobody waits for any more from overwriting a later one.
//!
//! A proposal can be held up on its way to the leader for longer than its client waits. The client
//! then retries elsewhere, goes on to its next value, and the old one must not land on top of that.
//!
//! So a proposal carries a [`Stamp`]: a reading of the leader's clock, which its node had before it
//! last saw its client waiting. If nothing else has come for the same configs since then, there is
//! nothing to overtake. Otherwise the leader asks that node whether the client still waits. Later
//! proposals for those configs queue behind it meanwhile, so a yes stays good: whatever the client
//! sends after giving up arrives later, and is appended later.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::stamps::{Stamp, Stamps};

/// Subjects are hashed into slots. A collision only costs an extra round trip now and then.
const SLOTS: usize = 16_384;
/// An older proposal is always confirmed with its node, so none lands long after its client left.
const AGE_MAX: Duration = Duration::from_secs(1);

pub struct Sequencer {
    stamps: Arc<Stamps>,
    hasher: RandomState,
    state: Mutex<State>,
    departures: Notify,
}

struct State {
    /// By slot.
    last_arrivals: Vec<Stamp>,
    /// The hashed subjects and the number of each proposal that is neither appended nor refused yet.
    queue: BTreeSet<(usize, u64)>,
    arrivals: u64,
}

/// A proposal's place in the queue. Dropping it lets the next ones go.
pub struct Ticket<'a> {
    sequencer: &'a Sequencer,
    subjects: Vec<usize>,
    number: u64,
    /// When the latest earlier proposal in any of their slots arrived.
    previous_arrival: Stamp,
}

impl Sequencer {
    pub fn new(stamps: Arc<Stamps>) -> Self {
        let last_arrivals = vec![Stamp::default(); SLOTS];
        Self {
            stamps,
            hasher: RandomState::new(),
            state: Mutex::new(State { last_arrivals, queue: BTreeSet::new(), arrivals: 0 }),
            departures: Notify::new(),
        }
    }

    pub fn enqueue(&self, subjects: Vec<&str>) -> Ticket<'_> {
        let hash = |subject| self.hasher.hash_one(subject) as usize;
        let subjects: Vec<_> = subjects.into_iter().map(hash).collect();
        let mut state = self.state.lock();
        state.arrivals += 1;
        let (now, number) = (self.stamps.now(), state.arrivals);
        let previous_arrival =
            subjects.iter().map(|it| state.last_arrivals[it % SLOTS]).max().unwrap_or_default();
        for &subject in &subjects {
            state.last_arrivals[subject % SLOTS] = now;
            state.queue.insert((subject, number));
        }
        Ticket { sequencer: self, subjects, number, previous_arrival }
    }
}

impl Ticket<'_> {
    /// Whether a proposal with this stamp is sure to overtake nothing.
    pub fn is_clear(&self, stamp: Stamp) -> bool {
        self.previous_arrival < stamp && self.sequencer.stamps.age_of(stamp) < AGE_MAX
    }

    pub async fn wait_for_earlier(&self) {
        for &subject in &self.subjects {
            loop {
                let departure = self.sequencer.departures.notified();
                if self
                    .sequencer
                    .state
                    .lock()
                    .queue
                    .range((subject, 0)..(subject, self.number))
                    .next()
                    .is_none()
                {
                    break;
                }
                departure.await;
            }
        }
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let mut state = self.sequencer.state.lock();
        for &subject in &self.subjects {
            state.queue.remove(&(subject, self.number));
        }
        drop(state);
        self.sequencer.departures.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_stamp_is_good_only_until_another_write_of_the_config_arrives() {
        let sequencer = Sequencer::new(Stamps::new().into());
        let before = sequencer.stamps.now();
        drop(sequencer.enqueue(vec!["a"]));
        let ticket = sequencer.enqueue(vec!["a"]);
        assert!(!ticket.is_clear(before));
        let mut later = std::iter::repeat_with(|| sequencer.stamps.now());
        assert!(ticket.is_clear(later.find(|now| *now > ticket.previous_arrival).unwrap()));
    }

    #[test]
    fn a_write_waits_for_all_before_it_even_if_one_of_them_leaves() {
        let sequencer = Sequencer::new(Stamps::new().into());
        let [first, second, third] = [(); 3].map(|()| sequencer.enqueue(vec!["a"]));
        let may_go = |ticket: &Ticket| ticket.wait_for_earlier().now_or_never().is_some();
        drop(second);
        assert!(may_go(&first) && !may_go(&third) && may_go(&sequencer.enqueue(Vec::new())));
        drop(first);
        assert!(may_go(&third));
    }
}
