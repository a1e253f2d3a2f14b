//! What the command line remembers: JSON files that only their user can read.

use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use etcetera::BaseStrategy;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

/// A user without a home, or without the right to look into it, has saved nothing.
pub fn load<T: DeserializeOwned + Default>(name: &str) -> anyhow::Result<T> {
    let Some(path) = folder().ok().map(|it| it.join(name)).filter(|it| it.exists()) else {
        return Ok(T::default());
    };
    let text = fs::read_to_string(&path).with_context(|| format!("cannot read {path:?}"))?;
    // The parser's own report could quote a token.
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        anyhow!("line {} of {path:?} is malformed; mend or delete that file", error.line())
    })
}

/// Under a lock, so that commands that run at the same time keep each other's changes.
pub fn update<T: Serialize + DeserializeOwned + Default>(
    name: &str,
    change: impl FnOnce(&mut T) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let folder = folder()?;
    let cannot = || format!("cannot write in {folder:?}");
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).with_context(cannot)?;
    let lock = File::create(folder.join(format!(".{name}.lock"))).with_context(cannot)?;
    lock.lock().with_context(cannot)?;

    let mut value: T = load(name)?;
    change(&mut value)?;
    let write = || {
        let mut draft = NamedTempFile::new_in(&folder)?;
        draft.write_all(&serde_json::to_vec_pretty(&value)?)?;
        draft.as_file().sync_all()?;
        draft.persist(folder.join(name))?;
        anyhow::Ok(())
    };
    write().with_context(cannot)
}

fn folder() -> anyhow::Result<PathBuf> {
    Ok(etcetera::choose_base_strategy()?.config_dir().join("quorate"))
}
