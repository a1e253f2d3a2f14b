use std::net::IpAddr;

use clap::{Args, Subcommand};

use super::configs::{Content, fetch};
use super::{Perform, Place, Releasing, change_of};
use crate::api::shapes::{Name, NewChange, Promotion};
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::cli::remote::Remote;
use crate::model::Differ;

#[derive(Args)]
pub struct Beta {
    #[command(subcommand)]
    step: Step,
    #[command(flatten)]
    place: Place,
}

#[derive(Subcommand)]
enum Step {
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
        let (Step::Start { config, .. }
        | Step::Show { config }
        | Step::Promote { config, .. }
        | Step::Stop { config, .. }) = &self.step;
        let (name, space) = (self.place.name(config), &self.place.space);
        let path = output::path(&name);
        let (releasing, revision, done) = match self.step {
            Step::Show { .. } => return show(remote, &name).await,
            Step::Start { content, to, releasing, .. } => {
                let change = NewChange {
                    content: Some(content.read()?),
                    beta_ips: Some(to),
                    ..change_of(name)
                };
                let revision =
                    releasing.publish(remote, space, vec![change], !content.no_check).await?;
                (releasing, revision, "published")
            }
            Step::Promote { no_check, releasing, .. } => {
                let (Name { namespace, group, data_id }, message) =
                    (name, releasing.message.clone());
                let promotion = Promotion {
                    namespace,
                    group,
                    data_id,
                    if_md5: None,
                    message,
                    check_syntax: !no_check,
                };
                (releasing, remote.release("config/promote", &promotion).await?, "promoted")
            }
            Step::Stop { releasing, .. } => {
                fetch(remote, &name, true, None).await?;
                let change = NewChange { delete: true, beta: true, ..change_of(name) };
                let revision = releasing.publish(remote, space, vec![change], false).await?;
                (releasing, revision, "stopped")
            }
        };
        releasing.finish(remote, revision, &format!("{done} the beta of {path}")).await
    }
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
