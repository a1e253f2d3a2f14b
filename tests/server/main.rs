//! The server as its users meet it: real processes, over real sockets.

#[path = "../harness/mod.rs"]
mod harness;

mod backup;
mod configs;
mod consistency;
mod discovery;
mod disk_cache;
mod formation;
mod integrity;
mod listening;
mod membership;
mod metrics;
mod official_clients;
mod operating;
mod overload;
mod quorum;
mod refusals;
mod rolling;
mod start_up;
