//! Consensus alone: this folder does not know what the commands in its log mean.
//!
//! A [`Replica`] is given a [`StateMachine`], a log and a transport. It offers two things, on any
//! node: [`Consensus::commit`] puts a command in the replicated log and returns once it is applied
//! here, and [`Consensus::catch_up`] is the read barrier. Each does its job or says promptly that
//! it cannot. Neither trusts a clock or a lease.
//!
//! openraft decides elections and replication. The modules here give it storage ([`log_store`],
//! [`applier`], [`compaction`]) and a network ([`network`], [`inbound`]), and tell it who the
//! members are ([`membership`]). [`integrity`] checks that all this leaves the replicas alike.

mod applier;
mod barrier;
mod compaction;
mod consensus;
mod core;
mod fast_election;
mod health;
mod inbound;
mod integrity;
mod large_writes;
mod log_store;
mod machine;
mod membership;
mod messages;
mod network;
mod outcomes;
mod proposals;
mod records;
mod recover;
mod replay;
mod replica;
mod sequencer;
mod snapshots;
mod stamps;
mod status;
mod types;

pub use self::consensus::Consensus;
pub use self::core::MemberError;
pub use self::integrity::check::Report;
pub use self::integrity::doubt::Doubt;
pub use self::integrity::resolve::Adoption;
pub use self::log_store::LogStore;
pub use self::machine::{Command, StateMachine};
pub use self::outcomes::Presence;
pub use self::records::revision_of;
pub use self::recover::{missing_revisions, recover, restore, salvage};
pub use self::replay::{open_store, replay};
pub use self::replica::{Replica, ReplicaOptions, Tasks};
pub use self::status::{MemberStatus, Role, Status};

#[cfg(any(test, feature = "fuzzing"))]
pub mod for_fuzzing {
    pub use super::messages::*;
    pub use super::records::{Applied, Entry, Vote};
    pub use super::stamps::Stamps;
}
