//! What has happened to a config, and for how long that is remembered.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::{Author, Config, ConfigKey, limits};

/// Names one change, and the content that it wrote: its log index times 100,000, plus its position
/// among the changes of that entry. This, never a clock, says which of two is newer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ChangeId(pub u64);

const CHANGES_PER_ENTRY: usize = 100_000;
const _: () = assert!(CHANGES_PER_ENTRY >= limits::IMPORT_CONFIGS_MAX);
const _: () = assert!(CHANGES_PER_ENTRY >= limits::IDS_MAX * (1 + limits::VARIANTS_MAX));
const _: () =
    assert!(CHANGES_PER_ENTRY >= limits::RELEASE_CHANGES_MAX * (1 + limits::VARIANTS_MAX));

impl ChangeId {
    pub fn first_of(revision: u64) -> Self {
        Self(revision.saturating_mul(CHANGES_PER_ENTRY as u64))
    }

    pub fn last_of(revision: u64) -> Self {
        Self(Self::first_of(revision).0.saturating_add(CHANGES_PER_ENTRY as u64 - 1))
    }

    /// The log index of the change.
    pub fn revision(self) -> u64 {
        self.0 / CHANGES_PER_ENTRY as u64
    }
}

impl fmt::Display for ChangeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One step in the life of one variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub key: ConfigKey,
    pub id: ChangeId,
    pub step: Step,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    Created(Arc<Config>),
    Updated { before: Arc<Config>, after: Arc<Config> },
    Deleted { before: Arc<Config>, author: Author },
}

impl Change {
    pub fn before(&self) -> Option<&Arc<Config>> {
        match &self.step {
            Step::Created(_) => None,
            Step::Updated { before, .. } | Step::Deleted { before, .. } => Some(before),
        }
    }

    pub fn after(&self) -> Option<&Arc<Config>> {
        match &self.step {
            Step::Created(after) | Step::Updated { after, .. } => Some(after),
            Step::Deleted { .. } => None,
        }
    }

    /// The config as it was before, or else as it was created.
    pub fn subject(&self) -> &Arc<Config> {
        let (Step::Created(config)
        | Step::Updated { before: config, .. }
        | Step::Deleted { before: config, .. }) = &self.step;
        config
    }

    pub fn author(&self) -> &Author {
        match &self.step {
            Step::Created(after) | Step::Updated { after, .. } => &after.author,
            Step::Deleted { author, .. } => author,
        }
    }
}

/// A change to be forgotten, and the content that it replaced. A variant's changes are forgotten
/// oldest first, so nothing else refers to that content by then.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expired {
    pub key: ConfigKey,
    pub change: ChangeId,
    pub content: Option<ChangeId>,
}

/// How much history each variant keeps.
#[derive(Clone, Copy)]
pub struct Retention {
    pub age: Duration,
    pub changes: usize,
}

impl Retention {
    /// Whether `change` may go, when `later` changes of its variant have followed it.
    pub fn lets_go(&self, change: &Change, later: usize, is_live: bool, now: SystemTime) -> bool {
        let is_old = now.duration_since(change.author().at.into()).is_ok_and(|age| age > self.age);
        let is_protected = is_live && later < limits::HISTORY_CHANGES_MIN;
        !is_protected && (is_old || later >= self.changes)
    }
}
