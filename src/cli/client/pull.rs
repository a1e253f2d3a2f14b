use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;
use serde::Serialize;

use super::history::past_of;
use super::manifest::{KeptOutOfGit, Manifest};
use super::options::{Perform, Space};
use super::snapshot::Snapshot;
use super::{folder, namespaces};
use crate::api::shapes::Name;
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::cli::output::counted;
use crate::cli::remote::Remote;
use crate::model::{Md5, limits};

#[derive(Args)]
pub struct Pull {
    #[arg(value_name = "DIR")]
    root: PathBuf,
    /// Also remove the files of configs that have been deleted
    #[arg(long)]
    prune: bool,
    /// Also replace or remove files whose content was never published
    #[arg(long)]
    overwrite: bool,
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
    /// Left as they are.
    edited: Vec<String>,
}

impl Perform for Pull {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let stored = Manifest::read(&self.root, &self.space)?;
        let mut manifest = stored.clone().unwrap_or_else(|| Manifest::new(self.space.id()));
        let namespace = &manifest.namespace.clone();
        namespaces::require(remote, namespace).await?;
        fs::create_dir_all(&self.root)
            .with_context(|| format!("cannot make {}", self.root.display()))?;
        let mut spare =
            if self.prune { folder::files(&self.root, namespace)? } else { BTreeMap::new() };
        spare.retain(|name, _| manifest.covers(name));
        let mut kept_out = KeptOutOfGit::new(&self.root)?;
        let listed = std::mem::take(&mut manifest.files);
        let mut snapshot = Snapshot::take(remote, namespace).await?;
        let (mut pulled, mut owners) =
            (Pulled { revision: snapshot.revision, ..Pulled::default() }, HashMap::new());
        while let Some(config) = snapshot.next().await? {
            let (name, content) = (output::path(&config.name), config.content.unwrap_or_default());
            if !manifest.covers(&config.name) {
                pulled.skipped.push(name);
                continue;
            }
            if !folder::can_hold(&config.name) {
                output::warn(&format!(
                    "{name} is left out, since a file cannot have that \
                     name, or would be taken for litter"
                ));
                pulled.skipped.push(name);
                continue;
            }
            spare.remove(&config.name);
            if !kept_out.has(&config.name) {
                manifest.files.insert(name.clone(), config.r#type);
            }
            let path = self.root.join(&name);
            if let Some(other) = owners.get(&identity(&path, &name)) {
                anyhow::bail!(
                    "{name} and {other} differ only in letter case, which this file system ignores"
                );
            }
            let old = fs::read(&path).ok();
            if old.as_deref() == Some(content.as_bytes()) {
                pulled.unchanged += 1;
            } else if let Some(old) = old
                && self.would_lose(remote, &config.name, &old).await?
            {
                pulled.edited.push(name.clone());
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
        for (config, path) in spare {
            let name = output::path(&config);
            if owners.contains_key(&identity(&path, &name)) {
                continue;
            }
            if self.would_lose(remote, &config, &fs::read(&path)?).await? {
                pulled.edited.push(name);
            } else {
                fs::remove_file(&path)
                    .with_context(|| format!("cannot remove {}", path.display()))?;
                pulled.removed.push(name);
            }
        }
        // A file that is yet to be applied keeps its type.
        manifest.files.extend(listed.into_iter().filter(|(name, _)| {
            let path = self.root.join(name);
            path.exists() && !owners.contains_key(&identity(&path, name))
        }));
        if stored.as_ref() != Some(&manifest) {
            manifest.write(&self.root)?;
        }
        let Pulled { revision, written, unchanged, removed, skipped, edited } = &pulled;
        let left_out = if skipped.is_empty() {
            String::new()
        } else {
            format!(", {} left out", skipped.len())
        };
        let done = format!(
            "pulled {namespace} at revision {revision}: {} written, \
             {unchanged} unchanged, {} removed{left_out}",
            counted(written.len(), "file"),
            removed.len()
        );
        remote.report(&pulled, &done)?;
        let reason = format!(
            "these files hold what was never published, and are left as \
             they are: {}; apply them, or pass --overwrite",
            edited.join(", ")
        );
        ensure!(edited.is_empty(), Exit::Incomplete.because(reason));
        Ok(())
    }
}

impl Pull {
    /// Whether a file's content is none that the config's history knows.
    async fn would_lose(
        &self,
        remote: &Remote,
        name: &Name,
        content: &[u8],
    ) -> anyhow::Result<bool> {
        if self.overwrite {
            return Ok(false);
        }
        let md5 = Some(Md5::of(content).to_string());
        match past_of(remote, name, limits::HISTORY_PAGE_MAX).await {
            Err(error) if Exit::of(&error) == Some(Exit::Denied) => Ok(true),
            past => Ok(past?.iter().all(|change| change.md5 != md5)),
        }
    }
}

/// The same for two names of one file that differ only in letter case.
fn identity(path: &Path, name: &str) -> (Option<u64>, String) {
    (path.symlink_metadata().ok().map(|it| it.ino()), name.to_lowercase())
}

/// Whole or not at all, and never through a link. A new file is closed to other users.
fn write(root: &Path, path: &Path, content: &str) -> anyhow::Result<()> {
    let group = path.parent().unwrap_or(root);
    fs::create_dir_all(group)?;
    ensure!(
        group.canonicalize()?.starts_with(root.canonicalize()?),
        "its folder is a link that leads out"
    );
    let permissions =
        path.metadata().map_or(fs::Permissions::from_mode(0o600), |old| old.permissions());
    let mut draft =
        tempfile::Builder::new().suffix("~").permissions(permissions).tempfile_in(group)?;
    draft.write_all(content.as_bytes())?;
    Ok(draft.persist(path).map(drop)?)
}
