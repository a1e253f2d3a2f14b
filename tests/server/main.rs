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
mod formation;
mod generations;
mod gray;
mod grpc;
mod history;
mod integrity;
mod listener_queries;
mod listening;
mod membership;
mod metrics;
mod namespaces;
mod official_clients;
mod operating;
mod origins;
mod overload;
mod quorum;
mod refusals;
mod releases;
mod rolling;
mod search;
mod start_up;
mod tls;
mod transfer;
mod zips;
