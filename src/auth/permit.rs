//! What one caller may do, as of one state of the users and grants.

use std::sync::{Arc, Weak};
use std::time::SystemTime;

use super::access::{Access, ApiToken, SigningKey, TOKEN_PREFIX, User};
use super::grant::{Action, Resource};
use super::rights::Rights;
use crate::model::{ConfigKey, Denied, ServiceKey, Timestamp};

#[derive(Clone)]
pub(super) enum Identity {
    /// Without a session if it has sent its password.
    User(Arc<User>, Option<Session>),
    /// With a session if it was had for an ID token.
    Token(Arc<ApiToken>, Option<Session>),
}

/// The token of a login.
#[derive(Clone)]
pub(super) struct Session {
    pub expires_at: Timestamp,
    pub signed_with: SigningKey,
}

impl Identity {
    pub fn expires_at(&self) -> Option<Timestamp> {
        match self {
            Self::User(_, Some(session)) | Self::Token(_, Some(session)) => {
                Some(session.expires_at)
            }
            Self::User(_, None) => None,
            Self::Token(token, None) => token.expires_at,
        }
    }
}

impl Session {
    fn is_signed_by(&self, access: &Access) -> bool {
        access.signing_key.as_ref() == Some(&self.signed_with)
    }

    fn stands(&self, user: &str, access: &Access) -> bool {
        self.is_signed_by(access)
            && !access.logouts.get(user).is_some_and(|it| it.include(self.expires_at))
    }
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
    /// Fails if `identity` has gone since it was proved, has another password, has logged out, or is
    /// a provider's user who has lost all roles.
    pub(super) fn of(identity: Identity, access: &Arc<Access>) -> Result<Self, Denied> {
        let rights = match &identity {
            Identity::User(proved, session) => (access.users.get(&proved.name))
                .filter(|user| user.password_stamp() == proved.password_stamp())
                .filter(|user| session.as_ref().is_none_or(|it| it.stands(&user.name, access)))
                .filter(|user| !user.roles.is_empty() || user.subject().is_none())
                .map(|user| access.rights_of(user)),
            Identity::Token(proved, session) => (access.tokens.get(&proved.digest))
                .filter(|_| session.as_ref().is_none_or(|it| it.is_signed_by(access)))
                .map(|token| token.rights()),
        };
        let (rights, as_of) = (rights.ok_or(Denied::TokenInvalid)?, Arc::downgrade(access));
        Ok(Self::Held(Held { identity, rights, as_of }.into()))
    }

    pub(super) fn renewed(&self, access: &Arc<Access>) -> Result<Self, Denied> {
        let is_past = |at: Timestamp| SystemTime::from(at) <= SystemTime::now();
        match self {
            Self::Held(held) if held.identity.expires_at().is_some_and(is_past) => {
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
        self.judge(action, |it| it.has_config(key), verb, key)
    }

    /// A backup holds everything, so any deny rule forbids it.
    pub fn check_backup(&self) -> Result<(), Denied> {
        match self.rights().deciding(Action::Backup, |_| true) {
            None if !self.is_admin() => Err(self.not_admin()),
            _ => self.judge(Action::Backup, |_| true, "take", "backups"),
        }
    }

    fn judge(
        &self,
        action: Action,
        has: impl Fn(&Resource) -> bool + Copy,
        verb: &'static str,
        what: impl std::fmt::Display,
    ) -> Result<(), Denied> {
        if self.rights().allow_where(action, has) {
            return Ok(());
        }
        let rule = self.rights().deciding(action, has).map(|it| it.resource.to_string());
        Err(self.denial_by(rule, verb, what))
    }

    pub fn not_admin(&self) -> Denied {
        Denied::NotAdmin { who: self.name() }
    }

    pub fn expires_at(&self) -> Option<Timestamp> {
        let Self::Held(held) = self else { return None };
        held.identity.expires_at()
    }

    pub fn check_reads_in(&self, namespace: &str) -> Result<(), Denied> {
        let denied =
            || self.denial("read", format_args!("anything in the namespace {namespace:.128}"));
        self.rights().may_read_in(namespace).then_some(()).ok_or_else(denied)
    }

    pub fn check_service(&self, action: Action, key: &ServiceKey) -> Result<(), Denied> {
        let verb = if action == Action::Read { "discover" } else { "register or change" };
        self.judge(action, |it| it.has_service(key), verb, format_args!("the service {key}"))
    }

    pub fn denial(&self, verb: &'static str, what: impl std::fmt::Display) -> Denied {
        self.denial_by(None, verb, what)
    }

    fn denial_by(
        &self,
        rule: Option<String>,
        verb: &'static str,
        what: impl std::fmt::Display,
    ) -> Denied {
        let who = self.name().unwrap_or("nobody".into());
        Denied::NotGranted { who, verb, what: what.to_string(), rule }
    }

    /// The user as of authentication.
    pub(super) fn user(&self) -> Option<&User> {
        let Self::Held(held) = self else { return None };
        if let Identity::User(user, _) = &held.identity { Some(user) } else { None }
    }

    /// The user's name and the token's expiry, if the caller has come with the token of a login.
    pub(super) fn login(&self) -> Option<(String, Timestamp)> {
        Some((self.user()?.name.clone(), self.expires_at()?))
    }

    /// As the history and the audit trail have it.
    pub fn name(&self) -> Option<String> {
        let Self::Held(held) = self else { return None };
        Some(match &held.identity {
            Identity::User(user, _) => user.name.clone(),
            Identity::Token(token, _) => format!("{TOKEN_PREFIX}{}", token.name),
        })
    }
}
