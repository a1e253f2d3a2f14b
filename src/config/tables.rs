//! The replicated tables of configs, and reading them. `cache/` declares the two that it is loaded
//! from, and `audit/` the journal.

use std::cmp::Reverse;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::receipt::Receipt;
use crate::audit::{ConfigEvent, JOURNAL};
use crate::cache::{CONFIGS, read_content};
use crate::model::{Author, Change, ChangeId, Config, ConfigKey, Pattern, Variants};
use crate::raft::revision_of;
use crate::store::{Rows, StagedSnapshot, Store, Table, View};

pub const HISTORY: Table<(ConfigKey, Reverse<ChangeId>), Change> = Table::new("h");
/// By [slot](Receipt::slot).
pub const RECEIPTS: Table<u64, Receipt> = Table::new("i");
/// By revision. A change that came through Nacos's API has none.
pub const RELEASE_NOTES: Table<u64, ReleaseNote> = Table::new("r");
/// The journal has every change after this revision.
pub const JOURNAL_EXPIRED: Table<(), u64> = Table::new("w");

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReleaseNote {
    pub author: Author,
    pub message: String,
    /// The revision of which this is the rollback.
    pub undoes: Option<u64>,
}

impl ReleaseNote {
    /// In its message or its user.
    pub fn mentions(&self, text: &Pattern) -> bool {
        text.matches(&self.message) || self.author.user.as_ref().is_some_and(|it| text.matches(it))
    }
}

/// The configs, frozen at one instant.
pub struct ConfigView(pub View);

impl From<View> for ConfigView {
    fn from(view: View) -> Self {
        Self(view)
    }
}

impl ConfigView {
    pub fn new(store: &Arc<Store>) -> io::Result<Self> {
        View::new(store).map(Self)
    }

    /// The last log entry that it reflects.
    pub fn revision(&self) -> io::Result<u64> {
        revision_of(&self.0)
    }

    pub fn variants(&self, key: &ConfigKey) -> io::Result<Variants> {
        Ok(self.0.get(CONFIGS, key)?.map(|(_, variants)| variants).unwrap_or_default())
    }

    pub fn content(&self, config: &Config) -> io::Result<Bytes> {
        read_content(&self.0, config)
    }

    pub fn change(&self, key: &ConfigKey, id: ChangeId) -> io::Result<Option<Change>> {
        self.0.get(HISTORY, &(key.clone(), Reverse(id)))
    }

    /// The changes of all variants of one key, newest first.
    pub fn history(&self, key: &ConfigKey) -> Rows<'_, Change> {
        self.0.scan(HISTORY, &(key.clone(), ()), None)
    }

    /// The newest one that is wanted.
    pub fn find_change(
        &self,
        key: &ConfigKey,
        is_wanted: impl Fn(&Change) -> bool,
    ) -> io::Result<Option<Change>> {
        self.history(key).find(|it| it.as_ref().map_or(true, &is_wanted)).transpose()
    }

    pub fn note(&self, revision: u64) -> io::Result<Option<ReleaseNote>> {
        self.0.get(RELEASE_NOTES, &revision)
    }

    /// Makes one up for a change through Nacos's API.
    pub fn note_or_plain(&self, revision: u64, author: &Author) -> io::Result<ReleaseNote> {
        let plain = || ReleaseNote { author: author.clone(), message: String::new(), undoes: None };
        Ok(self.note(revision)?.unwrap_or_else(plain))
    }

    /// From that revision on, oldest first.
    pub fn journal(&self, revision: u64) -> Rows<'_, ConfigEvent> {
        self.0.scan_back(JOURNAL, &Reverse(ChangeId::first_of(revision)))
    }

    pub fn journal_expired(&self) -> io::Result<u64> {
        Ok(self.0.get(JOURNAL_EXPIRED, &())?.unwrap_or(0))
    }

    /// Whether `snapshot` lacks this view's last change, although it has not expired there. If the
    /// snapshot is further on, its history has then diverged from this one.
    pub fn last_change_is_missing_from(&self, snapshot: &StagedSnapshot) -> io::Result<bool> {
        let Some(last) = self.0.all(JOURNAL).next().transpose()? else { return Ok(false) };
        let has_expired = snapshot.get(JOURNAL_EXPIRED, &())? >= Some(last.id.revision());
        Ok(!has_expired && snapshot.get(JOURNAL, &Reverse(last.id))? != Some(last))
    }
}
