use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::ensure;
use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::configs::read_file;
use super::snapshot::{Snapshot, warn_unless_known};
use super::{Perform, Releasing, Space, change_of, folder};
use crate::api::shapes::{Config, Name, NewChange};
use crate::cli::exit::{Exit, advise};
use crate::cli::output;
use crate::cli::remote::Remote;
use crate::model::{ConfigType, Details, Differ, Format, limits};

#[derive(Args)]
pub struct Apply {
    #[arg(value_name = "DIR")]
    root: PathBuf,
    /// Check the files and show the diff, but publish nothing
    #[arg(long)]
    dry_run: bool,
    /// Also delete the configs that have no file
    #[arg(long)]
    prune: bool,
    /// Do not ask, even on a terminal
    #[arg(short, long)]
    yes: bool,
    /// Do not check the syntax
    #[arg(long)]
    no_check: bool,
    #[command(flatten)]
    releasing: Releasing,
    #[command(flatten)]
    space: Space,
}

#[derive(Serialize)]
struct Step {
    #[serde(flatten)]
    name: Name,
    action: Action,
    diff: String,
    #[serde(skip)]
    change: NewChange,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Create,
    Update,
    Delete,
}

/// What differs, and what is wrong with it.
#[derive(Default)]
struct Plan {
    steps: Vec<Step>,
    problems: Vec<String>,
    bytes: usize,
}

impl Perform for Apply {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let namespace = self.space.id();
        let files = folder::files(&self.root, namespace)?;
        if files.is_empty() {
            let reason = format!(
                "{} has no config; each is a file in its group's folder, such as DEFAULT_GROUP/app.yml",
                self.root.display()
            );
            return Err(Exit::Invalid.because(reason).into());
        }
        warn_unless_known(remote, namespace).await?;
        let mut steps = self.compare(remote, files).await?;
        if steps.is_empty() {
            return remote.report(
                &json!({ "revision": null, "changes": [] }),
                &format!("nothing to change in {namespace}"),
            );
        }

        let asks =
            !self.yes && !self.dry_run && io::stdin().is_terminal() && io::stderr().is_terminal();
        // Whoever is asked has to see it.
        for Step { name, action, diff, .. } in steps.iter().filter(|_| asks || !remote.json) {
            let path = output::path(name);
            output::diff(
                asks,
                [Action::Create, Action::Delete].map(|it| (*action != it).then_some(&*path)),
                diff,
            )?;
        }
        let [created, updated, deleted] = [Action::Create, Action::Update, Action::Delete]
            .map(|action| steps.iter().filter(|it| it.action == action).count());
        let summary =
            format!("{created} new, {updated} changed and {deleted} deleted in {namespace}");
        if self.dry_run {
            return remote.report(
                &json!({ "revision": null, "changes": steps }),
                &format!("would publish {summary}"),
            );
        }
        ensure!(!asks || confirms(&summary)?, "nothing was published");

        let changes = steps.iter_mut().map(|step| std::mem::take(&mut step.change)).collect();
        let revision = self.releasing.publish(remote, &self.space, changes, !self.no_check).await;
        let revision = revision.map_err(advise(
            Exit::Conflict,
            "either somebody has published meanwhile, so look at the diff again, or you may not read that config",
        ))?;
        remote.report(
            &json!({ "revision": revision, "changes": steps }),
            &format!("published {summary} as revision {revision}"),
        )?;
        self.releasing.waiting.wait_for(remote, revision).await
    }
}

impl Apply {
    /// Holds only what differs in memory.
    async fn compare(
        &self,
        remote: &Remote,
        mut files: BTreeMap<Name, PathBuf>,
    ) -> anyhow::Result<Vec<Step>> {
        let (mut snapshot, mut plan) =
            (Snapshot::take(remote, self.space.id()).await?, Plan::default());
        let bar = output::progress("comparing", files.len() as u64);
        while let Some(config) = snapshot.next().await? {
            match files.remove(&config.name) {
                Some(path) => {
                    self.consider(&mut plan, config.name.clone(), Some(&config), &path)?;
                    bar.inc(1);
                }
                None if self.prune && folder::can_hold(&config.name) => {
                    plan.add(config.name.clone(), Some(&config), None)?;
                }
                None => {}
            }
        }
        for (name, path) in bar.wrap_iter(files.into_iter()) {
            self.consider(&mut plan, name, None, &path)?;
        }
        plan.steps.sort_by(|a, b| a.name.cmp(&b.name));
        folder::refuse_if_any(&plan.problems).map(|()| plan.steps)
    }

    fn consider(
        &self,
        plan: &mut Plan,
        name: Name,
        old: Option<&Config>,
        path: &std::path::Path,
    ) -> anyhow::Result<()> {
        let content = match read_file(path) {
            Ok(content) if old.is_some_and(|old| old.content.as_ref() == Some(&content)) => {
                return Ok(());
            }
            Ok(content) => content,
            Err(error) => {
                plan.problems.push(format!("{error:#}"));
                return Ok(());
            }
        };
        if old.and_then(|old| old.encrypted_data_key.as_ref()).is_some_and(|key| !key.is_empty()) {
            let problem = "is encrypted on the server, so publish it through its own client";
            plan.problems.push(format!("{} {problem}", path.display()));
        }
        // As the server will, but a dry run needs no right to write.
        let config_type = old.map(|old| ConfigType::from_name(&old.r#type)).unwrap_or_default();
        let format =
            Format::of(&name.data_id, &Details { config_type, ..Details::default() }, false);
        if let Some(Err(flaw)) =
            format.filter(|_| !self.no_check).map(|format| format.check(&content))
        {
            plan.problems.push(format!("{} is {flaw}", path.display()));
        }
        plan.add(name, old, Some(content))
    }
}

impl Plan {
    fn add(
        &mut self,
        name: Name,
        old: Option<&Config>,
        content: Option<String>,
    ) -> anyhow::Result<()> {
        self.bytes += content.as_ref().map_or(0, String::len);
        let (changes_max, bytes_max) = (limits::RELEASE_CHANGES_MAX, limits::COMMAND_BYTES_MAX);
        if self.steps.len() == changes_max || self.bytes > bytes_max {
            let reason = format!(
                "a release has at most {changes_max} changes and {bytes_max} bytes; apply a part of the files first"
            );
            return Err(Exit::Invalid.because(reason).into());
        }
        let before = old.and_then(|old| old.content.as_deref());
        let diff =
            Differ::new().diff(before.unwrap_or_default(), content.as_deref().unwrap_or_default());
        let action = match (old, &content) {
            (None, _) => Action::Create,
            (_, None) => Action::Delete,
            _ => Action::Update,
        };
        let if_md5 = Some(old.map(|old| old.md5.clone()).unwrap_or_default());
        let change =
            NewChange { delete: content.is_none(), content, if_md5, ..change_of(name.clone()) };
        self.steps.push(Step { name, action, diff, change });
        Ok(())
    }
}

fn confirms(summary: &str) -> io::Result<bool> {
    eprint!("Publish {}? [y/N] ", output::escaped(summary, &[]));
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
