//! The catalog, and as many contents as the budget allows.

use bytes::Bytes;
use parking_lot::{RwLock, RwLockReadGuard};
use quick_cache::sync::{DefaultLifecycle, PlaceholderGuard};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

use super::{Catalog, LocalDataChangeEvent};
use crate::model::{Batch, Change, ChangeId, ConfigKey, Family};

type Lifecycle = DefaultLifecycle<ChangeId, Bytes>;

/// The right to fill in a content that is not in memory. Other readers of it wait meanwhile.
pub type Vacancy<'a> =
    PlaceholderGuard<'a, ChangeId, Bytes, ByLength, DefaultHashBuilder, Lifecycle>;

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

    /// The content if it is here. Does not make it any hotter.
    pub fn peek_content(&self, id: ChangeId) -> Option<Bytes> {
        self.contents.peek(&id)
    }

    pub fn update(&self, batch: &Batch) -> Vec<LocalDataChangeEvent> {
        let mut catalog = self.catalog.write();
        for (id, content) in &batch.contents {
            self.contents.insert(*id, content.clone());
        }
        for replaced in batch.changes.iter().filter_map(Change::before) {
            self.contents.remove(&replaced.change);
        }
        for (id, namespace) in &batch.namespaces {
            catalog.set_namespace(id, namespace.clone());
        }
        for (namespace, is_on) in &batch.syntax_checks {
            match is_on {
                true => catalog.syntax_checks.insert(namespace.clone()),
                false => catalog.syntax_checks.remove(namespace),
            };
        }
        batch.receipts.iter().for_each(|receipt| catalog.receipts.add(*receipt));
        if let Some(access) = &batch.access {
            catalog.access = access.clone();
        }
        let apply = |(key, family): (&ConfigKey, &Family)| {
            let came_or_went = catalog.main(key).is_some() != family.main().is_some();
            catalog.set_family(key, family.clone());
            LocalDataChangeEvent { key: key.clone(), family: family.clone(), came_or_went }
        };
        batch.families.iter().map(apply).collect()
    }

    /// Swaps in another catalog, and returns an event for each key that changed, came or went.
    pub fn replace(&self, new: Catalog) -> Vec<LocalDataChangeEvent> {
        let events = {
            let old = self.catalog.read();
            let went = old.keys().filter(|key| new.family(key).is_none());
            let changed = new.keys().filter(|key| old.family(key) != new.family(key));
            let event = |key: &ConfigKey| LocalDataChangeEvent {
                key: key.clone(),
                family: new.family(key).cloned().unwrap_or_default(),
                came_or_went: old.main(key).is_some() != new.main(key).is_some(),
            };
            went.chain(changed).map(event).collect()
        };
        self.contents.clear();
        let _old = std::mem::replace(&mut *self.catalog.write(), new);
        events
    }
}
