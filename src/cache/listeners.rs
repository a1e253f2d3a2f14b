//! Who waits for which key. Raising an event never waits for a listener: it only sets a flag.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::memory::Memory;
use crate::metrics::METRICS;
use crate::model::{ClientMd5, ConfigKey, Md5};

/// A config was published or deleted, and this node now serves the result.
#[derive(Debug)]
pub struct LocalDataChangeEvent {
    pub key: ConfigKey,
    pub md5: Option<Md5>,
}

/// A key that a client listens to, and what it has for that key.
#[derive(Clone, Debug, PartialEq)]
pub struct Interest {
    pub key: ConfigKey,
    pub md5: ClientMd5,
}

#[derive(Default)]
pub struct Listeners(Mutex<Registry>);

#[derive(Default)]
struct Registry {
    waiters: HashMap<ConfigKey, HashMap<Ticket, Waiter>>,
    next_ticket: Ticket,
    subscriptions: usize,
}

/// Names one interest of one subscription, whose interests have consecutive tickets.
type Ticket = u64;

struct Waiter {
    md5: ClientMd5,
    bell: Arc<Bell>,
}

#[derive(Default)]
struct Bell {
    ring: Notify,
    /// When the change that last rang it was committed.
    rung_for: Mutex<Option<Instant>>,
}

impl Listeners {
    pub fn raise(&self, events: &[LocalDataChangeEvent], committed_at: Instant) {
        let registry = self.0.lock();
        for event in events {
            let waiters = registry.waiters.get(&event.key).into_iter().flat_map(HashMap::values);
            for waiter in waiters.filter(|waiter| !waiter.md5.matches(event.md5)) {
                *waiter.bell.rung_for.lock() = Some(committed_at);
                waiter.bell.ring.notify_one();
            }
        }
    }

    pub fn count(&self) -> usize {
        self.0.lock().subscriptions
    }
}

/// One listener's place in the registry. Dropping it, as a closed socket does, frees the place.
pub struct Subscription<'cache> {
    listeners: &'cache Listeners,
    memory: &'cache Memory,
    interests: Vec<Interest>,
    first_ticket: Ticket,
    bell: Arc<Bell>,
}

impl<'cache> Subscription<'cache> {
    pub(super) fn new(
        listeners: &'cache Listeners,
        memory: &'cache Memory,
        interests: Vec<Interest>,
    ) -> Self {
        let bell = Arc::<Bell>::default();
        let mut registry = listeners.0.lock();
        let first_ticket = registry.next_ticket;
        registry.next_ticket += interests.len() as Ticket;
        registry.subscriptions += 1;
        for (ticket, Interest { key, md5 }) in (first_ticket..).zip(&interests) {
            let waiter = Waiter { md5: *md5, bell: bell.clone() };
            registry.waiters.entry(key.clone()).or_default().insert(ticket, waiter);
        }
        Self { listeners, memory, interests, first_ticket, bell }
    }

    /// The positions of the interests whose MD5 is out of date right now.
    pub fn outdated(&self) -> Vec<usize> {
        self.memory.outdated(self.interests.iter().map(|interest| (&interest.key, interest.md5)))
    }

    /// Waits until some interest is out of date, and returns all that are.
    pub async fn changed(&self) -> Vec<usize> {
        loop {
            let outdated = self.outdated();
            if !outdated.is_empty() {
                if let Some(committed_at) = *self.bell.rung_for.lock() {
                    METRICS.notify_delay.observe(committed_at.elapsed().as_secs_f64());
                }
                return outdated;
            }
            // A bell that rang since the comparison is remembered, so this returns at once.
            self.bell.ring.notified().await;
        }
    }
}

impl Drop for Subscription<'_> {
    fn drop(&mut self) {
        let mut registry = self.listeners.0.lock();
        registry.subscriptions -= 1;
        for (ticket, Interest { key, .. }) in (self.first_ticket..).zip(&self.interests) {
            if let Some(waiters) = registry.waiters.get_mut(key) {
                waiters.remove(&ticket);
                if waiters.is_empty() {
                    registry.waiters.remove(key);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::{Context, Poll, Wake, Waker};

    use super::*;
    use crate::model::samples::{change, key};

    #[derive(Default)]
    struct WakeCount(Mutex<usize>);

    impl Wake for WakeCount {
        fn wake(self: Arc<Self>) {
            *self.0.lock() += 1;
        }
    }

    fn holding(content: &str) -> Vec<Interest> {
        vec![Interest { key: key("a"), md5: ClientMd5::Is(Md5::of(content.as_bytes())) }]
    }

    fn memory_with(content: &str) -> Memory {
        let memory = Memory::new(HashMap::new(), 0);
        memory.update(&[change("a", content, 1)]);
        memory
    }

    /// A publish takes two steps, update and raise. So does a poll: register and compare.
    #[test]
    fn no_interleaving_of_a_publish_and_a_poll_loses_the_change() {
        for order in ["PPLL", "PLPL", "PLLP", "LPPL", "LPLP", "LLPP"] {
            let (listeners, memory) = (Listeners::default(), memory_with("old"));
            let wakes = Arc::new(WakeCount::default());
            let waker = Waker::from(wakes.clone());
            let subscription = std::cell::OnceCell::new();
            let mut changed =
                pin!(async { Subscription::changed(subscription.get().unwrap()).await });
            let mut poll = || changed.as_mut().poll(&mut Context::from_waker(&waker));

            let (mut events, mut answer) = (None, Poll::Pending);
            for step in order.chars() {
                match (step, &events) {
                    ('P', None) => events = Some(memory.update(&[change("a", "new", 2)])),
                    ('P', Some(events)) => listeners.raise(events, Instant::now()),
                    _ if subscription.get().is_some() => answer = poll(),
                    _ => {
                        let register = || Subscription::new(&listeners, &memory, holding("old"));
                        subscription.get_or_init(register);
                    }
                }
            }
            if answer.is_pending() && *wakes.0.lock() > 0 {
                answer = poll();
            }
            assert_eq!(answer, Poll::Ready(vec![0]), "{order}");
        }
    }

    #[test]
    fn a_listener_that_is_right_is_not_answered() {
        let (listeners, memory) = (Listeners::default(), memory_with("same"));
        let wakes = Arc::new(WakeCount::default());
        let waker = Waker::from(wakes.clone());
        let subscription = Subscription::new(&listeners, &memory, holding("same"));
        let mut changed = pin!(subscription.changed());
        let mut poll = || changed.as_mut().poll(&mut Context::from_waker(&waker));
        assert!(poll().is_pending());

        listeners.raise(
            &memory.update(&[change("a", "same", 2), change("b", "other", 3)]),
            Instant::now(),
        );
        assert_eq!(*wakes.0.lock(), 0);

        listeners.raise(&memory.update(&[change("a", "there", 4)]), Instant::now());
        listeners.raise(&memory.update(&[change("a", "same", 5)]), Instant::now());
        assert!(poll().is_pending());
    }

    #[test]
    fn a_dropped_subscription_leaves_nothing_behind() {
        let (listeners, memory) = (Listeners::default(), memory_with("x"));
        drop(Subscription::new(&listeners, &memory, [holding("x"), holding("y")].concat()));
        assert_eq!(listeners.count(), 0);
        assert!(listeners.0.lock().waiters.is_empty());
    }
}
