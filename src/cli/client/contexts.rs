//! `context`.

use std::path;

use anyhow::ensure;
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;

use super::call::PerformLocally;
use crate::api::read_pem;
use crate::cli::connection::Target;
use crate::cli::contexts::{Contexts, NamedContext};
use crate::cli::exit::Exit;
use crate::cli::{output, saved_logins};
use crate::model::check_name;

const NAME_CHARS_MAX: usize = 64;

#[derive(Args)]
pub struct ContextCommands {
    #[command(subcommand)]
    step: ContextCommand,
}

#[derive(Subcommand)]
enum ContextCommand {
    /// Show the contexts, and who has logged in to each
    List,
    /// Save --server, --username and the TLS flags under a name
    Create {
        name: String,
        /// Even if the name is taken. The login of the earlier context is forgotten
        #[arg(long)]
        replace: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Choose the context of the commands that have neither --context nor --server
    Use {
        #[arg(required_unless_present = "none")]
        name: Option<String>,
        /// Choose none, so that they go to 127.0.0.1:8848
        #[arg(long, conflicts_with = "name")]
        none: bool,
    },
    /// Forget a context and its login
    Delete { name: String },
}

impl PerformLocally for ContextCommands {
    fn perform(self, json: bool) -> anyhow::Result<()> {
        let done = match self.step {
            ContextCommand::List => return list(json),
            ContextCommand::Create { name, replace, target } => {
                create(name.trim(), target, replace)?
            }
            ContextCommand::Use { name, none } => choose(name.as_deref().filter(|_| !none))?,
            ContextCommand::Delete { name } => delete(name.trim())?,
        };
        Ok(output::report(json, &json!({}), &done)?)
    }
}

fn list(json: bool) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Row {
        name: String,
        current: bool,
        login: Option<String>,
        #[serde(flatten)]
        target: Target,
    }
    let (all, mut rows) = (Contexts::load()?, Vec::new());
    for name in all.by_name.keys() {
        let context = all.get(name)?;
        let login = context.login_slot().load()?.map(|it| it.name);
        let current = all.current.as_ref() == Some(name);
        rows.push(Row { name: context.name, current, login, target: context.target });
    }
    Ok(output::report_all(json, &rows, "CONTEXT\tCURRENT\tLOGIN\tSERVERS", |row| {
        [
            row.name.clone(),
            if row.current { "yes" } else { "no" }.into(),
            row.login.clone().unwrap_or("-".into()),
            row.target.servers.clone().map(String::from).unwrap_or_default(),
        ]
    })?)
}

fn create(name: &str, mut target: Target, may_replace: bool) -> anyhow::Result<String> {
    check_name("context", name, NAME_CHARS_MAX)
        .map_err(|invalid| Exit::Invalid.because(invalid.to_string()))?;
    let no_servers = || Exit::Invalid.because("give the nodes of the cluster with --server");
    let servers = target.servers.clone().ok_or_else(no_servers)?;
    let files = [&mut target.ca_cert, &mut target.client_cert, &mut target.client_key];
    for file in files.into_iter().flatten() {
        read_pem(file)?;
        // It will be used from other folders.
        *file = path::absolute(&*file)?;
    }
    Contexts::update(|all| {
        if let Ok(earlier) = all.get(name) {
            let reason = format!(
                "the context {name} exists, for {}; pass --replace, or choose another name",
                earlier.servers
            );
            ensure!(may_replace, Exit::Conflict.because(reason));
            forget_login(&earlier)?;
        }
        all.by_name.insert(name.into(), target);
        Ok(())
    })?;
    Ok(format!("saved the context {name}, for {servers}"))
}

fn choose(name: Option<&str>) -> anyhow::Result<String> {
    let chosen = name.map(|name| Contexts::load()?.get(name.trim())).transpose()?;
    Contexts::update(|all| {
        all.current = chosen.as_ref().map(|it| it.name.clone());
        Ok(())
    })?;
    for variable in ["QUORATE_CONTEXT", "QUORATE_SERVER"] {
        if std::env::var_os(variable).is_some() {
            output::warn(&format!("{variable} is set, and wins over this choice"));
        }
    }
    Ok(match chosen {
        Some(it) => format!("using the context {}, for {}", it.name, it.servers),
        None => "using no context".into(),
    })
}

fn delete(name: &str) -> anyhow::Result<String> {
    Contexts::update(|all| {
        forget_login(&all.get(name)?)?;
        all.by_name.remove(name);
        if all.current.as_deref() == Some(name) {
            output::warn("it was in use, so choose another with `quorate context use`");
        }
        Ok(())
    })?;
    Ok(format!("deleted the context {name}"))
}

fn forget_login(context: &NamedContext) -> anyhow::Result<()> {
    context.login_slot().load()?.as_ref().map_or(Ok(()), saved_logins::forget)
}
