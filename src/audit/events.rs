//! What the trail records. It never holds a content or a secret.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::model::{Author, Change, ChangeId, ConfigKey, Variant};

/// What was done, in words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AuditEvent {
    /// Such as `config.publish` or `grant.revoke`.
    pub action: String,
    pub subject: String,
    pub detail: String,
}

impl AuditEvent {
    pub fn new(action: &str, subject: impl Display, detail: impl Display) -> Self {
        Self { action: action.into(), subject: subject.to_string(), detail: detail.to_string() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AuditEntry {
    /// For a config, also its row in the history.
    pub id: ChangeId,
    pub author: Author,
    pub event: AuditEvent,
}

/// Records that a config changed. The history has the rest of the [`Change`], until that expires.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "AuditEntry", into = "AuditEntry")]
pub struct ConfigEvent {
    pub id: ChangeId,
    pub author: Author,
    pub key: ConfigKey,
    pub variant: Variant,
    pub is_delete: bool,
}

const CONFIG_DELETE: &str = "config.delete";

impl From<&Change> for ConfigEvent {
    fn from(change: &Change) -> Self {
        Self {
            id: change.id,
            author: change.author().clone(),
            key: change.key.clone(),
            variant: change.subject().variant.clone(),
            is_delete: change.after().is_none(),
        }
    }
}

/// How the trail shows it, and how format 1 stores it.
impl From<ConfigEvent> for AuditEntry {
    fn from(ConfigEvent { id, author, key, variant, is_delete }: ConfigEvent) -> Self {
        let action = if is_delete { CONFIG_DELETE } else { "config.publish" };
        Self { id, author, event: AuditEvent::new(action, key, variant.label()) }
    }
}

impl From<AuditEntry> for ConfigEvent {
    fn from(AuditEntry { id, author, event }: AuditEntry) -> Self {
        let (key, variant) =
            (ConfigKey::from_stored(event.subject), Variant::labelled(&event.detail));
        Self { id, author, key, variant, is_delete: event.action == CONFIG_DELETE }
    }
}
