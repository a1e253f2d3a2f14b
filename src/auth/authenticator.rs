//! Turns credentials into a [`Caller`], and says what a caller may do as of now.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use tokio::sync::watch;

use super::access::Access;
use super::access_log::AccessLog;
use super::caller::{Caller, Credentials, Who};
use super::grant::Action;
use super::link::Link;
use super::passwords::{Occasion, Passwords};
use super::permit::{Identity, Permit};
use super::sso::{DirectoryLogins, RoleMap};
use super::tokens;
use crate::context::Context;
use crate::model::{
    Anonymous, Authorized, ConfigKey, Consistency, Declined, Denied, Error, Invalid, Operation,
    Reply, Unavailable, WriteError,
};
use crate::raft::Doubt;
use crate::store::Mirror;

/// What a node's own settings say about logins.
#[derive(Clone, Copy)]
pub struct LoginPolicy {
    /// The node turns logins on when it starts.
    pub turns_on: bool,
    /// The node may serve anybody while logins are off.
    pub allows_anonymous: bool,
    /// The node can be reached from other machines.
    pub is_exposed: bool,
    pub token_lifetime: Duration,
}

impl LoginPolicy {
    /// If so, it demands a login whatever the cluster says.
    pub fn never_serves_anonymous(self) -> bool {
        self.is_exposed && !self.allows_anonymous
    }
}

pub struct Authenticator {
    pub context: Arc<Context>,
    pub access: Arc<Mirror<Access>>,
    pub log: Arc<AccessLog>,
    pub(super) policy: LoginPolicy,
    pub(super) group_roles: RoleMap,
    pub(super) passwords: Passwords,
    /// Set from the start until the cluster has recorded that logins are on.
    pub(super) is_turning_logins_on: AtomicBool,
}

impl Authenticator {
    pub fn new(
        context: Arc<Context>,
        access: Arc<Mirror<Access>>,
        policy: LoginPolicy,
        log: Arc<AccessLog>,
        group_roles: RoleMap,
        directory: Option<Arc<DirectoryLogins>>,
    ) -> Self {
        Self {
            passwords: Passwords::new(context.clone(), directory, log.clone()),
            context,
            access,
            policy,
            group_roles,
            log,
            is_turning_logins_on: policy.turns_on.into(),
        }
    }

    pub fn auth_is_on(&self) -> bool {
        self.demands_login(&self.access.get())
    }

    pub fn demands_login(&self, access: &Access) -> bool {
        let policy = self.policy;
        // If `logins` is unset, a signing key exists only because some node has demanded logins.
        let by_cluster =
            access.logins.unwrap_or(access.signing_key.is_some() && !policy.allows_anonymous);
        by_cluster || policy.never_serves_anonymous() || self.is_turning_logins_on.load(Relaxed)
    }

    pub fn has_admin(&self) -> bool {
        self.access.get().has_admin()
    }

    pub fn why_logins_cannot_work(&self) -> Unavailable {
        Unavailable::new(match self.policy.turns_on {
            true => "logins are on, and the first admin is yet to be made",
            false => {
                "this node would let anybody who can reach it read and change every config, and the cluster has no \
                 admin; set QUORATE_AUTH=true, pass --allow-anonymous to accept that, or bind to 127.0.0.1"
            }
        })
    }

    /// While logins are off, every caller passes.
    pub async fn require_admin(&self, caller: &Caller) -> Result<(), Error> {
        let permit = self.catch_up_for(caller).await?;
        Ok(permit.is_admin().then_some(()).ok_or_else(|| permit.not_admin())?)
    }

    /// For whatever gives a caller a config's content, or a part of it. `action` says in what way.
    pub fn note_read(&self, caller: &Caller, action: &str, key: &ConfigKey) {
        if self.access.get().logged_reads.iter().any(|it| it.has_config(key)) {
            self.log.read(caller.address, caller.name().as_deref(), action, key.as_str());
        }
    }

    pub fn note_backup(&self, caller: &Caller) {
        if !self.access.get().logged_reads.is_empty() {
            self.log.read(caller.address, caller.name().as_deref(), "backup", "*");
        }
    }

    /// `credentials` is called only if they matter.
    pub async fn admit_caller(
        &self,
        who: Who,
        link: Link,
        asked: Consistency,
        credentials: impl FnOnce() -> Result<Credentials, Invalid>,
    ) -> Result<Caller, Error> {
        let caller = |permit| Caller {
            address: link.address,
            claimed_user: None,
            link: link.clone(),
            permit,
            has_caught_up: false,
            barrier_failed: false,
        };
        if !self.auth_is_on() {
            return Ok(caller(Permit::Unchecked));
        } else if who == Who::Anyone {
            return Ok(caller(Permit::Nobody));
        }

        let credentials = credentials()?;
        if let (Who::Writer, Credentials::Token(_)) = (who, &credentials)
            && let Ok(permit) = self.identify(&credentials, &link).await
        {
            return Ok(caller(permit));
        }
        let given = match who {
            Who::User | Who::Writer => self.context.read_barrier_or_stale(asked).await?,
            Who::Discoverer => self.context.read_barrier_or_own_copy().await?,
            Who::Rescuer | Who::Archivist
                if self.context.raft.doubt().is_some_and(Doubt::needs_decision) =>
            {
                Consistency::Stale
            }
            Who::Rescuer | Who::Archivist => {
                self.context.read_barrier(asked).await.map(|()| asked)?
            }
            Who::Admin | Who::Anyone => {
                self.context.raft.catch_up().await.map(|()| Consistency::Linearizable)?
            }
        };
        if !self.auth_is_on() {
            return Ok(caller(Permit::Unchecked));
        }
        let permit = self.identify(&credentials, &link).await.and_then(|permit| match who {
            Who::User | Who::Writer | Who::Discoverer => Ok(permit),
            Who::Archivist => Ok(permit.check_backup().map(|()| permit)?),
            _ if permit.is_admin() => Ok(permit),
            _ => Err(permit.not_admin().into()),
        });
        let has_caught_up = given == Consistency::Linearizable;
        let barrier_failed = given != asked && !has_caught_up;
        Ok(Caller {
            has_caught_up,
            barrier_failed,
            ..caller(permit.map_err(|it| it.judged_by(given))?)
        })
    }

    /// Whether the credentials are valid by this node's copy, which may be stale. Use it only to
    /// decide how much memory a request may take while it arrives.
    pub async fn recognizes(&self, credentials: &Credentials, link: &Link) -> bool {
        self.identify(credentials, link).await.is_ok()
    }

    /// Likewise, whether they are of somebody who may write anything at all.
    pub async fn recognizes_writer(&self, credentials: &Credentials, link: &Link) -> bool {
        !self.auth_is_on()
            || self.identify(credentials, link).await.is_ok_and(|it| it.rights().may_write())
    }

    async fn identify(&self, credentials: &Credentials, link: &Link) -> Result<Permit, Error> {
        let access = self.usable_access()?;
        let identity = match credentials {
            Credentials::None => Err(Denied::NoCredentials)?,
            Credentials::Token(token) => tokens::identify(&token.0, &access, SystemTime::now())?,
            Credentials::Password { user, password } => {
                let user =
                    self.passwords.check(&access, user, &password.0, link, Occasion::Request);
                Identity::User(user.await?, None)
            }
        };
        // A check of a password takes long enough for things to change.
        let permit = Permit::of(identity, &self.access.get())?;
        link.note_login();
        Ok(permit)
    }

    /// Fails while there is no admin.
    pub fn usable_access(&self) -> Result<Arc<Access>, Unavailable> {
        let access = self.access.get();
        access.has_admin().then_some(access).ok_or_else(|| self.why_logins_cannot_work())
    }

    /// The current accounts, for a login through a provider.
    pub async fn access_for_sso(&self) -> Result<Arc<Access>, Error> {
        self.context.raft.catch_up().await?;
        match self.auth_is_on() {
            true => Ok(self.usable_access()?),
            false => Err(Error::Refused("logins are off, so nobody needs one".into())),
        }
    }

    pub fn check_logins_work(&self) -> Result<(), Unavailable> {
        if self.auth_is_on() {
            self.usable_access()?;
        }
        match self.is_turning_logins_on.load(Relaxed) {
            true => Err(Unavailable::new("logins are being turned on for the other nodes")),
            false => Ok(()),
        }
    }

    /// Passes the read barrier, unless the caller has, and says what it may do as of then.
    pub async fn catch_up_for(&self, caller: &Caller) -> Result<Permit, Error> {
        if caller.has_caught_up {
            return Ok(caller.permit.clone());
        }
        self.context.raft.catch_up().await?;
        self.renew(&caller.permit)
    }

    /// Like [`Self::catch_up_for`], but skips the read barrier while auth is off.
    pub async fn permit_of(&self, caller: &Caller) -> Result<Permit, Error> {
        if caller.is_anonymous() {
            self.renew(&caller.permit)
        } else {
            self.catch_up_for(caller).await
        }
    }

    /// Commits a client's command. An anonymous caller's is marked, so that apply declines it if
    /// logins are on: this node may not have heard so yet.
    pub async fn commit_for(
        &self,
        caller: &Caller,
        operation: impl Operation,
    ) -> Result<Reply, Error> {
        let mut command: Box<dyn Any + Send> = Box::new(operation);
        if caller.is_anonymous() {
            // A new node does not know whether the cluster has users.
            if !self.context.raft.is_serving() {
                self.context.raft.catch_up().await.map_err(WriteError::NotApplied)?;
            }
            self.renew(&caller.permit)?;
            command = Box::new(Anonymous(command));
        }
        self.commit(caller, command).await
    }

    /// Fails unless the caller may write `key`. Only a denial waits for the read barrier, so the
    /// command has to go through [`Self::commit_write`].
    pub async fn allow_write(&self, caller: &Caller, key: &ConfigKey) -> Result<(), Error> {
        match self.access_that_allows(caller, key) {
            Some(_) => Ok(()),
            None => self.judge_write(caller, key).await,
        }
    }

    /// Commits a write of `key`. In place of a read barrier, the command names the revision of the
    /// accounts that allowed it. If apply finds newer ones, the caller is judged again.
    pub async fn commit_write(
        &self,
        caller: &Caller,
        key: &ConfigKey,
        operation: impl Operation + Clone,
    ) -> Result<Reply, Error> {
        if let Some(revision) = self.access_that_allows(caller, key) {
            let command = Authorized(revision, Box::new(operation.clone()));
            match self.commit(caller, Box::new(command)).await {
                Err(Error::Declined(Declined::AccessChanged)) => {}
                result => return result,
            }
        }
        self.judge_write(caller, key).await?;
        self.commit_for(caller, operation).await
    }

    async fn judge_write(&self, caller: &Caller, key: &ConfigKey) -> Result<(), Error> {
        let verdict = self.permit_of(caller).await?.check(Action::Write, key);
        // The read barrier may have shown that logins are off by now.
        if self.auth_is_on() { Ok(verdict?) } else { Ok(()) }
    }

    /// The revision of this node's accounts, if they let a caller who has logged in write `key`.
    fn access_that_allows(&self, caller: &Caller, key: &ConfigKey) -> Option<u64> {
        let Permit::Held(_) = caller.permit else { return None };
        let access = self.access.get();
        let permit = caller.permit.renewed(&access).ok()?;
        permit.rights().allow(Action::Write, key).then_some(access.revision.unwrap_or(0))
    }

    async fn commit(&self, caller: &Caller, command: Box<dyn Any + Send>) -> Result<Reply, Error> {
        match self.context.raft.commit(&caller.link.presence, command).await? {
            Err(Declined::LoginsOn) => Err(logins_are_on().into()),
            Err(lost @ Declined::PartsLost) => {
                Err(WriteError::NotApplied(Unavailable::new(lost.to_string())).into())
            }
            decision => Ok(decision?),
        }
    }

    /// Authorises a read of one key, the only kind that may be stale. Returns its consistency.
    pub async fn allow_read(
        &self,
        caller: &Caller,
        key: &ConfigKey,
        asked: Consistency,
    ) -> Result<Consistency, Error> {
        let given = match caller {
            Caller { has_caught_up: true, .. } => Consistency::Linearizable,
            Caller { barrier_failed: true, .. } => Consistency::Stale,
            _ => self.context.read_barrier_or_stale(asked).await?,
        };
        let verdict =
            self.renew(&caller.permit).and_then(|permit| Ok(permit.check(Action::Read, key)?));
        verdict.map(|()| given).map_err(|error| error.judged_by(given))
    }

    /// For discovery, which goes on by this node's copy without a quorum. Says how current the copy is.
    pub async fn catch_up_if_possible(
        &self,
        caller: &Caller,
    ) -> Result<(Permit, Consistency), Error> {
        let given = match caller {
            Caller { has_caught_up: true, .. } => Consistency::Linearizable,
            Caller { barrier_failed: true, .. } => Consistency::Stale,
            _ => self.context.read_barrier_or_own_copy().await?,
        };
        Ok((self.renew(&caller.permit).map_err(|error| error.judged_by(given))?, given))
    }

    pub fn renew_caller(&self, caller: &Caller) -> Result<Permit, Error> {
        self.renew(&caller.permit)
    }

    /// What the holder of `permit` may do by this node's copy as it is now.
    pub fn renew(&self, permit: &Permit) -> Result<Permit, Error> {
        match permit {
            Permit::Held(_) => Ok(permit.renewed(&self.access.get())?),
            // Its credentials were never looked at, so it is not denied: it has to ask again.
            Permit::Unchecked if self.auth_is_on() => Err(logins_are_on().into()),
            Permit::Unchecked | Permit::Nobody => Ok(permit.clone()),
        }
    }

    /// Signals each change of users, roles, grants or tokens, or of whether logins are on.
    pub fn access_changes(&self) -> watch::Receiver<Arc<Access>> {
        self.access.changes()
    }
}

fn logins_are_on() -> Unavailable {
    Unavailable::new(Declined::LoginsOn.to_string())
}
