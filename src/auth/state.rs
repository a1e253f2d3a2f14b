//! The replicated table of accounts, and the command that changes it.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::access::{Access, AccessRecord, AccessRow};
use super::change::{AccessChange, apply_change};
use crate::audit::record;
use crate::model::{Author, Decision, Declined, Hidden, OVERHEAD, Operation, PasswordHash, Reply};
use crate::store::{Key, Table, Transaction, View, backup};

const ACCESS: Table<AccessRow, AccessRecord> = Table::new("u");

impl Key for AccessRow {
    fn append_to(&self, row: &mut Vec<u8>) {
        let (kind, name): (_, &[u8]) = match self {
            Self::SigningKey => (b'k', &[]),
            Self::Logins => (b'l', &[]),
            Self::Revision => (b'v', &[]),
            Self::LoggedReads => (b'a', &[]),
            Self::Issuer(name) => (b'i', name.as_bytes()),
            Self::Logouts(name) => (b'o', name.as_bytes()),
            Self::User(name) => (b'u', name.as_bytes()),
            Self::Role(name) => (b'r', name.as_bytes()),
            Self::Token(digest) => (b't', &digest.0),
        };
        row.push(kind);
        row.extend(name);
    }
}

/// With the signing key, whoever may only take backups could make an admin's login. Restoring a
/// backup that has another one merely ends all logins.
pub fn withhold_signing_key(writer: &mut backup::Writer) {
    let other = AccessRecord::SigningKey(Hidden(rand::random()));
    writer.withhold(ACCESS, &AccessRow::SigningKey, &other);
}

pub fn load_access(view: &View) -> io::Result<Access> {
    let mut access = Access::default();
    view.all(ACCESS).try_for_each(|record| record.map(|record| access.load(record)))?;
    Ok(access)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangeAccess(pub AccessChange, pub Author);

impl Operation for ChangeAccess {
    fn subjects(&self) -> Vec<&str> {
        vec!["/access"]
    }

    fn weight(&self) -> usize {
        let keys = match &self.0 {
            AccessChange::TrustIssuer(_, issuer) => issuer.keys.as_ref().map_or(0, String::len),
            _ => 0,
        };
        OVERHEAD + self.0.event().detail.len() + keys
    }
}

impl ChangeAccess {
    /// With a new signing key, in case there is none yet.
    pub fn set_up_admin(password: PasswordHash, is_reset: bool, address: IpAddr) -> Self {
        let change = AccessChange::SetUp { key: Hidden(rand::random()), password, is_reset };
        Self(change, Author { user: None, address, at: SystemTime::now().into() })
    }

    pub fn apply(&self, access: &mut Arc<Access>, transaction: &mut Transaction) -> Decision {
        let Self(change, author) = self;
        // Nodes that start together may all ask for it.
        if matches!(change, &AccessChange::SetLogins { is_on, .. } if access.logins == Some(is_on))
        {
            return Ok(Reply::Done);
        }
        if matches!(change, AccessChange::ImportRole { role, .. } if access.has_role(role)) {
            return Err(Declined::AccessChanged);
        }
        let mut changed = Access::clone(access);
        for row in apply_change(&mut changed, change)? {
            transaction.set(ACCESS, &row, changed.record(&row).as_ref());
        }
        if changed.revision.is_some() {
            note_revision(&mut changed, transaction);
        }
        *access = changed.into();
        record(transaction, change.event(), author)
    }
}

/// Declines a command that the accounts allowed `as_of` a revision, if they have changed since.
///
/// The first such command is declined too, and begins the record of that revision. Replicas would
/// differ if a change began it, since some may have applied that change while they ran 0.1.0.
pub fn confirm(access: &mut Arc<Access>, as_of: u64, transaction: &mut Transaction) -> Decision {
    match access.revision {
        Some(revision) if revision <= as_of => return Ok(Reply::Done),
        Some(_) => {}
        None => note_revision(Arc::make_mut(access), transaction),
    }
    Err(Declined::AccessChanged)
}

fn note_revision(access: &mut Access, transaction: &mut Transaction) {
    access.revision = Some(transaction.revision);
    transaction.put(ACCESS, &AccessRow::Revision, &AccessRecord::Revision(transaction.revision));
}
