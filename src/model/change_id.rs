use std::fmt;

use serde::{Deserialize, Serialize};

use super::limits;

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
