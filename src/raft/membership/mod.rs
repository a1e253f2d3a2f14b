//! Cluster membership.
//!
//! [`plan`] decides from the latest probes. [`bootstrap`] founds or joins a cluster. [`changes`]
//! carries out requests from operators and new nodes. [`reconciler`] runs the plan on the leader.

pub mod bootstrap;
pub mod changes;
pub mod plan;
pub mod reconciler;
