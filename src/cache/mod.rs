//! The configs as readers and listeners see them.
//!
//! Only the state machine changes what is here, by [`Cache::dump`] and [`Cache::reload`], and only
//! after the store has the change. Each change goes to memory, is queued for the disk cache, and
//! raises a [`LocalDataChangeEvent`], in that order: a woken listener finds the new value.
//!
//! The cache is as current as this node is. Whether that is current enough is the business of the
//! read barrier, a room above.

mod catalog;
mod disk;
mod listeners;
mod memory;
mod scribe;

use std::io;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use bytes::Bytes;
use tokio::sync::watch;

pub use self::catalog::Catalog;
use self::disk::Disk;
pub use self::listeners::{Bell, ListenerCounts, LocalDataChangeEvent, Place, Subscription, Watch};
use self::listeners::{Listeners, Patterns};
use self::memory::Memory;
use crate::model::{
    Access, Audience, Batch, Config, ConfigKey, Expected, Family, Headcount, Interest, KeyPattern,
    ListenerQuery, Namespaces, Pick, Receipt, Retry, Sightings, Stored, Variant, Version,
};
use crate::runtime::on_disk;
use crate::store::Store;

pub struct Cache {
    memory: Memory,
    disk: Disk,
    store: Arc<Store>,
    listeners: Listeners,
    patterns: Patterns,
    access_changes: watch::Sender<()>,
    /// Of configs, since the start.
    changes: AtomicU64,
    reads: [AtomicU64; 3],
}

#[derive(Clone, Copy)]
enum Source {
    Memory,
    Disk,
    Store,
}

/// How many reads each layer has served since the start.
pub struct Reads {
    pub memory: u64,
    pub disk: u64,
    pub store: u64,
}

impl Cache {
    /// Loads every config of `store`. Up to `content_bytes_max` of their contents stay in memory.
    pub fn load(store: Arc<Store>, content_bytes_max: u64) -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            memory: Memory::new(Catalog::load(&store.view()?)?, content_bytes_max),
            disk: Disk::new(store.cache_dir()),
            store,
            listeners: Listeners::default(),
            patterns: Patterns::default(),
            access_changes: watch::Sender::default(),
            changes: AtomicU64::new(0),
            reads: Default::default(),
        }))
    }

    /// Holding this holds up every change, so it is for brief looks.
    pub fn catalog(&self) -> impl Deref<Target = Catalog> {
        self.memory.catalog()
    }

    /// Reads from memory, else from a file whose MD5 is right, else from the store.
    pub async fn version(
        self: &Arc<Self>,
        key: &ConfigKey,
        pick: &Pick,
    ) -> io::Result<Option<Version>> {
        let config = self.catalog().family(key).and_then(|family| family.pick(pick));
        let Some(config) = config else { return Ok(None) };
        // Of many readers that miss at once, one fetches the content and the others wait for it.
        let vacancy = match self.memory.content_or_vacancy(config.change).await {
            Ok(content) => {
                self.count(Source::Memory);
                return Ok(Some(Version { config, content }));
            }
            Err(vacancy) => vacancy,
        };

        let (cache, key, wanted) = (self.clone(), key.clone(), config.clone());
        let content = on_disk(move || cache.read_cold(key, &wanted)).await?;
        vacancy.insert(content.clone()).ok();
        Ok(Some(Version { config, content }))
    }

    /// Only main variants have files.
    fn read_cold(&self, key: ConfigKey, config: &Config) -> io::Result<Bytes> {
        if config.variant == Variant::Main {
            if let Some(content) = self.disk.read(&key, config.md5) {
                self.count(Source::Disk);
                return Ok(content);
            }
            self.disk.queue([key]);
        }
        self.count(Source::Store);
        self.store.view()?.content(config)
    }

    /// The content that a key's file should have, without counting as a read.
    fn content_to_dump(&self, key: &ConfigKey) -> io::Result<Option<Bytes>> {
        let Some(config) = self.catalog().main(key).cloned() else { return Ok(None) };
        let in_memory = self.memory.peek_content(config.change);
        in_memory.map_or_else(|| self.store.view()?.content(&config), Ok).map(Some)
    }

    /// Takes in a batch that the store already has. Readers see all of it or none.
    pub fn dump(&self, batch: &Batch, committed_at: Instant) {
        let events = self.memory.update(batch);
        self.changes.fetch_add(batch.changes.len() as u64, Relaxed);
        self.access_changes.send_if_modified(|()| batch.access.is_some());
        self.announce(&events, committed_at);
    }

    /// Starts over from the store, after a snapshot has replaced its state.
    pub fn reload(&self) -> io::Result<()> {
        let events = self.memory.replace(Catalog::load(&self.store.view()?)?);
        self.access_changes.send_replace(());
        self.announce(&events, Instant::now());
        Ok(())
    }

    fn announce(&self, events: &[LocalDataChangeEvent], committed_at: Instant) {
        self.disk.queue(events.iter().map(|event| event.key.clone()));
        self.listeners.raise(events, committed_at);
        self.patterns.raise(events, committed_at);
    }

    /// Registers a listener. It compares only afterwards, so no change can fall in between.
    pub fn subscribe(&self, audience: Audience, interests: Vec<Interest>) -> Subscription<'_> {
        Subscription::new(&self.listeners, &self.memory, audience, interests)
    }

    /// Registers a listener that stays, and says whether it is out of date already.
    pub fn follow(
        &self,
        audience: Audience,
        interest: Interest,
        bell: Arc<dyn Bell>,
    ) -> (Place, bool) {
        self.listeners.follow(&self.memory, audience, interest, bell)
    }

    /// Rings `bell` for each key of `pattern` that comes or goes. `None` if too many are watched.
    pub fn watch(&self, pattern: &KeyPattern, bell: Arc<dyn Bell>) -> Option<Watch> {
        self.patterns.watch(pattern, bell)
    }

    pub fn access_changes(&self) -> watch::Receiver<()> {
        self.access_changes.subscribe()
    }

    pub fn sightings(&self, query: &ListenerQuery) -> Sightings {
        self.listeners.answer(query)
    }

    /// `targets` are in the order of their keys.
    pub fn headcounts(&self, targets: &[Expected]) -> Vec<Headcount> {
        self.listeners.headcounts(&self.memory, targets)
    }

    pub fn listener_counts(&self) -> ListenerCounts {
        self.listeners.counts()
    }

    pub fn config_count(&self) -> usize {
        self.catalog().len()
    }

    pub fn reads(&self) -> Reads {
        let of = |source| self.reads[source as usize].load(Relaxed);
        Reads { memory: of(Source::Memory), disk: of(Source::Disk), store: of(Source::Store) }
    }

    fn count(&self, source: Source) {
        self.reads[source as usize].fetch_add(1, Relaxed);
    }
}

impl Stored for Cache {
    fn family(&self, key: &ConfigKey) -> Family {
        self.catalog().family(key).cloned().unwrap_or_default()
    }

    fn namespaces(&self) -> Arc<Namespaces> {
        self.catalog().namespaces().clone()
    }

    fn access(&self) -> Arc<Access> {
        self.catalog().access.clone()
    }

    fn receipt(&self, retry: &Retry) -> (Option<Receipt>, u64) {
        self.catalog().receipts.look_up(retry)
    }
}
