//! Service discovery: which instances each service has, and who is told when that changes.
//!
//! Transitions go through the log: registered, removed, health flipped. Liveness does not: beats, probes,
//! subscriptions and pushes stay in memory.
//!
//! | To see how | Read |
//! |---|---|
//! | a client registers, lists or subscribes | `discovery` |
//! | a node keeps the registry true to its own clients, with or without a quorum | `agent` |
//! | the leader expires silent instances and those of lost nodes | `liveness` |
//! | persistent instances are probed | `probes` |
//! | an operator reads and edits services | `catalog` |
//! | commands are applied and stored | `commands`, `edits`, `registry` |

mod agent;
mod catalog;
mod checker;
mod commands;
mod discovery;
mod edits;
mod instance;
mod listing;
mod liveness;
mod losses;
mod metadata;
mod probes;
mod registrations;
mod registry;
mod service;
mod settings;
mod subscribers;
#[cfg(test)]
mod tests;
mod timeline;

pub use self::catalog::{InstanceDetail, ServiceCatalog, ServiceDetail};
pub use self::checker::Checker;
pub use self::commands::UpdateSlots;
pub use self::discovery::{ConnectionOwner, Discovery, ServiceList};
pub use self::edits::{EditService, ExpireOverrides, InstanceEdit, ServiceEdit};
pub use self::instance::{Instance, InstanceId, Owner, cluster_name};
pub use self::listing::{HostFilter, Hosts};
pub use self::metadata::Metadata;
pub use self::registry::{NamingBatch, Registry, Services};
pub use self::settings::{ClusterSettings, Override};
pub use self::subscribers::{ServiceSubscription, Subscriber, SubscriberInfo};
pub use self::timeline::{InstanceEvent, Transition};

#[cfg(any(test, feature = "fuzzing"))]
pub mod for_fuzzing {
    pub use super::catalog::ListSubscribers;
    pub use super::checker::Probe;
    pub use super::liveness::LivenessReport;
    pub use super::service::{Policy, Slot};
}
