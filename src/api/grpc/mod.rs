//! Nacos's gRPC protocol, which its 2.x and 3.x clients speak on the HTTP port plus 1000.
//!
//! A client holds one connection, and opens one `stream` on it. The stream begins with the client's
//! setup, and then carries pushes down and acks up. The client also makes calls, which `session`
//! hands to their handlers. Calls belong to the stream only by sharing its TCP connection. Every
//! message is JSON in an `envelope`.
//!
//! `connection`, `outbox`, `upkeep` and `balance` know nothing of configs: whatever wants to push
//! implements [`Topic`](outbox::Topic). `config` has the calls about configs, and `naming` those about services.

mod balance;
mod call;
mod client;
mod config;
mod connection;
mod envelope;
mod fuzzy;
mod naming;
mod outbox;
mod refusal;
mod server;
mod session;
mod stalls;
mod stream;
mod upkeep;

pub use self::connection::{Connection, Connections};
pub use self::server::serve;
pub use self::session::who_may_call;

#[cfg(any(test, feature = "fuzzing"))]
pub mod for_fuzzing {
    pub use super::client::Client;
    pub use super::config::configs::{Named, Publication};
    pub use super::config::listen::Request as ListenRequest;
    pub use super::envelope::{GrpcRequest, Payload};
    pub use super::fuzzy::{FuzzyKey, Request as FuzzyRequest, parse_pattern};
    pub use super::naming::services::NamingRequest;
}
