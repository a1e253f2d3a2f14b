//! All durable data of a node.
//!
//! | Folder | Holds |
//! |---|---|
//! | `log/` | the [`Log`]: Raft's entries, and this node's own [`Note`]s |
//! | `db/` | the replicated [`Table`]s of all domains, and the last entry applied to them |
//!
//! Only the log is synced with each write. The tables follow from it, and are flushed before the
//! entries that made them are purged.
//!
//! Raft's records pass through as whatever type the caller names; this folder does not read them.

pub mod admin_reset;
pub mod backup;
mod bad_sectors;
pub mod codec;
mod data_dir;
mod database;
mod log;
mod migration;
mod mirror;
mod note;
mod salvage;
mod snapshot;
mod table;
mod transaction;
mod tuning;
mod view;
mod writes;

use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use rocksdb::ReadTier;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;

pub use self::data_dir::{DataDir, OpenError, is_data_dir};
use self::database::Database;
pub use self::log::Record;
use self::log::{Log, Recovered};
pub use self::mirror::Mirror;
pub use self::note::Note;
pub use self::snapshot::{Chunk, Digest, Export, StagedSnapshot};
pub use self::table::{Key, Table};
pub use self::transaction::Transaction;
pub use self::view::{Rows, View};

pub struct Store {
    pub log: Log,
    database: Database,
    /// What went wrong in reading, if anything has.
    damage: watch::Sender<Option<String>>,
    /// Last, so that the directory stays locked until the rest has closed.
    dir: DataDir,
}

/// The [`Note::Unfit`] of a store from [`Store::salvage`].
pub const SALVAGE_UNFINISHED: &str = "`quorate recover --force` did not finish; run it again";

impl Store {
    /// Opens the data directory at `path`, making it if it is missing or empty.
    pub fn open(path: &Path) -> Result<Arc<Self>, OpenError> {
        Self::open_claimed(DataDir::claim(path)?).map_err(|cause| OpenError::reading(path, cause))
    }

    fn open_claimed(mut dir: DataDir) -> io::Result<Arc<Self>> {
        let recovered = Self::read_log(&mut dir, false)?;
        if let Some(damage) = recovered.damage {
            return Err(io::Error::new(io::ErrorKind::InvalidData, damage));
        }
        dir.make_once(&dir.database(), Database::create)?;
        let (database, log) = (Database::open(&dir.database())?, Log::resume(recovered)?);
        Ok(Arc::new(Self { log, database, damage: watch::Sender::default(), dir }))
    }

    /// Opens whatever is left of a damaged directory. No node starts on it until it is recovered, and
    /// the log stays damaged until it is purged. Also returns the folder that keeps its files as they were.
    pub fn salvage(path: &Path, report_loss: fn()) -> anyhow::Result<(Arc<Self>, PathBuf)> {
        let mut dir = DataDir::claim(path)?;
        let kept = dir.keep_copy()?;
        let recovered = Self::read_log(&mut dir, true)?;
        let (can_remake_state, log) = (recovered.is_whole_and_unpurged(), Log::resume(recovered)?);
        log.write(vec![Note::Unfit.set(&Some(SALVAGE_UNFINISHED))])?;
        let database = salvage::database(&dir, can_remake_state, report_loss)?;
        Ok((Arc::new(Self { log, database, damage: watch::Sender::default(), dir }), kept))
    }

    fn read_log(dir: &mut DataDir, accepts_loss: bool) -> io::Result<Recovered> {
        if !dir.is_current() {
            migration::upgrade(dir, accepts_loss)?;
        }
        // The log is made first, so a database without one has lost it.
        if data_dir::is_missing(&dir.database())? {
            dir.make_once(&dir.log(), |path| Log::create(path).map(drop))?;
        }
        fs::create_dir_all(dir.log())?;
        Recovered::read(&dir.log())
    }

    pub fn dir(&self) -> &DataDir {
        &self.dir
    }

    pub fn applied<T: DeserializeOwned>(&self) -> io::Result<Option<T>> {
        self.database.applied(ReadTier::All)
    }

    /// What [`Self::applied`] would be after a crash.
    pub fn flushed<T: DeserializeOwned>(&self) -> io::Result<Option<T>> {
        self.database.applied(ReadTier::Persisted)
    }

    /// Returns once the tables, as they are now, are on the disk.
    pub fn flush(&self) -> io::Result<()> {
        self.database.flush()
    }

    /// Reads all tables, which checks every checksum.
    pub fn verify(&self) -> io::Result<()> {
        self.database.verify()
    }

    pub fn note<T: DeserializeOwned>(&self, note: Note) -> io::Result<Option<T>> {
        self.watch_for_damage(self.log.note(note.name()).map(|it| codec::decode(&it)).transpose())
    }

    /// Returns once the note is on the disk.
    pub fn set_note(&self, note: Note, value: &impl Serialize) -> io::Result<()> {
        self.log.write(vec![note.set(value)])
    }

    /// Calls `visit` with the log's entries in `range`, in order, until it breaks. It waits for
    /// those that are being written.
    pub fn scan_log<T: DeserializeOwned>(
        &self,
        range: Range<u64>,
        mut visit: impl FnMut(T) -> io::Result<ControlFlow<()>>,
    ) -> io::Result<()> {
        self.log.write(Vec::new())?;
        let mut visited = Ok(());
        self.watch_for_damage(self.log.scan(&range, |bytes| {
            Ok(visit(codec::decode(bytes)?).unwrap_or_else(|error| {
                visited = Err(error);
                ControlFlow::Break(())
            }))
        }))?;
        visited
    }

    /// Returns when some reader has found the data unreadable. The node must then stop.
    pub async fn wait_for_damage(&self) -> io::Error {
        self.damage.subscribe().wait_for(Option::is_some).await.ok();
        io::Error::other(self.damage.borrow().clone().unwrap_or_default())
    }

    fn watch_for_damage<T>(&self, result: io::Result<T>) -> io::Result<T> {
        result.map_err(|cause| self.condemn(&cause.to_string()))
    }

    /// Marks the data as damaged, which ends [`Self::wait_for_damage`] with the same error.
    pub fn condemn(&self, cause: &str) -> io::Error {
        let advice = format!(
            "the database is damaged: {cause}; while a majority of the cluster is well, start this \
             node with an empty --data-dir, and it will be refilled; otherwise restore a backup, or \
             run `quorate recover --force`"
        );
        self.damage.send_replace(Some(advice.clone()));
        io::Error::other(advice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_start_that_ends_halfway_is_made_again() {
        let root = tempfile::tempdir().unwrap();
        let dir = DataDir::claim(root.path()).unwrap();
        let interrupted = dir.make_once(&dir.log(), |path| {
            fs::create_dir(path)?;
            Err(io::ErrorKind::Interrupted.into())
        });
        assert_eq!(interrupted.unwrap_err().kind(), io::ErrorKind::Interrupted);
        drop(dir);

        Store::open(root.path()).unwrap().set_note(Note::Vote, &7).unwrap();
        assert_eq!(Store::open(root.path()).unwrap().note(Note::Vote).unwrap(), Some(7));
    }

    #[test]
    fn a_directory_that_has_lost_files_is_not_taken_for_a_new_one() {
        for lost in ["log", "db/CURRENT"] {
            let root = tempfile::tempdir().unwrap();
            drop(Store::open(root.path()).unwrap());
            fs::rename(root.path().join(lost), root.path().join("away")).unwrap();
            for _ in 0..2 {
                assert!(matches!(Store::open(root.path()), Err(OpenError::Damaged(..))), "{lost}");
            }
        }
    }
}
