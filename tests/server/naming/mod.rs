//! Service discovery. D1 to D6 are its promises.

mod agreement;
mod beats;
mod client;
mod grants;
mod grpc;
mod limits;
mod migration;
mod overrides;
mod owners;
mod probes;
mod quorum;
mod restarts;
mod routes;
mod target;
