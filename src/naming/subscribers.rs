//! Who on this node is told of which service. Telling never waits for a client.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::model::{KeyPattern, ServiceKey, limits};

/// However costly its pushes are, a service that keeps changing is pushed this often.
const PAUSE_MAX: Duration = Duration::from_secs(1);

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
    by_service: HashMap<ServiceKey, Audience>,
    watchers: HashMap<u64, (KeyPattern, ServiceWatcher)>,
    next_number: u64,
}

/// The subscribers of one service.
#[derive(Default)]
struct Audience {
    subscribers: HashMap<u64, Arc<dyn Subscriber>>,
    instances: usize,
    paused_until: Option<Instant>,
    /// When the first change that they have not been told of was committed.
    news_since: Option<Instant>,
}

impl Audience {
    /// Every push carries the whole list. Were each change pushed, the work of a redeployment would grow
    /// with the square of the instances. So a round is followed by a pause of some twenty times its cost.
    fn tell_news(&mut self) {
        let Some(since) = self.news_since.take() else { return };
        self.subscribers.values().for_each(|it| it.clone().notify(since));
        // Encoding the list costs as much as five pushes, and an empty push as much as ten instances.
        let cost = (self.subscribers.len() as u64 + 5) * (self.instances as u64 + 10);
        self.paused_until = Some(Instant::now() + Duration::from_micros(40 * cost).min(PAUSE_MAX));
    }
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
        by_service.entry(service.clone()).or_default().subscribers.insert(*next_number, subscriber);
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

    /// The `service` has changed, and has so many `instances` now.
    pub fn notify(
        &self,
        service: &ServiceKey,
        instances: usize,
        came_or_went: bool,
        committed_at: Instant,
    ) {
        let Entries { by_service, watchers, .. } = &mut *self.0.lock();
        if let Some(audience) = by_service.get_mut(service) {
            audience.instances = instances;
            if audience.news_since.is_none() {
                audience.news_since = Some(committed_at);
                match audience.paused_until.filter(|&end| end > Instant::now()) {
                    Some(end) => _ = tokio::spawn(self.clone().tell_news_at(end, service.clone())),
                    None => audience.tell_news(),
                }
            }
        }
        if came_or_went {
            let interested =
                watchers.values().filter(|(pattern, _)| pattern.matches_parts(service.parts()));
            interested.for_each(|(_, watcher)| watcher(service, committed_at));
        }
    }

    async fn tell_news_at(self, time: Instant, service: ServiceKey) {
        tokio::time::sleep_until(time.into()).await;
        self.0.lock().by_service.get_mut(&service).map(Audience::tell_news);
    }

    pub fn of(&self, service: &ServiceKey) -> Vec<SubscriberInfo> {
        self.0
            .lock()
            .by_service
            .get(service)
            .into_iter()
            .flat_map(|it| it.subscribers.values())
            .map(|it| it.describe())
            .collect()
    }

    pub fn count(&self) -> usize {
        self.0.lock().by_service.values().map(|it| it.subscribers.len()).sum()
    }
}

impl Drop for ServiceSubscription {
    fn drop(&mut self) {
        let Entries { by_service, watchers, .. } = &mut *self.entries.0.lock();
        watchers.remove(&self.number);
        if let Some(service) = &self.service
            && let Some(Audience { subscribers, .. }) = by_service.get_mut(service)
        {
            subscribers.remove(&self.number);
            if subscribers.is_empty() {
                by_service.remove(service);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc;

    use super::*;

    impl Subscriber for mpsc::UnboundedSender<Instant> {
        fn notify(self: Arc<Self>, committed_at: Instant) {
            self.send(committed_at).unwrap();
        }

        fn describe(&self) -> SubscriberInfo {
            unreachable!()
        }
    }

    #[tokio::test]
    async fn the_first_change_is_told_at_once_and_a_burst_after_it_together() {
        let (subscribers, key) = (Subscribers::default(), ServiceKey::new("n", "g", "s").unwrap());
        let (sender, mut told) = mpsc::unbounded_channel();
        let _subscription = subscribers.subscribe(&key, Arc::new(sender));
        let times = [0, 1, 2].map(|n| Instant::now() + Duration::from_secs(n));
        times.iter().for_each(|&at| subscribers.notify(&key, 20_000, false, at));

        assert_eq!(told.try_recv(), Ok(times[0]));
        assert_eq!(told.recv().await, Some(times[1]));
        assert!(told.is_empty());
    }
}
