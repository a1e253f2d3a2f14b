//! The wait of a long poll.

use super::{Kind, Listener, Listeners, PollNotifier, Registration};
use crate::cache::memory::Memory;
use crate::metrics::METRICS;
use crate::model::{Audience, ClientFingerprint, Interest};

pub struct Subscription<'cache> {
    memory: &'cache Memory,
    place: Registration,
}

impl<'cache> Subscription<'cache> {
    pub(in crate::cache) fn new(
        listeners: &Listeners,
        memory: &'cache Memory,
        audience: Audience,
        client: ClientFingerprint,
        interests: Vec<Interest>,
    ) -> Self {
        let listener = Listener {
            audience,
            interests,
            kind: Kind::Poll(PollNotifier { client, ..PollNotifier::default() }),
        };
        Self { memory, place: listeners.0.lock().enter(listeners, listener, |it| it.md5) }
    }

    /// The positions of the interests whose MD5 is out of date, all judged at this instant.
    pub fn outdated(&self) -> Vec<usize> {
        let (listener, catalog) = (&self.place.listener, self.memory.catalog());
        let interests = listener.interests.iter().enumerate();
        interests
            .filter(|(_, it)| !it.md5.matches(listener.served(catalog.variants(&it.key))))
            .map(|(position, _)| position)
            .collect()
    }

    /// Makes a rollout also wait for a client that was between two polls when the change came.
    fn record_late(&self, outdated: &[usize]) {
        let Listener { audience, interests, .. } = &*self.place.listener;
        let (mut registry, catalog) = (self.place.listeners.0.lock(), self.memory.catalog());
        for interest in outdated.iter().map(|&position| &interests[position]) {
            if let Some(served) =
                catalog.variants(&interest.key).and_then(|it| it.served_to(audience))
            {
                registry.notified_polls.record_late(self.place.listener.poller(), interest, served);
            }
        }
    }

    /// Waits until some interest is out of date, and returns all that are.
    pub async fn changed(&self) -> Vec<usize> {
        let Kind::Poll(notifier) = &self.place.listener.kind else { unreachable!("it is a poll") };
        loop {
            let outdated = self.outdated();
            if !outdated.is_empty() {
                let woken_for = *notifier.woken_for.lock();
                match woken_for {
                    Some(at) => METRICS.notify_delay.observe(at.elapsed().as_secs_f64()),
                    None => self.record_late(&outdated),
                }
                return outdated;
            }
            // A notification since the comparison is remembered, so this then returns at once.
            notifier.rung.notified().await;
        }
    }
}
