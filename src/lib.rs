//! A configuration server for unmodified Nacos clients, where every publish commits through Raft.
//!
//! The code is laid out in rooms. Imports point down this table, never up.
//!
//! | Room | Owns |
//! |---|---|
//! | [`cli`] | settings, logging, and the life of the process |
//! | `api` | HTTP handlers, which translate and nothing else |
//! | `service` | each operation once: validate, pass the read barrier, then read or propose |
//! | `raft` | the replicated log: peers, membership, proposals, the read barrier |
//! | `cache` | configs in memory and in plain files, and the listeners that wait on them |
//! | `store` | the data directory and RocksDB |
//! | `model` | keys, configs, commands and limits, without I/O |
//!
//! `docs/architecture.md` follows one publish through all of them.

pub mod cli;

mod api;
mod cache;
mod model;
mod raft;
mod service;
mod store;

mod metrics;
mod runtime;
