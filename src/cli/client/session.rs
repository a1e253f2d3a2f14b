//! `login` and `logout`.

use std::io;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::options::Perform;
use super::{browser_login, nacos};
use crate::api::shapes::{Identity, Providers, Session};
use crate::auth::TOKEN_PREFIX;
use crate::cli::exit::Exit;
use crate::cli::remote::Remote;
use crate::cli::saved_logins::SavedLogin;
use crate::cli::{output, saved_logins};

#[derive(Args)]
pub struct Login {
    /// Use a password, although the cluster has an OIDC provider
    #[arg(long)]
    no_sso: bool,
    /// Where on 127.0.0.1 the provider sends the browser back to
    #[arg(long, default_value_t = 18848)]
    port: u16,
    /// For a pipeline: the token whose rights to get, which trusts the issuer of --id-token
    #[arg(
        long = "as",
        value_name = "TOKEN_NAME",
        requires = "id_token",
        conflicts_with = "no_sso"
    )]
    token_name: Option<String>,
    /// A file with the pipeline's ID token, or - for standard input
    #[arg(long, value_name = "FILE", requires = "token_name")]
    id_token: Option<PathBuf>,
    /// Print the token instead of saving it
    #[arg(long)]
    print: bool,
}

impl Perform for Login {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let stranger = &remote.with_token(None);
        let status: serde_json::Value = stranger.get("status", &()).await?;
        ensure!(status["auth"] == true, "logins are off, so nobody needs one");
        let wants_password = self.no_sso || remote.password().is_some();
        let session = match self.token_name.zip(self.id_token) {
            Some((name, file)) => exchange(stranger, &name, file).await?,
            None if !wants_password && stranger.get::<Providers>("sso", &()).await?.oidc => {
                browser_login::log_in(stranger, self.port).await?
            }
            None => by_password(stranger, remote.password()).await?,
        };
        if self.print {
            return remote.report(&session, &session.token);
        }
        let Session { token, name, admin, ttl } = session;
        remote.login_slot.save(&SavedLogin { name: name.clone(), token })?;
        let lifetime = humantime::format_duration(std::time::Duration::from_secs(ttl));
        let result = json!({ "name": name, "admin": admin, "ttl": ttl });
        remote.report(&result, &format!("logged in as {name}, for {lifetime}"))
    }
}

async fn exchange(remote: &Remote, name: &str, file: PathBuf) -> anyhow::Result<Session> {
    let text = match file.as_os_str() == "-" {
        true => io::read_to_string(io::stdin()),
        false => std::fs::read_to_string(&file),
    };
    // Its name is left out, since it may be the token itself.
    let text = text.context("cannot read --id-token, which takes a file or -")?;
    let body = json!({ "idToken": text.trim_start_matches('\u{feff}').trim() });
    remote
        .json(
            remote
                .request(
                    Method::POST,
                    &["tokens", name.trim().trim_start_matches(TOKEN_PREFIX), "exchange"],
                )?
                .json(&body),
        )
        .await
}

async fn by_password(remote: &Remote, given: Option<&str>) -> anyhow::Result<Session> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Answer {
        access_token: String,
        token_ttl: u64,
    }
    let user = remote.username();
    let password = match given {
        Some(password) => password.into(),
        None if output::is_attended() => output::ask_secret(&format!("Password of {user}"))?,
        None => Err(Exit::Invalid.because("there is no terminal to ask on; set QUORATE_PASSWORD"))?,
    };
    let request = nacos::request(remote, Method::POST, "auth/user/login").await?;
    let Answer { access_token: token, token_ttl: ttl } =
        remote.json(request.form(&[("username", user), ("password", &password)])).await?;
    let identity: Identity = remote.with_token(Some(token.clone())).get("whoami", &()).await?;
    Ok(Session { token, name: identity.name.unwrap_or_default(), admin: identity.admin, ttl })
}

#[derive(Args)]
pub struct Logout {}

impl Perform for Logout {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let none = || Exit::NotFound.because(format!("no login is saved for {}", remote.server()));
        let login = remote.login_slot.load()?.ok_or_else(none)?;
        if login.name.starts_with(TOKEN_PREFIX) {
            saved_logins::forget(&login)?;
            return remote
                .report(&json!({}), "forgot the token, which stays valid until it expires");
        }
        let holder = remote.with_token(Some(login.token.clone()));
        match holder.send(holder.request(Method::POST, &["logout"])?).await {
            // It has ended already.
            Err(error) if Exit::of(&error) == Some(Exit::Denied) => {}
            result => drop(result.context("the login is still valid, and still saved")?),
        }
        saved_logins::forget(&login)?;
        remote.report(&json!({}), "logged out")
    }
}
