//! The event that applying a write records for each variant that it touches. The history, the
//! journal, the audit trail and the cache are all made from these events.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::author::Author;
use super::change_id::ChangeId;
use super::config::Config;
use super::key::ConfigKey;

/// One step in the life of one variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub key: ConfigKey,
    pub id: ChangeId,
    pub kind: ChangeKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ChangeKind {
    Created(Arc<Config>),
    Updated { before: Arc<Config>, after: Arc<Config> },
    Deleted { before: Arc<Config>, author: Author },
}

impl Change {
    pub fn before(&self) -> Option<&Arc<Config>> {
        match &self.kind {
            ChangeKind::Created(_) => None,
            ChangeKind::Updated { before, .. } | ChangeKind::Deleted { before, .. } => Some(before),
        }
    }

    pub fn after(&self) -> Option<&Arc<Config>> {
        match &self.kind {
            ChangeKind::Created(after) | ChangeKind::Updated { after, .. } => Some(after),
            ChangeKind::Deleted { .. } => None,
        }
    }

    /// The config as it was before, or else as it was created.
    pub fn subject(&self) -> &Arc<Config> {
        let (ChangeKind::Created(config)
        | ChangeKind::Updated { before: config, .. }
        | ChangeKind::Deleted { before: config, .. }) = &self.kind;
        config
    }

    pub fn author(&self) -> &Author {
        match &self.kind {
            ChangeKind::Created(after) | ChangeKind::Updated { after, .. } => &after.author,
            ChangeKind::Deleted { author, .. } => author,
        }
    }
}
