use std::net::IpAddr;

use clap::{Args, Subcommand};

use super::configs::Content;
use super::namespaces;
use super::options::{Perform, Place, change_of};
use super::read::fetch;
use super::releasing::{Forcing, Releasing};
use crate::api::shapes::{Name, NewChange, Promotion};
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::cli::remote::Remote;
use crate::config::Differ;

#[derive(Args)]
pub struct Beta {
    #[command(subcommand)]
    step: BetaCommand,
    #[command(flatten)]
    place: Place,
}

#[derive(Subcommand)]
enum BetaCommand {
    /// Publish a content for the clients at some addresses
    Start {
        #[arg(value_name = "[GROUP/]DATA_ID")]
        config: String,
        #[command(flatten)]
        content: Content,
        /// Their addresses. `quorate listeners` shows who is there
        #[arg(long, value_name = "IP[,IP...]", value_delimiter = ',', required = true)]
        #[arg(value_parser = |text: &str| text.trim().parse::<IpAddr>())]
        to: Vec<IpAddr>,
        /// Only if this revision wrote the beta last. With 0, only if there is none
        #[arg(long, value_name = "REVISION")]
        if_revision: Option<u64>,
        #[command(flatten)]
        releasing: Releasing,
    },
    /// Show who gets the beta, and how it differs
    Show {
        #[arg(value_name = "[GROUP/]DATA_ID")]
        config: String,
    },
    /// Give everybody the beta's content
    Promote {
        #[arg(value_name = "[GROUP/]DATA_ID")]
        config: String,
        /// Do not check the syntax
        #[arg(long)]
        no_check: bool,
        /// Only if this revision wrote the beta last
        #[arg(long, value_name = "REVISION")]
        if_revision: Option<u64>,
        #[command(flatten)]
        forcing: Forcing,
        #[command(flatten)]
        releasing: Releasing,
    },
    /// Give its clients the main content again
    Stop {
        #[arg(value_name = "[GROUP/]DATA_ID")]
        config: String,
        #[command(flatten)]
        releasing: Releasing,
    },
}

impl Perform for Beta {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let (BetaCommand::Start { config, .. }
        | BetaCommand::Show { config }
        | BetaCommand::Promote { config, .. }
        | BetaCommand::Stop { config, .. }) = &self.step;
        let (name, space) = (self.place.name(config), &self.place.space);
        let path = output::path(&name);
        let (releasing, revision, done) = match self.step {
            BetaCommand::Show { .. } => return show(remote, &name).await,
            BetaCommand::Start { content, to, if_revision, releasing, .. } => {
                namespaces::require(remote, space.id()).await?;
                let if_revision = match if_revision {
                    None => replaced(remote, &name).await?,
                    stated => stated,
                };
                let change = NewChange {
                    content: Some(content.read()?),
                    beta_ips: Some(to),
                    if_revision,
                    ..change_of(name)
                };
                let revision =
                    releasing.publish(remote, space.id(), vec![change], !content.no_check).await?;
                (releasing, revision, "published")
            }
            BetaCommand::Promote { no_check, if_revision, forcing, releasing, .. } => {
                let promote = async |force, up_to_revision| {
                    let (Name { namespace, group, data_id }, message) =
                        (name.clone(), releasing.message.clone());
                    let promotion = Promotion {
                        namespace,
                        group,
                        data_id,
                        if_md5: None,
                        if_revision,
                        if_main_revision: None,
                        force,
                        up_to_revision,
                        message,
                        check_syntax: !no_check,
                    };
                    remote.release("config/promote", &promotion).await
                };
                let revision = forcing.make(promote).await?;
                (releasing, revision, "promoted")
            }
            BetaCommand::Stop { releasing, .. } => {
                let if_revision = Some(fetch(remote, &name, true, None).await?.revision);
                let change = NewChange { delete: true, beta: true, if_revision, ..change_of(name) };
                let revision = releasing.publish(remote, space.id(), vec![change], false).await?;
                (releasing, revision, "stopped")
            }
        };
        releasing.finish(remote, space, revision, &format!("{done} the beta of {path}")).await
    }
}

/// The revision of the beta that a new one takes the place of, which it also warns of. `None` for a
/// caller that may not read it.
async fn replaced(remote: &Remote, name: &Name) -> anyhow::Result<Option<u64>> {
    let beta = match fetch(remote, name, true, None).await {
        Err(error) if Exit::of(&error) == Some(Exit::NotFound) => return Ok(Some(0)),
        Err(error) if Exit::of(&error) == Some(Exit::Denied) => return Ok(None),
        found => found?,
    };
    let addresses: Vec<_> = beta.beta_ips.iter().map(IpAddr::to_string).collect();
    output::warn(&format!(
        "this replaces the beta of revision {}, for {}; `quorate rollback` can bring it back",
        beta.revision,
        addresses.join(", ")
    ));
    Ok(Some(beta.revision))
}

async fn show(remote: &Remote, name: &Name) -> anyhow::Result<()> {
    let beta = fetch(remote, name, true, None).await?;
    let addresses: Vec<_> = beta.beta_ips.iter().map(IpAddr::to_string).collect();
    remote.report(
        &beta,
        &format!("for {}, since revision {}", addresses.join(", "), beta.revision),
    )?;
    if remote.json {
        return Ok(());
    }
    let main = match fetch(remote, name, false, None).await {
        Err(error) if Exit::of(&error) == Some(Exit::NotFound) => None,
        found => found?.content,
    };
    let hunks =
        Differ::new().diff(main.as_deref().unwrap_or_default(), &beta.content.unwrap_or_default());
    let path = output::path(name);
    Ok(output::diff(false, [main.and(Some(&path)), Some(&format!("{path} (beta)"))], &hunks)?)
}
