//! `get`, `put`, `delete` and `list`.

use std::io;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use super::namespaces;
use super::options::{Perform, Place, Space, change_of};
use super::read::{fetch, read_input};
use super::releasing::Releasing;
use super::rollouts::Staging;
use crate::api::shapes::{Config, Configs, Name, NewChange};
use crate::cli::exit::{Exit, advise};
use crate::cli::output;
use crate::cli::remote::Remote;
use crate::model::limits;

#[derive(Args)]
pub struct Get {
    #[arg(value_name = "[GROUP/]DATA_ID")]
    config: String,
    /// The version that this revision wrote
    #[arg(long)]
    revision: Option<u64>,
    /// Its beta
    #[arg(long)]
    beta: bool,
    /// Its beta, canary or 'tag NAME'
    #[arg(long, conflicts_with = "beta")]
    variant: Option<String>,
    #[command(flatten)]
    place: Place,
}

impl Perform for Get {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let variant = self.variant.as_deref().or(self.beta.then_some("beta"));
        let config =
            fetch_or_suggest(remote, &self.place.name(&self.config), variant, self.revision)
                .await?;
        print_config(remote.json, &config)
    }
}

pub fn print_config(json: bool, config: &Config) -> anyhow::Result<()> {
    let (content, mut out) = (config.content.as_deref().unwrap_or_default(), io::stdout());
    Ok(match () {
        () if json => output::json(config),
        () if out.is_terminal() => content
            .lines()
            .try_for_each(|line| writeln!(out, "{}", output::escaped(line, &['\t', '\u{feff}']))),
        () => out.write_all(content.as_bytes()).and_then(|()| out.flush()),
    }?)
}

/// If there is no such config, the slip may be in the namespace.
async fn fetch_or_suggest(
    remote: &Remote,
    name: &Name,
    variant: Option<&str>,
    revision: Option<u64>,
) -> anyhow::Result<Config> {
    let found = fetch(remote, name, variant, revision).await;
    if found.as_ref().is_err_and(|error| Exit::of(error) == Some(Exit::NotFound)) {
        namespaces::require(remote, &name.namespace).await?;
    }
    found
}

#[derive(Args)]
pub struct Content {
    /// Holds the content. Without it, or with -, standard input does
    file: Option<PathBuf>,
    /// The content itself
    #[arg(long, conflicts_with = "file", allow_hyphen_values = true)]
    content: Option<String>,
    /// Do not check the syntax
    #[arg(long)]
    pub no_check: bool,
}

impl Content {
    pub fn read(&self) -> anyhow::Result<String> {
        match (&self.content, &self.file) {
            (Some(content), _) => Ok(content.clone()),
            (None, Some(path)) => read_input(path),
            (None, None) if io::stdin().is_terminal() => Err(Exit::Invalid
                .because("give a file or --content, or pipe the content in")
                .into()),
            (None, None) => read_input(Path::new("-")),
        }
    }
}

#[derive(Args)]
pub struct Put {
    #[arg(value_name = "[GROUP/]DATA_ID")]
    config: String,
    #[command(flatten)]
    content: Content,
    /// yaml, json, toml, xml, properties, html or text [default: as it is, or by the extension]
    #[arg(long)]
    r#type: Option<String>,
    /// What the config is for
    #[arg(long)]
    description: Option<String>,
    /// The application that it belongs to
    #[arg(long, value_name = "NAME")]
    app: Option<String>,
    /// Labels for searching, between commas
    #[arg(long)]
    tags: Option<String>,
    /// Only if this is its MD5 now. With '', only if it does not exist
    #[arg(long, value_name = "MD5")]
    if_md5: Option<String>,
    /// Only if this revision wrote it last, which also covers its details. With 0, only if it does not exist
    #[arg(long, value_name = "REVISION")]
    if_revision: Option<u64>,
    #[command(flatten)]
    staging: Staging,
    #[command(flatten)]
    releasing: Releasing,
    #[command(flatten)]
    place: Place,
}

impl Perform for Put {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let Self { r#type, description, app: app_name, tags, if_md5, if_revision, .. } = self;
        let (name, content) = (self.place.name(&self.config), Some(self.content.read()?));
        let done = format!("published {}", output::path(&name));
        namespaces::require(remote, self.place.space.id()).await?;
        let change = NewChange {
            content,
            r#type,
            description,
            app_name,
            tags,
            if_md5,
            if_revision,
            ..change_of(name.clone())
        };
        let releasing = self.releasing.staged(&self.staging);
        let revision = releasing
            .publish(remote, self.place.space.id(), vec![change], !self.content.no_check)
            .await;
        let revision = revision
            .map_err(advise(Exit::Conflict, "`quorate get --json` shows what it is now"))?;
        if releasing.plan.is_none() && !releasing.is_review() {
            warn_of_variants(remote, &name).await;
        }
        releasing.finish(remote, self.place.space.id(), revision, &done).await
    }
}

/// It asks a listing, which is no read of the content. The publish is made, so a failure is none.
pub async fn warn_of_variants(remote: &Remote, name: &Name) {
    let Ok(Configs { configs, .. }) = remote.get("configs", name).await else { return };
    for label in configs.iter().flat_map(|it| it.variants.keys()) {
        output::warn(&format!(
            "its {label} keeps this from its clients; see `quorate canary list`"
        ));
    }
}

#[derive(Args)]
pub struct Delete {
    #[arg(value_name = "[GROUP/]DATA_ID", required = true)]
    configs: Vec<String>,
    #[command(flatten)]
    releasing: Releasing,
    #[command(flatten)]
    place: Place,
}

impl Perform for Delete {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let (mut changes, mut paths) = (Vec::new(), Vec::new());
        for name in self.configs.iter().map(|typed| self.place.name(typed)) {
            // So that a mistyped name is not reported as deleted. To delete takes no right to read.
            let variants = match fetch_or_suggest(remote, &name, None, None).await {
                Ok(config) => Some(config.variants),
                Err(error) if Exit::of(&error) == Some(Exit::Denied) => None,
                Err(error) => return Err(error),
            };
            paths.push(
                output::path(&name)
                    + &variants
                        .iter()
                        .flatten()
                        .map(|(label, _)| format!(" and its {label}"))
                        .collect::<String>(),
            );
            changes.push(NewChange { delete: true, ..change_of(name) });
        }
        let revision =
            self.releasing.publish(remote, self.place.space.id(), changes, false).await?;
        self.releasing
            .finish(
                remote,
                self.place.space.id(),
                revision,
                &format!("deleted {}", paths.join(", ")),
            )
            .await
    }
}

/// Some of the configs of a namespace.
#[derive(Args)]
pub struct Matching {
    /// Only these configs. * stands for any text
    #[arg(value_name = "[GROUP/]DATA_ID")]
    pattern: Option<String>,
    /// Only this group [default: all]
    #[arg(short, long)]
    group: Option<String>,
    #[command(flatten)]
    pub space: Space,
}

impl Matching {
    pub fn query(&self) -> [(&str, Option<&str>); 3] {
        let (group, data_id) = match self.pattern.as_deref().and_then(|it| it.split_once('/')) {
            Some((group, data_id)) => (Some(group), Some(data_id)),
            None => (self.group.as_deref(), self.pattern.as_deref()),
        };
        [("namespace", Some(self.space.id())), ("group", group), ("dataId", data_id)]
    }
}

#[derive(Args)]
pub struct List {
    #[command(flatten)]
    matching: Matching,
    /// Only those whose content has this text
    #[arg(long, value_name = "TEXT")]
    containing: Option<String>,
}

impl Perform for List {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        namespaces::require(remote, self.matching.space.id()).await?;
        let (mut all, limit) = (Vec::new(), limits::CONFIG_PAGE_MAX);
        let content = [("content", self.containing.map(|text| format!("*{text}*")))];
        loop {
            let request =
                remote.request(reqwest::Method::GET, &["configs"])?.query(&self.matching.query());
            let page: Configs = remote
                .json(request.query(&content).query(&[("offset", all.len()), ("limit", limit)]))
                .await?;
            for subject in &page.variants_only {
                output::warn(&format!(
                    "{} is served, and has no main content",
                    output::subject(subject)
                ));
            }
            let is_last = page.configs.len() < limit;
            all.extend(page.configs);
            if is_last {
                break;
            }
        }
        remote.report_all(&all, "CONFIG\tTYPE\tREVISION\tUPDATED\tBY\tVARIANTS", |config| {
            let by = config.updated_by.clone().unwrap_or("-".into());
            [
                output::path(&config.name),
                config.r#type.clone(),
                config.revision.to_string(),
                config.updated_at.clone(),
                by,
                Vec::from_iter(config.variants.keys().map(String::as_str)).join(", "),
            ]
        })
    }
}
