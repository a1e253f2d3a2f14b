//! What the commands about users, roles, grants and tokens do.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::access::{
    ADMIN_ROLE, Access, AccessRow, ApiToken, FIRST_ADMIN, SigningKey, TrustedIssuer, User,
};
use super::grant::{Grant, Resource};
use super::imported_hash::{is_imported, stamp};
use crate::audit::AuditEvent;
use crate::model::{AccessDeclined, PasswordHash, Timestamp, limits};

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
    /// For users who change their own password, `replacing` is the one that they proved. It must
    /// still be current, or they could undo an admin's change that came just before.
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
    /// The key is used only if there is none yet.
    SetLogins {
        is_on: bool,
        key: SigningKey,
    },
    /// Ends all logins.
    RotateKey(SigningKey),
    LogOut {
        user: String,
        expires_at: Timestamp,
    },
    /// Gives a provider's user these roles. One that is not known yet is made.
    SyncUser(Arc<User>),
    /// Like `Grant`, for a role that a provider's group has, and perhaps no user yet.
    GrantToGroup {
        role: String,
        grant: Grant,
    },
    /// Makes a token whose secret nobody has.
    TrustIssuer(Arc<ApiToken>, Arc<TrustedIssuer>),
    LogReads(Resource),
    StopLoggingReads(Resource),
    /// Like `CreateUser`, with its roles.
    ImportUser(Arc<User>),
    /// Makes a role with all its grants. `ChangeAccess` declines it if the role exists.
    ImportRole {
        role: String,
        grants: Vec<Grant>,
    },
}

fn check_limit(count: usize, most: usize, of: &'static str) -> Result<(), AccessDeclined> {
    if count < most { Ok(()) } else { Err(AccessDeclined::TooMany(most, of)) }
}

/// Returns the rows that it has touched. After an error, `access` is to be thrown away.
pub fn apply_change(
    access: &mut Access,
    change: &AccessChange,
) -> Result<Vec<AccessRow>, AccessDeclined> {
    let user_row = |name: &str| AccessRow::User(name.into());
    Ok(match change {
        AccessChange::SetUp { key, password, is_reset } => {
            if access.has_admin() && !is_reset {
                return Err(AccessDeclined::SetUpAlready);
            }
            access.signing_key.get_or_insert_with(|| key.clone());
            let mut roles =
                access.users.get(FIRST_ADMIN).map(|it| it.roles.clone()).unwrap_or_default();
            roles.insert(ADMIN_ROLE.into());
            let admin = User { name: FIRST_ADMIN.into(), password: password.clone(), roles };
            access.users.insert(FIRST_ADMIN.into(), admin.into());
            vec![AccessRow::SigningKey, user_row(FIRST_ADMIN)]
        }
        AccessChange::CreateUser { name, password } => {
            let user = User { name: name.clone(), password: password.clone(), roles: [].into() };
            vec![create_user(access, user.into())?]
        }
        AccessChange::ImportUser(user) => vec![create_user(access, user.clone())?],
        AccessChange::ImportRole { role, grants } => {
            grants.iter().try_for_each(|grant| add_grant(access, role, grant).map(drop))?;
            vec![AccessRow::Role(role.clone())]
        }
        AccessChange::SetPassword { name, password, replacing } => {
            let old = std::mem::replace(&mut user_mut(access, name)?.password, password.clone());
            if replacing.as_ref().is_some_and(|proved| stamp(proved) != stamp(&old)) {
                return Err(AccessDeclined::PasswordChanged(name.clone()));
            }
            vec![user_row(name)]
        }
        AccessChange::DeleteUser(name) => {
            let user = user_mut(access, name)?;
            if user.is_admin() && user.subject().is_none() {
                return Err(AccessDeclined::IsAdmin(name.clone()));
            }
            access.users.remove(name);
            access.logouts.remove(name);
            vec![user_row(name), AccessRow::Logouts(name.clone())]
        }
        AccessChange::SetLogins { is_on, key } => {
            access.signing_key.get_or_insert_with(|| key.clone());
            access.logins = Some(*is_on);
            vec![AccessRow::SigningKey, AccessRow::Logins]
        }
        AccessChange::RotateKey(key) => {
            access.signing_key = Some(key.clone());
            vec![AccessRow::SigningKey]
        }
        AccessChange::LogOut { user, expires_at } => {
            user_mut(access, user)?;
            Arc::make_mut(access.logouts.entry(user.clone()).or_default()).add(*expires_at);
            vec![AccessRow::Logouts(user.clone())]
        }
        AccessChange::Assign { role, user } => {
            let roles = &mut user_mut(access, user)?.roles;
            roles.remove(role);
            check_limit(roles.len(), limits::ROLES_PER_USER_MAX, "roles of this user")?;
            roles.insert(role.clone());
            vec![user_row(user)]
        }
        AccessChange::Unassign { role, user } => unassign(access, role, user.as_deref())?,
        AccessChange::Grant { role, grant } => {
            require_role(access, role)?;
            add_grant(access, role, grant)?
        }
        AccessChange::GrantToGroup { role, grant } => add_grant(access, role, grant)?,
        AccessChange::SyncUser(user) => sync_user(access, user)?,
        AccessChange::Revoke { role, grant } => revoke(access, role, grant)?,
        AccessChange::CreateToken(token) => vec![create_token(access, token)?],
        AccessChange::TrustIssuer(token, issuer) => {
            access.issuers.insert(token.name.clone(), issuer.clone());
            vec![create_token(access, token)?, AccessRow::Issuer(token.name.clone())]
        }
        AccessChange::DeleteToken(name) => {
            let gone = access.tokens.extract_if(.., |_, token| token.name == *name).next();
            let (digest, _) = gone.ok_or_else(|| AccessDeclined::NoSuchToken(name.clone()))?;
            access.issuers.remove(name);
            vec![AccessRow::Token(digest), AccessRow::Issuer(name.clone())]
        }
        AccessChange::LogReads(resource) => {
            access.logged_reads.retain(|it| it != resource);
            check_limit(access.logged_reads.len(), limits::PATTERNS_MAX, "patterns")?;
            access.logged_reads.push(resource.clone());
            vec![AccessRow::LoggedReads]
        }
        AccessChange::StopLoggingReads(resource) => {
            let gone = access.logged_reads.extract_if(.., |it| it == resource).next();
            gone.ok_or_else(|| AccessDeclined::NotLogged(resource.to_string()))?;
            vec![AccessRow::LoggedReads]
        }
    })
}

fn create_user(access: &mut Access, user: Arc<User>) -> Result<AccessRow, AccessDeclined> {
    check_limit(access.users.len(), limits::ACCOUNTS_MAX, "users")?;
    let name = user.name.clone();
    match access.users.insert(name.clone(), user) {
        Some(_) => Err(AccessDeclined::UserExists(name)),
        None => Ok(AccessRow::User(name)),
    }
}

fn create_token(access: &mut Access, token: &Arc<ApiToken>) -> Result<AccessRow, AccessDeclined> {
    check_limit(access.tokens.len(), limits::ACCOUNTS_MAX, "tokens")?;
    if access.tokens.values().any(|other| other.name == token.name) {
        return Err(AccessDeclined::TokenExists(token.name.clone()));
    }
    access.tokens.insert(token.digest.clone(), token.clone());
    Ok(AccessRow::Token(token.digest.clone()))
}

/// Many providers let people rename themselves. So a person keeps the name that they first had
/// here, and cannot take another's in the history or in a review.
fn sync_user(access: &mut Access, user: &Arc<User>) -> Result<Vec<AccessRow>, AccessDeclined> {
    let synced = match access.person(user) {
        Some(known) => User { roles: user.roles.clone(), ..User::clone(known) },
        None if access.users.contains_key(&user.name) => {
            return Err(AccessDeclined::NameTaken(user.name.clone()));
        }
        None => {
            check_limit(access.users.len(), limits::ACCOUNTS_MAX, "users")?;
            User::clone(user)
        }
    };
    let row = AccessRow::User(synced.name.clone());
    access.users.insert(synced.name.clone(), synced.into());
    Ok(vec![row])
}

fn user_mut<'a>(access: &'a mut Access, name: &str) -> Result<&'a mut User, AccessDeclined> {
    access
        .users
        .get_mut(name)
        .map(Arc::make_mut)
        .ok_or_else(|| AccessDeclined::NoSuchUser(name.into()))
}

fn require_role(access: &Access, role: &str) -> Result<(), AccessDeclined> {
    access.has_role(role).then_some(()).ok_or_else(|| AccessDeclined::NoSuchRole(role.into()))
}

fn unassign(
    access: &mut Access,
    role: &str,
    user: Option<&str>,
) -> Result<Vec<AccessRow>, AccessDeclined> {
    require_role(access, role)?;
    let mut rows = vec![AccessRow::Role(role.into())];
    match user {
        Some(user) => _ = user_mut(access, user)?,
        None => drop(access.roles.remove(role)),
    }
    for (name, holder) in &mut access.users {
        if user.is_none_or(|user| user == name) && holder.roles.contains(role) {
            Arc::make_mut(holder).roles.remove(role);
            rows.push(AccessRow::User(name.clone()));
        }
    }
    (role != ADMIN_ROLE || access.has_admin()).then_some(rows).ok_or(AccessDeclined::LastAdmin)
}

fn add_grant(
    access: &mut Access,
    role: &str,
    grant: &Grant,
) -> Result<Vec<AccessRow>, AccessDeclined> {
    let mut grants = access.roles.remove(role).unwrap_or_default().to_vec();
    check_limit(access.roles.len(), limits::ACCOUNTS_MAX, "roles")?;
    if !grants.contains(grant) {
        check_limit(grants.len(), limits::GRANTS_MAX, "grants of this role")?;
        grants.push(grant.clone());
    }
    access.roles.insert(role.into(), grants.into());
    Ok(vec![AccessRow::Role(role.into())])
}

/// A revocation that matches nothing is declined, since its author would believe it done.
fn revoke(
    access: &mut Access,
    role: &str,
    grant: &Grant,
) -> Result<Vec<AccessRow>, AccessDeclined> {
    let grants = access.roles.remove(role).filter(|grants| grants.contains(grant));
    let grants = grants.ok_or_else(|| AccessDeclined::NoSuchGrant(role.into()))?;
    let left: Arc<[_]> = grants.iter().filter(|it| *it != grant).cloned().collect();
    access.roles.extend((!left.is_empty()).then(|| (role.into(), left)));
    Ok(vec![AccessRow::Role(role.into())])
}

impl AccessChange {
    /// What the audit trail says of it.
    pub fn event(&self) -> AuditEvent {
        let roles_of = |user: &User| Vec::from_iter(user.roles.iter().cloned()).join(", ");
        let spell =
            |grants: &[Grant]| Vec::from_iter(grants.iter().map(Grant::to_string)).join(", ");
        match self {
            Self::SetUp { is_reset: false, .. } => {
                AuditEvent::new("user.create", FIRST_ADMIN, ADMIN_ROLE)
            }
            Self::SetUp { is_reset: true, .. } => {
                AuditEvent::new("user.reset", FIRST_ADMIN, ADMIN_ROLE)
            }
            Self::CreateUser { name, .. } => AuditEvent::new("user.create", name, ""),
            Self::ImportUser(user) => AuditEvent::new("user.import", &user.name, roles_of(user)),
            Self::ImportRole { role, grants } => {
                AuditEvent::new("role.import", role, spell(grants))
            }
            Self::SetPassword { name, password, .. } if is_imported(password) => {
                AuditEvent::new("user.rehash", name, "")
            }
            Self::SetPassword { name, .. } => AuditEvent::new("user.password", name, ""),
            Self::DeleteUser(name) => AuditEvent::new("user.delete", name, ""),
            Self::Assign { role, user } => AuditEvent::new("role.assign", role, user),
            Self::Unassign { role, user: Some(user) } => {
                AuditEvent::new("role.unassign", role, user)
            }
            Self::Unassign { role, user: None } => AuditEvent::new("role.delete", role, ""),
            Self::SyncUser(user) => AuditEvent::new("user.sync", &user.name, roles_of(user)),
            Self::LogReads(resource) => AuditEvent::new("access-log.add", resource, ""),
            Self::StopLoggingReads(resource) => AuditEvent::new("access-log.remove", resource, ""),
            Self::TrustIssuer(token, trusted) => {
                let mut event = Self::CreateToken(token.clone()).event();
                event.detail += &format!(", for {} with {:?}", trusted.issuer, trusted.claims);
                event
            }
            Self::Grant { role, grant } | Self::GrantToGroup { role, grant } => {
                AuditEvent::new("grant.add", role, grant)
            }
            Self::Revoke { role, grant } => AuditEvent::new("grant.revoke", role, grant),
            Self::CreateToken(token) => {
                let scope = if token.is_admin { ADMIN_ROLE.into() } else { spell(&token.grants) };
                AuditEvent::new("token.create", &token.name, scope)
            }
            Self::DeleteToken(name) => AuditEvent::new("token.delete", name, ""),
            Self::SetLogins { is_on: true, .. } => AuditEvent::new("auth.enable", "", ""),
            Self::SetLogins { is_on: false, .. } => AuditEvent::new("auth.disable", "", ""),
            Self::RotateKey(_) => AuditEvent::new("auth.rotate-key", "", ""),
            Self::LogOut { user, .. } => AuditEvent::new("user.logout", user, ""),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::auth::access::Logouts;
    use crate::model::Hidden;

    #[test]
    fn no_number_of_later_logouts_brings_a_login_back() {
        let mut logouts = Logouts::default();
        let last = 10 * limits::LOGOUTS_KEPT as u64;
        (10..=last).step_by(2).for_each(|at| logouts.add(Timestamp(at)));
        assert!((10..=last).step_by(2).all(|at| logouts.include(Timestamp(at))));
        assert!(!logouts.include(Timestamp(last - 1)));
    }

    #[test]
    fn a_change_of_ones_own_password_does_not_undo_a_reset() {
        let hash = |text: &str| Hidden(text.into());
        let set = |to, replacing| AccessChange::SetPassword {
            name: "app".into(),
            password: hash(to),
            replacing,
        };
        let mut access = Access::default();
        apply_change(
            &mut access,
            &AccessChange::CreateUser { name: "app".into(), password: hash("stolen") },
        )
        .unwrap();
        apply_change(&mut access, &set("the admin's", None)).unwrap();
        let late = apply_change(&mut access.clone(), &set("the thief's", Some(hash("stolen"))));
        assert_eq!(late, Err(AccessDeclined::PasswordChanged("app".into())));
        apply_change(&mut access, &set("its own", Some(hash("the admin's")))).unwrap();

        // A new hash of an imported password is no change of it, and cannot undo one.
        let (bcrypt, argon2) = ("imported:1:bcrypt", "imported:1:argon2");
        let rehash = set(argon2, Some(hash(bcrypt)));
        apply_change(&mut access, &set(bcrypt, None)).unwrap();
        apply_change(&mut access, &rehash).unwrap();
        apply_change(&mut access, &set("a new one", Some(hash(bcrypt)))).unwrap();
        let late = apply_change(&mut access, &rehash);
        assert_eq!(late, Err(AccessDeclined::PasswordChanged("app".into())));
    }
}
