//! Puts the parts together. A [`Node`] is all that the protocols in `api/` can ask for.
//!
//! A new replicated table is declared in its domain's folder, beside the command that writes it.
//! That command then gets one line in the table in `command`.

mod assembly;
mod backup_folder;
mod backup_schedule;
mod command;
mod load;
mod monitor;
mod operator;
mod parts;
#[cfg(test)]
pub mod samples;
mod state;
#[cfg(test)]
mod tests;

pub use self::assembly::{ClusterOptions, Node, NodeOptions};
pub use self::backup_schedule::BackupSchedule;
pub use self::command::Command;
#[cfg(test)]
pub use self::command::Verify;
pub use self::monitor::{MemberStats, NodeStatus};
pub use self::state::State;

#[cfg(any(test, feature = "fuzzing"))]
pub mod for_fuzzing {
    pub use super::load::{AskLoad, Rebalance};
    pub use super::monitor::AskStats;
    pub use super::parts::{Part, Uploads};
}
