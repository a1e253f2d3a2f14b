//! Managing users, roles, grants and tokens.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::access::{
    ADMIN_ROLE, Access, ApiToken, FIRST_ADMIN, TrustedIssuer, User, check_account_name,
    external_name,
};
use super::authenticator::Authenticator;
use super::caller::Caller;
use super::change::AccessChange;
use super::grant::{Grant, Resource};
use super::imported_hash;
use super::passwords::Occasion;
use super::sso::check_trust;
use super::state::ChangeAccess;
use super::tokens;
use crate::model::{Denied, Error, Hidden, Invalid, limits};

pub struct NewToken {
    pub name: String,
    pub is_admin: bool,
    pub grants: Vec<Grant>,
    /// `None` for ever.
    pub lifetime: Option<Duration>,
    /// With it, the token has no secret.
    pub trusts: Option<TrustedIssuer>,
}

pub struct Accounts {
    pub auth: Arc<Authenticator>,
}

impl Accounts {
    /// The current accounts. They hold secrets, which must not be shown.
    pub async fn accounts(&self, caller: &Caller) -> Result<Arc<Access>, Error> {
        self.auth.require_admin(caller).await?;
        Ok(self.auth.access.get())
    }

    pub async fn create_user(
        &self,
        caller: &Caller,
        name: String,
        password: String,
    ) -> Result<(), Error> {
        self.auth.require_admin(caller).await?;
        check_account_name("username", &name)?;
        let password = self.auth.passwords.hash("password", password).await?;
        self.administer(caller, AccessChange::CreateUser { name, password }).await
    }

    /// Makes a user whose password is known only by Nacos's hash of it.
    pub async fn import_user(
        &self,
        caller: &Caller,
        name: String,
        bcrypt_hash: &str,
        roles: BTreeSet<String>,
    ) -> Result<(), Error> {
        check_account_name("name", &name)?;
        roles.iter().try_for_each(|role| check_account_name("roles", role))?;
        if roles.len() > limits::ROLES_PER_USER_MAX {
            let problem = format!("a user has at most {} of them", limits::ROLES_PER_USER_MAX);
            return Err(Invalid::new("roles", problem).into());
        }
        let user = User { name, password: imported_hash::import(bcrypt_hash)?, roles };
        self.administer(caller, AccessChange::ImportUser(user.into())).await
    }

    /// Makes a role that nobody can have yet, so that its grants widen no account.
    pub async fn import_role(
        &self,
        caller: &Caller,
        role: String,
        grants: Vec<Grant>,
    ) -> Result<(), Error> {
        check_account_name("name", &role)?;
        if !(1..=limits::GRANTS_MAX).contains(&grants.len()) {
            let problem = format!("a role has 1 to {} of them", limits::GRANTS_MAX);
            return Err(Invalid::new("grants", problem).into());
        }
        let exists = self.accounts(caller).await?.has_role(&role);
        if exists || role == ADMIN_ROLE || self.auth.group_roles.has_role(&role) {
            return Err(Error::Refused(format!("the role {role} exists already")));
        }
        self.administer(caller, AccessChange::ImportRole { role, grants }).await
    }

    /// An admin may set anybody's password, and other users their own. With a token, setting one's
    /// own takes the old password too, or whoever stole the token could keep the account.
    pub async fn set_password(
        &self,
        caller: &Caller,
        name: String,
        password: String,
        old_password: Option<String>,
    ) -> Result<(), Error> {
        check_account_name("username", &name)?;
        let permit = self.auth.permit_of(caller).await?;
        let replacing =
            permit.user().filter(|user| user.name == name).map(|user| user.password.clone());
        if replacing.is_none() {
            self.auth.require_admin(caller).await?;
            self.keep_logins_off(caller).await?;
        } else if permit.login().is_some() {
            let (old, access) =
                (old_password.ok_or(Denied::NoOldPassword)?, self.auth.access.get());
            self.auth
                .passwords
                .check(&access, &name, &old, &caller.link, Occasion::Request)
                .await?;
        }
        let password = self.auth.passwords.hash("newPassword", password).await?;
        self.change_access(caller, AccessChange::SetPassword { name, password, replacing }).await
    }

    pub async fn delete_user(&self, caller: &Caller, name: String) -> Result<(), Error> {
        if external_name(&name).is_none_or(|it| it.len() > limits::USER_CHARS_MAX * 4) {
            check_account_name("username", &name)?;
        }
        self.administer(caller, AccessChange::DeleteUser(name)).await
    }

    pub async fn assign_role(
        &self,
        caller: &Caller,
        role: String,
        user: String,
    ) -> Result<(), Error> {
        check_account_name("role", &role)?;
        check_account_name("username", &user)?;
        self.administer(caller, AccessChange::Assign { role, user }).await
    }

    /// With no `user`, removes the role from all users and deletes its grants.
    pub async fn unassign_role(
        &self,
        caller: &Caller,
        role: String,
        user: Option<String>,
    ) -> Result<(), Error> {
        check_account_name("role", &role)?;
        user.iter().try_for_each(|user| check_account_name("username", user))?;
        self.administer(caller, AccessChange::Unassign { role, user }).await
    }

    pub async fn grant(&self, caller: &Caller, role: String, grant: Grant) -> Result<(), Error> {
        check_account_name("role", &role)?;
        if role == ADMIN_ROLE {
            return Err(
                Invalid::new("role", format!("{ADMIN_ROLE} may do everything already")).into()
            );
        }
        let change = match self.auth.group_roles.has_role(&role) {
            true => AccessChange::GrantToGroup { role, grant },
            false => AccessChange::Grant { role, grant },
        };
        self.administer(caller, change).await
    }

    /// Begins or ends logging the reads of these configs.
    pub async fn log_reads(
        &self,
        caller: &Caller,
        resource: &str,
        is_on: bool,
    ) -> Result<(), Error> {
        let resource = Resource::typed(resource)?;
        if !resource.has_configs() {
            return Err(Invalid::new("resource", "only the reads of configs can be logged").into());
        }
        let change = if is_on { AccessChange::LogReads } else { AccessChange::StopLoggingReads };
        self.administer(caller, change(resource)).await
    }

    /// A wildcard also takes with it the grant that has only its configs.
    pub async fn revoke(&self, caller: &Caller, role: String, grant: Grant) -> Result<(), Error> {
        check_account_name("role", &role)?;
        self.auth.require_admin(caller).await?;
        let (narrow, held) = (
            grant.for_configs(),
            self.auth.access.get().roles.get(&role).cloned().unwrap_or_default(),
        );
        let revoke = async |grant| {
            self.administer(caller, AccessChange::Revoke { role: role.clone(), grant }).await
        };
        if narrow != grant && held.contains(&narrow) {
            revoke(narrow).await?;
            if !held.contains(&grant) {
                return Ok(());
            }
        }
        revoke(grant).await
    }

    /// Returns the secret, of which only a digest is stored.
    pub async fn create_token(
        &self,
        caller: &Caller,
        new: NewToken,
    ) -> Result<(Option<Hidden<String>>, Arc<ApiToken>), Error> {
        let NewToken { name, is_admin, grants, lifetime, trusts } = new;
        check_account_name("name", &name)?;
        if is_admin != grants.is_empty() || grants.len() > limits::GRANTS_MAX {
            let problem =
                format!("a token has 1 to {} of them, or else is an admin's", limits::GRANTS_MAX);
            return Err(Invalid::new("grants", problem).into());
        }
        if lifetime.is_some_and(|it| it.is_zero() || it > limits::TOKEN_LIFETIME_MAX) {
            return Err(Invalid::new("ttl", "it must be over 0 and at most 100 years").into());
        }
        let (secret, digest) = tokens::for_pipeline();
        let expires_at = lifetime.map(|lifetime| (SystemTime::now() + lifetime).into());
        let (grants, created_by) = (grants.into(), caller.author()?);
        let token = Arc::new(ApiToken { name, digest, is_admin, grants, expires_at, created_by });
        let (secret, change) = match trusts {
            Some(issuer) => {
                check_trust(&issuer, &self.auth.context.outbound).await?;
                (None, AccessChange::TrustIssuer(token.clone(), issuer.into()))
            }
            None => (Some(secret), AccessChange::CreateToken(token.clone())),
        };
        self.administer(caller, change).await?;
        Ok((secret, token))
    }

    pub async fn delete_token(&self, caller: &Caller, name: String) -> Result<(), Error> {
        check_account_name("name", &name)?;
        self.administer(caller, AccessChange::DeleteToken(name)).await
    }

    /// Records that logins are off. Otherwise making the first user would turn them on.
    pub async fn keep_logins_off(&self, caller: &Caller) -> Result<(), Error> {
        let access = self.auth.access.get();
        match access.logins {
            None if caller.is_anonymous() && access.signing_key.is_some() => Err(Error::Refused(
                "other nodes of this cluster demand logins; use one of \
                 those, or run `quorate auth enable`"
                    .into(),
            )),
            None if caller.is_anonymous() => self.change_access(caller, set_logins(false)).await,
            _ => Ok(()),
        }
    }

    pub async fn administer(&self, caller: &Caller, change: AccessChange) -> Result<(), Error> {
        self.auth.require_admin(caller).await?;
        self.keep_logins_off(caller).await?;
        self.change_access(caller, change).await
    }

    pub async fn change_access(&self, caller: &Caller, change: AccessChange) -> Result<(), Error> {
        if caller.is_anonymous() && concerns_admins(&change, &self.auth.access.get()) {
            let reason =
                "admins cannot be made or changed while logins are off; run `quorate auth enable`";
            return Err(Error::Refused(reason.into()));
        }
        self.auth.commit_for(caller, ChangeAccess(change, caller.author()?)).await.map(drop)
    }
}

/// Without logins, anybody could use such a change to be an admin once they are on.
fn concerns_admins(change: &AccessChange, access: &Access) -> bool {
    match change {
        AccessChange::CreateUser { name, .. } => name == FIRST_ADMIN,
        AccessChange::ImportUser(user) => user.name == FIRST_ADMIN || user.is_admin(),
        AccessChange::SetPassword { name, .. } => {
            access.users.get(name).is_some_and(|it| it.is_admin())
        }
        AccessChange::Assign { role, .. } | AccessChange::Unassign { role, .. } => {
            role == ADMIN_ROLE
        }
        AccessChange::CreateToken(token) | AccessChange::TrustIssuer(token, _) => token.is_admin,
        _ => false,
    }
}

pub fn set_logins(is_on: bool) -> AccessChange {
    AccessChange::SetLogins { is_on, key: Hidden(rand::random()) }
}
