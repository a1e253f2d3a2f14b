//! What a batch of log entries does to the configs. Each command sees the earlier ones' effects.

use std::cmp::Reverse;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use super::edit::{Inherit, Publish};
use super::receipt::{Receipt, Receipts, Retry};
use super::tables::{HISTORY, JOURNAL_EXPIRED, RECEIPTS, RELEASE_NOTES};
use crate::audit::JOURNAL;
use crate::cache::{CONFIGS, CONTENTS, Cache, Update};
use crate::model::{
    Author, Change, ChangeId, ChangeKind, Config, ConfigKey, Details, Variant, Variants, limits,
};
use crate::store::{Transaction, View};

/// The receipts of the newest releases. Only the state machine changes them.
pub type SharedReceipts = Arc<RwLock<Receipts>>;

pub struct ConfigBatch<'s> {
    cache: &'s Cache,
    stored_receipts: &'s RwLock<Receipts>,
    pub update: Update,
    pub receipts: Vec<Receipt>,
    pub expired: Vec<Expired>,
    /// The revision up to which the journal has expired.
    pub journal_expired: Option<u64>,
}

/// A change that has expired, and the content that it replaced. A variant's changes expire oldest
/// first, so nothing else refers to that content by then.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expired {
    pub key: ConfigKey,
    pub change: ChangeId,
    pub content: Option<ChangeId>,
}

impl<'s> ConfigBatch<'s> {
    pub fn new(cache: &'s Cache, stored_receipts: &'s RwLock<Receipts>) -> Self {
        Self {
            cache,
            stored_receipts,
            update: Update::default(),
            receipts: Vec::new(),
            expired: Vec::new(),
            journal_expired: None,
        }
    }

    pub fn variants(&self, key: &ConfigKey) -> Variants {
        self.update.configs.get(key).cloned().unwrap_or_else(|| self.cache.variants(key))
    }

    /// Like [`Receipts::look_up`], as if this batch's receipts had already pushed out the oldest.
    pub fn receipt(&self, retry: &Retry) -> (Option<Receipt>, u64) {
        let ((stored, issued), own) = (self.stored_receipts.read().look_up(retry), &self.receipts);
        let issued = issued + own.len() as u64;
        let found = own.iter().rfind(|it| it.retry.key == retry.key).copied().or(stored);
        (found.filter(|it| issued - it.number <= limits::RECEIPTS_KEPT), issued)
    }

    pub fn put(&mut self, revision: u64, publish: &Publish, inherit: Option<Inherit>) {
        let (variants, id) = (self.variants(&publish.key), self.next_id(revision));
        let old = variants.get(&publish.variant);
        let after = Arc::new(Config {
            id: old.map_or(id, |old| old.id),
            created_at: old.map_or(publish.author.at, |old| old.created_at),
            change: id,
            author: publish.author.clone(),
            md5: publish.md5,
            variant: publish.variant.clone(),
            beta_addresses: publish.beta_addresses.clone(),
            details: inherited(&publish.details, old.map(|old| &old.details), inherit),
        });
        self.update.contents.push((id, publish.content.clone()));
        let kind = match old.cloned() {
            Some(before) => ChangeKind::Updated { before, after },
            None => ChangeKind::Created(after),
        };
        self.record(Change { key: publish.key.clone(), id, kind }, &variants);
    }

    pub fn remove(&mut self, revision: u64, key: &ConfigKey, variant: &Variant, author: &Author) {
        let (variants, id) = (self.variants(key), self.next_id(revision));
        if let Some(before) = variants.get(variant).cloned() {
            let kind = ChangeKind::Deleted { before, author: author.clone() };
            self.record(Change { key: key.clone(), id, kind }, &variants);
        }
    }

    fn next_id(&self, revision: u64) -> ChangeId {
        let after_last = self.update.changes.last().map_or(0, |last| last.id.0 + 1);
        ChangeId::first_of(revision).max(ChangeId(after_last))
    }

    fn record(&mut self, change: Change, variants: &Variants) {
        let variants = variants.with(&change.subject().variant, change.after().cloned());
        self.update.configs.insert(change.key.clone(), variants);
        self.update.changes.push(change);
    }

    pub fn write(&self, transaction: &mut Transaction) -> io::Result<()> {
        let Update { configs, contents, changes } = &self.update;
        for (key, variants) in configs {
            let row = (!variants.members().is_empty()).then(|| (key.clone(), variants.clone()));
            transaction.set(CONFIGS, key, row.as_ref());
        }
        for change in changes {
            transaction.put(HISTORY, &(change.key.clone(), Reverse(change.id)), change);
        }
        // In the order of their rows, in which RocksDB inserts without searching.
        for change in changes.iter().rev() {
            transaction.put(JOURNAL, &Reverse(change.id), &change.into());
        }
        for receipt in &self.receipts {
            transaction.put(RECEIPTS, &receipt.slot(), receipt);
        }
        // Last, since a further row would make the batch copy a large one to grow.
        for (id, content) in contents {
            transaction.put_bytes(CONTENTS, &id.0, content);
        }
        // After the puts, since a replica that is behind meets both in one batch.
        for Expired { key, change, content } in &self.expired {
            transaction.delete(HISTORY, &(key.clone(), Reverse(*change)));
            content.iter().for_each(|id| transaction.delete(CONTENTS, &id.0));
        }
        if let Some(up_to) = self.journal_expired {
            transaction
                .delete_range(JOURNAL, Reverse(ChangeId::last_of(up_to))..Reverse(ChangeId(0)));
            transaction.delete_range(RELEASE_NOTES, 0..up_to + 1);
            // A leader that has been deposed may ask for less than its successor has.
            let before = transaction.stored(JOURNAL_EXPIRED, &())?.unwrap_or(0);
            transaction.put(JOURNAL_EXPIRED, &(), &up_to.max(before));
        }
        Ok(())
    }

    /// Shows readers and listeners what has been written. See [`Cache::dump`] for `meanwhile`.
    pub fn publish(self, committed_at: Instant, meanwhile: impl FnOnce()) {
        self.cache.dump(&self.update, committed_at, || {
            meanwhile();
            self.receipts.iter().for_each(|it| self.stored_receipts.write().add(*it));
        });
    }
}

fn inherited(new: &Details, old: Option<&Details>, inherit: Option<Inherit>) -> Details {
    let filled = || new.filled_from(old.unwrap_or(&Details::default()));
    match inherit {
        None => new.over(old),
        Some(Inherit::Nothing) => new.clone(),
        Some(Inherit::Details) => filled(),
        Some(Inherit::DetailsAndType) => {
            Details { config_type: old.unwrap_or(new).config_type, ..filled() }
        }
    }
}

pub fn load_receipts(view: &View) -> io::Result<Receipts> {
    view.all(RECEIPTS).collect::<io::Result<_>>().map(Receipts::of)
}
