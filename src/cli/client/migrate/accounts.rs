//! Carries users, roles and grants. It only ever adds: a user or a role that exists here is not
//! changed, and no user gets a role that allows more here than in the source.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Method;
use serde::Serialize;
use serde_json::Value;

use super::grants::grant_for;
use super::options::{Replaces, Rules};
use super::origin::{Accounts, Permission, User};
use crate::api::shapes::{ImportedRole, ImportedUser};
use crate::auth::{ADMIN_ROLE, Action, FIRST_ADMIN, Grant, check_account_name, check_bcrypt};
use crate::cli::client::nacos;
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::cli::remote::Remote;

/// Nacos's default, and those that published dumps and guides put in its place. Each is tried against
/// each hash, as is the user's name.
const WELL_KNOWN_PASSWORDS: [&str; 10] = [
    "nacos",
    "",
    "123456",
    "12345678",
    "admin",
    "admin123",
    "nacos123",
    "Nacos@123",
    "password",
    "root",
];

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AccountTally {
    /// Those that were copied, other than the `admins`.
    pub users: Vec<String>,
    pub admins: Vec<String>,
    pub roles: Vec<String>,
    /// The source's users that exist here.
    pub existing: Vec<String>,
    /// On purpose, so it is no failure. Each names something and says why.
    pub left_out: Vec<String>,
}

pub struct AccountCopier<'a> {
    pub remote: &'a Remote,
    pub rules: Rules,
    pub tally: &'a mut AccountTally,
    pub not_carried: &'a mut Vec<String>,
}

impl AccountCopier<'_> {
    pub async fn copy(mut self, there: &Accounts) -> anyhow::Result<()> {
        let here = Accounts {
            users: nacos::all(self.remote, "auth/user/list").await?,
            roles: nacos::all(self.remote, "auth/role/list").await?,
            permissions: nacos::all(self.remote, "auth/permission/list").await?,
            is_nacos_3: true,
        };
        let (roles_here, mut withheld) = (permissions_by_role(&here), BTreeSet::new());
        for (role, permissions) in permissions_by_role(there) {
            let grants = self.grants_for(&permissions, there.is_nacos_3);
            let may_be_given = match roles_here.get(role) {
                Some(held) => self.compare_role(role, &grants, held),
                None => self.copy_role(role, &grants).await?,
            };
            if !may_be_given {
                withheld.insert(role);
            }
        }
        self.copy_users(there, &here, &withheld).await
    }

    fn grants_for(&mut self, permissions: &[&Permission], is_nacos_3: bool) -> Vec<Grant> {
        let mut grants = Vec::new();
        for permission in permissions {
            let Permission { role, resource, action } = permission;
            match grant_for(permission, is_nacos_3) {
                Ok(grant) => grants.push(grant),
                Err(why) => self
                    .not_carried
                    .push(format!("the grant {resource}={action} of the role {role}: {why}")),
            }
        }
        grants
    }

    /// Whether the role that is here allows no more than `wanted`.
    fn compare_role(&mut self, role: &str, wanted: &[Grant], held: &[&Permission]) -> bool {
        let held =
            Vec::from_iter(held.iter().filter_map(|it| Grant::new(&it.resource, &it.action).ok()));
        let allows_more = held.iter().any(|it| it.action != Action::Deny && !wanted.contains(it));
        if allows_more || !wanted.iter().all(|it| held.contains(it)) {
            let line = format!("the role {role}: it has other grants here, and keeps those");
            self.tally.left_out.push(line);
        }
        !allows_more
    }

    /// Whether the role now allows no more than `grants`.
    async fn copy_role(&mut self, role: &str, grants: &[Grant]) -> anyhow::Result<bool> {
        let what = format!("the role {role}");
        if let Err(invalid) = check_account_name("name", role) {
            self.not_carried.push(format!("{what}: {invalid}"));
            return Ok(false);
        }
        if grants.is_empty() {
            return Ok(true);
        }
        let new =
            ImportedRole { name: role.into(), grants: grants.iter().map(Into::into).collect() };
        let is_made = self.make("imported-roles", &new, &what).await?;
        if is_made {
            self.tally.roles.push(new.name);
        }
        Ok(is_made)
    }

    async fn copy_users(
        &mut self,
        there: &Accounts,
        here: &Accounts,
        withheld: &BTreeSet<&str>,
    ) -> anyhow::Result<()> {
        let users_here = roles_by_user(here);
        let mut users_there = roles_by_user(there);
        let logins_are_on = self.remote.get::<Value>("auth", &()).await?["enabled"] == true;
        let deleted = match self.rules.replaces {
            Replaces::Everything => BTreeSet::new(),
            Replaces::Nothing | Replaces::Copies => deleted_users(self.remote).await?,
        };
        let bar = output::progress("users", there.users.len() as u64);
        for user in &there.users {
            bar.inc(1);
            let name = user.username.as_str();
            let Some(roles) = users_there.remove(name) else { continue };
            let hash = user.password.as_deref().unwrap_or_default();
            let why = if let Some(held) = users_here.get(name) {
                self.tally.existing.push(name.into());
                (*held != roles).then_some("it has other roles here, and keeps those")
            } else if deleted.contains(name) {
                Some("it has been deleted here")
            } else if user.is_disabled {
                Some("it is disabled in the source")
            } else if hash.is_empty() {
                Some("the source does not give out its password; `quorate user create` makes it")
            } else if let Err(invalid) = check_account_name("name", name).and(check_bcrypt(hash)) {
                self.not_carried.push(format!("the user {name}: {invalid}"));
                None
            } else if has_well_known_password(user) {
                Some("its password is a well-known one; use `quorate user create`")
            } else if !logins_are_on && (name == FIRST_ADMIN || roles.contains(ADMIN_ROLE)) {
                Some("no admin can be made while logins are off; run `quorate auth enable` first")
            } else {
                self.copy_user(name, hash, &roles, withheld).await?;
                None
            };
            self.tally.left_out.extend(why.map(|why| format!("the user {name}: {why}")));
        }
        Ok(())
    }

    async fn copy_user(
        &mut self,
        name: &str,
        hash: &str,
        roles: &BTreeSet<&str>,
        withheld: &BTreeSet<&str>,
    ) -> anyhow::Result<()> {
        let given = roles.difference(withheld).map(|role| role.to_string()).collect();
        let new = ImportedUser { name: name.into(), password_hash: hash.into(), roles: given };
        if !self.make("imported-users", &new, &format!("the user {name}")).await? {
            return Ok(());
        }
        self.not_carried.extend(roles.intersection(withheld).map(|role| {
            format!(
                "the role {role} of the user {name}: it could allow more here than in the source; \
                 `quorate user assign` gives it anyway"
            )
        }));
        match roles.contains(ADMIN_ROLE) {
            true => self.tally.admins.push(new.name),
            false => self.tally.users.push(new.name),
        }
        Ok(())
    }

    /// Whether it was made. The cluster refuses what somebody has made meanwhile.
    async fn make(&mut self, path: &str, new: &impl Serialize, what: &str) -> anyhow::Result<bool> {
        if self.rules.dry_run {
            return Ok(true);
        }
        let request = self.remote.request(Method::POST, &[path])?.json(new);
        match self.remote.send(request).await {
            Err(error) if matches!(Exit::of(&error), Some(Exit::Invalid | Exit::Conflict)) => {
                self.not_carried.push(format!("{what}: {error}"));
                Ok(false)
            }
            sent => sent.map(|_| true),
        }
    }
}

/// Every role but the admins', which has no grants.
fn permissions_by_role(accounts: &Accounts) -> BTreeMap<&str, Vec<&Permission>> {
    let mut all: BTreeMap<&str, Vec<&Permission>> =
        accounts.roles.iter().map(|it| (it.role.as_str(), Vec::new())).collect();
    for permission in &accounts.permissions {
        all.entry(permission.role.as_str()).or_default().push(permission);
    }
    all.remove(ADMIN_ROLE);
    all
}

fn roles_by_user(accounts: &Accounts) -> BTreeMap<&str, BTreeSet<&str>> {
    let mut all: BTreeMap<&str, BTreeSet<&str>> =
        accounts.users.iter().map(|it| (it.username.as_str(), BTreeSet::new())).collect();
    for assignment in &accounts.roles {
        if let Some(roles) = all.get_mut(assignment.username.as_str()) {
            roles.insert(assignment.role.as_str());
        }
    }
    all
}

/// Takes most of a second at Nacos's cost, which is why the nodes do not do it.
fn has_well_known_password(user: &User) -> bool {
    let hash = user.password.as_deref().unwrap_or_default();
    let is_it = |password: &str| bcrypt::verify(password, hash).unwrap_or(false);
    WELL_KNOWN_PASSWORDS.into_iter().any(is_it) || is_it(&user.username)
}

/// As far back as the audit trail goes.
async fn deleted_users(remote: &Remote) -> anyhow::Result<BTreeSet<String>> {
    let (mut names, mut page) = (BTreeSet::new(), Value::Null);
    loop {
        let query = [("action", Some("user.delete")), ("before", page["next"].as_str())];
        let older: Value = remote.get("audit", &query).await?;
        let entries = older["entries"].as_array().into_iter().flatten();
        names.extend(entries.filter_map(|it| it["subject"].as_str()).map(String::from));
        if older["next"].is_null() {
            return Ok(names);
        }
        page = older;
    }
}
