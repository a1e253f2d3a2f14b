//! The state, frozen at one instant. A view costs nothing until it is read, and holds up no write.

use std::collections::HashSet;
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use bytes::Bytes;
use rocksdb::{DBRawIteratorWithThreadMode, ReadOptions, SnapshotWithThreadMode};
use serde::de::DeserializeOwned;

use super::rows::{self, ACCESS, CONFIGS, HISTORY, NAMESPACES, RECEIPTS, SYNTAX_CHECKS};
use super::{Column, Db, Store, codec, decode_found};
use crate::model::{
    Access, AuditEntry, Change, ChangeId, Config, ConfigKey, Family, Md5, Namespace, Namespaces,
    Receipt, Receipts, ReleaseNote, Trail,
};

type Parts<'db> = (Column<'db>, SnapshotWithThreadMode<'db, Db>);

self_cell::self_cell!(
    struct Frozen {
        owner: Arc<Store>,
        #[covariant]
        dependent: Parts,
    }
);

pub struct View(Frozen);

/// What a visitor of a scan returns: whether it wants more.
type Visited = io::Result<ControlFlow<()>>;

impl Store {
    pub fn view(self: &Arc<Self>) -> io::Result<View> {
        Frozen::try_new(self.clone(), |store| Ok((store.state_column()?, store.db.snapshot())))
            .map(View)
    }
}

impl View {
    pub(super) fn store(&self) -> &Store {
        self.0.borrow_owner()
    }

    pub fn applied<T: DeserializeOwned>(&self) -> io::Result<Option<T>> {
        self.get(rows::APPLIED)
    }

    pub fn family(&self, key: &ConfigKey) -> io::Result<Family> {
        let found: Option<(ConfigKey, Family)> = self.get(&rows::config(key))?;
        Ok(found.map(|(_, family)| family).unwrap_or_default())
    }

    /// RocksDB has no complaint about a content that is missing or is not the one that `config`
    /// describes, so that is for the next check of the replicas to mend.
    pub fn content(&self, config: &Config) -> io::Result<Bytes> {
        let (column, snapshot) = self.0.borrow_dependent();
        let found = snapshot.get_cf(column, rows::content(config.change)).map_err(io::Error::other);
        match self.store().watch_for_damage(found)? {
            Some(content) if Md5::of(&content) == config.md5 => Ok(content.into()),
            _ => Err(io::Error::other(format!(
                "the content of change {} is gone, or does not match its MD5",
                config.change
            ))),
        }
    }

    pub fn change(&self, key: &ConfigKey, id: ChangeId) -> io::Result<Option<Change>> {
        self.get(&rows::change(key, id))
    }

    pub fn namespaces(&self) -> io::Result<Namespaces> {
        Ok(self.all(NAMESPACES)?.into_iter().map(|it: Namespace| (it.id.clone(), it)).collect())
    }

    pub fn access(&self) -> io::Result<Access> {
        let mut access = Access::default();
        self.all(ACCESS)?.into_iter().for_each(|record| access.load(record));
        Ok(access)
    }

    pub fn syntax_checks(&self) -> io::Result<HashSet<String>> {
        Ok(self.all(SYNTAX_CHECKS)?.into_iter().collect())
    }

    pub fn receipts(&self) -> io::Result<Receipts> {
        let (mut stored, mut receipts) = (self.all::<Receipt>(RECEIPTS)?, Receipts::default());
        stored.sort_by_key(|receipt| receipt.number);
        stored.into_iter().for_each(|receipt| receipts.add(receipt));
        Ok(receipts)
    }

    fn all<T: DeserializeOwned>(&self, table: u8) -> io::Result<Vec<T>> {
        let mut all = Vec::new();
        self.scan_records(&[table], &[table], |record| {
            all.push(record);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(all)
    }

    /// `None` for a change that came through Nacos's API.
    pub fn note(&self, revision: u64) -> io::Result<Option<ReleaseNote>> {
        self.get(&rows::note(revision))
    }

    /// The trail of the configs has every change after this revision.
    pub fn journal_forgotten(&self) -> io::Result<u64> {
        Ok(self.get(rows::JOURNAL_FORGOTTEN)?.unwrap_or(0))
    }

    /// Shows `visit` the trail of the configs from that revision on, oldest first.
    pub fn scan_journal(
        &self,
        revision: u64,
        mut visit: impl FnMut(AuditEntry) -> Visited,
    ) -> io::Result<()> {
        let (store, mut cursor) = (self.store(), self.cursor(rows::trail(Trail::Configs)));
        cursor.seek_for_prev(rows::audit_entry(Trail::Configs, ChangeId::first_of(revision)));
        while let Some(value) = cursor.value()
            && visit(store.watch_for_damage(codec::decode(value))?)?.is_continue()
        {
            cursor.prev();
        }
        store.watch_for_damage(cursor.status().map_err(io::Error::other))
    }

    /// Shows `visit` the entries that are older than `before`, newest first.
    pub fn scan_audit(
        &self,
        trail: Trail,
        before: Option<ChangeId>,
        visit: impl FnMut(AuditEntry) -> Visited,
    ) -> io::Result<()> {
        let from = rows::after(&rows::audit_entry(trail, before.unwrap_or(ChangeId(u64::MAX))));
        self.scan_records(rows::trail(trail), &from, visit)
    }

    /// Shows `visit`, in order, the keys that begin with `prefix` and come after `after`.
    pub fn scan_configs(
        &self,
        prefix: &str,
        after: Option<&ConfigKey>,
        mut visit: impl FnMut(ConfigKey, Family) -> Visited,
    ) -> io::Result<()> {
        let prefix = [&[CONFIGS], prefix.as_bytes()].concat();
        let from = after.map_or_else(|| prefix.clone(), |key| rows::after(&rows::config(key)));
        self.scan_records(&prefix, &from, |(key, family)| visit(key, family))
    }

    /// Shows `visit` the changes of one key, newest first.
    pub fn scan_history(
        &self,
        key: &ConfigKey,
        visit: impl FnMut(Change) -> Visited,
    ) -> io::Result<()> {
        let prefix = rows::history(key);
        self.scan_records(&prefix, &prefix, visit)
    }

    /// Shows `visit` the changes of the keys after `after`: key by key, and newest first in each.
    pub fn scan_all_history(
        &self,
        after: Option<&ConfigKey>,
        visit: impl FnMut(Change) -> Visited,
    ) -> io::Result<()> {
        let from = after.map_or(vec![HISTORY], |key| rows::after(&rows::change(key, ChangeId(0))));
        self.scan_records(&[HISTORY], &from, visit)
    }

    fn scan_records<T: DeserializeOwned>(
        &self,
        prefix: &[u8],
        from: &[u8],
        mut visit: impl FnMut(T) -> Visited,
    ) -> io::Result<()> {
        let store = self.store();
        self.scan(prefix, from, |_, value| visit(store.watch_for_damage(codec::decode(value))?))
    }

    pub(super) fn scan(
        &self,
        prefix: &[u8],
        from: &[u8],
        mut visit: impl FnMut(&[u8], &[u8]) -> Visited,
    ) -> io::Result<()> {
        let mut cursor = self.cursor(prefix);
        cursor.seek(from);
        while let Some((row, value)) = cursor.item()
            && visit(row, value)?.is_continue()
        {
            cursor.next();
        }
        self.store().watch_for_damage(cursor.status().map_err(io::Error::other))
    }

    fn cursor(&self, prefix: &[u8]) -> DBRawIteratorWithThreadMode<'_, Db> {
        let (column, snapshot) = self.0.borrow_dependent();
        let mut options = ReadOptions::default();
        options.set_iterate_range(rocksdb::PrefixRange(prefix));
        options.fill_cache(false);
        snapshot.raw_iterator_cf_opt(column, options)
    }

    fn get<T: DeserializeOwned>(&self, row: &[u8]) -> io::Result<Option<T>> {
        let (column, snapshot) = self.0.borrow_dependent();
        self.store().watch_for_damage(decode_found(snapshot.get_pinned_cf(column, row)))
    }
}
