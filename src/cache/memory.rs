//! Every config's metadata, and as many contents as the budget allows.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::RwLock;
use quick_cache::sync::{DefaultLifecycle, PlaceholderGuard};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

use super::LocalDataChangeEvent;
use crate::model::{Change, ClientMd5, Config, ConfigKey};

type Configs = HashMap<ConfigKey, Arc<Config>>;

/// A key and a revision. Since a revision's content never changes, no entry can be out of date.
type ContentKey = (ConfigKey, u64);
type Lifecycle = DefaultLifecycle<ContentKey, Bytes>;

/// The right to fill in a content that is not in memory. Other readers of it wait meanwhile.
pub type Vacancy<'a> =
    PlaceholderGuard<'a, ContentKey, Bytes, ByLength, DefaultHashBuilder, Lifecycle>;

pub struct Memory {
    /// Taken before the lock inside `contents`, never after.
    configs: RwLock<Configs>,
    contents: quick_cache::sync::Cache<ContentKey, Bytes, ByLength>,
}

#[derive(Clone)]
pub struct ByLength;

impl Weighter<ContentKey, Bytes> for ByLength {
    fn weight(&self, _: &ContentKey, content: &Bytes) -> u64 {
        const BOOKKEEPING: u64 = 128;
        BOOKKEEPING + content.len() as u64
    }
}

impl Memory {
    pub fn new(configs: Configs, content_bytes_max: u64) -> Self {
        let options = OptionsBuilder::new()
            // Shards would divide the budget, and a large content would fit in none of them.
            .shards(1)
            .weight_capacity(content_bytes_max)
            .estimated_items_capacity(10_000)
            .build()
            .expect("both capacities are set");
        let contents = quick_cache::sync::Cache::with_options(
            options,
            ByLength,
            DefaultHashBuilder::default(),
            Lifecycle::default(),
        );
        Self { configs: RwLock::new(configs), contents }
    }

    pub fn config(&self, key: &ConfigKey) -> Option<Arc<Config>> {
        self.configs.read().get(key).cloned()
    }

    pub fn keys(&self) -> Vec<ConfigKey> {
        self.configs.read().keys().cloned().collect()
    }

    pub fn len(&self) -> usize {
        self.configs.read().len()
    }

    /// The positions of the beliefs that are wrong, all judged at one instant.
    pub fn outdated<'a>(
        &self,
        beliefs: impl Iterator<Item = (&'a ConfigKey, ClientMd5)>,
    ) -> Vec<usize> {
        let configs = self.configs.read();
        beliefs
            .enumerate()
            .filter(|(_, (key, md5))| !md5.matches(configs.get(key).map(|config| config.md5)))
            .map(|(position, _)| position)
            .collect()
    }

    pub async fn content_or_vacancy(
        &self,
        key: &ConfigKey,
        revision: u64,
    ) -> Result<Bytes, Vacancy<'_>> {
        self.contents.get_value_or_guard_async(&(key.clone(), revision)).await
    }

    /// The current content if it is here. Does not make it any hotter.
    pub fn peek_content(&self, key: &ConfigKey) -> Option<Bytes> {
        self.contents.peek(&(key.clone(), self.config(key)?.revision))
    }

    pub fn update(&self, changes: &[Change]) -> Vec<LocalDataChangeEvent> {
        let mut configs = self.configs.write();
        let apply = |Change { key, version }: &Change| {
            let old = match version {
                Some(version) => configs.insert(key.clone(), version.config.clone()),
                None => configs.remove(key),
            };
            if let Some(old) = old {
                self.contents.remove(&(key.clone(), old.revision));
            }
            if let Some(new) = version {
                self.contents.insert((key.clone(), new.config.revision), new.content.clone());
            }
            let md5 = version.as_ref().map(|version| version.config.md5);
            LocalDataChangeEvent { key: key.clone(), md5 }
        };
        changes.iter().map(apply).collect()
    }

    /// Swaps in other configs, and returns an event for each key that changed, came or went.
    pub fn replace(&self, new: Configs) -> Vec<LocalDataChangeEvent> {
        let events = {
            let old = self.configs.read();
            let went = old.keys().filter(|key| !new.contains_key(key));
            let changed = new.keys().filter(|key| old.get(key) != new.get(key));
            let event = |key: &ConfigKey| LocalDataChangeEvent {
                key: key.clone(),
                md5: new.get(key).map(|config| config.md5),
            };
            went.chain(changed).map(event).collect()
        };
        self.contents.clear();
        let _old = std::mem::replace(&mut *self.configs.write(), new);
        events
    }
}
