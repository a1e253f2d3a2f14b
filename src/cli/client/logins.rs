//! `auth`.

use anyhow::ensure;
use clap::{Args, Subcommand};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::options::Perform;
use crate::auth::{FIRST_ADMIN, random_password};
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::cli::remote::Remote;

#[derive(Args)]
pub struct Auth {
    #[command(subcommand)]
    step: AuthCommand,
}

#[derive(Subcommand)]
enum AuthCommand {
    /// Show whether logins are on
    Status,
    /// Turn logins on, on every node. The first admin gets QUORATE_PASSWORD, or else a new password, which is printed
    Enable,
    /// Turn logins off, on every node. Users, grants and tokens are kept
    Disable,
    /// Replace the key that signs logins, which ends them all. Tokens for pipelines stay
    RotateKey,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Logins {
    enabled: bool,
    has_admin: bool,
    users: Vec<String>,
    tokens: Vec<String>,
}

#[derive(Deserialize)]
struct Switched {
    unanswered: Vec<String>,
}

impl Perform for Auth {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        match self.step {
            AuthCommand::Status => {
                let status: serde_json::Value = remote.get("status", &()).await?;
                let is_on = status["auth"] == true;
                remote.report(
                    &json!({ "enabled": is_on }),
                    if is_on { "logins are on" } else { "logins are off" },
                )
            }
            AuthCommand::Enable => enable(remote).await,
            AuthCommand::Disable => {
                remote
                    .send(
                        remote.request(Method::PUT, &["auth"])?.json(&json!({ "enabled": false })),
                    )
                    .await?;
                remote.report(
                    &json!({ "enabled": false }),
                    "logins are off; a node that starts with QUORATE_AUTH=true turns them on again",
                )
            }
            AuthCommand::RotateKey => {
                remote.send(remote.request(Method::POST, &["auth", "rotate-key"])?).await?;
                remote
                    .report(&json!({}), "the signing key is new, and everybody has to log in again")
            }
        }
    }
}

async fn enable(remote: &Remote) -> anyhow::Result<()> {
    let before: Logins = remote.get("auth", &()).await?;
    let made_up = (!before.has_admin && remote.password().is_none()).then(random_password);
    let password = made_up.as_deref().or(remote.password()).filter(|_| !before.has_admin);
    let request = remote
        .request(Method::PUT, &["auth"])?
        .json(&json!({ "enabled": true, "adminPassword": password }));
    let Switched { unanswered } = remote.json(request).await.inspect_err(|error| {
        let may_be_made = matches!(Exit::of(error), Some(Exit::Unknown | Exit::Unavailable));
        if let Some(password) = made_up.as_ref().filter(|_| may_be_made) {
            output::warn(&format!(
                "if the admin {FIRST_ADMIN} has been made all the \
                 same, its password is {password}"
            ));
        }
    })?;
    if before.has_admin && !before.enabled && remote.password().is_some() {
        output::warn(
            "the admin keeps the password that it had; if that is \
             lost, see `quorate reset-admin`",
        );
    }
    let tokens = before.tokens.iter().map(|name| format!("token:{name}"));
    let known: Vec<_> =
        before.users.iter().filter(|name| *name != FIRST_ADMIN).cloned().chain(tokens).collect();
    if !before.enabled && !known.is_empty() {
        output::warn(&format!(
            "anybody could make and change accounts while logins were off, so check these: {}",
            known.join(", ")
        ));
    }
    let result = json!({ "enabled": true, "password": made_up, "unanswered": unanswered });
    if made_up.is_some() {
        eprintln!(
            "logins are on; the password of the admin \
             {FIRST_ADMIN}, which is shown only once:"
        );
    }
    remote.report(&result, made_up.as_deref().unwrap_or("logins are on"))?;
    let reason = format!(
        "{} will give stale reads and backups to anybody until it has \
         heard of this; bring it back, or stop it",
        unanswered.join(", ")
    );
    ensure!(unanswered.is_empty(), Exit::Incomplete.because(reason));
    Ok(())
}
