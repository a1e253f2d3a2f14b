//! Who may do what: users, their roles, the roles' grants, and tokens for pipelines.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use super::grant::{Grant, Resource};
use super::imported_hash;
use super::rights::Rights;
use crate::model::{Author, Hidden, Invalid, PasswordHash, Timestamp, limits};

pub const FIRST_ADMIN: &str = "nacos";

/// It has no grants, and needs none.
pub const ADMIN_ROLE: &str = "ROLE_ADMIN";

/// Stands before a token's name wherever a user's could stand.
pub const TOKEN_PREFIX: &str = "token:";

/// Likewise before the names of users whom a provider vouches for.
pub const OIDC_PREFIX: &str = "oidc:";
pub const LDAP_PREFIX: &str = "ldap:";

/// The SHA-256 of a token, which is random and too long to guess.
pub type TokenDigest = Hidden<[u8; 32]>;

pub type SigningKey = Hidden<[u8; 32]>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub name: String,
    /// A provider's user has no hash here, but a random word, a space, and the provider's id for
    /// that person. It is signed into logins like a hash, and no password matches it.
    pub password: PasswordHash,
    pub roles: BTreeSet<String>,
}

impl User {
    pub fn external(name: String, subject: &str, roles: BTreeSet<String>) -> Self {
        let password = Hidden(format!("{:032x} {subject}", rand::random::<u128>()).into());
        Self { name, password, roles }
    }

    /// The provider's id for it, unless it is a local user.
    pub fn subject(&self) -> Option<&str> {
        Some(self.password.0.split_once(' ')?.1)
    }

    /// Logins and approvals hold for as long as this stays the same.
    pub fn password_stamp(&self) -> &str {
        imported_hash::stamp(&self.password)
    }

    pub fn is_admin(&self) -> bool {
        self.roles.contains(ADMIN_ROLE)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApiToken {
    pub name: String,
    pub digest: TokenDigest,
    pub is_admin: bool,
    pub grants: Arc<[Grant]>,
    pub expires_at: Option<Timestamp>,
    pub created_by: Author,
}

/// Lets a token be had for an ID token of an issuer, instead of for a secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrustedIssuer {
    pub issuer: String,
    pub audience: String,
    /// What each claim has to match. `*` stands for any text.
    pub claims: BTreeMap<String, String>,
    /// A JWK set in JSON. Without it, the issuer is asked for its keys.
    pub keys: Option<String>,
}

/// The logins of one user that have been ended, each known by when it would have expired.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Logouts {
    /// Every login that expires by this time is ended. It covers those dropped from `expiries`.
    floor: u64,
    expiries: BTreeSet<u64>,
}

impl Logouts {
    pub fn add(&mut self, expires_at: Timestamp) {
        self.expiries.insert(expires_at.0);
        if self.expiries.len() > limits::LOGOUTS_KEPT {
            self.floor = self.expiries.pop_first().unwrap_or(0).max(self.floor);
        }
    }

    pub fn include(&self, expires_at: Timestamp) -> bool {
        expires_at.0 <= self.floor || self.expiries.contains(&expires_at.0)
    }
}

/// One row of the table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AccessRecord {
    SigningKey(SigningKey),
    User(Arc<User>),
    Role(String, Arc<[Grant]>),
    Token(Arc<ApiToken>),
    Logins(bool),
    Logouts(String, Arc<Logouts>),
    Revision(u64),
    Issuer(String, Arc<TrustedIssuer>),
    LoggedReads(Vec<Resource>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AccessRow {
    SigningKey,
    User(String),
    Role(String),
    Token(TokenDigest),
    Logins,
    Logouts(String),
    Revision,
    Issuer(String),
    LoggedReads,
}

/// All accounts, in memory. A change makes a new copy, so a request sees one state throughout.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Access {
    /// Whether callers have to log in. `None` until a command has set it.
    pub logins: Option<bool>,
    /// By user.
    pub logouts: BTreeMap<String, Arc<Logouts>>,
    /// Signs the tokens of logins. It exists before the first user does.
    pub signing_key: Option<SigningKey>,
    pub users: BTreeMap<String, Arc<User>>,
    /// The grants of each role that has any.
    pub roles: BTreeMap<String, Arc<[Grant]>>,
    pub tokens: BTreeMap<TokenDigest, Arc<ApiToken>>,
    /// By the name of the token.
    pub issuers: BTreeMap<String, Arc<TrustedIssuer>>,
    /// The configs whose reads go to the access log.
    pub logged_reads: Vec<Resource>,
    /// None of the above has changed after this revision. See [`confirm`](super::confirm).
    pub revision: Option<u64>,
}

impl Access {
    /// Only a local one counts, since a provider may be down.
    pub fn has_admin(&self) -> bool {
        self.users
            .get(FIRST_ADMIN)
            .into_iter()
            .chain(self.users.values())
            .any(|user| user.is_admin() && user.subject().is_none())
    }

    /// The provider's user that is the same person as `user`, under whatever name.
    pub fn person(&self, user: &User) -> Option<&Arc<User>> {
        let is_same = |other: &&Arc<User>| other.subject() == user.subject();
        self.users.get(&user.name).filter(is_same).or_else(|| self.users.values().find(is_same))
    }

    /// As in Nacos, a role comes into being by being given to a user.
    pub fn has_role(&self, role: &str) -> bool {
        self.roles.contains_key(role) || self.users.values().any(|it| it.roles.contains(role))
    }

    pub fn rights_of(&self, user: &User) -> Rights {
        match user.is_admin() {
            true => Rights::Admin,
            false => Rights::Granted(
                user.roles.iter().filter_map(|it| self.roles.get(it)).cloned().collect(),
            ),
        }
    }

    /// Of the user or the token that has that name in the audit trail.
    pub fn rights_named(&self, name: &str) -> Option<Rights> {
        let user = self.users.get(name).map(|user| self.rights_of(user));
        user.or_else(|| Some(self.token_named(name)?.rights()))
    }

    /// Tells the user or the token of that name from an earlier one, and changes with a password.
    pub fn stamp(&self, name: &str) -> Option<u64> {
        let user = self.users.get(name).map(|user| user.password_stamp().as_bytes());
        let secret = user.or_else(|| Some(&self.token_named(name)?.digest.0))?;
        Some(u64::from_le_bytes(*digest(&SHA256, secret).as_ref().first_chunk()?))
    }

    /// That name, then whoever made that token, and so on. `None` if a token on the way is gone.
    pub fn lineage<'a>(&'a self, name: &'a str) -> Option<Vec<&'a str>> {
        let mut names = vec![name];
        while let Some(last) = names.last().filter(|it| it.starts_with(TOKEN_PREFIX)) {
            match self.token_named(last)?.created_by.user.as_deref() {
                Some(maker) if names.contains(&maker) => return None,
                Some(maker) => names.push(maker),
                None => break,
            }
        }
        Some(names)
    }

    /// `name` has its prefix.
    pub fn token_named(&self, name: &str) -> Option<&Arc<ApiToken>> {
        let name = name.strip_prefix(TOKEN_PREFIX)?;
        self.tokens.values().find(|token| token.name == name)
    }

    pub fn load(&mut self, record: AccessRecord) {
        match record {
            AccessRecord::SigningKey(key) => self.signing_key = Some(key),
            AccessRecord::Revision(revision) => self.revision = Some(revision),
            AccessRecord::Issuer(name, issuer) => drop(self.issuers.insert(name, issuer)),
            AccessRecord::LoggedReads(resources) => self.logged_reads = resources,
            AccessRecord::Logins(is_on) => self.logins = Some(is_on),
            AccessRecord::Logouts(name, logouts) => drop(self.logouts.insert(name, logouts)),
            AccessRecord::User(user) => drop(self.users.insert(user.name.clone(), user)),
            AccessRecord::Role(name, grants) => drop(self.roles.insert(name, grants)),
            AccessRecord::Token(token) => drop(self.tokens.insert(token.digest.clone(), token)),
        }
    }

    pub fn record(&self, row: &AccessRow) -> Option<AccessRecord> {
        Some(match row {
            AccessRow::SigningKey => AccessRecord::SigningKey(self.signing_key.clone()?),
            AccessRow::Revision => AccessRecord::Revision(self.revision?),
            AccessRow::LoggedReads => AccessRecord::LoggedReads(self.logged_reads.clone()),
            AccessRow::Issuer(name) => {
                AccessRecord::Issuer(name.clone(), self.issuers.get(name)?.clone())
            }
            AccessRow::Logins => AccessRecord::Logins(self.logins?),
            AccessRow::Logouts(name) => {
                AccessRecord::Logouts(name.clone(), self.logouts.get(name)?.clone())
            }
            AccessRow::User(name) => AccessRecord::User(self.users.get(name)?.clone()),
            AccessRow::Role(name) => {
                AccessRecord::Role(name.clone(), self.roles.get(name)?.clone())
            }
            AccessRow::Token(digest) => AccessRecord::Token(self.tokens.get(digest)?.clone()),
        })
    }
}

impl ApiToken {
    pub fn rights(&self) -> Rights {
        if self.is_admin { Rights::Admin } else { Rights::Granted(vec![self.grants.clone()]) }
    }
}

/// The name that a provider knows its user by.
pub fn external_name(name: &str) -> Option<&str> {
    name.strip_prefix(OIDC_PREFIX).or(name.strip_prefix(LDAP_PREFIX))
}

/// Somebody who can log in in several ways under one name is still one person.
pub fn is_same_person(one: &str, other: &str) -> bool {
    match [one, other].map(external_name) {
        [None, None] => one == other,
        [a, b] => a.unwrap_or(one).to_lowercase() == b.unwrap_or(other).to_lowercase(),
    }
}

/// For users, roles and tokens. No colon, so that no user passes for a token in the audit trail.
pub fn check_account_name(field: &'static str, name: &str) -> Result<(), Invalid> {
    if name.is_empty() {
        return Err(Invalid::missing(field));
    } else if external_name(name).is_some() {
        let problem = "that user's password and roles come from its provider; change them there";
        return Err(Invalid::new(field, problem));
    }
    Invalid::unless_within(field, name, limits::ACCOUNT_NAME_CHARS_MAX)?;
    match name.chars().all(|c| c.is_alphanumeric() || "_-.@+".contains(c)) {
        true => Ok(()),
        false => Err(Invalid::new(field, "it may hold only letters, digits and _ - . @ +")),
    }
}
