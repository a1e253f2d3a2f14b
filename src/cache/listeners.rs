//! Who waits for which key. Raising an event never waits for a listener: it only sets a flag.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::memory::Memory;
use crate::metrics::METRICS;
use crate::model::{Audience, ClientMd5, ConfigKey, Family, Interest, ListenerQuery, Sightings};

/// A config was published or deleted, and this node now serves the result.
#[derive(Debug)]
pub struct LocalDataChangeEvent {
    pub key: ConfigKey,
    pub family: Family,
}

#[derive(Default)]
pub struct Listeners(Mutex<Registry>);

#[derive(Default)]
struct Registry {
    waiters: HashMap<ConfigKey, HashMap<Ticket, Waiter>>,
    /// By address and first ticket.
    listeners: BTreeMap<(IpAddr, Ticket), Arc<Listener>>,
    next_ticket: Ticket,
}

/// Names one interest of one listener, whose interests have consecutive tickets.
type Ticket = u64;

struct Waiter {
    md5: ClientMd5,
    listener: Arc<Listener>,
}

struct Listener {
    audience: Audience,
    interests: Vec<Interest>,
    bell: Notify,
    /// When the change that last rang the bell was committed.
    rung_for: Mutex<Option<Instant>>,
}

impl Listener {
    fn is_wrong_about(&self, family: Option<&Family>, md5: ClientMd5) -> bool {
        let served = family.and_then(|family| family.served_to(&self.audience));
        !md5.matches(served.map(|config| config.md5))
    }
}

impl Listeners {
    pub fn raise(&self, events: &[LocalDataChangeEvent], committed_at: Instant) {
        let registry = self.0.lock();
        for LocalDataChangeEvent { key, family } in events {
            let waiters = registry.waiters.get(key).into_iter().flat_map(HashMap::values);
            for Waiter { md5, listener } in waiters {
                if listener.is_wrong_about(Some(family), *md5) {
                    *listener.rung_for.lock() = Some(committed_at);
                    listener.bell.notify_one();
                }
            }
        }
    }

    pub fn count(&self) -> usize {
        self.0.lock().listeners.len()
    }

    /// One sighting for each address and key.
    pub fn answer(&self, query: &ListenerQuery) -> Sightings {
        match query {
            ListenerQuery::To(key) => {
                let registry = self.0.lock();
                let waiters = registry.waiters.get(key).into_iter().flat_map(HashMap::values);
                let md5s: HashMap<_, _> =
                    waiters.map(|waiter| (waiter.listener.audience.address, waiter.md5)).collect();
                drop(registry);
                md5s.into_iter().map(|(at, md5)| (at, Interest { key: key.clone(), md5 })).collect()
            }
            &ListenerQuery::From(address) => {
                let its_tickets = (address, Ticket::MIN)..=(address, Ticket::MAX);
                let listeners: Vec<_> =
                    self.0.lock().listeners.range(its_tickets).map(|(_, it)| it.clone()).collect();
                let interests = listeners.iter().flat_map(|listener| &listener.interests);
                let by_key: HashMap<_, _> = interests.map(|it| (&it.key, it)).collect();
                by_key.into_values().map(|interest| (address, interest.clone())).collect()
            }
        }
    }
}

/// One listener's place in the registry. Dropping it, as a closed socket does, frees the place.
pub struct Subscription<'cache> {
    listeners: &'cache Listeners,
    memory: &'cache Memory,
    listener: Arc<Listener>,
    first_ticket: Ticket,
}

impl<'cache> Subscription<'cache> {
    pub(super) fn new(
        listeners: &'cache Listeners,
        memory: &'cache Memory,
        audience: Audience,
        interests: Vec<Interest>,
    ) -> Self {
        let listener =
            Arc::new(Listener { audience, interests, bell: Notify::new(), rung_for: None.into() });
        let mut registry = listeners.0.lock();
        let first_ticket = registry.next_ticket;
        registry.next_ticket += listener.interests.len().max(1) as Ticket;
        registry.listeners.insert((listener.audience.address, first_ticket), listener.clone());
        for (ticket, Interest { key, md5 }) in (first_ticket..).zip(&listener.interests) {
            let waiter = Waiter { md5: *md5, listener: listener.clone() };
            registry.waiters.entry(key.clone()).or_default().insert(ticket, waiter);
        }
        Self { listeners, memory, listener, first_ticket }
    }

    /// The positions of the interests whose MD5 is out of date, all judged at this instant.
    pub fn outdated(&self) -> Vec<usize> {
        let catalog = self.memory.catalog();
        let interests = self.listener.interests.iter().enumerate();
        interests
            .filter(|(_, it)| self.listener.is_wrong_about(catalog.family(&it.key), it.md5))
            .map(|(position, _)| position)
            .collect()
    }

    /// Waits until some interest is out of date, and returns all that are.
    pub async fn changed(&self) -> Vec<usize> {
        loop {
            let outdated = self.outdated();
            if !outdated.is_empty() {
                if let Some(committed_at) = *self.listener.rung_for.lock() {
                    METRICS.notify_delay.observe(committed_at.elapsed().as_secs_f64());
                }
                return outdated;
            }
            // A bell that rang since the comparison is remembered, so this returns at once.
            self.listener.bell.notified().await;
        }
    }
}

impl Drop for Subscription<'_> {
    fn drop(&mut self) {
        let mut registry = self.listeners.0.lock();
        registry.listeners.remove(&(self.listener.audience.address, self.first_ticket));
        for (ticket, Interest { key, .. }) in (self.first_ticket..).zip(&self.listener.interests) {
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
    use crate::cache::Catalog;
    use crate::model::Md5;
    use crate::model::samples::{audience, key, published};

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
        let memory = Memory::new(Catalog::default(), 0);
        memory.update(&published(&[("a", content)], 1));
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
                    ('P', None) => events = Some(memory.update(&published(&[("a", "new")], 2))),
                    ('P', Some(events)) => listeners.raise(events, Instant::now()),
                    _ if subscription.get().is_some() => answer = poll(),
                    _ => {
                        let register =
                            || Subscription::new(&listeners, &memory, audience(), holding("old"));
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
        let subscription = Subscription::new(&listeners, &memory, audience(), holding("same"));
        let mut changed = pin!(subscription.changed());
        let mut poll = || changed.as_mut().poll(&mut Context::from_waker(&waker));
        assert!(poll().is_pending());

        listeners
            .raise(&memory.update(&published(&[("a", "same"), ("b", "other")], 2)), Instant::now());
        assert_eq!(*wakes.0.lock(), 0);

        listeners.raise(&memory.update(&published(&[("a", "there")], 4)), Instant::now());
        listeners.raise(&memory.update(&published(&[("a", "same")], 5)), Instant::now());
        assert!(poll().is_pending());
    }

    #[test]
    fn a_dropped_subscription_leaves_nothing_behind() {
        let (listeners, memory) = (Listeners::default(), memory_with("x"));
        drop(Subscription::new(
            &listeners,
            &memory,
            audience(),
            [holding("x"), holding("y")].concat(),
        ));
        assert_eq!(listeners.count(), 0);
        assert!(listeners.0.lock().waiters.is_empty());
    }
}
