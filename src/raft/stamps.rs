//! Readings of a leader's clock. Each append carries one to a follower, and each proposal takes the
//! latest back. See [`sequencer`](super::sequencer) for why.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::types::LeaderId;

/// Microseconds by the monotonic clock of one leader's process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp(u64);

pub struct Stamps {
    started: Instant,
    latest: Mutex<Option<(LeaderId, Stamp)>>,
}

impl Stamps {
    pub fn new() -> Self {
        Self { started: Instant::now(), latest: Mutex::default() }
    }

    /// By this node's own clock.
    pub fn now(&self) -> Stamp {
        Stamp(self.started.elapsed().as_micros() as u64)
    }

    pub fn age_of(&self, own: Stamp) -> Duration {
        Duration::from_micros(self.now().0.saturating_sub(own.0))
    }

    pub fn note(&self, leader: LeaderId, stamp: Stamp) {
        let mut latest = self.latest.lock();
        *latest = Some((leader, stamp)).max(*latest);
    }

    pub fn latest_of(&self, leader: LeaderId) -> Stamp {
        let latest = self.latest.lock().filter(|(of, _)| *of == leader);
        latest.map_or_else(Stamp::default, |(_, stamp)| stamp)
    }
}
