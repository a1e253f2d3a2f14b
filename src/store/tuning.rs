//! RocksDB's options, chosen for a small footprint and for writes that do not stall.

use rocksdb::{
    BlockBasedOptions, Cache, ColumnFamilyDescriptor, CompactionPri, DBCompressionType,
    DBRecoveryMode, LogLevel, Options,
};

/// The column family of the Raft log.
pub const LOG: &str = "log";

/// A value of this size or more is kept in a file of its own.
const OWN_FILE_FROM: u64 = 1 << 20;

pub struct Tuning {
    /// Shared by all column families. Hot contents live in our own cache, so it can be small.
    blocks: Cache,
}

impl Tuning {
    pub fn new() -> Self {
        Self { blocks: Cache::new_lru_cache(8 << 20) }
    }

    pub fn database(&self) -> Options {
        // The crate has no setters for these. Without the first, a write-ahead log that lost its
        // end would be followed by the next one as if nothing were missing.
        let mut options = Options::default()
            .get_options_from_string("track_and_verify_wals=true;strict_bytes_per_sync=true")
            .expect("RocksDB knows these options");
        // Flushes and compactions hand the disk this much at a time, and wait for it. By default
        // they hand it a whole file at once, and every sync of the log queues behind that.
        options.set_bytes_per_sync(1 << 20);
        // Otherwise the thread that drops the last cursor on a compacted file has to delete it.
        options.set_avoid_unnecessary_blocking_io(true);
        // Writes gather in memory until `Store::sync`, which costs one system call for all of them.
        options.set_manual_wal_flush(true);
        // A torn last record was never acknowledged. Damage before it may hide entries that were,
        // so refuse to open; the default would silently drop everything after the damage.
        options.set_wal_recovery_mode(DBRecoveryMode::TolerateCorruptedTailRecords);
        options.set_max_total_wal_size(128 << 20);
        options.set_max_background_jobs(4);
        options.set_max_open_files(256);
        options.set_log_level(LogLevel::Warn);
        options.set_keep_log_file_num(3);
        options.set_max_log_file_size(4 << 20);
        options
    }

    pub fn family(&self, name: &str) -> ColumnFamilyDescriptor {
        ColumnFamilyDescriptor::new(name, self.family_options(name))
    }

    pub fn family_options(&self, name: &str) -> Options {
        let is_log = name == LOG;
        let mut table = BlockBasedOptions::default();
        table.set_block_cache(&self.blocks);
        // A page of a listing looks up a hundred contents, each of which is in one file of many.
        if !is_log {
            table.set_bloom_filter(10.0, false);
        }

        let mut options = Options::default();
        options.set_block_based_table_factory(&table);
        options.set_write_buffer_size(8 << 20);
        // Each compaction of flushed files, however few, rewrites the whole level below them.
        options.set_level_zero_file_num_compaction_trigger(8);
        // A stalled write stops heartbeats, so a burst may run far ahead of the background work.
        options.set_max_write_buffer_number(8);
        options.set_level_zero_slowdown_writes_trigger(48);
        options.set_level_zero_stop_writes_trigger(64);
        // Contents are written in ascending order, and expire in the same order. By default RocksDB
        // first compacts the files that overlap least, so it would always prefer new contents to
        // the deletions of old ones, and never get their space back.
        options.set_compaction_pri(CompactionPri::OldestSmallestSeqFirst);
        // Log entries are purged too soon to be worth compressing.
        let compression = if is_log { DBCompressionType::None } else { DBCompressionType::Lz4 };
        options.set_compression_type(compression);
        // Among the other rows, a large value would be written again by every compaction. A blob
        // file that is full after one value goes with that value, so none needs garbage collection.
        options.set_enable_blob_files(true);
        options.set_min_blob_size(OWN_FILE_FROM);
        options.set_blob_file_size(1);
        options.set_blob_compression_type(compression);
        options
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{FIRST_STATE, Store};

    #[test]
    fn each_large_value_has_a_file_that_goes_with_it() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path()).unwrap();
        let (db, large) = (&store.db, vec![7; OWN_FILE_FROM as usize]);
        for family in [LOG, FIRST_STATE].map(|name| store.column(name).unwrap()) {
            let files_after_compaction = || {
                db.compact_range_cf(&family, None::<&[u8]>, None::<&[u8]>);
                db.property_int_value_cf(&family, "rocksdb.num-blob-files").unwrap().unwrap()
            };
            for row in ["a", "b", "c", "d"] {
                db.put_cf(&family, row, &large).unwrap();
            }
            db.put_cf(&family, "smaller", &large[1..]).unwrap();
            assert_eq!(files_after_compaction(), 4);

            db.delete_cf(&family, "b").unwrap();
            db.delete_range_cf(&family, "c", "d").unwrap();
            assert_eq!(files_after_compaction(), 2);
            assert!(db.get_cf(&family, "a").unwrap().unwrap() == large);
        }
    }
}
