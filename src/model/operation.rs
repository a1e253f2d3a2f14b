//! What the commands of all domains have in common.

use std::any::Any;

use super::declined::Declined;
use super::key::ConfigKey;

/// Raised by each version that adds a command or a peer message. Nothing new is used until every
/// member has said that it knows it, or an upgrade would stop the nodes that it has not reached.
pub const FEATURE_LEVEL: u32 = 4;
/// The feature level of the oldest version that can be in a cluster.
pub const BASE_LEVEL: u32 = 4;
/// The bytes that a command, or an item of one, takes besides its texts.
pub const OVERHEAD: usize = 128;

/// A request to change the state. It carries all that a replica needs, even the time, so that every
/// replica decides it alike. Each has a line in the table in `node/command.rs`.
pub trait Operation: Any + Send {
    /// Names what it may overwrite. The order of two commands matters only if they share a name.
    fn subjects(&self) -> Vec<&str> {
        Vec::new()
    }

    /// About how many bytes it takes, for bounding queues and batches.
    fn weight(&self) -> usize {
        OVERHEAD
    }
}

/// Wraps an operation that was accepted while logins were off. It is declined if they are now on.
pub struct Anonymous(pub Box<dyn Any + Send>);

/// Wraps an operation that the accounts allowed as of this revision. It is declined if they have
/// changed since.
pub struct Authorized(pub u64, pub Box<dyn Any + Send>);

/// How a committed command turned out.
pub type Decision = Result<Reply, Declined>;

#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Done,
    /// The revision of a release.
    At(u64),
    /// The keys of an import that existed, and were left as they were.
    Conflicts(Vec<ConfigKey>),
}
