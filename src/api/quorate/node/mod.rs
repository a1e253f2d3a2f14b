//! The routes about a node and its cluster.

pub mod cluster;
pub mod operate;
pub mod status;
