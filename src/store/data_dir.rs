//! Claims a directory for one process, and refuses one that is not ours to write in.

use std::fs::{DirBuilder, File, Permissions, TryLockError};
use std::io::{Read, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

/// Marks the directory as ours, states its format, and carries the lock.
const MARKER: &str = "FORMAT";
const FORMAT: &str = "quorate data directory, format 1";

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "the data directory {0:?} is locked by another quorate process; \
         stop that one, or give this one its own --data-dir"
    )]
    Locked(PathBuf),
    #[error(
        "{0:?} is not a quorate data directory: it holds {1:?} and no {MARKER} file; \
         point --data-dir at a new or empty directory"
    )]
    Foreign(PathBuf, PathBuf),
    #[error(
        "the data directory {0:?} is marked {1:?}, but this version reads {FORMAT:?}; \
         run the version that wrote it, or choose another --data-dir"
    )]
    Format(PathBuf, String),
    #[error("cannot use {0:?} as the data directory: {1}; fix that, or choose another --data-dir")]
    Io(PathBuf, io::Error),
    #[error(
        "cannot open the database in {0:?}: {1}; if the disk is full, make room; if the database \
         is damaged and a majority of the cluster is well, start this node with an empty \
         --data-dir, and it will be refilled"
    )]
    Database(PathBuf, io::Error),
}

/// Whether `path` has been claimed by a node at some time.
pub fn is_data_dir(path: &Path) -> bool {
    path.join(MARKER).exists()
}

pub struct DataDir {
    path: PathBuf,
    _lock: File,
}

impl DataDir {
    pub fn claim(path: &Path) -> Result<Self, OpenError> {
        let failed = |cause| OpenError::Io(path.into(), cause);
        DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(failed)?;

        let marker = path.join(MARKER);
        if !is_data_dir(path)
            && let Some(stranger) = first_stranger(path).map_err(failed)?
        {
            return Err(OpenError::Foreign(path.into(), stranger));
        }
        let mut file =
            File::options().read(true).append(true).create(true).open(marker).map_err(failed)?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => OpenError::Locked(path.into()),
            TryLockError::Error(cause) => failed(cause),
        })?;

        let mut format = String::new();
        (&file).take(200).read_to_string(&mut format).map_err(failed)?;
        match format.trim() {
            FORMAT => {}
            "" => mark(&mut file, path).map_err(failed)?,
            other => return Err(OpenError::Format(path.into(), other.into())),
        }
        let claimed = Self { path: path.into(), _lock: file };
        claimed.keep_others_out().map_err(failed)?;
        Ok(claimed)
    }

    /// Configs hold passwords. The directory itself may be another user's, as a mounted volume is,
    /// so the folders in it are closed as well.
    fn keep_others_out(&self) -> io::Result<()> {
        let close = |path: &Path| fs::set_permissions(path, Permissions::from_mode(0o700));
        close(&self.path).ok();
        for folder in [self.path.join("db"), self.cache()] {
            match close(&folder) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                // Its owner has chosen who shares it.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    tracing::warn!(
                        ?folder,
                        "cannot close a folder to other users, since it is not ours"
                    );
                }
                other => other?,
            }
        }
        Ok(())
    }

    pub fn set_database_aside(&self) -> io::Result<PathBuf> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let aside = self.path.join(format!("set-aside-{}", now.as_millis()));
        DirBuilder::new().mode(0o700).create(&aside)?;
        mark(&mut File::create(aside.join(MARKER))?, &aside)?;
        fs::rename(self.path.join("db"), aside.join("db"))?;
        [&aside, &self.path].into_iter().try_for_each(|dir| File::open(dir)?.sync_all())?;
        Ok(aside)
    }

    /// Where the database is. If there is none, `create` makes it under another name first: RocksDB
    /// takes several steps for that, and a crash between two leaves what looks like damage.
    pub fn database(&self, create: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<PathBuf> {
        let (path, unfinished) = (self.path.join("db"), self.path.join("db.new"));
        if !path.try_exists()? || fs::read_dir(&path)?.next().is_none() {
            if unfinished.try_exists()? {
                fs::remove_dir_all(&unfinished)?;
            }
            create(&unfinished)?;
            File::open(&unfinished)?.sync_all()?;
            fs::rename(&unfinished, &path)?;
        }
        // Every time, since an earlier process may have ended just after the renaming.
        File::open(&self.path)?.sync_all()?;
        Ok(path)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn cache(&self) -> PathBuf {
        self.path.join("cache")
    }
}

/// An entry of `dir`, other than those that a fresh volume or a file manager puts there.
fn first_stranger(dir: &Path) -> io::Result<Option<PathBuf>> {
    for entry in fs::read_dir(dir)? {
        let name = entry?.file_name();
        if !matches!(name.to_str(), Some("lost+found" | ".DS_Store" | ".gitkeep" | ".snapshot")) {
            return Ok(Some(name.into()));
        }
    }
    Ok(None)
}

/// Writes the marker, and makes it and the new directory survive a power cut.
fn mark(marker: &mut File, dir: &Path) -> io::Result<()> {
    marker.write_all(format!("{FORMAT}\n").as_bytes())?;
    marker.sync_all()?;
    File::open(dir)?.sync_all()?;
    // A parent that we may not read is one that the operator made, some time ago.
    File::open(dir.join("..")).map_or(Ok(()), |parent| parent.sync_all())
}
