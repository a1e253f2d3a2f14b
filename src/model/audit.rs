//! The audit trail: who changed what, and from where. It never holds a content or a secret.

use serde::{Deserialize, Serialize};

use super::{Author, Change, ChangeId};

pub(super) const CONFIG_DELETE: &str = "config.delete";

/// Each is bounded by itself, so that no flood of publishes pushes out a change of users.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Trail {
    Configs,
    Administration,
}

impl Trail {
    pub const BOTH: [Self; 2] = [Self::Configs, Self::Administration];
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deed {
    /// Such as `config.publish` or `grant.revoke`.
    pub action: String,
    pub subject: String,
    pub detail: String,
}

impl Deed {
    pub fn new(
        action: &str,
        subject: impl std::fmt::Display,
        detail: impl std::fmt::Display,
    ) -> Self {
        Self { action: action.into(), subject: subject.to_string(), detail: detail.to_string() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AuditEntry {
    /// For a config, also its row in the history.
    pub id: ChangeId,
    pub author: Author,
    pub deed: Deed,
}

impl From<&Change> for AuditEntry {
    fn from(change: &Change) -> Self {
        let action = if change.after().is_some() { "config.publish" } else { CONFIG_DELETE };
        Self {
            id: change.id,
            author: change.author().clone(),
            deed: Deed::new(action, &change.key, change.subject().variant.label()),
        }
    }
}
