use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, Subcommand};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::accounts::{Grant, spell};
use super::options::Perform;
use super::read::read_input;
use crate::cli::remote::Remote;

#[derive(Args)]
pub struct Tokens {
    #[command(subcommand)]
    step: TokenStep,
}

#[derive(Subcommand)]
enum TokenStep {
    /// Show the tokens
    List,
    /// Make a token, and print it. It is never shown again
    Create {
        name: String,
        /// What it may do, as in dev:*:*=rw, dev:SECRETS:*=deny or *=backup. May be repeated
        #[arg(long = "grant", value_name = "RESOURCE=ACTION", required_unless_present = "admin")]
        grants: Vec<Grant>,
        /// It may do everything
        #[arg(long, conflicts_with = "grants")]
        admin: bool,
        /// How long it lasts, as in 90d [default: for ever]
        #[arg(long)]
        ttl: Option<String>,
        #[command(flatten)]
        trust: Trust,
    },
    /// Revoke a token
    Delete { name: String },
}

#[derive(Args)]
struct Trust {
    /// Make no secret. A pipeline gets the rights for an ID token of this issuer, with `quorate login --as`
    #[arg(long, value_name = "URL", requires_all = ["audience", "claims"])]
    issuer: Option<String>,
    /// Whom that ID token must be for
    #[arg(long, requires = "issuer")]
    audience: Option<String>,
    /// What a claim must match, as in sub=repo:org/app:*. May be repeated
    #[arg(long = "claim", value_name = "NAME=PATTERN", requires = "issuer", value_parser = claim)]
    claims: Vec<(String, String)>,
    /// The issuer's JWK set, if the nodes cannot ask it for that. - for standard input
    #[arg(long, value_name = "FILE", requires = "issuer")]
    keys: Option<PathBuf>,
}

fn claim(text: &str) -> Result<(String, String), &'static str> {
    let (name, pattern) = text.split_once('=').ok_or("it must be NAME=PATTERN")?;
    Ok((name.trim().into(), pattern.into()))
}

impl Trust {
    fn to_json(&self) -> anyhow::Result<Option<Value>> {
        let Some(issuer) = &self.issuer else { return Ok(None) };
        let read = |path: &PathBuf| {
            let keys =
                serde_json::from_str::<Value>(read_input(path)?.trim_start_matches('\u{feff}'));
            keys.with_context(|| format!("{path:?} is not JSON"))
        };
        let keys = self.keys.as_ref().map(read).transpose()?;
        let claims = std::collections::BTreeMap::from_iter(self.claims.clone());
        anyhow::ensure!(
            claims.len() == self.claims.len(),
            "a claim is named twice; make a token for each"
        );
        Ok(Some(
            json!({ "issuer": issuer, "audience": self.audience, "claims": claims, "keys": keys }),
        ))
    }
}

impl Perform for Tokens {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        match self.step {
            TokenStep::List => {
                let tokens: Vec<Value> = remote.get("tokens", &()).await?;
                remote.report_all(&tokens, "TOKEN\tMADE BY\tEXPIRES\tGRANTS", row)
            }
            TokenStep::Create { name, grants, admin, ttl, trust } => {
                let trust = trust.to_json()?;
                let body = json!({ "name": name, "grants": grants, "admin": admin, "ttl": ttl, "trust": trust });
                let made: Value =
                    remote.json(remote.request(Method::POST, &["tokens"])?.json(&body)).await?;
                for grant in &grants {
                    grant.warn_if_idle(remote).await;
                }
                let how =
                    format!("a pipeline gets it with `quorate login --as {name} --id-token FILE`");
                remote.report(&made, made["token"].as_str().unwrap_or(&how))
            }
            TokenStep::Delete { name } => {
                remote.send(remote.request(Method::DELETE, &["tokens", &name])?).await?;
                remote.report(&json!({}), &format!("revoked the token {name}"))
            }
        }
    }
}

fn row(token: &Value) -> [String; 4] {
    let [name, by, expires] =
        ["name", "created_by", "expires_at"].map(|it| token[it].as_str().unwrap_or("-").into());
    let mut grants = match token["admin"] == true {
        true => "everything".into(),
        false => spell(&Vec::deserialize(&token["grants"]).unwrap_or_default()),
    };
    if let Some(issuer) = token["trust"]["issuer"].as_str() {
        grants += &format!(", for {issuer} with {}", token["trust"]["claims"]);
    }
    [name, by, expires, grants]
}
