//! All durable data of a node, in one RocksDB database.
//!
//! | Column family | Holds |
//! |---|---|
//! | `default` | this node's own [`Note`]s: its id, its vote, where its log starts |
//! | `log` | Raft entries by index |
//! | `state-…` | the replicated [`Table`]s of all domains, and the last entry applied to them |
//!
//! All three share one write-ahead log, so a crash keeps a prefix of all writes, in order, and one
//! [`Store::sync`] makes every earlier write durable. No other method waits for the disk unless it
//! says so.
//!
//! Raft's records pass through as whatever type the caller names; this folder does not read them.

pub mod admin_reset;
pub mod backup;
pub mod codec;
mod data_dir;
pub mod log;
mod mirror;
mod snapshot;
mod table;
mod transaction;
mod tuning;
mod view;
mod writes;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;
use rocksdb::{BoundColumnFamily, WriteBatch};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;

pub use self::data_dir::is_data_dir;
use self::data_dir::{DataDir, OpenError};
pub use self::mirror::Mirror;
pub use self::snapshot::{Chunk, Digest, Export, StagedSnapshot};
pub use self::table::{Key, Table};
pub use self::transaction::Transaction;
use self::tuning::{LOG, Tuning};
pub use self::view::{Rows, View};
use self::writes::Writes;

type Db = rocksdb::DBWithThreadMode<rocksdb::MultiThreaded>;
type Column<'db> = Arc<BoundColumnFamily<'db>>;

const STATE_PREFIX: &str = "state-";
const FIRST_STATE: &str = "state-0";

pub struct Store {
    db: Db,
    /// The column family that holds the state now. Installing a snapshot switches to another.
    state: RwLock<String>,
    tuning: Tuning,
    writes: Writes,
    /// What went wrong in reading the database, if anything has.
    damage: watch::Sender<Option<String>>,
    /// Last, so that the directory stays locked until the database has closed.
    dir: DataDir,
}

/// A fact about this node alone. Notes are not replicated and not part of a snapshot.
#[derive(Clone, Copy)]
pub enum Note {
    NodeId,
    ClusterId,
    Vote,
    LastPurged,
    StateFamily,
    HadPeers,
    Diverged,
    Disputed,
    Contradicted,
    /// Why no node may run on this directory, if there is a reason.
    Unfit,
    /// The last member list that could be used.
    Listed,
}

impl Note {
    fn key(self) -> &'static str {
        match self {
            Self::NodeId => "node-id",
            Self::ClusterId => "cluster-id",
            Self::Vote => "vote",
            Self::LastPurged => "last-purged",
            Self::StateFamily => "state-family",
            Self::HadPeers => "had-company",
            Self::Diverged => "diverged",
            Self::Disputed => "disputed",
            Self::Contradicted => "contradicted",
            Self::Unfit => "unfit",
            Self::Listed => "listed",
        }
    }
}

impl Store {
    /// Opens the data directory at `path`, making it if it is missing or empty.
    pub fn open(path: &Path) -> Result<Arc<Self>, OpenError> {
        let dir = DataDir::claim(path)?;
        Self::open_database(dir).map_err(|cause| OpenError::Database(path.into(), cause))
    }

    fn open_database(dir: DataDir) -> io::Result<Arc<Self>> {
        let tuning = Tuning::new();
        let path = dir.database(|path| Self::create_database(&tuning, path))?;
        let names = Db::list_cf(&tuning.database(), &path).map_err(io::Error::other)?;
        let families = names.iter().map(|name| tuning.family(name));
        let db = Db::open_cf_descriptors(&tuning.database(), &path, families)
            .map_err(io::Error::other)?;

        let store = Self {
            db,
            state: RwLock::default(),
            tuning,
            writes: Writes::default(),
            damage: watch::Sender::default(),
            dir,
        };
        let current = decode_found(store.db.get_pinned(Note::StateFamily.key()))?;
        let current = current.unwrap_or_else(|| FIRST_STATE.to_owned());
        // Any other state is a snapshot that was half received, or replaced but not yet dropped.
        for name in names.iter().filter(|name| name.starts_with(STATE_PREFIX) && **name != current)
        {
            store.db.drop_cf(name).map_err(io::Error::other)?;
        }
        *store.state.write() = current;
        Ok(Arc::new(store))
    }

    fn create_database(tuning: &Tuning, path: &Path) -> io::Result<()> {
        let mut options = tuning.database();
        options.create_if_missing(true);
        options.create_missing_column_families(true);
        let families = [LOG, FIRST_STATE].map(|name| tuning.family(name));
        Db::open_cf_descriptors(&options, path, families).map(drop).map_err(io::Error::other)
    }

    pub fn data_dir(&self) -> &Path {
        self.dir.path()
    }

    /// Moves the database into a data directory of its own inside this one, so that the next start
    /// finds none, and returns that directory. The process must then stop.
    pub fn set_aside(&self) -> io::Result<PathBuf> {
        self.dir.set_database_aside()
    }

    pub fn cache_dir(&self) -> PathBuf {
        self.dir.cache()
    }

    pub fn applied<T: DeserializeOwned>(&self) -> io::Result<Option<T>> {
        decode_found(self.db.get_pinned_cf(&self.state_column()?, table::APPLIED))
    }

    /// Returns once every write made before the call is on the disk.
    pub fn sync(&self) -> io::Result<()> {
        self.writes.run(|| self.db.flush_wal(true))
    }

    pub fn note<T: DeserializeOwned>(&self, note: Note) -> io::Result<Option<T>> {
        self.watch_for_damage(decode_found(self.db.get_pinned(note.key())))
    }

    pub fn set_note(&self, note: Note, value: &impl Serialize) -> io::Result<()> {
        self.writes.run(|| self.db.put(note.key(), codec::encode(value)))
    }

    /// Returns when some reader has found the database unreadable. The node must then stop.
    pub async fn wait_for_damage(&self) -> io::Error {
        self.damage.subscribe().wait_for(Option::is_some).await.ok();
        io::Error::other(self.damage.borrow().clone().unwrap_or_default())
    }

    fn watch_for_damage<T>(&self, result: io::Result<T>) -> io::Result<T> {
        result.map_err(|cause| self.condemn(&cause.to_string()))
    }

    /// Marks the database as damaged, which ends [`Self::wait_for_damage`] with the same error.
    pub fn condemn(&self, cause: &str) -> io::Error {
        let advice = format!(
            "the database is damaged: {cause}; while a majority of the cluster is well, start this \
             node with an empty --data-dir, and it will be refilled"
        );
        self.damage.send_replace(Some(advice.clone()));
        io::Error::other(advice)
    }

    fn column(&self, name: &str) -> io::Result<Column<'_>> {
        let missing = || io::Error::other(format!("the column family {name} is missing"));
        self.db.cf_handle(name).ok_or_else(missing)
    }

    /// The handle stays readable even if a snapshot replaces the state meanwhile.
    fn state_column(&self) -> io::Result<Column<'_>> {
        self.column(&self.state.read())
    }

    fn write(&self, batch: WriteBatch) -> io::Result<()> {
        self.writes.run(|| self.db.write(batch))
    }
}

fn decode_found<T: DeserializeOwned>(
    found: Result<Option<impl AsRef<[u8]>>, rocksdb::Error>,
) -> io::Result<Option<T>> {
    found.map_err(io::Error::other)?.map(|bytes| codec::decode(bytes.as_ref())).transpose()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Oldest first.
    fn wals_in(database: &Path) -> Vec<PathBuf> {
        let files = fs::read_dir(database).unwrap().map(|entry| entry.unwrap().path());
        let mut wals: Vec<_> =
            files.filter(|path| path.extension() == Some("log".as_ref())).collect();
        wals.sort();
        wals
    }

    /// Leaves entries 0 to 9 in one write-ahead log and 10 to 19 in the next.
    fn two_wals(dir: &Path) -> [PathBuf; 2] {
        let store = Store::open(dir).unwrap();
        for index in 0..20 {
            if index == 10 {
                store.set_note(Note::Vote, &0).unwrap();
                store.db.flush().unwrap();
            }
            log::append(&store, [(index, (index, "x".repeat(100)))]).unwrap();
        }
        store.sync().unwrap();
        wals_in(&dir.join("db")).try_into().unwrap()
    }

    fn reopened_after(damage: impl Fn(&mut [Vec<u8>; 2])) -> Result<u64, OpenError> {
        let dir = tempfile::tempdir().unwrap();
        let paths = two_wals(dir.path());
        let mut wals = paths.each_ref().map(|path| fs::read(path).unwrap());
        damage(&mut wals);
        paths.iter().zip(wals).for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
        Ok(log::last::<(u64, String)>(&*Store::open(dir.path())?).unwrap().unwrap().0)
    }

    #[test]
    fn a_torn_last_write_is_dropped_but_a_hole_is_refused() {
        let tear = |wal: &mut Vec<u8>| wal.truncate(wal.len() - 50);
        assert_eq!(reopened_after(|_| {}).unwrap(), 19);
        assert_eq!(reopened_after(|[_, last]| tear(last)).unwrap(), 18);
        assert!(reopened_after(|[earlier, _]| tear(earlier)).is_err());
        assert!(reopened_after(|[_, last]| last[400] ^= 1).is_err());
    }

    fn remove_wals(database: &Path) {
        for wal in wals_in(database) {
            fs::remove_file(wal).unwrap();
        }
    }

    #[test]
    fn a_first_start_that_ends_before_the_first_wal_is_made_again() {
        let dir = tempfile::tempdir().unwrap();
        let interrupted = DataDir::claim(dir.path()).unwrap().database(|path| {
            Store::create_database(&Tuning::new(), path)?;
            remove_wals(path);
            Err(io::ErrorKind::Interrupted.into())
        });
        assert_eq!(interrupted.unwrap_err().kind(), io::ErrorKind::Interrupted);

        let store = Store::open(dir.path()).unwrap();
        store.set_note(Note::Vote, &7).unwrap();
        store.sync().unwrap();
        drop(store);
        assert_eq!(Store::open(dir.path()).unwrap().note(Note::Vote).unwrap(), Some(7));
    }

    #[test]
    fn a_database_that_has_lost_files_is_not_taken_for_a_new_one() {
        let dir = tempfile::tempdir().unwrap();
        let database = dir.path().join("db");
        two_wals(dir.path());
        remove_wals(&database);
        assert!(matches!(Store::open(dir.path()), Err(OpenError::Database(..))));
        fs::remove_file(database.join("CURRENT")).unwrap();
        assert!(matches!(Store::open(dir.path()), Err(OpenError::Database(..))));
    }
}
