//! The commands that work on configs, through the HTTP API alone.

mod access_log;
mod accounts;
mod apply;
mod archive;
mod audit;
mod beta;
mod browser_login;
mod call;
mod canary;
mod configs;
mod contexts;
mod draft;
mod edit;
mod environments;
mod folder;
mod from_backup;
mod history;
mod listeners;
mod logins;
mod manifest;
mod migrate;
mod nacos;
mod namespaces;
mod options;
mod plan;
mod pull;
mod read;
mod releasing;
mod reviews;
mod rollouts;
mod service;
mod session;
mod snapshot;
mod tokens;
mod unused;
mod variants;
mod waiting;
mod watch;
mod webhooks;
mod whoami;

use clap::Subcommand;

use self::call::{Call, Local};

#[derive(Subcommand)]
pub enum ClientCommand {
    /// Print a config
    Get(Call<configs::Get>),
    /// Publish a config
    Put(Call<configs::Put>),
    /// Change a config in $VISUAL or $EDITOR
    Edit(Call<edit::Edit>),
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
    Listeners(Call<listeners::Listeners>),
    /// List the configs that no client has read or listened to for a while
    Unused(Call<unused::Unused>),
    /// List, approve and publish change requests, which --review opens
    Review(Call<reviews::Reviews>),
    /// Give a new content to some clients first: by percentage, network, label or tag
    Canary(Call<canary::Canary>),
    /// Likewise by address, as Nacos does
    Beta(Call<beta::Beta>),
    /// Follow, pause and abort staged rollouts, which --rollout starts
    Rollout(Call<rollouts::Rollouts>),
    /// Show how two namespaces differ, by config and by key
    Compare(Call<environments::Compare>),
    /// Copy configs from one namespace to another, as one release
    Promote(Call<environments::Promote>),
    /// Write a namespace into a folder, as GROUP/DATA_ID
    Pull(Call<pull::Pull>),
    /// Publish what differs in such a folder, as one release
    Apply(Call<apply::Apply>),
    /// Publish the configs in an exported zip, or in a MySQL dump of Nacos's tables
    Import(Call<archive::Import>),
    /// Save a namespace as a zip
    Export(Call<archive::Export>),
    /// List and read the configs in a backup file, or publish them again
    FromBackup(from_backup::FromBackup),
    /// Copy namespaces, configs and accounts from Nacos or r-nacos
    Migrate(Call<migrate::Migrate>),
    /// See services and their instances, and take instances offline
    Service(Call<service::ServiceCommands>),
    /// List and change namespaces
    Namespace(Call<namespaces::Namespaces>),
    /// Name clusters, and choose the one that commands go to
    Context(Local<contexts::ContextCommands>),
    /// Log in, through the cluster's OIDC provider if it has one, and save the token for later commands
    Login(Call<session::Login>),
    /// End the saved login
    Logout(Call<session::Logout>),
    /// Show who you are and what you may do, and why a request is allowed or refused
    Whoami(Call<whoami::Whoami>),
    /// Turn logins on or off, or end them all
    Auth(Call<logins::Auth>),
    /// List and change users, their roles and their grants
    User(Call<accounts::Users>),
    /// List, make and revoke tokens
    Token(Call<tokens::Tokens>),
    /// List who has done what, from the audit trail
    Audit(Call<audit::Audit>),
    /// Choose the configs whose reads go to the access log
    AccessLog(Call<access_log::AccessLog>),
    /// List, make and test webhooks
    Webhook(Call<webhooks::Webhooks>),
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(command: ClientCommand) -> anyhow::Result<()> {
    match command {
        ClientCommand::Get(call) => call.make().await,
        ClientCommand::Put(call) => call.make().await,
        ClientCommand::Edit(call) => call.make().await,
        ClientCommand::Delete(call) => call.make().await,
        ClientCommand::List(call) => call.make().await,
        ClientCommand::Watch(call) => call.make().await,
        ClientCommand::History(call) => call.make().await,
        ClientCommand::Diff(call) => call.make().await,
        ClientCommand::Rollback(call) => call.make().await,
        ClientCommand::Listeners(call) => call.make().await,
        ClientCommand::Beta(call) => call.make().await,
        ClientCommand::Unused(call) => call.make().await,
        ClientCommand::Review(call) => call.make().await,
        ClientCommand::Canary(call) => call.make().await,
        ClientCommand::Rollout(call) => call.make().await,
        ClientCommand::Compare(call) => call.make().await,
        ClientCommand::Promote(call) => call.make().await,
        ClientCommand::Webhook(call) => call.make().await,
        ClientCommand::Pull(call) => call.make().await,
        ClientCommand::Apply(call) => call.make().await,
        ClientCommand::Import(call) => call.make().await,
        ClientCommand::Export(call) => call.make().await,
        ClientCommand::Migrate(call) => call.make().await,
        ClientCommand::Service(call) => call.make().await,
        ClientCommand::Namespace(call) => call.make().await,
        ClientCommand::Auth(call) => call.make().await,
        ClientCommand::User(call) => call.make().await,
        ClientCommand::Token(call) => call.make().await,
        ClientCommand::Login(call) => call.make().await,
        ClientCommand::Logout(call) => call.make().await,
        ClientCommand::Whoami(call) => call.make().await,
        ClientCommand::AccessLog(call) => call.make().await,
        ClientCommand::Audit(call) => call.make().await,
        ClientCommand::Context(command) => command.run(),
        ClientCommand::FromBackup(command) => command.run().await,
    }
}
