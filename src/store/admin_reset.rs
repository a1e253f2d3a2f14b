//! A request to reset the admin's password, as a file in the data directory. It needs no lock on
//! the database, so it works whether or not the node is running.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;
use std::{fs, io};

use tempfile::NamedTempFile;

use crate::model::{Hidden, PasswordHash};

const FILE: &str = "reset-admin";

pub fn request(data_dir: &Path, hash: &PasswordHash) -> io::Result<()> {
    let mut draft = NamedTempFile::new_in(data_dir)?;
    // Whoever asks may be root, and the node is not.
    fchown(&draft, Some(fs::metadata(data_dir)?.uid()), None)?;
    draft.write_all(hash.0.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(data_dir.join(FILE))?;
    Ok(())
}

pub fn pending(data_dir: &Path) -> io::Result<Option<PasswordHash>> {
    match fs::read_to_string(data_dir.join(FILE)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => Ok(Some(Hidden(read?.into()))),
    }
}

/// Leaves a newer request where it is. Synced, or a crash could undo a later change of password.
pub fn settle(data_dir: &Path, hash: &PasswordHash) -> io::Result<()> {
    if pending(data_dir)?.as_ref() == Some(hash) {
        fs::remove_file(data_dir.join(FILE))?;
    }
    fs::File::open(data_dir)?.sync_all()
}
