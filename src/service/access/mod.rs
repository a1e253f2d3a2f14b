//! Who is calling, and what they may do.
//!
//! A request gets a [`Caller`] only from [`Service::admit_caller`], which judges its credentials
//! after the read barrier. So a change of users or grants holds on every node for the next request,
//! and a node without a quorum denies nobody: it cannot know. Each operation then checks the keys
//! that it touches.

mod accounts;
mod first_admin;
mod passwords;
mod permit;
mod throttle;
mod tokens;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::sync::watch;

pub use self::accounts::NewToken;
pub use self::passwords::{Passwords, hash_password, random_password};
use self::permit::Identity;
pub use self::permit::{Denied, Permit};
use super::{Consistency, Error, Service, Unavailable};
use crate::model::{Access, Action, Author, ConfigKey, Hidden, Invalid, Stored};

/// Who may call a route or a type of gRPC request. Each has to say.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Who {
    Anyone,
    /// Anybody who is logged in, as far as their grants go.
    User,
    Admin,
    /// An admin, who may ask to be judged by this node's copy when the quorum is gone.
    Rescuer,
}

#[derive(Default)]
pub enum Credentials {
    #[default]
    None,
    Token(Hidden<String>),
    Password {
        user: String,
        password: Hidden<String>,
    },
}

#[derive(Clone)]
pub struct Caller {
    pub address: IpAddr,
    /// What a client says that its user is called. It counts only while auth is off.
    pub claimed_user: Option<String>,
    permit: Permit,
    /// It has passed the read barrier, so the operation need not.
    has_caught_up: bool,
    /// It has tried in vain, and was judged by this node's copy instead.
    has_failed_to: bool,
}

pub struct Login {
    pub token: Hidden<String>,
    pub lifetime: Duration,
    pub is_admin: bool,
}

impl Service {
    pub fn auth_is_on(&self) -> bool {
        self.policy.auth
    }

    pub fn has_users(&self) -> bool {
        self.access().is_ok()
    }

    /// `credentials` is called only if they matter.
    pub async fn admit_caller(
        &self,
        who: Who,
        address: IpAddr,
        asked: Consistency,
        credentials: impl FnOnce() -> Result<Credentials, Invalid>,
    ) -> Result<Caller, Error> {
        let caller = |permit| Caller {
            address,
            claimed_user: None,
            permit,
            has_caught_up: false,
            has_failed_to: false,
        };
        if !self.policy.auth {
            return Ok(caller(Permit::Unchecked));
        } else if who == Who::Anyone {
            return Ok(caller(Permit::Nobody));
        }

        let credentials = credentials()?;
        let given = match who {
            Who::User => self.vouch_or_fall_back(asked).await?,
            Who::Rescuer => self.vouch(asked).await.map(|()| asked)?,
            Who::Admin | Who::Anyone => {
                self.replica.catch_up().await.map(|()| Consistency::Linearizable)?
            }
        };
        let permit = self.identify(&credentials, address).await.and_then(|permit| {
            (who == Who::User || permit.is_admin()).then_some(permit).ok_or(Denied::NotAdmin.into())
        });
        let has_caught_up = given == Consistency::Linearizable;
        let has_failed_to = given != asked && !has_caught_up;
        Ok(Caller {
            has_caught_up,
            has_failed_to,
            ..caller(permit.map_err(|it| it.judged_by(given))?)
        })
    }

    async fn identify(&self, credentials: &Credentials, address: IpAddr) -> Result<Permit, Error> {
        let access = self.access()?;
        let identity = match credentials {
            Credentials::None => Err(Denied::NoCredentials)?,
            Credentials::Token(token) => tokens::identify(&token.0, &access, SystemTime::now())?,
            Credentials::Password { user, password } => {
                Identity::User(self.passwords.check(&access, user, &password.0, address).await?)
            }
        };
        // A check of a password takes long enough for things to change.
        Ok(Permit::of(identity, &self.cache.access())?)
    }

    fn access(&self) -> Result<Arc<Access>, Unavailable> {
        let access = self.cache.access();
        let not_yet = || Unavailable::new("logins are on, and the first admin is yet to be made");
        access.signing_key.is_some().then_some(access).ok_or_else(not_yet)
    }

    pub(super) fn check_logins_work(&self) -> Result<(), Unavailable> {
        if self.policy.auth { self.access().map(drop) } else { Ok(()) }
    }

    /// `None` if auth is off, and so no token is needed.
    pub async fn log_in(
        &self,
        user: &str,
        password: &str,
        address: IpAddr,
    ) -> Result<Option<Login>, Error> {
        if self.policy.auth {
            let given = self.vouch_or_fall_back(Consistency::Linearizable).await?;
            let login = self.issue_token(user, password, address).await;
            return login.map(Some).map_err(|error| error.judged_by(given));
        }
        // While auth is being turned on, node by node, the token may be used on one that has it.
        match self.cache.access().users.contains_key(user) {
            true => Ok(self.issue_token(user, password, address).await.ok()),
            false => Ok(None),
        }
    }

    async fn issue_token(
        &self,
        user: &str,
        password: &str,
        address: IpAddr,
    ) -> Result<Login, Error> {
        let access = self.access()?;
        let user = self.passwords.check(&access, user, password, address).await?;
        let lifetime = self.policy.token_lifetime;
        let token = tokens::for_login(&user, &access, SystemTime::now() + lifetime);
        Ok(Login { token, lifetime, is_admin: user.is_admin() })
    }

    /// Passes the read barrier, unless the caller has, and says what it may do as of then.
    pub(super) async fn catch_up_for(&self, caller: &Caller) -> Result<Permit, Error> {
        if caller.has_caught_up {
            return Ok(caller.permit.clone());
        }
        self.replica.catch_up().await?;
        Ok(self.renew(&caller.permit)?)
    }

    /// Likewise, but with auth off there is no need for the barrier.
    pub(super) async fn permit_of(&self, caller: &Caller) -> Result<Permit, Error> {
        if self.policy.auth { self.catch_up_for(caller).await } else { Ok(caller.permit.clone()) }
    }

    /// For a read of one key, which alone may be stale. Says how current this node's copy is.
    pub(super) async fn allow_read(
        &self,
        caller: &Caller,
        key: &ConfigKey,
        asked: Consistency,
    ) -> Result<Consistency, Error> {
        let given = match caller {
            Caller { has_caught_up: true, .. } => Consistency::Linearizable,
            Caller { has_failed_to: true, .. } => Consistency::Stale,
            _ => self.vouch_or_fall_back(asked).await?,
        };
        let verdict = self.renew(&caller.permit).and_then(|permit| permit.check(Action::Read, key));
        verdict.map(|()| given).map_err(|denied| Error::from(denied).judged_by(given))
    }

    /// What the holder of `permit` may do by this node's copy as it is now.
    pub fn renew(&self, permit: &Permit) -> Result<Permit, Denied> {
        match permit {
            Permit::Held(_) => permit.renewed(&self.cache.access()),
            Permit::Unchecked | Permit::Nobody => Ok(permit.clone()),
        }
    }

    pub fn access_changes(&self) -> AccessChanges {
        AccessChanges(self.policy.auth.then(|| self.cache.access_changes()))
    }
}

/// Of users, roles, grants or tokens. With auth off, none matters.
pub struct AccessChanges(Option<watch::Receiver<()>>);

impl AccessChanges {
    pub async fn next(&mut self) {
        if let Some(changes) = &mut self.0
            && changes.changed().await.is_ok()
        {
            return;
        }
        std::future::pending::<()>().await;
    }
}

impl Caller {
    /// As of when it was admitted.
    pub fn rights(&self) -> &crate::model::Rights {
        self.permit.rights()
    }

    pub fn claiming(&self, user: Option<String>) -> Self {
        Self { claimed_user: user, ..self.clone() }
    }

    /// Who it has proved to be.
    pub(super) fn name(&self) -> Option<String> {
        self.permit.name()
    }

    pub(super) fn author(&self) -> Result<Author, Invalid> {
        let user = self.permit.name().or_else(|| self.claimed_user.clone());
        Author::new(user, self.address, SystemTime::now().into())
    }
}

impl Error {
    /// A copy that may be stale denies nobody: clients would not fall back on their snapshots.
    fn judged_by(self, given: Consistency) -> Self {
        match self {
            Self::Denied(why) if given == Consistency::Stale => {
                Unavailable::new(format!("by this node's copy, which may be stale: {why}")).into()
            }
            other => other,
        }
    }
}
