//! Nacos's HTTP API in its three generations. `docs/compatibility.md` lists the routes, and where
//! they depart from Nacos.
//!
//! Each operation has one handler. A [`Dialect`](dialect::Dialect) says what its parameters are
//! called and what its answer is wrapped in.

mod auth;
mod backlog;
mod call;
mod cluster;
mod config;
mod dialect;
mod headers;
mod loader;
mod namespaces;
mod naming;
mod paging;
mod params;
mod refusal;
mod route;
mod routes;
mod shapes;
mod upload;

pub use self::routes::routes;

#[cfg(any(test, feature = "fuzzing"))]
pub mod for_fuzzing {
    pub use super::config::archive::{Layout, Metadata, escape, unpack};
    pub use super::config::poll::parse_and_answer;
    pub use super::naming::arguments::{json_in, parse_metadata};
    pub use super::params::{Params, form_decode};
}
