//! `get`, `put`, `delete` and `list`.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;
use serde_json::json;

use super::{Perform, Place, Releasing, Space, change_of};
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
    #[command(flatten)]
    place: Place,
}

impl Perform for Get {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let config =
            fetch(remote, &self.place.name(&self.config), self.beta, self.revision).await?;
        let (content, mut out) = (config.content.as_deref().unwrap_or_default(), io::stdout());
        Ok(match () {
            () if remote.json => output::json(&config),
            () if out.is_terminal() => content.lines().try_for_each(|line| {
                writeln!(out, "{}", output::escaped(line, &['\t', '\u{feff}']))
            }),
            () => out.write_all(content.as_bytes()).and_then(|()| out.flush()),
        }?)
    }
}

pub async fn fetch(
    remote: &Remote,
    name: &Name,
    beta: bool,
    revision: Option<u64>,
) -> anyhow::Result<Config> {
    let query = json!({ "namespace": name.namespace, "group": name.group, "dataId": name.data_id, "beta": beta });
    let request = remote
        .request(reqwest::Method::GET, &["config"])?
        .query(&query)
        .query(&[("revision", revision)]);
    let advice = if revision.is_some() {
        "`quorate history` lists its versions"
    } else {
        "`quorate list` shows what is there"
    };
    remote.json(request).await.map_err(advise(Exit::NotFound, advice))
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
            (None, Some(path)) if path != "-" => read_file(path),
            (None, None) if io::stdin().is_terminal() => Err(Exit::Invalid
                .because("give a file or --content, or pipe the content in")
                .into()),
            _ => read_text(io::stdin(), "standard input"),
        }
    }
}

pub fn read_file(path: &Path) -> anyhow::Result<String> {
    let name = path.display().to_string();
    read_text(File::open(path).with_context(|| format!("cannot read {name}"))?, &name)
}

fn read_text(source: impl Read, name: &str) -> anyhow::Result<String> {
    let (mut bytes, most) = (Vec::new(), limits::CONTENT_BYTES_MAX);
    source
        .take(most as u64 + 1)
        .read_to_end(&mut bytes)
        .with_context(|| format!("cannot read {name}"))?;
    let problem = match String::from_utf8(bytes) {
        Ok(text) if text.trim().is_empty() => "is empty, which a config cannot be".into(),
        Ok(text) if text.len() <= most => return Ok(text),
        Err(error) if error.as_bytes().len() <= most => {
            format!(
                "is not UTF-8 from byte {} on; save it as UTF-8",
                error.utf8_error().valid_up_to()
            )
        }
        _ => format!("is over {most} bytes long"),
    };
    Err(Exit::Invalid.because(format!("{name} {problem}")).into())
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
    #[command(flatten)]
    releasing: Releasing,
    #[command(flatten)]
    place: Place,
}

impl Perform for Put {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let Self { r#type, description, app: app_name, tags, if_md5, .. } = self;
        let (name, content) = (self.place.name(&self.config), Some(self.content.read()?));
        let done = format!("published {}", output::path(&name));
        let change =
            NewChange { content, r#type, description, app_name, tags, if_md5, ..change_of(name) };
        let revision = self
            .releasing
            .publish(remote, &self.place.space, vec![change], !self.content.no_check)
            .await;
        let revision = revision
            .map_err(advise(Exit::Conflict, "`quorate get --json` shows what it is now"))?;
        self.releasing.finish(remote, revision, &done).await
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
            if let Err(error) = fetch(remote, &name, false, None).await
                && Exit::of(&error) != Some(Exit::Denied)
            {
                return Err(error);
            }
            paths.push(output::path(&name));
            changes.push(NewChange { delete: true, ..change_of(name) });
        }
        let revision = self.releasing.publish(remote, &self.place.space, changes, false).await?;
        self.releasing.finish(remote, revision, &format!("deleted {}", paths.join(", "))).await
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
    space: Space,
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
        let (mut all, limit) = (Vec::new(), limits::CONFIG_PAGE_MAX);
        let content = [("content", self.containing.map(|text| format!("*{text}*")))];
        loop {
            let request =
                remote.request(reqwest::Method::GET, &["configs"])?.query(&self.matching.query());
            let page: Configs = remote
                .json(request.query(&content).query(&[("offset", all.len()), ("limit", limit)]))
                .await?;
            let is_last = page.configs.len() < limit;
            all.extend(page.configs);
            if is_last {
                break;
            }
        }
        remote.report_all(&all, "CONFIG\tTYPE\tREVISION\tUPDATED\tBY", |config| {
            let by = config.updated_by.clone().unwrap_or("-".into());
            [
                output::path(&config.name),
                config.r#type.clone(),
                config.revision.to_string(),
                config.updated_at.clone(),
                by,
            ]
        })
    }
}
