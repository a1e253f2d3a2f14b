//! Who may do what: users, their roles, the roles' grants, and tokens for pipelines.

mod change;
mod grant;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::change::{AccessChange, AccessDeclined};
pub use self::grant::{Action, Grant, Rights};
use super::{Author, Invalid, Timestamp, limits};

pub const FIRST_ADMIN: &str = "nacos";

/// It has no grants, and needs none.
pub const ADMIN_ROLE: &str = "ROLE_ADMIN";

/// A value that no log may show.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Hidden<T>(pub T);

impl<T> fmt::Debug for Hidden<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("hidden")
    }
}

/// Argon2id, as a PHC string. Its salt makes each one unique, even for the same password.
pub type PasswordHash = Hidden<Arc<str>>;

/// The SHA-256 of a token, which is random and too long to guess.
pub type TokenDigest = Hidden<[u8; 32]>;

pub type SigningKey = Hidden<[u8; 32]>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub name: String,
    pub password: PasswordHash,
    pub roles: BTreeSet<String>,
}

impl User {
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

/// One stored row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AccessRecord {
    SigningKey(SigningKey),
    User(Arc<User>),
    Role(String, Arc<[Grant]>),
    Token(Arc<ApiToken>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AccessRow {
    SigningKey,
    User(String),
    Role(String),
    Token(TokenDigest),
}

/// All of it is in memory. A change makes a new one, so a request is judged by one state throughout.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Access {
    /// For the tokens of logins. `None` until the first admin exists.
    pub signing_key: Option<SigningKey>,
    pub users: BTreeMap<String, Arc<User>>,
    /// The grants of each role that has any.
    pub roles: BTreeMap<String, Arc<[Grant]>>,
    pub tokens: BTreeMap<TokenDigest, Arc<ApiToken>>,
}

impl Access {
    pub fn rights_of(&self, user: &User) -> Rights {
        match user.is_admin() {
            true => Rights::Admin,
            false => Rights::Granted(
                user.roles.iter().filter_map(|it| self.roles.get(it)).cloned().collect(),
            ),
        }
    }

    pub fn load(&mut self, record: AccessRecord) {
        match record {
            AccessRecord::SigningKey(key) => self.signing_key = Some(key),
            AccessRecord::User(user) => drop(self.users.insert(user.name.clone(), user)),
            AccessRecord::Role(name, grants) => drop(self.roles.insert(name, grants)),
            AccessRecord::Token(token) => drop(self.tokens.insert(token.digest.clone(), token)),
        }
    }

    pub fn record(&self, row: &AccessRow) -> Option<AccessRecord> {
        Some(match row {
            AccessRow::SigningKey => AccessRecord::SigningKey(self.signing_key.clone()?),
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

/// Of a user, a role or a token. Without a colon, no user can pass for a token in the audit trail.
pub fn check_account_name(field: &'static str, name: &str) -> Result<(), Invalid> {
    if name.is_empty() {
        return Err(Invalid::missing(field));
    }
    Invalid::unless_within(field, name, limits::ACCOUNT_NAME_CHARS_MAX)?;
    match name.chars().all(|c| c.is_alphanumeric() || "_-.@+".contains(c)) {
        true => Ok(()),
        false => Err(Invalid::new(field, "it may hold only letters, digits and _ - . @ +")),
    }
}
