//! `from-backup`: the configs in a backup file, and bringing some of them back as a release.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use bytes::Bytes;
use clap::{Args, Subcommand};

use super::call::{Call, Local, PerformLocally};
use super::configs::{Matching, print_config};
use super::namespaces;
use super::options::{Perform, Place};
use super::plan::{Applying, Plan};
use super::snapshot::Snapshot;
use crate::api::shapes::{Config, Name, NewChange};
use crate::cli::backup_file::BackupFile;
use crate::cli::encryption::EncryptionKeys;
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::cli::remote::Remote;
use crate::model;
use crate::model::{ConfigKey, ConfigType, Pattern, Variant, Variants};

type Catalog = BTreeMap<ConfigKey, Variants>;

#[derive(Args)]
pub struct FromBackup {
    #[command(subcommand)]
    step: BackupCommand,
}

#[derive(Subcommand)]
enum BackupCommand {
    /// List the configs in a backup, of all namespaces or of -n
    List(Local<List>),
    /// Print a config as it is in a backup
    Get(Local<Get>),
    /// Publish configs as they are in a backup, as one release in a running cluster
    Restore(Box<Call<Restore>>),
}

impl FromBackup {
    pub async fn run(self) -> anyhow::Result<()> {
        match self.step {
            BackupCommand::List(command) => command.run(),
            BackupCommand::Get(command) => command.run(),
            BackupCommand::Restore(call) => call.make().await,
        }
    }
}

#[derive(Args)]
struct Source {
    /// The backup, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    keys: EncryptionKeys,
}

impl Source {
    /// Fails unless it has configs in `namespace`, if one is given.
    fn open(&self, namespace: Option<&str>) -> anyhow::Result<(BackupFile, Catalog)> {
        let mut backup = BackupFile::new(&self.file, self.keys.read()?)?;
        let mut catalog = backup.configs()?;
        let Some(id) = namespace else { return Ok((backup, catalog)) };
        if catalog.keys().all(|key| key.parts()[0] != id) {
            let guess = output::near_miss(id, catalog.keys().map(|key| key.parts()[0]));
            let guess = guess.map(|meant| format!("; did you mean {meant}?")).unwrap_or_default();
            let reason = format!("the backup has no config in the namespace {id}{guess}");
            return Err(Exit::NotFound.because(reason).into());
        }
        catalog.retain(|key, _| key.parts()[0] == id);
        Ok((backup, catalog))
    }
}

#[derive(Args)]
struct List {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    matching: Matching,
}

impl PerformLocally for List {
    fn perform(self, json: bool) -> anyhow::Result<()> {
        let (_, catalog) = self.source.open(self.matching.space.given())?;
        let [_, group, data_id] = self.matching.query().map(|(_, text)| text.unwrap_or("*"));
        let mut configs = Vec::new();
        let is_wanted = |key: &ConfigKey| fits([group, data_id], &Name::from(key));
        for (key, variants) in catalog.iter().filter(|(key, _)| is_wanted(key)) {
            match variants.main() {
                Some(main) => configs.push(describe(key, variants, main, None)),
                None => output::warn(&format!("{key} has a variant, and no main content")),
            }
        }
        let heading = "NAMESPACE\tCONFIG\tTYPE\tREVISION\tUPDATED\tBY\tVARIANTS";
        Ok(output::report_all(json, &configs, heading, |config| {
            [
                config.name.namespace.clone(),
                output::path(&config.name),
                config.r#type.clone(),
                config.revision.to_string(),
                config.updated_at.clone(),
                config.updated_by.clone().unwrap_or("-".into()),
                Vec::from_iter(config.variants.keys().map(String::as_str)).join(", "),
            ]
        })?)
    }
}

#[derive(Args)]
struct Get {
    #[command(flatten)]
    source: Source,
    #[arg(value_name = "[GROUP/]DATA_ID")]
    config: String,
    /// Its beta, canary or 'tag NAME'
    #[arg(long, value_parser = |label: &str| Variant::gray_labelled("variant", label))]
    variant: Option<Variant>,
    #[command(flatten)]
    place: Place,
}

impl PerformLocally for Get {
    fn perform(self, json: bool) -> anyhow::Result<()> {
        let name = self.place.name(&self.config);
        let (mut backup, catalog) = self.source.open(Some(&name.namespace))?;
        let found = catalog.iter().find(|(key, _)| Name::from(*key) == name);
        let (key, variants) = found.ok_or_else(|| lacks(&output::path(&name), &name.namespace))?;
        let variant = self.variant.unwrap_or(Variant::Main);
        let config: &model::Config = variants
            .get(&variant)
            .ok_or_else(|| lacks(&format!("such variant of {}", name.data_id), &name.namespace))?;
        let contents = backup.contents(&[config])?;
        print_config(json, &describe(key, variants, config, contents.first()))
    }
}

#[derive(Args)]
struct Restore {
    #[command(flatten)]
    source: Source,
    /// The configs to bring back. * stands for any text
    #[arg(value_name = "[GROUP/]DATA_ID", required_unless_present = "all")]
    configs: Vec<String>,
    /// All configs of the namespace. For one group, name 'GROUP/*' instead
    #[arg(long, conflicts_with_all = ["configs", "group"])]
    all: bool,
    /// Also delete the configs that match, and that the backup does not have
    #[arg(long)]
    prune: bool,
    /// Publish them in this namespace [default: the one that they were in]
    #[arg(long, value_name = "ID")]
    into: Option<String>,
    #[command(flatten)]
    applying: Applying,
    #[command(flatten)]
    place: Place,
}

impl Perform for Restore {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let namespace = self.into.as_deref().unwrap_or(self.place.space.id()).trim();
        // As from a variable that is not set. It must not come to mean `public`.
        ensure!(!namespace.is_empty(), Exit::Invalid.because("--into is empty"));
        let (mut backup, catalog) = self.source.open(Some(self.place.space.id()))?;
        let patterns = self.patterns();
        let mut saved = select(&patterns, &mut backup, &catalog, namespace)?;
        namespaces::require(remote, namespace).await?;

        let mut snapshot = Snapshot::take(remote, namespace).await?;
        let mut plan = self.applying.plan(remote, namespace, snapshot.revision);
        while let Some(live) = snapshot.next().await? {
            match saved.remove(&live.name) {
                Some(config) => bring_back(&mut plan, config, Some(&live))?,
                None if self.prune && covers(&patterns, &live.name) => plan.delete(&live)?,
                None => {}
            }
        }
        saved.into_values().try_for_each(|config| bring_back(&mut plan, config, None))?;
        self.applying.carry_out(remote, plan).await
    }
}

impl Restore {
    fn patterns(&self) -> Vec<Name> {
        let everything = self.all.then_some("*/*");
        let typed = self.configs.iter().map(String::as_str).chain(everything);
        typed.map(|it| self.place.name(it)).collect()
    }
}

fn covers(patterns: &[Name], name: &Name) -> bool {
    patterns.iter().any(|pattern| fits(parts(pattern), name))
}

/// The main contents that were asked for, under the names that they are to have in `namespace`.
fn select(
    patterns: &[Name],
    backup: &mut BackupFile,
    catalog: &Catalog,
    namespace: &str,
) -> anyhow::Result<BTreeMap<Name, Config>> {
    let (mut names, mut mains) = (Vec::new(), Vec::new());
    for (key, variants) in catalog {
        let name = Name { namespace: namespace.into(), ..Name::from(key) };
        if !covers(patterns, &name) {
            continue;
        }
        for gray in variants.gray() {
            let (label, path) = (gray.variant.label(), output::path(&name));
            output::warn(&format!("the {label} that {path} has in the backup is left out"));
        }
        if let Some(main) = variants.main() {
            names.push((name, key));
            mains.push(&**main);
        }
    }
    // Or a mistyped name would pass for restored, and with --prune be deleted.
    for pattern in patterns {
        let is_found = names.iter().any(|(name, _)| fits(parts(pattern), name));
        ensure!(is_found, lacks(&output::path(pattern), &pattern.namespace));
    }
    let contents = backup.contents(&mains)?;
    let mut selected = BTreeMap::new();
    for (((name, key), main), content) in names.into_iter().zip(mains).zip(contents) {
        let config = Config::of(key, main, Some(&content), &[]);
        selected.insert(name.clone(), Config { name, ..config });
    }
    Ok(selected)
}

/// With all its details. One that it lacks is stated as empty, which clears it.
fn bring_back(plan: &mut Plan, saved: Config, live: Option<&Config>) -> anyhow::Result<()> {
    let stated = |text: Option<String>| Some(text.unwrap_or_default());
    let change = NewChange {
        content: saved.content,
        app_name: stated(saved.app_name),
        tags: stated(saved.tags),
        description: stated(saved.description),
        r#use: stated(saved.r#use),
        effect: stated(saved.effect),
        schema: stated(saved.schema),
        encrypted_data_key: stated(saved.encrypted_data_key),
        ..NewChange::default()
    };
    let source = format!("the backup's {}", output::path(&saved.name));
    plan.put(saved.name, live, change, Some(ConfigType::from_name(&saved.r#type)), &source)
}

fn describe(
    key: &ConfigKey,
    variants: &Variants,
    config: &model::Config,
    content: Option<&Bytes>,
) -> Config {
    let gray: Vec<Arc<model::Config>> = variants.gray().cloned().collect();
    Config::of(key, config, content, &gray)
}

fn parts(name: &Name) -> [&str; 2] {
    [&name.group, &name.data_id]
}

/// `patterns` are for the group and the data id.
fn fits(patterns: [&str; 2], name: &Name) -> bool {
    patterns.into_iter().zip(parts(name)).all(|(it, part)| Pattern::wild(it.into()).matches(part))
}

fn lacks(what: &str, namespace: &str) -> anyhow::Error {
    let reason = format!(
        "the backup has no {what} in {namespace}; `quorate from-backup list` shows what it has"
    );
    Exit::NotFound.because(reason).into()
}
