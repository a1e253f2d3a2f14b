//! The ports that clients use. Handlers translate between a protocol and the service, and do nothing else.
//!
//! `/nacos`, or another [`ContextPath`], is Nacos's API, as its clients expect it. `/quorate/v1` is
//! our own. [`grpc`] has a port to itself, and shares the limits.

mod body;
mod client_address;
mod context_path;
mod grpc;
mod metrics;
mod nacos;
mod quorate;
mod room;
mod server;

use std::sync::Arc;
use std::time::Duration;

use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Router, middleware};
use ipnet::IpNet;
use tokio::sync::Semaphore;

pub use self::context_path::ContextPath;
pub use self::grpc::serve as serve_grpc;
pub use self::server::{REFUSALS_AT_ONCE, serve as serve_http};
use crate::model::limits;
use crate::service::Service;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// For the bodies of all requests together. Decoding one briefly takes twice as much again.
const BODY_BYTES_AT_ONCE: usize = 128 << 20;
const _: () = assert!(BODY_BYTES_AT_ONCE >= limits::BODY_BYTES_MAX);

/// For the large answers that clients have yet to read, all together.
const ANSWER_BYTES_AT_ONCE: usize = 128 << 20;

pub struct Api {
    service: Arc<Service>,
    context_path: ContextPath,
    /// Whose word is taken for a client's address.
    trusted_proxies: Vec<IpNet>,
    limits: Limits,
    /// Those that speak gRPC.
    clients: grpc::Connections,
    /// Of both ports together.
    connections: Arc<Semaphore>,
    body_bytes: Arc<Semaphore>,
    answer_bytes: Arc<Semaphore>,
}

pub struct Limits {
    pub connections_max: usize,
    /// For a client to send a request's head, to send its body, and to resume reading an answer.
    pub client_timeout: Duration,
    /// Between rounds of moving gRPC clients to nodes that have fewer. Zero for never.
    pub rebalance_interval: Duration,
}

impl Api {
    pub fn new(
        service: Arc<Service>,
        context_path: ContextPath,
        trusted_proxies: Vec<IpNet>,
        limits: Limits,
    ) -> Self {
        let connections = Semaphore::new(limits.connections_max).into();
        let body_bytes = Semaphore::new(BODY_BYTES_AT_ONCE).into();
        let answer_bytes = Semaphore::new(ANSWER_BYTES_AT_ONCE).into();
        Self {
            clients: grpc::Connections::new(service.clone()),
            service,
            context_path,
            trusted_proxies,
            limits,
            connections,
            body_bytes,
            answer_bytes,
        }
    }
}

type State = axum::extract::State<Arc<Api>>;

fn router(api: Arc<Api>) -> Router {
    Router::new()
        .merge(nacos::routes(&api))
        .merge(quorate::routes())
        .route("/metrics", get(metrics::scrape))
        .route(&api.context_path.join("/actuator/prometheus"), get(metrics::scrape))
        .fallback(no_route)
        .method_not_allowed_fallback(no_route)
        .layer(middleware::from_fn(metrics::time_request))
        .with_state(api)
}

/// Nacos clients take 404 for "no such config" and erase their snapshot of it, and the Node client
/// reports a write that got 404 as a success. So it is kept for paths that none of them asks for.
async fn no_route(method: Method, uri: Uri) -> Response {
    let path = uri.path();
    let status = if path.starts_with("/quorate/") {
        StatusCode::NOT_FOUND
    } else {
        StatusCode::NOT_IMPLEMENTED
    };
    (status, format!("quorate has no route {method} {path}\n")).into_response()
}
