//! Who on this node is told of which service. Telling never waits for a client.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::model::{KeyPattern, ServiceKey, limits};

#[derive(Clone, Serialize, Deserialize)]
pub struct SubscriberInfo {
    pub connection: String,
    pub address: SocketAddr,
    pub client_version: String,
    pub app: String,
    pub clusters: String,
}

pub trait Subscriber: Send + Sync {
    /// The service has changed. Called while a change is being applied, so it must not wait.
    fn notify(self: Arc<Self>, committed_at: Instant);
    fn describe(&self) -> SubscriberInfo;
}

/// Is told when a service gains its first instance or loses its last.
pub type ServiceWatcher = Box<dyn Fn(&ServiceKey, Instant) + Send + Sync>;

#[derive(Clone, Default)]
pub struct Subscribers(Arc<Mutex<Entries>>);

#[derive(Default)]
struct Entries {
    by_service: HashMap<ServiceKey, HashMap<u64, Arc<dyn Subscriber>>>,
    watchers: HashMap<u64, (KeyPattern, ServiceWatcher)>,
    next_number: u64,
}

/// Of a subscriber or a watcher, until it is dropped.
pub struct ServiceSubscription {
    entries: Subscribers,
    service: Option<ServiceKey>,
    number: u64,
}

impl Subscribers {
    pub fn subscribe(
        &self,
        service: &ServiceKey,
        subscriber: Arc<dyn Subscriber>,
    ) -> ServiceSubscription {
        let Entries { by_service, next_number, .. } = &mut *self.0.lock();
        *next_number += 1;
        by_service.entry(service.clone()).or_default().insert(*next_number, subscriber);
        ServiceSubscription {
            entries: self.clone(),
            service: Some(service.clone()),
            number: *next_number,
        }
    }

    /// `None` if there are too many. Each service that comes or goes is compared with all of them.
    pub fn watch(
        &self,
        pattern: KeyPattern,
        watcher: ServiceWatcher,
    ) -> Option<ServiceSubscription> {
        let Entries { watchers, next_number, .. } = &mut *self.0.lock();
        (watchers.len() < limits::POLL_KEYS_MAX).then(|| {
            *next_number += 1;
            watchers.insert(*next_number, (pattern, watcher));
            ServiceSubscription { entries: self.clone(), service: None, number: *next_number }
        })
    }

    pub fn notify(&self, service: &ServiceKey, came_or_went: bool, committed_at: Instant) {
        let Entries { by_service, watchers, .. } = &*self.0.lock();
        by_service
            .get(service)
            .into_iter()
            .flat_map(HashMap::values)
            .for_each(|it| it.clone().notify(committed_at));
        if came_or_went {
            let interested =
                watchers.values().filter(|(pattern, _)| pattern.matches_parts(service.parts()));
            interested.for_each(|(_, watcher)| watcher(service, committed_at));
        }
    }

    pub fn of(&self, service: &ServiceKey) -> Vec<SubscriberInfo> {
        self.0
            .lock()
            .by_service
            .get(service)
            .into_iter()
            .flat_map(HashMap::values)
            .map(|it| it.describe())
            .collect()
    }

    pub fn count(&self) -> usize {
        self.0.lock().by_service.values().map(HashMap::len).sum()
    }
}

impl Drop for ServiceSubscription {
    fn drop(&mut self) {
        let Entries { by_service, watchers, .. } = &mut *self.entries.0.lock();
        watchers.remove(&self.number);
        if let Some(service) = &self.service
            && let Some(subscribers) = by_service.get_mut(service)
        {
            subscribers.remove(&self.number);
            if subscribers.is_empty() {
                by_service.remove(service);
            }
        }
    }
}
