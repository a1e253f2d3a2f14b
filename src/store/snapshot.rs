//! Moving the whole state to another node, in bounded memory.
//!
//! The state is its own snapshot: an [`Export`] is a frozen view of it, and costs nothing until it
//! is read. The receiver fills a [`StagedSnapshot`] beside its own state and switches with one
//! write, so a crash leaves it with the old state or the new one. Notes and the log never travel.
//!
//! Chunks and digests are of the plain values, since each node has a data key of its own.

use std::sync::Arc;
use std::{fmt, io};

use bytes::Bytes;
use ring::digest::{Context, SHA256};
use rocksdb::WriteBatch;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::table::{APPLIED, Key, Table, successor};
use super::{Store, View};

/// A chunk is closed by the row that takes it past this size.
const CHUNK_BYTES: usize = crate::runtime::split_size(1 << 20);

#[derive(Serialize, Deserialize)]
pub enum Chunk {
    Rows(Vec<(Bytes, Bytes)>),
    End(Digest),
}

/// The SHA-256 of all rows of a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Digest(pub [u8; 32]);

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

pub(super) struct Checksum(Context);

impl Checksum {
    pub fn new() -> Self {
        Self(Context::new(&SHA256))
    }

    pub fn add(&mut self, key: &[u8], value: &[u8]) {
        for part in [key, value] {
            self.0.update(&(part.len() as u64).to_be_bytes());
            self.0.update(part);
        }
    }

    pub fn value(&self) -> Digest {
        Digest(self.0.clone().finish().as_ref().try_into().expect("SHA-256 has 32 bytes"))
    }
}

pub struct Export {
    view: View,
    /// The least row that has not been read yet.
    next_row: Vec<u8>,
    checksum: Checksum,
}

impl Export {
    pub fn new(store: &Arc<Store>) -> io::Result<Self> {
        Ok(Self { view: View::new(store)?, next_row: Vec::new(), checksum: Checksum::new() })
    }

    pub fn store(&self) -> &Store {
        self.view.store()
    }

    pub fn applied<T: DeserializeOwned>(&self) -> io::Result<Option<T>> {
        self.view.applied()
    }

    pub fn next_chunk(&mut self) -> io::Result<Chunk> {
        let (mut chunk, mut bytes) = (Vec::new(), 0);
        let (mut cursor, store) = (self.view.cursor(&[]), self.view.store());
        cursor.seek(&self.next_row);
        while bytes < CHUNK_BYTES
            && let Some((row, value)) = cursor.item()
        {
            let value = store.watch_for_damage(store.cipher.open(row, value))?.into_owned();
            self.checksum.add(row, &value);
            bytes += row.len() + value.len();
            chunk.push((Bytes::copy_from_slice(row), value.into()));
            cursor.next();
        }
        store.watch_for_damage(cursor.status().map_err(io::Error::other))?;
        let Some((last_row, _)) = chunk.last() else {
            return Ok(Chunk::End(self.checksum.value()));
        };
        self.next_row = successor(last_row);
        Ok(Chunk::Rows(chunk))
    }

    pub fn digest(mut self) -> io::Result<Digest> {
        loop {
            if let Chunk::End(digest) = self.next_chunk()? {
                return Ok(digest);
            }
        }
    }

    /// Stages the whole export in a store of this process.
    pub fn copy_to(mut self, store: Arc<Store>) -> io::Result<StagedSnapshot> {
        let mut stage = StagedSnapshot::new(store)?;
        while !stage.is_complete() {
            stage.add(self.next_chunk()?)?;
        }
        Ok(stage)
    }
}

/// A state that is being received. Dropping it discards what has arrived.
pub struct StagedSnapshot {
    store: Arc<Store>,
    family: String,
    checksum: Checksum,
    complete: bool,
}

impl StagedSnapshot {
    pub fn new(store: Arc<Store>) -> io::Result<Self> {
        let family = store.database.stage()?;
        Ok(Self { store, family, checksum: Checksum::new(), complete: false })
    }

    pub fn add(&mut self, chunk: Chunk) -> io::Result<()> {
        match chunk {
            Chunk::Rows(rows) => {
                let family = self.store.database.column(&self.family)?;
                let mut batch = WriteBatch::default();
                for (key, value) in rows {
                    self.checksum.add(&key, &value);
                    batch.put_cf(&family, &key, self.store.cipher.seal(&key, &value));
                }
                self.store.database.write(batch)
            }
            Chunk::End(checksum) if checksum == self.checksum.value() => {
                self.complete = true;
                Ok(())
            }
            Chunk::End(_) => Err(io::Error::other("the snapshot does not match its checksum")),
        }
    }

    /// Whether the last chunk has arrived, and its checksum has matched.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    pub fn applied<T: DeserializeOwned>(&self) -> io::Result<Option<T>> {
        self.get(Table::new(APPLIED), &())
    }

    pub fn get<K: Key + ?Sized, V: DeserializeOwned>(
        &self,
        table: Table<K, V>,
        key: &K,
    ) -> io::Result<Option<V>> {
        let (database, row) = (&self.store.database, table.row(key));
        let found = database.db.get_pinned_cf(&database.column(&self.family)?, &row);
        self.store.decode_found(&row, found)
    }

    /// Makes this the store's state, and waits until that is on the disk.
    pub fn install(mut self) -> io::Result<()> {
        assert!(self.complete, "only a complete snapshot can be installed");
        // The switch may reach the disk even if an error is reported, so from here on neither
        // family may be dropped until it is certain.
        let staged = std::mem::take(&mut self.family);
        self.family = self.store.database.switch_to(staged)?;
        Ok(())
    }
}

impl Drop for StagedSnapshot {
    fn drop(&mut self) {
        // If this fails, the next start drops the family.
        self.store.database.db.drop_cf(&self.family).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::ConfigView;
    use crate::node::samples::{key, publish_into};
    use crate::store::Note;
    use crate::store::database::Db;

    fn store_with(configs: &[(&str, &str)], applied: u64) -> (tempfile::TempDir, Arc<Store>) {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path(), &Default::default()).unwrap();
        publish_into(&store, configs, applied);
        store.flush().unwrap();
        (dir, store)
    }

    fn content(store: &Arc<Store>, data_id: &str) -> Option<Bytes> {
        let view = ConfigView::new(store).unwrap();
        view.variants(&key(data_id)).unwrap().main().map(|config| view.content(config).unwrap())
    }

    fn families(dir: &tempfile::TempDir) -> usize {
        Db::list_cf(&Default::default(), dir.path().join("db")).unwrap().len()
    }

    #[test]
    fn an_export_replaces_the_state_and_nothing_else() {
        let large = "x".repeat(CHUNK_BYTES);
        let (_dir, sender) = store_with(&[("a", &large), ("b", &large), ("c", "small")], 9);
        sender.set_note(Note::Vote, &"theirs").unwrap();
        let (dir, receiver) = store_with(&[("gone", "old")], 1);
        receiver.set_note(Note::Vote, &"ours").unwrap();

        let export = Export::new(&sender).unwrap();
        publish_into(&sender, &[("late", "after the export")], 20);
        export.copy_to(receiver).unwrap().install().unwrap();
        assert_eq!(families(&dir), 2);

        let reopened = Store::open(dir.path(), &Default::default()).unwrap();
        let contents = ["b", "c", "gone", "late"].map(|data_id| content(&reopened, data_id));
        assert_eq!(contents, [Some(large.into()), Some("small".into()), None, None]);
        assert_eq!(reopened.applied().unwrap(), Some(9_u64));
        assert_eq!(reopened.note(Note::Vote).unwrap(), Some("ours".to_owned()));
    }

    #[test]
    fn a_snapshot_with_another_past_is_told_from_one_that_is_further_on() {
        let (_dir, receiver) = store_with(&[("a", "x")], 1);
        let lacks = |configs| {
            let (_dir, sender) = store_with(configs, 1);
            let stage = Export::new(&sender).unwrap().copy_to(receiver.clone()).unwrap();
            ConfigView::new(&receiver).unwrap().last_change_is_missing_from(&stage).unwrap()
        };
        assert!(!lacks(&[("a", "x"), ("b", "y")]));
        assert!(lacks(&[("c", "x"), ("b", "y")]));
    }

    #[test]
    fn a_snapshot_with_a_missing_row_is_refused_and_leaves_nothing() {
        let (_dir, sender) = store_with(&[("a", "new")], 9);
        let (dir, receiver) = store_with(&[("a", "old")], 1);
        let mut export = Export::new(&sender).unwrap();
        let mut stage = StagedSnapshot::new(receiver.clone()).unwrap();

        let Chunk::Rows(mut rows) = export.next_chunk().unwrap() else { panic!("no rows") };
        rows.pop();
        stage.add(Chunk::Rows(rows)).unwrap();
        assert!(stage.add(export.next_chunk().unwrap()).is_err());
        drop(stage);
        assert_eq!(content(&receiver, "a").unwrap(), "old");
        assert_eq!(families(&dir), 2);
    }
}
