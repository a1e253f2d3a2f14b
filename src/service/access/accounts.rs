//! Managing users, roles, grants and tokens.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::{Caller, Denied, tokens};
use crate::model::{
    ADMIN_ROLE, Access, AccessChange, ApiToken, Command, Grant, Hidden, Invalid, Stored,
    check_account_name, limits,
};
use crate::service::{Error, Service};

pub struct NewToken {
    pub name: String,
    pub is_admin: bool,
    pub grants: Vec<Grant>,
    /// `None` for ever.
    pub lifetime: Option<Duration>,
}

impl Service {
    /// As it is now. It holds secrets, which are not for showing.
    pub async fn accounts(&self, caller: &Caller) -> Result<Arc<Access>, Error> {
        self.require_admin(caller).await?;
        Ok(self.cache.access())
    }

    pub async fn create_user(
        &self,
        caller: &Caller,
        name: String,
        password: String,
    ) -> Result<(), Error> {
        self.require_admin(caller).await?;
        check_account_name("username", &name)?;
        let password = self.passwords.hash("password", password).await?;
        self.change_access(caller, AccessChange::CreateUser { name, password }).await
    }

    /// Of anybody for an admin, and their own for others.
    pub async fn set_password(
        &self,
        caller: &Caller,
        name: String,
        password: String,
    ) -> Result<(), Error> {
        check_account_name("username", &name)?;
        let replacing = self
            .permit_of(caller)
            .await?
            .user()
            .filter(|user| user.name == name)
            .map(|user| user.password.clone());
        if replacing.is_none() {
            self.require_admin(caller).await?;
        }
        let password = self.passwords.hash("newPassword", password).await?;
        self.change_access(caller, AccessChange::SetPassword { name, password, replacing }).await
    }

    pub async fn delete_user(&self, caller: &Caller, name: String) -> Result<(), Error> {
        check_account_name("username", &name)?;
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

    /// From all users if there is none, and then its grants go too.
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
        self.administer(caller, AccessChange::Grant { role, grant }).await
    }

    pub async fn revoke(&self, caller: &Caller, role: String, grant: Grant) -> Result<(), Error> {
        check_account_name("role", &role)?;
        self.administer(caller, AccessChange::Revoke { role, grant }).await
    }

    /// The token itself is kept nowhere.
    pub async fn create_token(
        &self,
        caller: &Caller,
        new: NewToken,
    ) -> Result<(Hidden<String>, Arc<ApiToken>), Error> {
        let NewToken { name, is_admin, grants, lifetime } = new;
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
        self.administer(caller, AccessChange::CreateToken(token.clone())).await?;
        Ok((secret, token))
    }

    pub async fn delete_token(&self, caller: &Caller, name: String) -> Result<(), Error> {
        check_account_name("name", &name)?;
        self.administer(caller, AccessChange::DeleteToken(name)).await
    }

    /// With auth off, anybody could leave an account behind for when it is on.
    async fn require_admin(&self, caller: &Caller) -> Result<(), Error> {
        if !self.policy.auth {
            return Err(Error::Refused(
                "logins are off on this node; start it with QUORATE_AUTH=true".into(),
            ));
        }
        self.catch_up_for(caller).await?.is_admin().then_some(()).ok_or(Denied::NotAdmin.into())
    }

    async fn administer(&self, caller: &Caller, change: AccessChange) -> Result<(), Error> {
        self.require_admin(caller).await?;
        self.change_access(caller, change).await
    }

    async fn change_access(&self, caller: &Caller, change: AccessChange) -> Result<(), Error> {
        self.commit(Command::Access { change, author: caller.author()? }).await.map(drop)
    }
}
