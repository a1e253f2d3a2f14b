//! The words that every other room speaks. Nothing here does I/O.
//!
//! Types that derive `Serialize` are stored and sent to peers by position, not by name. Their
//! fields never change, and their enums grow only at the end.

mod access;
mod audit;
mod batch;
mod command;
mod config;
mod diff;
mod filter;
mod history;
mod journal;
mod key;
pub mod limits;
mod listener;
mod md5;
mod namespace;
mod node;
mod receipt;
mod release;
mod rollout;
#[cfg(test)]
pub mod samples;
mod syntax;
mod variant;

#[cfg(test)]
pub use self::access::AccessRecord;
pub use self::access::{
    ADMIN_ROLE, Access, AccessChange, AccessDeclined, AccessRow, Action, ApiToken, FIRST_ADMIN,
    Grant, Hidden, PasswordHash, Rights, TokenDigest, User, check_account_name,
};
pub use self::audit::{AuditEntry, Deed, Trail};
pub use self::batch::{Batch, Namespaces, Stored};
pub use self::command::{
    Command, Declined, FEATURE_LEVEL, OnConflict, Publish, RELEASES_LEVEL, Reply,
};
pub use self::config::{Author, Config, ConfigType, Details, Timestamp, Version};
pub use self::diff::Differ;
pub use self::filter::{Filter, KeyPattern, Page, Pattern};
pub use self::history::{Change, ChangeId, Expired, Retention, Step};
pub use self::journal::{Mention, Summary};
pub use self::key::ConfigKey;
pub use self::listener::{Interest, ListenerQuery, Sightings};
pub use self::md5::{ClientMd5, Md5};
pub use self::namespace::Namespace;
pub use self::node::{Address, ClusterId, Load, NodeId};
pub use self::receipt::{Receipt, Receipts, Retry};
pub use self::release::{Conflict, Edit, Expected, Inherit, Release, ReleaseNote};
pub use self::rollout::{Headcount, Laggard, Progress, Rollout, Stage};
pub use self::syntax::{Flaw, Format};
pub use self::variant::{Audience, Family, Pick, Tag, Variant};

/// A value from a client that cannot be accepted, under the name that the client knows it by.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("invalid {field}: {problem}")]
pub struct Invalid {
    pub field: &'static str,
    pub problem: String,
}

const MISSING: &str = "it is missing or blank";

impl Invalid {
    pub fn new(field: &'static str, problem: impl Into<String>) -> Self {
        Self { field, problem: problem.into() }
    }

    pub fn missing(field: &'static str) -> Self {
        Self::new(field, MISSING)
    }

    pub fn not_utf8(field: &'static str, error: std::str::Utf8Error) -> Self {
        Self::new(field, format!("it is not UTF-8 from byte {} on", error.valid_up_to()))
    }

    pub fn is_missing(&self) -> bool {
        self.problem == MISSING
    }

    pub fn unless_within(field: &'static str, value: &str, chars_max: usize) -> Result<(), Self> {
        match value.chars().nth(chars_max) {
            None => Ok(()),
            Some(_) => Err(Self::new(field, format!("it is over {chars_max} characters long"))),
        }
    }
}
