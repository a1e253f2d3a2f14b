//! The server as its users meet it: real processes, over real sockets.

#[path = "../harness/mod.rs"]
mod harness;

mod access;
mod backup;
mod command_line;
mod configs;
mod consistency;
mod console;
mod discovery;
mod disk_cache;
mod doubt;
mod fixtures;
mod formation;
mod generations;
mod gray;
mod grpc;
mod habits;
mod history;
mod hosts;
mod integrity;
mod large_zips;
mod listener_queries;
mod listening;
mod membership;
mod memory;
mod metrics;
mod namespaces;
mod naming;
mod nginx;
mod official_clients;
mod operating;
mod origins;
mod overload;
mod overtaking;
mod privacy;
mod quorum;
mod refusals;
mod refused_listens;
mod releases;
mod rolling;
mod search;
mod start_up;
mod tls;
mod transfer;
mod zips;
