//! What Raft needs to know of the state that it replicates.

use std::any::Any;
use std::fmt::Debug;
use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::NodeId;
use crate::store::{StagedSnapshot, Transaction};

/// A request to change the state. It carries all that a replica needs, even the time, so that every
/// replica decides it alike.
pub trait Command: Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static {
    type Reply: Send + 'static;

    /// The command that changes nothing, and at which every replica hashes its state.
    fn verify() -> Self;
    fn is_verify(&self) -> bool;
    /// Wraps an operation of any domain in a command.
    fn from_any(operation: Box<dyn Any + Send>) -> Self;
    /// For a large command that `node` proposes: small commands that carry it in any order, and a
    /// last one that has its effect and its reply.
    fn split(&self, node: NodeId) -> (Vec<Self>, Self);
    fn is_part(&self) -> bool;
    /// About how many bytes it takes, for bounding queues and batches.
    fn weight(&self) -> usize;
    /// Names what it may overwrite. The order of two commands matters only if they share a name.
    fn subjects(&self) -> Vec<&str>;
    /// The feature level from which nodes know it.
    fn feature_level(&self) -> u32;
}

pub trait StateMachine<C: Command>: Send + Sync + 'static {
    /// Decides the commands, each with its log index, and commits their effect in `transaction`.
    fn apply(&self, commands: &[(u64, &C)], transaction: Transaction) -> io::Result<Vec<C::Reply>>;
    /// Starts over from the store, after a snapshot has replaced its state.
    fn reload(&self) -> io::Result<()>;
    /// Whether `snapshot`, though further on, lacks a change that this state has applied.
    fn has_other_past(&self, snapshot: &StagedSnapshot) -> io::Result<bool>;
}
