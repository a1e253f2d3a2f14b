//! What the commands about users, roles, grants and tokens do.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    ADMIN_ROLE, Access, AccessRow, ApiToken, FIRST_ADMIN, Grant, PasswordHash, SigningKey, User,
};
use crate::model::{Deed, limits};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AccessChange {
    /// Makes the first admin. Once there has been one, it is declined unless it `is_reset`, and the
    /// key is not used.
    SetUp {
        key: SigningKey,
        password: PasswordHash,
        is_reset: bool,
    },
    CreateUser {
        name: String,
        password: PasswordHash,
    },
    /// Whoever changes their own has to be replacing the one that they proved, or they could undo
    /// an admin's change that came just before.
    SetPassword {
        name: String,
        password: PasswordHash,
        replacing: Option<PasswordHash>,
    },
    DeleteUser(String),
    Assign {
        role: String,
        user: String,
    },
    /// Without a user, the role goes altogether, with its grants.
    Unassign {
        role: String,
        user: Option<String>,
    },
    Grant {
        role: String,
        grant: Grant,
    },
    Revoke {
        role: String,
        grant: Grant,
    },
    CreateToken(Arc<ApiToken>),
    DeleteToken(String),
}

/// In Nacos's words, where it has any.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum AccessDeclined {
    #[error("the first admin exists already")]
    SetUpAlready,
    #[error("user '{0}' already exist!")]
    UserExists(String),
    #[error("user '{0}' not found!")]
    NoSuchUser(String),
    #[error("the password of {0} has been changed meanwhile")]
    PasswordChanged(String),
    #[error("cannot delete admin: {0}")]
    IsAdmin(String),
    #[error("that would leave no admin")]
    LastAdmin,
    #[error("role {0} not found!")]
    NoSuchRole(String),
    #[error("role {0} has no such grant")]
    NoSuchGrant(String),
    #[error("a token named {0} exists already")]
    TokenExists(String),
    #[error("there is no token named {0}")]
    NoSuchToken(String),
    #[error("there are {0} {1} already")]
    TooMany(usize, &'static str),
}

fn room_for_another(count: usize, most: usize, of: &'static str) -> Result<(), AccessDeclined> {
    if count < most { Ok(()) } else { Err(AccessDeclined::TooMany(most, of)) }
}

impl Access {
    /// Returns the rows that it has touched. After an error, `self` is to be thrown away.
    pub fn apply(&mut self, change: &AccessChange) -> Result<Vec<AccessRow>, AccessDeclined> {
        let user_row = |name: &str| AccessRow::User(name.into());
        Ok(match change {
            AccessChange::SetUp { key, password, is_reset } => {
                if self.signing_key.is_some() && !is_reset {
                    return Err(AccessDeclined::SetUpAlready);
                }
                self.signing_key.get_or_insert_with(|| key.clone());
                let mut roles =
                    self.users.get(FIRST_ADMIN).map(|it| it.roles.clone()).unwrap_or_default();
                roles.insert(ADMIN_ROLE.into());
                let admin = User { name: FIRST_ADMIN.into(), password: password.clone(), roles };
                self.users.insert(FIRST_ADMIN.into(), admin.into());
                vec![AccessRow::SigningKey, user_row(FIRST_ADMIN)]
            }
            AccessChange::CreateUser { name, password } => {
                room_for_another(self.users.len(), limits::ACCOUNTS_MAX, "users")?;
                let user =
                    User { name: name.clone(), password: password.clone(), roles: [].into() };
                if self.users.insert(name.clone(), user.into()).is_some() {
                    return Err(AccessDeclined::UserExists(name.clone()));
                }
                vec![user_row(name)]
            }
            AccessChange::SetPassword { name, password, replacing } => {
                let old = std::mem::replace(&mut self.user(name)?.password, password.clone());
                if replacing.as_ref().is_some_and(|proved| *proved != old) {
                    return Err(AccessDeclined::PasswordChanged(name.clone()));
                }
                vec![user_row(name)]
            }
            AccessChange::DeleteUser(name) => {
                if self.user(name)?.is_admin() {
                    return Err(AccessDeclined::IsAdmin(name.clone()));
                }
                self.users.remove(name);
                vec![user_row(name)]
            }
            AccessChange::Assign { role, user } => {
                let roles = &mut self.user(user)?.roles;
                roles.remove(role);
                room_for_another(roles.len(), limits::ROLES_PER_USER_MAX, "roles of this user")?;
                roles.insert(role.clone());
                vec![user_row(user)]
            }
            AccessChange::Unassign { role, user } => self.unassign(role, user.as_deref())?,
            AccessChange::Grant { role, grant } => self.grant(role, grant)?,
            AccessChange::Revoke { role, grant } => self.revoke(role, grant)?,
            AccessChange::CreateToken(token) => {
                room_for_another(self.tokens.len(), limits::ACCOUNTS_MAX, "tokens")?;
                if self.tokens.values().any(|other| other.name == token.name) {
                    return Err(AccessDeclined::TokenExists(token.name.clone()));
                }
                self.tokens.insert(token.digest.clone(), token.clone());
                vec![AccessRow::Token(token.digest.clone())]
            }
            AccessChange::DeleteToken(name) => {
                let gone = self.tokens.extract_if(.., |_, token| token.name == *name).next();
                vec![AccessRow::Token(
                    gone.ok_or_else(|| AccessDeclined::NoSuchToken(name.clone()))?.0,
                )]
            }
        })
    }

    fn user(&mut self, name: &str) -> Result<&mut User, AccessDeclined> {
        self.users
            .get_mut(name)
            .map(Arc::make_mut)
            .ok_or_else(|| AccessDeclined::NoSuchUser(name.into()))
    }

    /// As in Nacos, a role comes into being by being given to a user.
    fn require_role(&self, role: &str) -> Result<(), AccessDeclined> {
        let exists =
            self.roles.contains_key(role) || self.users.values().any(|it| it.roles.contains(role));
        exists.then_some(()).ok_or_else(|| AccessDeclined::NoSuchRole(role.into()))
    }

    fn unassign(
        &mut self,
        role: &str,
        user: Option<&str>,
    ) -> Result<Vec<AccessRow>, AccessDeclined> {
        self.require_role(role)?;
        let mut rows = vec![AccessRow::Role(role.into())];
        match user {
            Some(user) => _ = self.user(user)?,
            None => drop(self.roles.remove(role)),
        }
        for (name, holder) in &mut self.users {
            if user.is_none_or(|user| user == name) && holder.roles.contains(role) {
                Arc::make_mut(holder).roles.remove(role);
                rows.push(AccessRow::User(name.clone()));
            }
        }
        let has_admin = self.users.values().any(|user| user.is_admin());
        has_admin.then_some(rows).ok_or(AccessDeclined::LastAdmin)
    }

    fn grant(&mut self, role: &str, grant: &Grant) -> Result<Vec<AccessRow>, AccessDeclined> {
        self.require_role(role)?;
        let mut grants = self.roles.remove(role).unwrap_or_default().to_vec();
        room_for_another(self.roles.len(), limits::ACCOUNTS_MAX, "roles")?;
        if !grants.contains(grant) {
            room_for_another(grants.len(), limits::GRANTS_MAX, "grants of this role")?;
            grants.push(grant.clone());
        }
        self.roles.insert(role.into(), grants.into());
        Ok(vec![AccessRow::Role(role.into())])
    }

    /// A revocation that matches nothing is declined, since its author would believe it done.
    fn revoke(&mut self, role: &str, grant: &Grant) -> Result<Vec<AccessRow>, AccessDeclined> {
        let grants = self.roles.remove(role).filter(|grants| grants.contains(grant));
        let grants = grants.ok_or_else(|| AccessDeclined::NoSuchGrant(role.into()))?;
        let left: Arc<[_]> = grants.iter().filter(|it| *it != grant).cloned().collect();
        self.roles.extend((!left.is_empty()).then(|| (role.into(), left)));
        Ok(vec![AccessRow::Role(role.into())])
    }
}

impl AccessChange {
    /// What the audit trail says of it.
    pub fn deed(&self) -> Deed {
        match self {
            Self::SetUp { is_reset: false, .. } => {
                Deed::new("user.create", FIRST_ADMIN, ADMIN_ROLE)
            }
            Self::SetUp { is_reset: true, .. } => Deed::new("user.reset", FIRST_ADMIN, ADMIN_ROLE),
            Self::CreateUser { name, .. } => Deed::new("user.create", name, ""),
            Self::SetPassword { name, .. } => Deed::new("user.password", name, ""),
            Self::DeleteUser(name) => Deed::new("user.delete", name, ""),
            Self::Assign { role, user } => Deed::new("role.assign", role, user),
            Self::Unassign { role, user: Some(user) } => Deed::new("role.unassign", role, user),
            Self::Unassign { role, user: None } => Deed::new("role.delete", role, ""),
            Self::Grant { role, grant } => Deed::new("grant.add", role, grant),
            Self::Revoke { role, grant } => Deed::new("grant.revoke", role, grant),
            Self::CreateToken(token) => {
                let grants: Vec<_> = token.grants.iter().map(Grant::to_string).collect();
                let scope = if token.is_admin { ADMIN_ROLE.into() } else { grants.join(", ") };
                Deed::new("token.create", &token.name, scope)
            }
            Self::DeleteToken(name) => Deed::new("token.delete", name, ""),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Hidden;

    #[test]
    fn a_change_of_ones_own_password_does_not_undo_a_reset() {
        let hash = |text: &str| Hidden(text.into());
        let set = |to, replacing| AccessChange::SetPassword {
            name: "app".into(),
            password: hash(to),
            replacing,
        };
        let mut access = Access::default();
        access
            .apply(&AccessChange::CreateUser { name: "app".into(), password: hash("stolen") })
            .unwrap();
        access.apply(&set("the admin's", None)).unwrap();
        let late = access.clone().apply(&set("the thief's", Some(hash("stolen"))));
        assert_eq!(late, Err(AccessDeclined::PasswordChanged("app".into())));
        access.apply(&set("its own", Some(hash("the admin's")))).unwrap();
    }
}
