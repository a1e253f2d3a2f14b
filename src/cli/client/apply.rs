use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Args;

use super::manifest::{KeptOutOfGit, Manifest};
use super::options::{Perform, Space};
use super::plan::{Applying, Plan};
use super::read::read_file;
use super::snapshot::Snapshot;
use super::{folder, manifest, namespaces};
use crate::api::shapes::{Config, Name, NewChange};
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::cli::output::counted;
use crate::cli::remote::Remote;

#[derive(Args)]
pub struct Apply {
    #[arg(value_name = "DIR")]
    root: PathBuf,
    /// Also delete the configs that the folder's manifest lists, and that have no file
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    applying: Applying,
    #[command(flatten)]
    space: Space,
}

impl Perform for Apply {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let (manifest, files) = self.read_folder()?;
        namespaces::require(remote, &manifest.namespace).await?;
        let plan = self.compare(remote, &manifest, files).await?;
        self.applying.carry_out(remote, plan).await
    }
}

impl Apply {
    fn read_folder(&self) -> anyhow::Result<(Manifest, BTreeMap<Name, PathBuf>)> {
        let (stored, root) = (Manifest::read(&self.root, &self.space)?, self.root.display());
        let has_manifest = stored.is_some();
        let manifest = stored.unwrap_or_else(|| Manifest::covering_all(self.space.id()));
        let mut files = folder::files(&self.root, &manifest.namespace)?;
        if files.is_empty() {
            let reason = format!(
                "{root} has no config; each is a file in its group's \
                 folder, such as DEFAULT_GROUP/app.yml"
            );
            return Err(Exit::Invalid.because(reason).into());
        } else if self.prune && !has_manifest {
            let reason = format!(
                "--prune deletes only what {} lists, and {root} has none; `quorate pull` writes it",
                manifest::FILE
            );
            return Err(Exit::Invalid.because(reason).into());
        }
        for (_, path) in files.extract_if(.., |name, _| !manifest.covers(name)) {
            output::warn(&format!(
                "{} is left out, since {} does not cover it",
                path.display(),
                manifest::FILE
            ));
        }
        let unlisted: Vec<_> = files
            .keys()
            .filter(|name| has_manifest && !manifest.manages(name))
            .map(output::path)
            .collect();
        if self.prune && !unlisted.is_empty() {
            let names = unlisted[..unlisted.len().min(10)].join(", ");
            output::warn(&format!(
                "{} does not list {names}; add each with its type, or \
                 removing its file will not delete it",
                manifest::FILE
            ));
        }
        Ok((manifest, files))
    }

    /// Holds only what differs in memory.
    async fn compare(
        &self,
        remote: &Remote,
        manifest: &Manifest,
        mut files: BTreeMap<Name, PathBuf>,
    ) -> anyhow::Result<Plan> {
        let mut snapshot = Snapshot::take(remote, &manifest.namespace).await?;
        let mut plan = self.applying.plan(remote, &manifest.namespace, snapshot.revision);
        let (mut kept_out, mut spared) = (KeptOutOfGit::new(&self.root)?, Vec::new());
        let bar = output::progress("comparing", files.len() as u64);
        while let Some(config) = snapshot.next().await? {
            let name = config.name.clone();
            match files.remove(&name) {
                Some(path) => {
                    consider(&mut plan, manifest, name, Some(&config), &path)?;
                    bar.inc(1);
                }
                None if !self.prune || !manifest.covers(&name) || kept_out.has(&name) => {}
                None if manifest.manages(&name) => plan.delete(&config)?,
                None => spared.push(output::path(&name)),
            }
        }
        for (name, path) in bar.wrap_iter(files.into_iter()) {
            consider(&mut plan, manifest, name, None, &path)?;
        }
        if !spared.is_empty() {
            let (count, names) =
                (counted(spared.len(), "config"), spared[..spared.len().min(10)].join(", "));
            output::warn(&format!(
                "not pruning {count} that {} does not list: {names}",
                manifest::FILE
            ));
        }
        Ok(plan)
    }
}

fn consider(
    plan: &mut Plan,
    manifest: &Manifest,
    name: Name,
    old: Option<&Config>,
    path: &Path,
) -> anyhow::Result<()> {
    let change = match read_file(path) {
        Ok(content) => NewChange { content: Some(content), ..NewChange::default() },
        Err(error) => {
            plan.problems.push(format!("{error:#}"));
            return Ok(());
        }
    };
    let wanted_type = manifest.type_of(&name);
    plan.put(name, old, change, wanted_type, &path.display().to_string())
}
