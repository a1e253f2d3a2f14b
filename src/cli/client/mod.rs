//! The commands that work on configs, through the HTTP API alone.

mod accounts;
mod apply;
mod archive;
mod beta;
mod configs;
mod folder;
mod history;
mod migrate;
mod nacos;
mod namespaces;
mod pull;
mod rollout;
mod snapshot;
mod watch;

use clap::{Args, Subcommand};

use self::rollout::Waiting;
use super::exit::{Exit, Failure};
use super::output;
use super::remote::Remote;
use crate::api::shapes::{DEFAULT_GROUP, Name, NewChange, NewRelease};
use crate::model::ConfigKey;

#[derive(Subcommand)]
pub enum ClientCommand {
    /// Print a config
    Get(Call<configs::Get>),
    /// Publish a config
    Put(Call<configs::Put>),
    /// Delete configs, all at once
    Delete(Call<configs::Delete>),
    /// List the configs of a namespace
    List(Call<configs::List>),
    /// Print changes as they happen
    Watch(Call<watch::Watch>),
    /// List the releases of a namespace, or the changes of a config
    History(Call<history::History>),
    /// Show what a release has changed, or compare versions of a config
    Diff(Call<history::Diff>),
    /// Undo a release, or put a config back to an old version
    Rollback(Call<history::Rollback>),
    /// Show who listens to a config, or who has yet to get a release
    Listeners(Call<rollout::Listeners>),
    /// Give a new content to some clients first
    Beta(Call<beta::Beta>),
    /// Write a namespace into a folder, as GROUP/DATA_ID
    Pull(Call<pull::Pull>),
    /// Publish what differs in such a folder, as one release
    Apply(Call<apply::Apply>),
    /// Publish the configs in a zip that Nacos or quorate has exported
    Import(Call<archive::Import>),
    /// Save a namespace as a zip
    Export(Call<archive::Export>),
    /// Copy all namespaces and configs from Nacos or r-nacos
    Migrate(Call<migrate::Migrate>),
    /// List and change namespaces
    Namespace(Call<namespaces::Namespaces>),
    /// List and change users, their roles and their grants
    User(Call<accounts::Users>),
    /// List, make and revoke tokens
    Token(Call<accounts::Tokens>),
}

#[derive(Args)]
pub struct Call<T: Perform> {
    #[command(flatten)]
    own: T,
    #[command(flatten)]
    remote: Remote,
}

pub trait Perform: Args {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()>;
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(command: ClientCommand) -> anyhow::Result<()> {
    match command {
        ClientCommand::Get(call) => call.make().await,
        ClientCommand::Put(call) => call.make().await,
        ClientCommand::Delete(call) => call.make().await,
        ClientCommand::List(call) => call.make().await,
        ClientCommand::Watch(call) => call.make().await,
        ClientCommand::History(call) => call.make().await,
        ClientCommand::Diff(call) => call.make().await,
        ClientCommand::Rollback(call) => call.make().await,
        ClientCommand::Listeners(call) => call.make().await,
        ClientCommand::Beta(call) => call.make().await,
        ClientCommand::Pull(call) => call.make().await,
        ClientCommand::Apply(call) => call.make().await,
        ClientCommand::Import(call) => call.make().await,
        ClientCommand::Export(call) => call.make().await,
        ClientCommand::Migrate(call) => call.make().await,
        ClientCommand::Namespace(call) => call.make().await,
        ClientCommand::User(call) => call.make().await,
        ClientCommand::Token(call) => call.make().await,
    }
}

impl<T: Perform> Call<T> {
    async fn make(self) -> anyhow::Result<()> {
        let Err(error) = self.own.perform(&self.remote).await else { return Ok(()) };
        match error.downcast_ref::<Failure>() {
            // Such a command has printed its result.
            Some(failure) if failure.exit == Exit::Incomplete => {}
            Some(failure) if self.remote.json => output::json(&failure.problem)?,
            None if self.remote.json => {
                output::json(&serde_json::json!({ "error": format!("{error:#}") }))?;
            }
            _ => {}
        }
        Err(error)
    }
}

#[derive(Args)]
pub struct Space {
    /// The namespace's id
    #[arg(short, long, env = "QUORATE_NAMESPACE", value_name = "ID", global = true)]
    #[arg(default_value = ConfigKey::DEFAULT_NAMESPACE)]
    namespace: String,
}

impl Space {
    fn id(&self) -> &str {
        ConfigKey::namespace_spelled(self.namespace.trim())
    }
}

#[derive(Args)]
pub struct Place {
    #[command(flatten)]
    space: Space,
    /// The group of a config that is named without GROUP/ before it
    #[arg(short, long, default_value = DEFAULT_GROUP, global = true)]
    group: String,
}

impl Place {
    fn name(&self, typed: &str) -> Name {
        let (group, data_id) = typed.split_once('/').unwrap_or((&self.group, typed));
        Name {
            namespace: self.space.id().into(),
            group: group.trim().into(),
            data_id: data_id.trim().into(),
        }
    }
}

/// What every command takes that makes a release.
#[derive(Args)]
pub struct Releasing {
    /// Why, for the history
    #[arg(short, long, default_value = "", hide_default_value = true)]
    message: String,
    #[command(flatten)]
    waiting: Waiting,
}

impl Releasing {
    async fn publish(
        &self,
        remote: &Remote,
        space: &Space,
        changes: Vec<NewChange>,
        check_syntax: bool,
    ) -> anyhow::Result<u64> {
        let (namespace, message) = (space.id().into(), self.message.clone());
        remote.release("releases", &NewRelease { namespace, message, changes, check_syntax }).await
    }

    /// Says that it is `done`, and then waits for the listeners if that was asked for.
    async fn finish(&self, remote: &Remote, revision: u64, done: &str) -> anyhow::Result<()> {
        remote.report(
            &serde_json::json!({ "revision": revision }),
            &format!("{done} in revision {revision}"),
        )?;
        self.waiting.wait_for(remote, revision).await
    }
}

fn change_of(Name { group, data_id, .. }: Name) -> NewChange {
    NewChange { group, data_id, ..NewChange::default() }
}

/// Such as `1 config`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
