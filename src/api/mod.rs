//! The ports that clients use. Handlers translate between a protocol and the node, and do nothing
//! else.
//!
//! `/nacos`, or another [`ContextPath`], is Nacos's API, as its clients expect it. `/quorate/v1` is
//! our own. [`grpc`] has a port to itself, and shares the limits. Every route goes through the
//! [`gate`].

mod body;
mod body_budget;
mod capped;
mod cause;
mod client_address;
mod console;
mod context_path;
mod gate;
mod grpc;
mod instances;
mod link;
mod metrics;
mod nacos;
mod origins;
mod quorate;
mod response_budget;
mod router;
mod server;
mod state;
mod tls;

pub use self::context_path::ContextPath;
pub use self::grpc::serve as serve_grpc;
pub use self::origins::{Host, Origin, Origins};
pub use self::quorate::{openapi, shapes};
pub use self::router::who_may_call;
pub use self::server::{REFUSALS_AT_ONCE, serve as serve_http};
pub use self::state::{Api, ApiOptions, Limits};
pub use self::tls::{Tls, TlsFiles, read_certificates, read_pem};

#[cfg(any(test, feature = "fuzzing"))]
pub mod for_fuzzing {
    pub use super::grpc::for_fuzzing::*;
    pub use super::instances::{SentInstance, SentMetadata, ShownInstance};
    pub use super::nacos::for_fuzzing::*;
}
