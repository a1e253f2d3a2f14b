//! `history`, `diff` and `rollback`.

use std::path::PathBuf;

use clap::Args;
use reqwest::Method;
use serde_json::json;

use super::configs::{fetch, read_file};
use super::{Perform, Place, Releasing};
use crate::api::shapes::{self, Action, HistoryEntry, Name, Release, Releases, Restoration};
use crate::cli::exit::{Exit, advise};
use crate::cli::output;
use crate::cli::remote::Remote;
use crate::model::Differ;

#[derive(Args)]
pub struct History {
    #[arg(value_name = "[GROUP/]DATA_ID")]
    config: Option<String>,
    /// How many, newest first
    #[arg(long, default_value_t = 20)]
    limit: usize,
    /// Only releases that are older than this revision
    #[arg(long, value_name = "REVISION", conflicts_with = "config")]
    before: Option<u64>,
    #[command(flatten)]
    place: Place,
}

impl Perform for History {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let subject = |message: &str| message.lines().next().unwrap_or_default().to_owned();
        if let Some(typed) = &self.config {
            let changes = changes_of(remote, &self.place.name(typed), self.limit).await?;
            return remote.report_all(&changes, "REVISION\tWHEN\tWHO\tCHANGE\tMESSAGE", |it| {
                let what = format!("{} {}", verb(it.action), it.variant).trim_end().into();
                let who = it.user.clone().unwrap_or(it.address.to_string());
                [it.revision.to_string(), it.at.clone(), who, what, subject(&it.message)]
            });
        }
        let request = remote
            .request(Method::GET, &["releases"])?
            .query(&[("namespace", self.place.space.id())]);
        let Releases { releases, .. } = remote
            .json(request.query(&[("limit", self.limit)]).query(&[("before", self.before)]))
            .await?;
        remote.report_all(&releases, "REVISION\tWHEN\tWHO\tCHANGES\tMESSAGE", |it| {
            let what = match (it.undoes, it.changes.as_slice()) {
                (Some(revision), _) => format!("roll back {revision}"),
                (None, [only]) => {
                    format!("{} {}", verb(only.action), output::subject(&only.subject))
                }
                _ => format!("{} changes", it.change_count),
            };
            let who = it.user.clone().unwrap_or(it.address.to_string());
            [it.revision.to_string(), it.at.clone(), who, what, subject(&it.message)]
        })
    }
}

pub fn verb(action: Action) -> &'static str {
    if action == Action::Delete { "delete" } else { "publish" }
}

async fn changes_of(
    remote: &Remote,
    name: &Name,
    limit: usize,
) -> anyhow::Result<Vec<HistoryEntry>> {
    let request =
        remote.request(Method::GET, &["config", "history"])?.query(name).query(&[("limit", limit)]);
    let shapes::History { changes, .. } = remote.json(request).await?;
    let never = || {
        Exit::NotFound.because(format!(
            "{} has no history; `quorate list` shows what is there",
            output::path(name)
        ))
    };
    Ok(Some(changes).filter(|changes| !changes.is_empty()).ok_or_else(never)?)
}

#[derive(Args)]
pub struct Diff {
    /// A revision, or a config. Without a flag, a config's last change is shown
    #[arg(value_name = "REVISION|[GROUP/]DATA_ID")]
    what: String,
    /// The revision of the config's older version
    #[arg(long, value_name = "REVISION")]
    from: Option<u64>,
    /// The revision of its newer version [default: the current one]
    #[arg(long, value_name = "REVISION", requires = "from")]
    to: Option<u64>,
    /// Compare the config with this file
    #[arg(long, conflicts_with = "to")]
    file: Option<PathBuf>,
    #[command(flatten)]
    place: Place,
}

impl Perform for Diff {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let name = self.place.name(&self.what);
        if self.from.is_none() && self.file.is_none() {
            return match self.what.parse() {
                Ok(revision) => show_release(remote, revision, None).await,
                Err(_) => {
                    show_release(
                        remote,
                        changes_of(remote, &name, 1).await?[0].revision,
                        Some(&name),
                    )
                    .await
                }
            };
        }
        let version = async |revision| {
            let config = fetch(remote, &name, false, revision).await?;
            anyhow::Ok((
                format!("{} (revision {})", output::path(&name), config.revision),
                config.content.unwrap_or_default(),
            ))
        };
        let (old_name, old) = version(self.from).await?;
        let (new_name, new) = match &self.file {
            Some(path) => (path.display().to_string(), read_file(path)?),
            None => version(self.to).await?,
        };
        match Differ::new().diff(&old, &new) {
            diff if remote.json => {
                Ok(output::json(&json!({ "from": old_name, "to": new_name, "diff": diff }))?)
            }
            diff if diff.is_empty() => Ok(()),
            diff => Ok(output::diff(false, [Some(&old_name), Some(&new_name)], &diff)?),
        }
    }
}

async fn show_release(remote: &Remote, revision: u64, only: Option<&Name>) -> anyhow::Result<()> {
    let mut release: Release = remote.get(&format!("releases/{revision}/diff"), &()).await?;
    release.changes.retain(|change| only.is_none_or(|name| change.subject.name == *name));
    if remote.json {
        return Ok(output::json(&release)?);
    }
    for change in &release.changes {
        let name = output::subject(&change.subject);
        let sides = [change.previous_revision.is_some(), change.action == Action::Publish];
        output::diff(
            false,
            sides.map(|exists| exists.then_some(&*name)),
            change.diff.as_deref().unwrap_or_default(),
        )?;
    }
    Ok(())
}

#[derive(Args)]
pub struct Rollback {
    /// The revision to undo, or with --to, a config
    #[arg(value_name = "REVISION|[GROUP/]DATA_ID")]
    what: String,
    /// The revision whose version of that config is to come back
    #[arg(long, value_name = "REVISION")]
    to: Option<u64>,
    /// Undo the release even if that overwrites later changes
    #[arg(long, conflicts_with = "to")]
    force: bool,
    #[command(flatten)]
    releasing: Releasing,
    #[command(flatten)]
    place: Place,
}

impl Perform for Rollback {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let (name, message) = (self.place.name(&self.what), self.releasing.message.clone());
        let (revision, done) = match (self.to, self.what.parse::<u64>()) {
            (Some(revision), _) => {
                let done = format!("put {} back to revision {revision}", output::path(&name));
                let Name { namespace, group, data_id } = name;
                let restoration =
                    Restoration { namespace, group, data_id, revision, if_md5: None, message };
                (remote.release("config/restore", &restoration).await, done)
            }
            (None, Ok(revision)) => {
                let rollback = shapes::Rollback { message, force: self.force };
                (
                    remote.release(&format!("releases/{revision}/rollback"), &rollback).await,
                    format!("rolled back revision {revision}"),
                )
            }
            (None, Err(_)) => Err(Exit::Invalid
                .because("give a revision, or a config with --to; `quorate history` lists them"))?,
        };
        let revision = revision.map_err(advise(
            Exit::Conflict,
            "it has changed again since; pass --force to overwrite that",
        ))?;
        self.releasing.finish(remote, revision, &done).await
    }
}
