//! One node's backups in a folder, which other nodes and people may write in too.
//!
//! A file is this node's if its name has the node's id. A wiped or restored node has a new id, so
//! a cluster that starts again without its data never pushes out the backups that hold that data.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufReader, ErrorKind, Seek, Write};
use std::num::NonZeroUsize;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::SystemTime;

use crate::cache::CONFIGS;
use crate::model::{ClusterId, NodeId};
use crate::store::backup;

#[derive(Clone)]
pub struct BackupFolder {
    pub path: PathBuf,
    pub node: NodeId,
}

struct Entry {
    /// Counts up. This, never the clock, says which of two is newer.
    number: u64,
    taken_at: SystemTime,
    path: PathBuf,
}

impl BackupFolder {
    /// When the newest backup was taken.
    pub fn newest(&self) -> io::Result<Option<SystemTime>> {
        Ok(self.entries()?.last().map(|it| it.taken_at))
    }

    /// The file gets its name only once it is whole, checked and on the disk.
    pub fn add(
        &self,
        cluster: ClusterId,
        taken_at: SystemTime,
        mut next_piece: impl FnMut() -> io::Result<Option<Vec<u8>>>,
    ) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.path)?;
        let number = self.entries()?.last().map_or(1, |it| it.number.saturating_add(1));
        // Always the same name, so that crashes leave at most one behind.
        let partial = format!(".quorate_{}.partial", self.node);
        fs::remove_file(self.path.join(&partial)).ok();
        let mut draft =
            tempfile::Builder::new().prefix(&partial).rand_bytes(0).tempfile_in(&self.path)?;
        while let Some(piece) = next_piece()? {
            draft.write_all(&piece)?;
        }
        draft.as_file().sync_all()?;
        draft.rewind()?;
        backup::check(BufReader::new(&draft), CONFIGS.prefix)?;

        // Without colons, which some file systems refuse.
        let time = humantime::format_rfc3339_seconds(taken_at).to_string().replace(':', ".");
        let name = format!("quorate_{time}_{cluster}_{}_{number}.backup", self.node);
        draft.persist(self.path.join(name))?;
        File::open(&self.path)?.sync_all()
    }

    pub fn keep_newest(&self, count: NonZeroUsize) -> io::Result<()> {
        let entries = self.entries()?;
        entries.iter().rev().skip(count.get()).try_for_each(|it| fs::remove_file(&it.path))
    }

    /// Oldest first.
    fn entries(&self) -> io::Result<Vec<Entry>> {
        let listing = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing?,
        };
        let mut entries = Vec::new();
        for file in listing {
            entries.extend(self.entry_at(file?.path()));
        }
        entries.sort_by_key(|it| it.number);
        Ok(entries)
    }

    /// `None` unless it is a file that [`Self::add`] would have named so.
    fn entry_at(&self, path: PathBuf) -> Option<Entry> {
        let name = path.file_name()?.to_str()?.strip_suffix(".backup")?;
        let parts: Vec<&str> = name.split('_').collect();
        let ["quorate", time, _cluster, node, number] = parts[..] else { return None };
        let taken_at = humantime::parse_rfc3339(&time.replace('.', ":")).ok()?;
        let number = number.parse().ok()?;
        let is_ours = node == self.node.to_string() && path.symlink_metadata().ok()?.is_file();
        is_ours.then_some(Entry { number, taken_at, path })
    }
}
