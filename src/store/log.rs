//! The Raft log: records by index, big-endian so that RocksDB keeps them in order.

use std::io;
use std::ops::{ControlFlow, Range};

use rocksdb::{ReadOptions, WriteBatch};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{LOG, Note, Store, codec};

/// For its index, and for what RocksDB puts around it.
const ROOM_PER_RECORD: usize = 32;

impl Store {
    pub fn append_to_log<T: Serialize>(
        &self,
        entries: impl IntoIterator<Item = (u64, T)>,
    ) -> io::Result<()> {
        let log = self.column(LOG)?;
        let encode = |(index, entry)| (index, codec::encode(&entry));
        let records: Vec<_> = entries.into_iter().map(encode).collect();
        // Growing it would copy a large record again.
        let bytes = records.iter().map(|(_, record)| record.len() + ROOM_PER_RECORD).sum();
        let mut batch = WriteBatch::with_capacity_bytes(bytes);
        for (index, record) in records {
            batch.put_cf(&log, index.to_be_bytes(), record);
        }
        self.write(batch)
    }

    /// Shows `visit` the entries in `range`, in order, until it has seen enough.
    pub fn scan_log<T: DeserializeOwned>(
        &self,
        range: Range<u64>,
        mut visit: impl FnMut(T) -> io::Result<ControlFlow<()>>,
    ) -> io::Result<()> {
        let mut options = ReadOptions::default();
        options.set_iterate_upper_bound(range.end.to_be_bytes());
        options.fill_cache(false);
        let mut cursor = self.db.raw_iterator_cf_opt(&self.column(LOG)?, options);
        cursor.seek(range.start.to_be_bytes());
        while let Some(bytes) = cursor.value()
            && visit(self.watch_for_damage(codec::decode(bytes))?)?.is_continue()
        {
            cursor.next();
        }
        self.watch_for_damage(cursor.status().map_err(io::Error::other))
    }

    pub fn last_in_log<T: DeserializeOwned>(&self) -> io::Result<Option<T>> {
        let mut cursor = self.db.raw_iterator_cf(&self.column(LOG)?);
        cursor.seek_to_last();
        self.watch_for_damage(super::decode_found(cursor.status().map(|()| cursor.value())))
    }

    /// Removes the entry at `index` and all later ones.
    pub fn truncate_log(&self, index: u64) -> io::Result<()> {
        let mut batch = WriteBatch::default();
        batch.delete_range_cf(&self.column(LOG)?, index.to_be_bytes(), u64::MAX.to_be_bytes());
        self.write(batch)
    }

    /// Removes the entry at `index` and all earlier ones, and notes `last_purged` in their place.
    pub fn purge_log(&self, index: u64, last_purged: &impl Serialize) -> io::Result<()> {
        let mut batch = WriteBatch::default();
        batch.delete_range_cf(&self.column(LOG)?, 0_u64.to_be_bytes(), (index + 1).to_be_bytes());
        batch.put(Note::LastPurged.key(), codec::encode(last_purged));
        self.write(batch)
    }
}
