//! Configs: their commands, their tables, and every operation on them.
//!
//! Each operation reads from top to bottom: validate, pass the read barrier, authorise, then read
//! or propose. Nothing here knows a protocol.
//!
//! | To see how | Read |
//! |---|---|
//! | a config is read or published | `service` |
//! | a write is decided, on every replica | `commands`, then `write`, then `batch` |
//! | a long poll waits | `listen`; `cache/listeners` wakes it |
//! | a release is made, or rolled back | `releases`, `rollback` |
//! | a change request is reviewed | `review` |
//! | a staged rollout moves on, or rolls itself back | `staged` |
//! | the state is stored | `tables` |

mod batch;
mod commands;
mod compare;
mod diff;
mod draft;
mod edit;
mod expiry;
mod filter;
mod flatten;
mod follow;
mod history;
mod import;
mod journal;
mod listen;
mod listener_query;
mod mask;
mod plan;
mod promotion;
mod receipt;
mod releases;
mod review;
mod rollback;
mod search;
mod service;
mod services;
mod staged;
mod state;
mod syntax;
mod syntax_check;
mod tables;
mod transfer;
mod usage;
mod watch;
mod write;

pub use self::batch::ConfigBatch;
#[cfg(test)]
pub use self::batch::Expired;
pub use self::commands::{Delete, DeleteByIds, GuardedRelease, Import, Release};
pub use self::compare::{Comparison, Difference, PromotedConfig};
pub use self::diff::Differ;
pub use self::draft::Draft;
#[cfg(test)]
pub use self::edit::{Edit, Guard, Inherit};
pub use self::edit::{OnConflict, Publish};
pub use self::expiry::{ExpireHistory, ExpireJournal, Retention, expire_regularly};
pub use self::filter::Filter;
pub use self::follow::{Following, Registrar, WatchError, Watching};
pub use self::history::{HistoryEntry, Row};
pub use self::import::{Drafts, Imported};
pub use self::journal::{Detailed, ReleaseQuery, Summary};
pub use self::listen::Poll;
pub use self::listener_query::ListenerReport;
pub use self::mask::MASK;
pub use self::plan::Force;
pub use self::promotion::Promoted;
#[cfg(test)]
pub use self::receipt::{Receipt, Retry};
pub use self::releases::{ChangeOp, Conditions, Destination, ReleaseOptions, RequestedChange};
pub use self::review::{
    ChangeRequest, ProposeChange, ProposedChange, RequestDetail, RequestState, ReviewRequest,
    Standing,
};
pub use self::search::Found;
pub use self::services::ConfigServices;
pub use self::staged::{
    Health, MoveRollout, RolloutPlan, RolloutState, StagedRollout, Step, Tally,
};
pub use self::state::ConfigState;
pub use self::syntax::Format;
pub use self::tables::ConfigView;
#[cfg(test)]
pub use self::tables::ReleaseNote;
pub use self::transfer::{CloneItem, ExportCursor, Selection};
pub use self::usage::UsageReport;
pub use self::watch::ReleaseWatch;
pub use self::write::Write;

#[cfg(any(test, feature = "fuzzing"))]
pub mod for_fuzzing {
    pub use super::flatten::flatten;
    pub use super::listener_query::{AskAudiences, CountListeners, ListRefused};
    pub use super::mask::{masked, masked_value};
    pub use super::receipt::Receipt;
    pub use super::review::Proposal;
    pub use super::tables::ReleaseNote;
    pub use super::usage::AskUsage;
}
