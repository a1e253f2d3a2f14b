//! The server as its users meet it: real processes, over real sockets.

mod chaos;
mod configs;
mod consistency;
mod disk_cache;
mod harness;
mod listening;
mod membership;
mod official_clients;
mod operating;
mod quorum;
mod refusals;
mod start_up;
