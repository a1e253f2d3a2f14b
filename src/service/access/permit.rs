//! What one caller may do, as of one state of the users and grants.

use std::sync::{Arc, Weak};
use std::time::SystemTime;

use crate::model::{Access, Action, ApiToken, ConfigKey, Rights, Timestamp, User};

/// Each begins with Nacos's words for it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Denied {
    #[error("user not found! This server needs a login: send a token, or a username and password")]
    NoCredentials,
    #[error("user not found! The name or the password is wrong")]
    WrongPassword,
    #[error(
        "token invalid! It has been revoked, or its user's password has changed, or it is not of this cluster"
    )]
    TokenInvalid,
    #[error("token expired!")]
    TokenExpired,
    #[error("authorization failed! This is for admins")]
    NotAdmin,
    #[error("authorization failed! {who} may not {verb} {what}")]
    NotGranted { who: String, verb: &'static str, what: String },
}

#[derive(Clone)]
pub(super) enum Identity {
    User(Arc<User>),
    Token(Arc<ApiToken>),
}

/// Cheap to clone, and to keep for as long as a listen lasts.
#[derive(Clone)]
pub enum Permit {
    /// Auth is off.
    Unchecked,
    Nobody,
    Held(Arc<Held>),
}

pub struct Held {
    identity: Identity,
    rights: Rights,
    as_of: Weak<Access>,
}

impl Permit {
    /// Fails if `identity` has gone since it was proved, or has another password.
    pub(super) fn of(identity: Identity, access: &Arc<Access>) -> Result<Self, Denied> {
        let rights = match &identity {
            Identity::User(proved) => (access.users.get(&proved.name))
                .filter(|user| user.password == proved.password)
                .map(|user| access.rights_of(user)),
            Identity::Token(proved) => {
                access.tokens.get(&proved.digest).map(|token| token.rights())
            }
        };
        let (rights, as_of) = (rights.ok_or(Denied::TokenInvalid)?, Arc::downgrade(access));
        Ok(Self::Held(Held { identity, rights, as_of }.into()))
    }

    /// The expiry of a login does not count here: its client has renewed it on another request.
    pub(super) fn renewed(&self, access: &Arc<Access>) -> Result<Self, Denied> {
        let is_past = |at: Timestamp| SystemTime::from(at) <= SystemTime::now();
        match self {
            Self::Held(held) if matches!(&held.identity, Identity::Token(it) if it.expires_at.is_some_and(is_past)) => {
                Err(Denied::TokenExpired)
            }
            Self::Held(held) if held.as_of.as_ptr() != Arc::as_ptr(access) => {
                Self::of(held.identity.clone(), access)
            }
            _ => Ok(self.clone()),
        }
    }

    pub fn rights(&self) -> &Rights {
        const NONE: &Rights = &Rights::Granted(Vec::new());
        match self {
            Self::Unchecked => &Rights::Admin,
            Self::Nobody => NONE,
            Self::Held(held) => &held.rights,
        }
    }

    pub fn is_admin(&self) -> bool {
        *self.rights() == Rights::Admin
    }

    pub fn may_read(&self, key: &ConfigKey) -> bool {
        self.rights().allow(Action::Read, key)
    }

    pub fn check(&self, action: Action, key: &ConfigKey) -> Result<(), Denied> {
        let verb = if action == Action::Read { "read" } else { "write" };
        self.rights().allow(action, key).then_some(()).ok_or_else(|| self.denial(verb, key))
    }

    pub(in crate::service) fn denial(
        &self,
        verb: &'static str,
        what: impl std::fmt::Display,
    ) -> Denied {
        Denied::NotGranted {
            who: self.name().unwrap_or("nobody".into()),
            verb,
            what: what.to_string(),
        }
    }

    /// As it was when it proved itself.
    pub(super) fn user(&self) -> Option<&User> {
        let Self::Held(held) = self else { return None };
        if let Identity::User(user) = &held.identity { Some(user) } else { None }
    }

    /// As the history and the audit trail have it.
    pub(super) fn name(&self) -> Option<String> {
        let Self::Held(held) = self else { return None };
        Some(match &held.identity {
            Identity::User(user) => user.name.clone(),
            Identity::Token(token) => format!("token:{}", token.name),
        })
    }
}
