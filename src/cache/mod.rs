//! The configs as readers and listeners see them.
//!
//! Only the state machine changes what is here, by [`Cache::dump`] and [`Cache::reload`], and only
//! after the store has the change. Each change goes to memory, is queued for the disk cache, and
//! raises a [`LocalDataChangeEvent`], in that order: a woken listener finds the new value.
//!
//! The cache is as current as this node is. Whether that is current enough is the business of the
//! read barrier, a room above.

mod disk;
mod listeners;
mod memory;
mod scribe;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use bytes::Bytes;

use self::disk::Disk;
use self::listeners::Listeners;
pub use self::listeners::{Interest, LocalDataChangeEvent, Subscription};
use self::memory::Memory;
use crate::model::{Change, Config, ConfigKey, Version};
use crate::runtime::on_disk;
use crate::store::Store;

pub struct Cache {
    memory: Memory,
    disk: Disk,
    store: Arc<Store>,
    listeners: Listeners,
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
            memory: Memory::new(store.configs()?, content_bytes_max),
            disk: Disk::new(store.cache_dir()),
            store,
            listeners: Listeners::default(),
            reads: Default::default(),
        }))
    }

    pub fn config(&self, key: &ConfigKey) -> Option<Arc<Config>> {
        self.memory.config(key)
    }

    /// Reads from memory, else from a file whose MD5 is right, else from the store.
    pub async fn version(self: &Arc<Self>, key: &ConfigKey) -> io::Result<Option<Version>> {
        let Some(config) = self.memory.config(key) else { return Ok(None) };
        // Of many readers that miss at once, one fetches the content and the others wait for it.
        let vacancy = match self.memory.content_or_vacancy(key, config.revision).await {
            Ok(content) => {
                self.count(Source::Memory);
                return Ok(Some(Version { config, content }));
            }
            Err(vacancy) => vacancy,
        };

        let (cache, key, revision) = (self.clone(), key.clone(), config.revision);
        let version = on_disk(move || cache.read_cold(key, config)).await?;
        // The store may have moved on to a newer version, which is a right answer too.
        if let Some(version) = version.as_ref().filter(|found| found.config.revision == revision) {
            vacancy.insert(version.content.clone()).ok();
        }
        Ok(version)
    }

    fn read_cold(&self, key: ConfigKey, config: Arc<Config>) -> io::Result<Option<Version>> {
        if let Some(content) = self.disk.read(&key, config.md5) {
            self.count(Source::Disk);
            return Ok(Some(Version { config, content }));
        }
        self.count(Source::Store);
        let version = self.store.version(&key);
        self.disk.queue([key]);
        version
    }

    /// The content that a key's file should have, without counting as a read.
    fn content_to_dump(&self, key: &ConfigKey) -> io::Result<Option<Bytes>> {
        match self.memory.peek_content(key) {
            Some(content) => Ok(Some(content)),
            None => Ok(self.store.version(key)?.map(|version| version.content)),
        }
    }

    /// Takes in changes that the store already has. Readers see all of them or none.
    pub fn dump(&self, changes: &[Change], committed_at: Instant) {
        let events = self.memory.update(changes);
        self.announce(&events, committed_at);
    }

    /// Starts over from the store, after a snapshot has replaced its state.
    pub fn reload(&self) -> io::Result<()> {
        let events = self.memory.replace(self.store.configs()?);
        self.announce(&events, Instant::now());
        Ok(())
    }

    fn announce(&self, events: &[LocalDataChangeEvent], committed_at: Instant) {
        self.disk.queue(events.iter().map(|event| event.key.clone()));
        self.listeners.raise(events, committed_at);
    }

    /// Registers a listener. It compares only afterwards, so no change can fall in between.
    pub fn subscribe(&self, interests: Vec<Interest>) -> Subscription<'_> {
        Subscription::new(&self.listeners, &self.memory, interests)
    }

    pub fn listener_count(&self) -> usize {
        self.listeners.count()
    }

    pub fn config_count(&self) -> usize {
        self.memory.len()
    }

    pub fn reads(&self) -> Reads {
        let of = |source| self.reads[source as usize].load(Relaxed);
        Reads { memory: of(Source::Memory), disk: of(Source::Disk), store: of(Source::Store) }
    }

    fn count(&self, source: Source) {
        self.reads[source as usize].fetch_add(1, Relaxed);
    }
}
