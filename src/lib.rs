//! A configuration and discovery server for unmodified Nacos clients, where every publish commits through Raft.
//!
//! Imports point down this table, never up. `scripts/check-imports` holds them to that.
//!
//! | Folder | Owns |
//! |---|---|
//! | `fuzzing` | what the fuzz targets check; built only for them and for tests |
//! | [`cli`] | `serve` and the client commands |
//! | `api` | HTTP and gRPC handlers, which only translate |
//! | `node` | the parts put together, and the one state machine |
//! | `webhook`, `config`, `naming`, `namespace`, `auth`, `audit` | a domain each: its commands, tables and operations |
//! | `context` | what those operations run on: commit, the read barrier, queries of the store |
//! | `cache` | configs in memory and in plain files, and the listeners that wait on them |
//! | `raft` | consensus alone: the log, proposals, the read barrier, membership, replica checks |
//! | `cluster` | the transport between nodes |
//! | `store` | the data directory, and typed tables over RocksDB |
//! | `model` | the plain types that several folders share |
//!
//! `docs/architecture.md` follows one publish through all of them.

#[cfg(not(feature = "simulation"))]
pub mod cli;
// What is not public is not compiled, and the client commands are much of the code.
#[cfg(feature = "simulation")]
#[expect(dead_code, reason = "the simulation runs only `serve`")]
mod cli;
#[cfg(feature = "simulation")]
pub use cli::simulation;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;

mod api;
mod audit;
mod auth;
mod cache;
mod cluster;
mod config;
mod context;
mod metrics;
mod model;
mod namespace;
mod naming;
mod node;
mod raft;
mod runtime;
mod store;
mod webhook;
