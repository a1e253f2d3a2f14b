//! The replicated tables. Each domain declares its own, and `docs/architecture.md` lists them all.

use std::cmp::Reverse;
use std::marker::PhantomData;

use derive_where::derive_where;

use crate::model::{ChangeId, ConfigKey, ServiceKey};

/// Rows that share a prefix, in the order of their keys. No prefix may begin with another table's.
#[derive_where(Clone, Copy)]
pub struct Table<K: ?Sized, V> {
    pub prefix: &'static str,
    types: PhantomData<fn(&K) -> V>,
}

/// The row that says how much of the log the state reflects.
pub(super) const APPLIED: &str = "a";

impl<K: Key + ?Sized, V> Table<K, V> {
    pub const fn new(prefix: &'static str) -> Self {
        Self { prefix, types: PhantomData }
    }

    /// The name of a row, or what the names of several begin with.
    pub(super) fn row(&self, key: &(impl Key + ?Sized)) -> Vec<u8> {
        let mut row = Vec::with_capacity(64);
        row.extend(self.prefix.as_bytes());
        key.append_to(&mut row);
        row
    }
}

/// A key whose bytes sort in the same order as the key itself.
pub trait Key {
    fn append_to(&self, row: &mut Vec<u8>);
}

impl Key for () {
    fn append_to(&self, _: &mut Vec<u8>) {}
}

impl Key for str {
    fn append_to(&self, row: &mut Vec<u8>) {
        row.extend(self.as_bytes());
    }
}

impl Key for u64 {
    fn append_to(&self, row: &mut Vec<u8>) {
        row.extend(self.to_be_bytes());
    }
}

impl Key for ConfigKey {
    fn append_to(&self, row: &mut Vec<u8>) {
        self.as_str().append_to(row);
    }
}

impl Key for ServiceKey {
    fn append_to(&self, row: &mut Vec<u8>) {
        self.as_str().append_to(row);
    }
}

/// Newest first.
impl Key for Reverse<ChangeId> {
    fn append_to(&self, row: &mut Vec<u8>) {
        (!self.0.0).append_to(row);
    }
}

/// The first part must hold no zero byte, or have a fixed length.
impl<A: Key, B: Key> Key for (A, B) {
    fn append_to(&self, row: &mut Vec<u8>) {
        self.0.append_to(row);
        row.push(0);
        self.1.append_to(row);
    }
}

/// The least row that comes after `row`.
pub(super) fn successor(row: &[u8]) -> Vec<u8> {
    [row, &[0]].concat()
}
