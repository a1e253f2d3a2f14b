//! `history`, `diff` and `rollback`.

use std::net::IpAddr;
use std::path::PathBuf;

use anyhow::ensure;
use clap::Args;
use reqwest::Method;
use serde_json::json;

use super::namespaces;
use super::options::{Perform, Place};
use super::read::{fetch, fetch_if_any, read_input};
use super::releasing::{Forcing, Releasing};
use crate::api::shapes;
use crate::api::shapes::{Action, HistoryEntry, Name, Release, Releases, Restoration};
use crate::cli::exit::{Exit, advise};
use crate::cli::output;
use crate::cli::output::counted;
use crate::cli::remote::Remote;
/// Before a rollback.
const CHANGES_SHOWN: usize = 20;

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
        if let Some(typed) = &self.config {
            let changes = changes_of(remote, &self.place.name(typed), self.limit).await?;
            return remote.report_all(&changes, "REVISION\tWHEN\tWHO\tCHANGE\tMESSAGE", |it| {
                let what = format!("{} {}", verb(it.action), it.variant).trim_end().into();
                let who = author(it.user.as_deref(), it.address);
                [it.revision.to_string(), it.at.clone(), who, what, first_line(&it.message)]
            });
        }
        let request = remote
            .request(Method::GET, &["releases"])?
            .query(&[("namespace", self.place.space.id())]);
        let Releases { releases, .. } = remote
            .json(request.query(&[("limit", self.limit)]).query(&[("before", self.before)]))
            .await?;
        if releases.is_empty() {
            namespaces::require(remote, self.place.space.id()).await?;
        }
        remote.report_all(&releases, "REVISION\tWHEN\tWHO\tCHANGES\tMESSAGE", |it| {
            let what = match (it.undoes, it.changes.as_slice()) {
                (Some(revision), _) => format!("roll back {revision}"),
                (None, [only]) => {
                    format!("{} {}", verb(only.action), output::subject(&only.subject))
                }
                _ => format!("{} changes", it.change_count),
            };
            let who = author(it.user.as_deref(), it.address);
            [it.revision.to_string(), it.at.clone(), who, what, first_line(&it.message)]
        })
    }
}

/// The user, or with logins off the address.
pub fn author(user: Option<&str>, address: IpAddr) -> String {
    user.map_or_else(|| address.to_string(), String::from)
}

pub fn first_line(message: &str) -> String {
    message.lines().next().unwrap_or_default().into()
}

pub fn verb(action: Action) -> &'static str {
    if action == Action::Delete { "delete" } else { "publish" }
}

/// Newest first. Empty if it has no history.
pub async fn past_of(
    remote: &Remote,
    name: &Name,
    limit: usize,
) -> anyhow::Result<Vec<HistoryEntry>> {
    let request =
        remote.request(Method::GET, &["config", "history"])?.query(name).query(&[("limit", limit)]);
    remote.json(request).await.map(|shapes::History { changes, .. }| changes)
}

async fn changes_of(
    remote: &Remote,
    name: &Name,
    limit: usize,
) -> anyhow::Result<Vec<HistoryEntry>> {
    let changes = past_of(remote, name, limit).await?;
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
    /// Compare the config with this file, or with - for standard input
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
            let config = fetch(remote, &name, None, revision).await?;
            anyhow::Ok((
                format!("{} (revision {})", output::path(&name), config.revision),
                config.content.unwrap_or_default(),
            ))
        };
        let (old_name, old) = version(self.from).await?;
        let (new_name, new) = match &self.file {
            Some(path) => (path.display().to_string(), read_input(path)?),
            None => version(self.to).await?,
        };
        match remote.differ().diff(&old, &new) {
            diff if remote.json => {
                Ok(output::json(&json!({ "from": old_name, "to": new_name, "diff": diff }))?)
            }
            diff if diff.is_empty() => Ok(()),
            diff => Ok(output::diff(false, [Some(&old_name), Some(&new_name)], &diff)?),
        }
    }
}

async fn show_release(remote: &Remote, revision: u64, only: Option<&Name>) -> anyhow::Result<()> {
    let mut release: Release = remote.get_diffs(&format!("releases/{revision}/diff"), &()).await?;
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
    #[arg(long, value_name = "REVISION", conflicts_with = "force")]
    to: Option<u64>,
    /// With --to: only if this revision wrote the config last
    #[arg(long, value_name = "REVISION", requires = "to")]
    if_revision: Option<u64>,
    /// Do not ask, even on a terminal
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    forcing: Forcing,
    #[command(flatten)]
    releasing: Releasing,
    #[command(flatten)]
    place: Place,
}

impl Perform for Rollback {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let name = self.place.name(&self.what);
        let (revision, done) = match (self.to, self.what.parse::<u64>()) {
            (Some(to), _) => (
                self.restore(remote, &name, to).await?,
                format!("put {} back to revision {to}", output::path(&name)),
            ),
            (None, Ok(undone)) => {
                (self.undo(remote, undone).await?, format!("rolled back revision {undone}"))
            }
            (None, Err(_)) => Err(Exit::Invalid
                .because("give a revision, or a config with --to; `quorate history` lists them"))?,
        };
        self.releasing.finish(remote, self.place.space.id(), revision, &done).await
    }
}

impl Rollback {
    fn asks(&self) -> bool {
        !self.yes && output::is_attended()
    }

    async fn undo(&self, remote: &Remote, revision: u64) -> anyhow::Result<u64> {
        let (release, namespace): (Release, _) =
            (remote.get(&format!("releases/{revision}"), &()).await?, self.place.space.id());
        let mut touched = release.changes.iter().map(|it| &it.subject.name.namespace);
        if let Some(other) = touched.find(|it| *it != namespace) {
            let reason = format!(
                "revision {revision} is a release in {other}, and not in {namespace}; \
                 nothing was changed; pass -n {other} if that is meant"
            );
            return Err(Exit::Invalid.because(reason).into());
        }
        if self.asks() {
            for change in release.changes.iter().take(CHANGES_SHOWN) {
                eprintln!(
                    "  {} {}",
                    verb(change.action),
                    output::escaped(&output::subject(&change.subject), &[])
                );
            }
            let question = format!(
                "Undo the {} of revision {revision} in {namespace}",
                counted(release.change_count, "change")
            );
            ensure!(output::confirms(&question)?, "nothing was rolled back");
        }
        let roll_back = async |force, up_to_revision| {
            let (message, review, break_glass) = self.releasing.fields()?;
            let rollback = shapes::Rollback { message, force, up_to_revision, review, break_glass };
            remote.release(&format!("releases/{revision}/rollback"), &rollback).await
        };
        self.forcing.make(roll_back).await
    }

    async fn restore(&self, remote: &Remote, name: &Name, revision: u64) -> anyhow::Result<u64> {
        let mut if_revision = self.if_revision;
        if self.asks() {
            let now = fetch_if_any(remote, name, None).await?.map_or(0, |it| it.revision);
            let question = format!(
                "Put {} in {} back to revision {revision}",
                output::path(name),
                name.namespace
            );
            ensure!(output::confirms(&question)?, "nothing was rolled back");
            if_revision = if_revision.or(Some(now));
        }
        let (Name { namespace, group, data_id }, (message, review, break_glass)) =
            (name.clone(), self.releasing.fields()?);
        let restoration = Restoration {
            namespace,
            group,
            data_id,
            revision,
            if_md5: None,
            if_revision,
            message,
            review,
            break_glass,
        };
        remote
            .release("config/restore", &restoration)
            .await
            .map_err(advise(Exit::Conflict, "`quorate history` shows what has happened to it"))
    }
}
