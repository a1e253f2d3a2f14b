//! The catalog, and as many contents as the budget allows.

use std::collections::HashMap;

use bytes::Bytes;
use parking_lot::{RwLock, RwLockReadGuard};
use quick_cache::sync::{DefaultLifecycle, PlaceholderGuard};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

use super::Catalog;
use crate::model::{Change, ChangeId, ConfigKey, Variants};

type Lifecycle = DefaultLifecycle<ChangeId, Bytes>;

/// The right to fill in a content that is not in memory. Other readers of it wait meanwhile.
pub type Vacancy<'a> =
    PlaceholderGuard<'a, ChangeId, Bytes, ByLength, DefaultHashBuilder, Lifecycle>;

/// What a run of log entries has done to the configs.
#[derive(Default)]
pub struct Update {
    /// Empty for a key that has gone.
    pub configs: HashMap<ConfigKey, Variants>,
    pub contents: Vec<(ChangeId, Bytes)>,
    pub changes: Vec<Change>,
}

/// A config was published or deleted, and this node now serves the result.
#[derive(Debug)]
pub struct LocalDataChangeEvent {
    pub key: ConfigKey,
    pub variants: Variants,
    /// Its main variant was created or deleted.
    pub came_or_went: bool,
}

pub struct Memory {
    /// Taken before the lock inside `contents`, never after.
    catalog: RwLock<Catalog>,
    /// Since the content of a change never changes, no entry can be out of date.
    contents: quick_cache::sync::Cache<ChangeId, Bytes, ByLength>,
}

#[derive(Clone)]
pub struct ByLength;

impl Weighter<ChangeId, Bytes> for ByLength {
    fn weight(&self, _: &ChangeId, content: &Bytes) -> u64 {
        const BOOKKEEPING: u64 = 128;
        BOOKKEEPING + content.len() as u64
    }
}

impl Memory {
    pub fn new(catalog: Catalog, content_bytes_max: u64) -> Self {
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
        Self { catalog: RwLock::new(catalog), contents }
    }

    pub fn catalog(&self) -> RwLockReadGuard<'_, Catalog> {
        self.catalog.read()
    }

    pub async fn content_or_vacancy(&self, id: ChangeId) -> Result<Bytes, Vacancy<'_>> {
        self.contents.get_value_or_guard_async(&id).await
    }

    /// The content if it is in memory. Does not count as a use for eviction.
    pub fn peek_content(&self, id: ChangeId) -> Option<Bytes> {
        self.contents.peek(&id)
    }

    pub fn update(&self, update: &Update, meanwhile: impl FnOnce()) -> Vec<LocalDataChangeEvent> {
        let mut catalog = self.catalog.write();
        for (id, content) in &update.contents {
            self.contents.insert(*id, content.clone());
        }
        for replaced in update.changes.iter().filter_map(Change::before) {
            self.contents.remove(&replaced.change);
        }
        meanwhile();
        let apply = |(key, variants): (&ConfigKey, &Variants)| {
            let came_or_went = catalog.main(key).is_some() != variants.main().is_some();
            catalog.set_variants(key, variants.clone());
            LocalDataChangeEvent { key: key.clone(), variants: variants.clone(), came_or_went }
        };
        update.configs.iter().map(apply).collect()
    }

    /// Swaps in another catalog, and returns an event for each key that changed, came or went.
    pub fn replace(&self, new: Catalog, meanwhile: impl FnOnce()) -> Vec<LocalDataChangeEvent> {
        let events = {
            let old = self.catalog.read();
            let went = old.keys().filter(|key| new.variants(key).is_none());
            let changed = new.keys().filter(|key| old.variants(key) != new.variants(key));
            let event = |key: &ConfigKey| LocalDataChangeEvent {
                key: key.clone(),
                variants: new.variants(key).cloned().unwrap_or_default(),
                came_or_went: old.main(key).is_some() != new.main(key).is_some(),
            };
            went.chain(changed).map(event).collect()
        };
        self.contents.clear();
        let mut catalog = self.catalog.write();
        let old = std::mem::replace(&mut *catalog, new);
        meanwhile();
        // In this order, so that no reader waits while the old one is freed.
        drop((catalog, old));
        events
    }
}
