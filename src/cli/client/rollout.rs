//! `listeners`, and `--wait`.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use clap::Args;
use reqwest::Method;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::nacos;
use super::options::{Perform, Place};
use super::read::fetch;
use crate::api::shapes::{Pending, RefusedListen, RefusedListens, Rollout, Shielded};
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::cli::output::counted;
use crate::cli::remote::Remote;

const PAUSE: Duration = Duration::from_millis(250);

/// The listeners of a node that has died have come to the others well within this time. One that is
/// only silent may be holding its own, so it is waited for.
const DEAD_NODE_TIME: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct Waiting {
    /// Return once all listeners have the new content
    #[arg(long)]
    wait: bool,
    /// How long to wait for them
    #[arg(long, default_value = "2m", value_parser = humantime::parse_duration, requires = "wait")]
    timeout: Duration,
}

impl Waiting {
    pub async fn wait_for(&self, remote: &Remote, revision: u64) -> anyhow::Result<()> {
        if !self.wait {
            return Ok(());
        }
        let (start, bar) = (Instant::now(), output::progress("listeners", 0));
        let is_done = |it: &Rollout| {
            it.complete
                || it.pending.is_empty()
                    && it.unanswered == it.down
                    && start.elapsed() >= DEAD_NODE_TIME
        };
        // Twice, since a listener that is between two polls or two nodes is in no count.
        let mut was_done = false;
        let lacking = loop {
            let answer = rollout(remote, revision).await;
            let is_confirmed = std::mem::replace(&mut was_done, answer.as_ref().is_ok_and(is_done));
            let lacking = match answer {
                Ok(it) if was_done && is_confirmed => {
                    drop(bar);
                    warn_of_left_out(&it);
                    eprintln!("{} confirmed", counted(it.confirmed as usize, "listener"));
                    return Ok(());
                }
                Ok(_) if was_done => {
                    sleep(PAUSE).await;
                    continue;
                }
                Ok(it) => {
                    bar.set_length(it.listeners);
                    bar.set_position(it.confirmed);
                    let addresses = it.pending.iter().take(10).map(|it| it.address.to_string());
                    format!(
                        "{} are missing",
                        Vec::from_iter(addresses.chain(it.unanswered)).join(", ")
                    )
                }
                Err(error) if Exit::of(&error) == Some(Exit::Unavailable) => error.to_string(),
                Err(error) => break error.to_string(),
            };
            if start.elapsed() >= self.timeout {
                break lacking;
            }
            sleep(PAUSE).await;
        };
        let reason = format!(
            "revision {revision} is published, but not all listeners have confirmed it: \
             {lacking}; see `quorate listeners --revision {revision}`"
        );
        Err(Exit::Incomplete.because(reason).into())
    }
}

async fn rollout(remote: &Remote, revision: u64) -> anyhow::Result<Rollout> {
    remote.get(&format!("releases/{revision}/rollout"), &()).await
}

/// Of the listeners that are in none of a rollout's counts.
fn warn_of_left_out(rollout: &Rollout) {
    warn_of(&rollout.unanswered);
    for Shielded { subject, count } in &rollout.shielded {
        let (listeners, path) = (counted(*count as usize, "listener"), output::path(&subject.name));
        output::warn(&format!(
            "the {} of {path} keeps this release from {listeners}",
            subject.variant
        ));
    }
    rollout.refused.iter().for_each(warn_of_refused);
}

fn warn_of_refused(RefusedListen { name, address, reason }: &RefusedListen) {
    output::warn(&format!(
        "{address} asks to listen to {}, and is refused: {reason}",
        output::path(name)
    ));
}

fn warn_of(unanswered: &[String]) {
    if !unanswered.is_empty() {
        output::warn(&format!("the listeners of {} could not be counted", unanswered.join(", ")));
    }
}

#[derive(Args)]
pub struct Listeners {
    #[arg(value_name = "[GROUP/]DATA_ID", required_unless_present_any = ["revision", "refused"])]
    config: Option<String>,
    /// Show how far this release has reached instead
    #[arg(long, conflicts_with = "config")]
    revision: Option<u64>,
    /// Show the listens that are refused instead, in all namespaces
    #[arg(long, conflicts_with_all = ["config", "revision"])]
    refused: bool,
    #[command(flatten)]
    place: Place,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Census {
    listeners_status: BTreeMap<String, String>,
    unreachable: Vec<String>,
    #[serde(default)]
    refused: Vec<RefusedListen>,
}

#[derive(Serialize)]
struct Listener {
    address: String,
    md5: String,
    /// `current`, `beta` or `other`.
    has: &'static str,
}

impl Perform for Listeners {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        if self.refused {
            return show_refused(remote).await;
        }
        if let Some(revision) = self.revision {
            return show_rollout(remote, &rollout(remote, revision).await?);
        }
        let name = self.place.name(&self.config.unwrap_or_default());
        let md5_of = async |beta| match fetch(remote, &name, beta, None).await {
            Err(error) if Exit::of(&error) == Some(Exit::NotFound) => Ok(None),
            found => found.map(|config| Some(config.md5)),
        };
        let (main, beta) = (md5_of(false).await?.unwrap_or_default(), md5_of(true).await?);
        let key = [
            ("namespaceId", &name.namespace),
            ("groupName", &name.group),
            ("dataId", &name.data_id),
        ];
        let request =
            nacos::request(remote, Method::GET, "admin/cs/config/listener").await?.query(&key);
        let report: Census = nacos::data(remote, request).await?;
        if report.listeners_status.is_empty() {
            super::namespaces::require(remote, &name.namespace).await?;
        }
        warn_of(&report.unreachable);
        report.refused.iter().for_each(warn_of_refused);
        let listener = |(address, md5): (String, String)| {
            let has = match Some(&md5) {
                _ if md5 == main => "current",
                md5 if md5 == beta.as_ref() => "beta",
                _ => "other",
            };
            Listener { address, md5, has }
        };
        let listeners: Vec<_> = report.listeners_status.into_iter().map(listener).collect();
        remote.report_all(&listeners, "ADDRESS\tHAS\tMD5", |it| {
            [it.address.clone(), it.has.into(), it.md5.clone()]
        })
    }
}

async fn show_refused(remote: &Remote) -> anyhow::Result<()> {
    let RefusedListens { refused, unanswered } = remote.get("refused-listens", &()).await?;
    warn_of(&unanswered);
    remote.report_all(&refused, "ADDRESS\tNAMESPACE\tCONFIG\tREASON", |it| {
        [
            it.address.to_string(),
            it.name.namespace.clone(),
            output::path(&it.name),
            it.reason.clone(),
        ]
    })
}

fn show_rollout(remote: &Remote, rollout: &Rollout) -> anyhow::Result<()> {
    let Rollout { revision, confirmed, listeners, pending, .. } = rollout;
    warn_of_left_out(rollout);
    remote.report(
        rollout,
        &format!(
            "{confirmed} of {} confirmed revision {revision}",
            counted(*listeners as usize, "listener")
        ),
    )?;
    let row = |it: &Pending| {
        [
            it.address.to_string(),
            output::path(&it.name),
            it.count.to_string(),
            it.protocol.clone(),
            it.node.clone(),
            it.md5.clone(),
        ]
    };
    if !remote.json && !pending.is_empty() {
        output::table("PENDING\tCONFIG\tCLIENTS\tOVER\tNODE\tMD5", pending.iter().map(row))?;
    }
    Ok(())
}
