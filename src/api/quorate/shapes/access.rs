//! Grants, logins and who somebody is.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::auth;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    /// Such as `dev:*:*`.
    pub resource: String,
    /// `r`, `w`, `rw`, `deny` or `backup`.
    pub action: String,
}

impl From<&auth::Grant> for Grant {
    fn from(grant: &auth::Grant) -> Self {
        Self { resource: grant.resource.to_string(), action: grant.action.letters().into() }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ImportedUser {
    pub name: String,
    /// bcrypt, as Nacos stores it, with a cost of at most 12.
    pub password_hash: String,
    #[serde(default)]
    pub roles: BTreeSet<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportedRole {
    pub name: String,
    pub grants: Vec<Grant>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    /// Null while logins are off.
    pub name: Option<String>,
    /// `local`, `oidc`, `ldap`, `token` or `anonymous`.
    pub source: String,
    pub admin: bool,
    pub expires_at: Option<String>,
    pub roles: Vec<String>,
    pub grants: Vec<Rule>,
    /// For reading and for writing what was asked about.
    pub verdicts: Vec<Decision>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Rule {
    /// Null for a token's.
    pub role: Option<String>,
    pub resource: String,
    pub action: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AccessDecision")]
pub struct Decision {
    /// `read` or `write`.
    pub action: String,
    pub allowed: bool,
    pub because: Reason,
    pub rule: Option<Rule>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    LoginsOff,
    Admin,
    Granted,
    Denied,
    NoGrant,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct LoggedReads {
    pub patterns: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Providers {
    pub oidc: bool,
    pub ldap: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct LoginAttempt {
    /// Where to send the browser.
    pub url: String,
    /// The browser must come back with this.
    pub state: String,
    /// To be kept secret until then.
    pub verifier: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Session {
    pub token: String,
    pub name: String,
    pub admin: bool,
    /// In seconds.
    pub ttl: u64,
}

impl From<auth::Login> for Session {
    fn from(auth::Login { name, token, lifetime, is_admin }: auth::Login) -> Self {
        Self { token: token.0, name, admin: is_admin, ttl: lifetime.as_secs() }
    }
}
