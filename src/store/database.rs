//! The replicated state, in RocksDB.
//!
//! It is written without a write-ahead log. A crash sets it back to its last flush, and the Raft
//! log has the rest. A column family `state-…` holds all tables, and the default one says which.

use std::io;
use std::path::Path;
use std::sync::Arc;

use parking_lot::RwLock;
use rocksdb::{
    BoundColumnFamily, ErrorKind, Options, ReadOptions, ReadTier, WriteBatch, WriteOptions,
};

use super::codec;
use super::table::APPLIED;
use super::tuning::Tuning;
use super::writes::Writes;
use crate::runtime::block_in_place;

pub type Db = rocksdb::DBWithThreadMode<rocksdb::MultiThreaded>;
pub type Column<'db> = Arc<BoundColumnFamily<'db>>;

/// The row that names the column family of the state.
pub const STATE_FAMILY: &str = "state-family";
const FIRST_STATE: &str = "state-0";

pub struct Database {
    pub db: Db,
    /// The column family that holds the state now. Installing a snapshot switches to another.
    state: RwLock<String>,
    tuning: Tuning,
    writes: Writes,
}

impl Database {
    pub fn create(path: &Path) -> io::Result<()> {
        let tuning = Tuning::new();
        let mut options = tuning.database();
        options.create_if_missing(true);
        options.create_missing_column_families(true);
        let families = [tuning.family(FIRST_STATE)];
        Db::open_cf_descriptors(&options, path, families).map(drop).map_err(from_rocksdb)
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        let tuning = Tuning::new();
        let db = Self::open_families(&tuning, &tuning.database(), path)?;
        let current = db.get(STATE_FAMILY).map_err(from_rocksdb)?;
        let current = current.map_or(Ok(FIRST_STATE.to_owned()), |it| codec::decode(&it))?;
        // Any other is a snapshot that was half received, or has been replaced.
        for name in Db::list_cf(&tuning.database(), path).map_err(from_rocksdb)? {
            if name != current && name != rocksdb::DEFAULT_COLUMN_FAMILY_NAME {
                db.drop_cf(&name).map_err(from_rocksdb)?;
            }
        }
        Ok(Self { db, state: current.into(), tuning, writes: Writes::default() })
    }

    pub fn open_families(tuning: &Tuning, options: &Options, path: &Path) -> io::Result<Db> {
        let names = Db::list_cf(options, path).map_err(from_rocksdb)?;
        let families = names.iter().map(|name| tuning.family(name));
        Db::open_cf_descriptors(options, path, families).map_err(from_rocksdb)
    }

    pub fn column(&self, name: &str) -> io::Result<Column<'_>> {
        let missing = || io::Error::other(format!("the column family {name} is missing"));
        self.db.cf_handle(name).ok_or_else(missing)
    }

    /// The handle stays readable even if a snapshot replaces the state meanwhile.
    pub fn state(&self) -> io::Result<Column<'_>> {
        self.column(&self.state.read_recursive())
    }

    /// As it is stored.
    pub fn applied(&self, tier: ReadTier) -> io::Result<Option<Vec<u8>>> {
        let mut options = ReadOptions::default();
        options.set_read_tier(tier);
        self.db.get_cf_opt(&self.state()?, APPLIED, &options).map_err(from_rocksdb)
    }

    pub fn estimated_rows(&self) -> io::Result<Option<u64>> {
        let found = self.db.property_int_value_cf(&self.state()?, "rocksdb.estimate-num-keys");
        found.map_err(from_rocksdb)
    }

    /// For a thread that may wait, since RocksDB stalls writes while its flushes are behind.
    pub fn write(&self, batch: WriteBatch) -> io::Result<()> {
        self.writes.run(|| self.db.write_without_wal(batch))
    }

    /// For a worker of the runtime. If RocksDB stalls, another thread takes over the other tasks.
    pub fn write_from_worker(&self, batch: WriteBatch) -> io::Result<()> {
        // A write consumes its batch even if it is refused. Copying a large one would not pay.
        if batch.size_in_bytes() <= 256 << 10 {
            let mut options = WriteOptions::default();
            options.disable_wal(true);
            options.set_no_slowdown(true);
            let copy = WriteBatch::from_data(batch.data());
            match self.db.write_opt(copy, &options) {
                Err(error) if error.kind() == ErrorKind::Incomplete => {}
                result => return self.writes.run(|| result),
            }
        }
        block_in_place(|| self.write(batch))
    }

    /// Returns once the state as it is now is on the disk.
    pub fn flush(&self) -> io::Result<()> {
        // The lock keeps a switch from dropping the family meanwhile.
        let state = self.state.read();
        let column = self.column(&state)?;
        self.writes.run(|| self.db.flush_cf(&column))
    }

    /// Makes an empty column family for another state, and returns its name.
    pub fn stage(&self) -> io::Result<String> {
        let family = format!("state-{:016x}", rand::random::<u64>());
        self.writes.run(|| self.db.create_cf(&family, &self.tuning.family_options()))?;
        Ok(family)
    }

    /// Makes `family` the state, and returns the former one once the switch is on the disk.
    pub fn switch_to(&self, family: String) -> io::Result<String> {
        let (column, mut switch) = (self.column(&family)?, WriteBatch::default());
        self.writes.run(|| self.db.flush_cf(&column))?;
        switch.put(STATE_FAMILY, codec::encode(&family));
        self.write(switch)?;
        self.writes.run(|| self.db.flush())?;
        Ok(std::mem::replace(&mut self.state.write(), family))
    }

    /// Reads every row, which checks every checksum.
    pub fn verify(&self) -> io::Result<()> {
        let mut rows = self.db.iterator_cf(&self.state()?, rocksdb::IteratorMode::Start);
        rows.try_for_each(|row| row.map(drop)).map_err(from_rocksdb)
    }
}

/// Damage, a bad sector and a file that is missing are of the kind `InvalidData`.
pub fn from_rocksdb(error: rocksdb::Error) -> io::Error {
    let is_damage = error.kind() == ErrorKind::Corruption
        || ["No such file", "Input/output error"].iter().any(|it| error.as_ref().contains(it));
    io::Error::new(if is_damage { io::ErrorKind::InvalidData } else { io::ErrorKind::Other }, error)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn new_database() -> (tempfile::TempDir, Arc<Database>) {
        let dir = tempfile::tempdir().unwrap();
        Database::create(dir.path()).unwrap();
        let database = Database::open(dir.path()).unwrap();
        (dir, database.into())
    }

    fn set_applied(database: &Database, index: u8) {
        let mut batch = WriteBatch::default();
        batch.put_cf(&database.state().unwrap(), APPLIED, [index]);
        database.write_from_worker(batch).unwrap();
    }

    #[test]
    fn only_what_is_flushed_counts_as_persisted() {
        let (_dir, database) = new_database();
        set_applied(&database, 1);
        database.flush().unwrap();
        set_applied(&database, 2);
        let applied = [ReadTier::Persisted, ReadTier::All].map(|it| database.applied(it).unwrap());
        assert_eq!(applied, [Some(vec![1]), Some(vec![2])]);
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn a_stalled_write_leaves_the_only_worker_to_other_tasks() {
        let (_dir, database) = new_database();
        let stop_at = |database: &Database, files| {
            let option = [("level0_stop_writes_trigger", files)];
            database.db.set_options_cf(&database.state().unwrap(), &option).unwrap();
        };
        set_applied(&database, 1);
        database.flush().unwrap();
        stop_at(&database, "1");
        assert_eq!(database.db.property_int_value("rocksdb.is-write-stopped"), Ok(Some(1)));

        let stalled = database.clone();
        let write = tokio::spawn(async move {
            let other = stalled.clone();
            tokio::spawn(async move { stop_at(&other, "64") });
            set_applied(&stalled, 2);
        });
        write.await.unwrap();
        assert_eq!(database.applied(ReadTier::All).unwrap(), Some(vec![2]));
    }

    #[test]
    fn each_large_value_has_a_file_that_goes_with_it() {
        let (_dir, database) = new_database();
        let (db, family, large) = (&database.db, database.state().unwrap(), vec![7; 1 << 20]);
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
