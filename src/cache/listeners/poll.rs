//! The wait of a long poll.

use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{Kind, Listener, Listeners, Place};
use crate::cache::memory::Memory;
use crate::metrics::METRICS;
use crate::model::{Audience, Interest};

#[derive(Default)]
pub struct PollBell {
    rung: Notify,
    /// When the change that last rang it was committed.
    rung_for: Mutex<Option<Instant>>,
}

impl PollBell {
    pub fn ring(&self, committed_at: Instant) {
        *self.rung_for.lock() = Some(committed_at);
        self.rung.notify_one();
    }
}

pub struct Subscription<'cache> {
    memory: &'cache Memory,
    place: Place,
}

impl<'cache> Subscription<'cache> {
    pub(in crate::cache) fn new(
        listeners: &Listeners,
        memory: &'cache Memory,
        audience: Audience,
        interests: Vec<Interest>,
    ) -> Self {
        let listener = Listener { audience, interests, kind: Kind::Poll(PollBell::default()) };
        Self { memory, place: listeners.0.lock().enter(listeners, listener, |it| it.md5) }
    }

    pub fn interests(&self) -> &[Interest] {
        &self.place.listener.interests
    }

    /// The positions of the interests whose MD5 is out of date, all judged at this instant.
    pub fn outdated(&self) -> Vec<usize> {
        let (listener, catalog) = (&self.place.listener, self.memory.catalog());
        let interests = listener.interests.iter().enumerate();
        interests
            .filter(|(_, it)| !it.md5.matches(listener.served(catalog.family(&it.key))))
            .map(|(position, _)| position)
            .collect()
    }

    /// So that a rollout also waits for a client that was between two polls when the change came.
    fn turn_away(&self, outdated: &[usize]) {
        let Listener { audience, interests, .. } = &*self.place.listener;
        let (mut registry, catalog) = (self.place.listeners.0.lock(), self.memory.catalog());
        for interest in outdated.iter().map(|&position| &interests[position]) {
            if let Some(served) =
                catalog.family(&interest.key).and_then(|it| it.served_to(audience))
            {
                registry.absentees.turn_away(audience.address, interest, served);
            }
        }
    }

    /// Waits until some interest is out of date, and returns all that are.
    pub async fn changed(&self) -> Vec<usize> {
        let Kind::Poll(bell) = &self.place.listener.kind else { unreachable!("it is a poll") };
        loop {
            let outdated = self.outdated();
            if !outdated.is_empty() {
                let rung_for = *bell.rung_for.lock();
                match rung_for {
                    Some(at) => METRICS.notify_delay.observe(at.elapsed().as_secs_f64()),
                    None => self.turn_away(&outdated),
                }
                return outdated;
            }
            // A bell that rang since the comparison is remembered, so this returns at once.
            bell.rung.notified().await;
        }
    }
}
