//! RocksDB's options, chosen for a small footprint and for writes that do not stall.

use rocksdb::{
    BlockBasedOptions, Cache, ColumnFamilyDescriptor, CompactionPri, DBCompressionType, LogLevel,
    Options,
};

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
        // The crate has no setter for these. In the simulation, closing the database is a crash.
        let more = match cfg!(feature = "simulation") {
            true => "avoid_flush_during_shutdown=true",
            false => "strict_bytes_per_sync=true",
        };
        let mut options =
            Options::default().get_options_from_string(more).expect("RocksDB knows this option");
        // Flushes and compactions hand the disk this much at a time, and wait for it. By default
        // they hand it a whole file at once, and every sync of the log queues behind that.
        options.set_bytes_per_sync(1 << 20);
        // Otherwise the thread that drops the last cursor on a compacted file has to delete it.
        options.set_avoid_unnecessary_blocking_io(true);
        options.set_max_background_jobs(4);
        options.set_max_open_files(256);
        options.set_log_level(LogLevel::Warn);
        options.set_keep_log_file_num(3);
        options.set_max_log_file_size(4 << 20);
        options
    }

    pub fn family(&self, name: &str) -> ColumnFamilyDescriptor {
        ColumnFamilyDescriptor::new(name, self.family_options())
    }

    pub fn family_options(&self) -> Options {
        let mut table = BlockBasedOptions::default();
        table.set_block_cache(&self.blocks);
        // A page of a listing looks up a hundred contents, each of which is in one file of many.
        table.set_bloom_filter(10.0, false);

        let mut options = Options::default();
        options.set_block_based_table_factory(&table);
        options.set_write_buffer_size(8 << 20);
        // Each compaction of flushed files, however few, rewrites the whole level below them.
        options.set_level_zero_file_num_compaction_trigger(8);
        // A stall holds up every publish, so a burst may run far ahead of the background work.
        options.set_max_write_buffer_number(8);
        options.set_level_zero_slowdown_writes_trigger(48);
        options.set_level_zero_stop_writes_trigger(64);
        // Contents are written in ascending order, and expire in the same order. By default RocksDB
        // first compacts the files that overlap least, so it would always prefer new contents to
        // the deletions of old ones, and never get their space back.
        options.set_compaction_pri(CompactionPri::OldestSmallestSeqFirst);
        options.set_compression_type(DBCompressionType::Lz4);
        // Among the other rows, a large value would be written again by every compaction. A blob
        // file that is full after one value goes with that value, so none needs garbage collection.
        options.set_enable_blob_files(true);
        options.set_min_blob_size(OWN_FILE_FROM);
        options.set_blob_file_size(1);
        options.set_blob_compression_type(DBCompressionType::Lz4);
        options
    }
}
