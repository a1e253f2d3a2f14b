//! Who waits for which key. Raising an event never waits for a listener: it only rings a bell.
//!
//! A long poll has a [`Subscription`], which ends with its answer. A connection has a [`Place`] for
//! each key, and a [`Watch`] for each pattern, which stand until it drops them.

mod absentees;
mod headcount;
mod patterns;
mod poll;

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use self::absentees::Absentees;
pub use self::patterns::{Patterns, Watch};
use self::poll::PollBell;
pub use self::poll::Subscription;
use super::memory::Memory;
use crate::model::{
    Audience, ClientMd5, ConfigKey, Family, Interest, ListenerQuery, Md5, Sightings,
};

/// A config was published or deleted, and this node now serves the result.
#[derive(Debug)]
pub struct LocalDataChangeEvent {
    pub key: ConfigKey,
    pub family: Family,
    /// Its main variant was created or deleted.
    pub came_or_went: bool,
}

/// How a listener that stays is told of a change.
pub trait Bell: Send + Sync {
    /// Called while a change is being applied, so it must not wait, nor use the cache.
    fn ring(self: Arc<Self>, key: &ConfigKey, committed_at: Instant);
}

/// Its lock is taken before the catalog's, never after.
#[derive(Clone, Default)]
pub struct Listeners(Arc<Mutex<Registry>>);

#[derive(Default)]
struct Registry {
    waiters: HashMap<ConfigKey, HashMap<Ticket, Waiter>>,
    /// By address and first ticket.
    listeners: BTreeMap<(IpAddr, Ticket), Arc<Listener>>,
    absentees: Absentees,
    polls: usize,
    next_ticket: Ticket,
}

/// Names one interest of one listener, whose interests have consecutive tickets.
type Ticket = u64;

struct Waiter {
    /// What the client said that it has.
    md5: ClientMd5,
    /// What it would get since the bell last rang. Comparing with `md5` instead would miss a change
    /// back to that, after the client has read what came between.
    announced: ClientMd5,
    listener: Arc<Listener>,
}

struct Listener {
    audience: Audience,
    interests: Vec<Interest>,
    kind: Kind,
}

enum Kind {
    Poll(PollBell),
    Standing(Arc<dyn Bell>),
}

impl Listener {
    fn served(&self, family: Option<&Family>) -> Option<Md5> {
        Some(family?.served_to(&self.audience)?.md5)
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct ListenerCounts {
    pub polls: usize,
    /// Of all connections together.
    pub standing_keys: usize,
}

impl Listeners {
    pub fn raise(&self, events: &[LocalDataChangeEvent], committed_at: Instant) {
        let Registry { waiters, absentees, .. } = &mut *self.0.lock();
        absentees.sweep(committed_at);
        for LocalDataChangeEvent { key, family, .. } in events {
            let waiters = waiters.get_mut(key).into_iter().flat_map(HashMap::values_mut);
            for Waiter { md5, announced, listener } in waiters {
                let served = family.served_to(&listener.audience);
                let before = std::mem::replace(announced, served.map(|it| it.md5).into());
                match &listener.kind {
                    _ if before == *announced => {}
                    Kind::Standing(bell) => bell.clone().ring(key, committed_at),
                    Kind::Poll(bell) => {
                        bell.ring(committed_at);
                        if before == *md5 {
                            absentees.leave(
                                key,
                                listener.audience.address,
                                *md5,
                                served,
                                committed_at,
                            );
                        }
                    }
                }
            }
        }
    }

    /// From now on, `bell` rings whenever `audience` would get another content for the key. Also
    /// says whether the interest is out of date already.
    pub(super) fn follow(
        &self,
        memory: &Memory,
        audience: Audience,
        interest: Interest,
        bell: Arc<dyn Bell>,
    ) -> (Place, bool) {
        let (key, md5) = (interest.key.clone(), interest.md5);
        let listener = Listener { audience, interests: vec![interest], kind: Kind::Standing(bell) };
        // Under the lock, so a change is either seen here or raised afterwards.
        let mut registry = self.0.lock();
        let served = listener.served(memory.catalog().family(&key));
        (registry.enter(self, listener, |_| served.into()), !md5.matches(served))
    }

    pub fn counts(&self) -> ListenerCounts {
        let Registry { polls, listeners, .. } = &*self.0.lock();
        ListenerCounts { polls: *polls, standing_keys: listeners.len() - polls }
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

impl Registry {
    fn enter(
        &mut self,
        listeners: &Listeners,
        listener: Listener,
        announced: impl Fn(&Interest) -> ClientMd5,
    ) -> Place {
        let (listener, first_ticket) = (Arc::new(listener), self.next_ticket);
        self.next_ticket += listener.interests.len().max(1) as Ticket;
        self.polls += usize::from(matches!(listener.kind, Kind::Poll(_)));
        self.listeners.insert((listener.audience.address, first_ticket), listener.clone());
        for (ticket, interest) in (first_ticket..).zip(&listener.interests) {
            if let Kind::Poll(_) = listener.kind {
                self.absentees.come_back(listener.audience.address, interest);
            }
            let (md5, announced) = (interest.md5, announced(interest));
            let waiter = Waiter { md5, announced, listener: listener.clone() };
            self.waiters.entry(interest.key.clone()).or_default().insert(ticket, waiter);
        }
        Place { listeners: listeners.clone(), listener, first_ticket }
    }
}

/// One listener's place in the registry. Dropping it, as a closed socket does, frees the place.
pub struct Place {
    listeners: Listeners,
    listener: Arc<Listener>,
    first_ticket: Ticket,
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut registry = self.listeners.0.lock();
        registry.polls -= usize::from(matches!(self.listener.kind, Kind::Poll(_)));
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
mod tests;
