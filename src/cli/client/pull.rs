use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;
use serde::Serialize;

use super::snapshot::{Snapshot, warn_unless_known};
use super::{Perform, Space, counted, folder};
use crate::cli::output;
use crate::cli::remote::Remote;

#[derive(Args)]
pub struct Pull {
    #[arg(value_name = "DIR")]
    root: PathBuf,
    /// Also remove the files of configs that do not exist
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    space: Space,
}

#[derive(Default, Serialize)]
struct Pulled {
    revision: u64,
    written: Vec<String>,
    unchanged: usize,
    removed: Vec<String>,
    skipped: Vec<String>,
}

impl Perform for Pull {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let namespace = self.space.id();
        warn_unless_known(remote, namespace).await?;
        fs::create_dir_all(&self.root)
            .with_context(|| format!("cannot make {}", self.root.display()))?;
        let mut spare =
            if self.prune { folder::files(&self.root, namespace)? } else { BTreeMap::new() };
        let mut snapshot = Snapshot::take(remote, namespace).await?;
        let (mut pulled, mut owners) =
            (Pulled { revision: snapshot.revision, ..Pulled::default() }, HashMap::new());
        while let Some(config) = snapshot.next().await? {
            let (name, content) = (output::path(&config.name), config.content.unwrap_or_default());
            if !folder::can_hold(&config.name) {
                output::warn(&format!(
                    "{name} is left out, since a file cannot have that name, or would be taken for litter"
                ));
                pulled.skipped.push(name);
                continue;
            }
            spare.remove(&config.name);
            let path = self.root.join(&name);
            if let Some(other) = owners.get(&identity(&path, &name)) {
                anyhow::bail!(
                    "{name} and {other} differ only in letter case, which this file system ignores"
                );
            }
            if fs::read(&path).is_ok_and(|old| old == content.as_bytes()) {
                pulled.unchanged += 1;
            } else {
                write(&self.root, &path, &content)
                    .with_context(|| format!("cannot write {}", path.display()))?;
                pulled.written.push(name.clone());
            }
            owners.insert(identity(&path, &name), name);
        }
        ensure!(
            spare.is_empty() || !owners.is_empty(),
            "{namespace} has no config, so --prune would remove every file; check --namespace"
        );
        for (name, path) in spare {
            let name = output::path(&name);
            if !owners.contains_key(&identity(&path, &name)) {
                fs::remove_file(&path)
                    .with_context(|| format!("cannot remove {}", path.display()))?;
                pulled.removed.push(name);
            }
        }
        let Pulled { revision, written, unchanged, removed, .. } = &pulled;
        let done = format!(
            "pulled {namespace} at revision {revision}: {} written, {unchanged} unchanged, {} removed",
            counted(written.len(), "file"),
            removed.len()
        );
        remote.report(&pulled, &done)
    }
}

/// The same for two names of one file that differ only in letter case.
fn identity(path: &Path, name: &str) -> (Option<u64>, String) {
    (path.symlink_metadata().ok().map(|it| it.ino()), name.to_lowercase())
}

/// Whole or not at all, and never through a link.
fn write(root: &Path, path: &Path, content: &str) -> anyhow::Result<()> {
    let group = path.parent().unwrap_or(root);
    fs::create_dir_all(group)?;
    ensure!(
        group.canonicalize()?.starts_with(root.canonicalize()?),
        "its folder is a link that leads out"
    );
    let permissions =
        path.metadata().map_or(fs::Permissions::from_mode(0o666), |old| old.permissions());
    let mut draft =
        tempfile::Builder::new().suffix("~").permissions(permissions).tempfile_in(group)?;
    draft.write_all(content.as_bytes())?;
    Ok(draft.persist(path).map(drop)?)
}
