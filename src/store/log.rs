//! The Raft log: records by index, big-endian so that RocksDB keeps them in order.

use std::io;
use std::ops::{ControlFlow, Range};

use rocksdb::{ReadOptions, WriteBatch};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::tuning::LOG;
use super::{Note, Store, codec};

/// Bytes to reserve for a record's index, and for what RocksDB puts around it.
const RECORD_OVERHEAD: usize = 32;

pub fn append<T: Serialize>(
    store: &Store,
    entries: impl IntoIterator<Item = (u64, T)>,
) -> io::Result<()> {
    let log = store.column(LOG)?;
    let encode = |(index, entry)| (index, codec::encode(&entry));
    let records: Vec<_> = entries.into_iter().map(encode).collect();
    // Growing the batch would copy a large record again.
    let bytes = records.iter().map(|(_, record)| record.len() + RECORD_OVERHEAD).sum();
    let mut batch = WriteBatch::with_capacity_bytes(bytes);
    for (index, record) in records {
        batch.put_cf(&log, index.to_be_bytes(), record);
    }
    store.write(batch)
}

/// Calls `visit` with the entries in `range`, in order, until it breaks.
pub fn scan<T: DeserializeOwned>(
    store: &Store,
    range: Range<u64>,
    mut visit: impl FnMut(T) -> io::Result<ControlFlow<()>>,
) -> io::Result<()> {
    let mut options = ReadOptions::default();
    options.set_iterate_upper_bound(range.end.to_be_bytes());
    options.fill_cache(false);
    let mut cursor = store.db.raw_iterator_cf_opt(&store.column(LOG)?, options);
    cursor.seek(range.start.to_be_bytes());
    while let Some(bytes) = cursor.value()
        && visit(store.watch_for_damage(codec::decode(bytes))?)?.is_continue()
    {
        cursor.next();
    }
    store.watch_for_damage(cursor.status().map_err(io::Error::other))
}

pub fn last<T: DeserializeOwned>(store: &Store) -> io::Result<Option<T>> {
    let mut cursor = store.db.raw_iterator_cf(&store.column(LOG)?);
    cursor.seek_to_last();
    store.watch_for_damage(super::decode_found(cursor.status().map(|()| cursor.value())))
}

/// Removes the entry at `index` and all later ones.
pub fn truncate(store: &Store, index: u64) -> io::Result<()> {
    let mut batch = WriteBatch::default();
    batch.delete_range_cf(&store.column(LOG)?, index.to_be_bytes(), u64::MAX.to_be_bytes());
    store.write(batch)
}

/// Removes the entry at `index` and all earlier ones, and notes `last_purged` in their place.
pub fn purge(store: &Store, index: u64, last_purged: &impl Serialize) -> io::Result<()> {
    let mut batch = WriteBatch::default();
    batch.delete_range_cf(&store.column(LOG)?, 0_u64.to_be_bytes(), (index + 1).to_be_bytes());
    batch.put(Note::LastPurged.key(), codec::encode(last_purged));
    store.write(batch)
}
