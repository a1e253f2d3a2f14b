//! The users, roles and permissions of a dump.

use std::collections::BTreeSet;

use super::row::Row;
use super::statements::BadLine;
use super::tables::{PERMISSIONS, ROLES, Tables, USERS};
use crate::cli::client::migrate::origin::{Accounts, Assignment, Permission, User};

pub fn read(tables: &Tables, database: &str, is_nacos_3: bool) -> Result<Accounts, BadLine> {
    let mut accounts =
        Accounts { users: Vec::new(), roles: Vec::new(), permissions: Vec::new(), is_nacos_3 };
    let mut names = BTreeSet::new();
    for row in with(tables.rows(database, USERS)?, &["username", "password", "enabled"]) {
        let name = row.text("username")?;
        if !names.insert(name) {
            return Err(BadLine::new(row.line, format!("the user {name} is in the dump twice")));
        }
        accounts.users.push(User {
            username: name.into(),
            password: Some(row.text("password")?.into()),
            is_disabled: ["0", "\0"].contains(&row.text("enabled")?),
        });
    }
    for row in with(tables.rows(database, ROLES)?, &["username", "role"]) {
        let (username, role) = (row.text("username")?.into(), row.text("role")?.into());
        accounts.roles.push(Assignment { username, role });
    }
    for row in with(tables.rows(database, PERMISSIONS)?, &["role", "resource", "action"]) {
        accounts.permissions.push(Permission {
            role: row.text("role")?.into(),
            resource: row.text("resource")?.into(),
            action: row.text("action")?.into(),
        });
    }
    Ok(accounts)
}

/// Other applications have tables of these names too, with other columns.
fn with<'a>(rows: &'a [Row], columns: &[&str]) -> Vec<&'a Row> {
    rows.iter().filter(|row| columns.iter().all(|it| row.has(it))).collect()
}
