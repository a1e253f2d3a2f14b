//! The ports that clients use. Handlers translate between a protocol and the service, and do nothing
//! else.
//!
//! `/nacos`, or another [`ContextPath`], is Nacos's API, as its clients expect it. `/quorate/v1` is
//! our own. [`grpc`] has a port to itself, and shares the limits. Every route goes through the
//! [`gate`].

mod body;
mod capped;
mod client_address;
mod console;
mod context_path;
mod gate;
mod grpc;
mod metrics;
mod nacos;
mod origins;
mod quorate;
mod room;
mod server;
mod tls;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use ipnet::IpNet;
use tokio::sync::Semaphore;

pub use self::context_path::ContextPath;
use self::gate::Route;
pub use self::grpc::serve as serve_grpc;
pub use self::origins::{Origin, Origins};
pub use self::quorate::{openapi, shapes};
pub use self::server::{REFUSALS_AT_ONCE, serve as serve_http};
pub use self::tls::{Tls, TlsFiles, read_pem};
use crate::model::limits;
use crate::service::{Service, Who};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// For the bodies of all requests together. Decoding one briefly takes twice as much again.
const BODY_BYTES_AT_ONCE: usize = 128 << 20;
const _: () = assert!(BODY_BYTES_AT_ONCE >= limits::BODY_BYTES_MAX);

/// For the large answers that clients have yet to read, all together.
const ANSWER_BYTES_AT_ONCE: usize = 128 << 20;

pub struct Api {
    service: Arc<Service>,
    context_path: ContextPath,
    trusted_proxies: Vec<IpNet>,
    origins: Origins,
    tls: Option<Arc<Tls>>,
    limits: Limits,
    /// Those that speak gRPC.
    clients: grpc::Connections,
    /// Of both ports together.
    connections: Arc<Semaphore>,
    body_bytes: Arc<Semaphore>,
    answer_bytes: Arc<Semaphore>,
}

pub struct Options {
    pub context_path: ContextPath,
    /// Whose word is taken for a client's address.
    pub trusted_proxies: Vec<IpNet>,
    pub origins: Origins,
    pub tls: Option<Arc<Tls>>,
    pub limits: Limits,
}

pub struct Limits {
    pub connections_max: usize,
    /// For a client to send a request's head, to send its body, and to resume reading an answer.
    pub client_timeout: Duration,
    /// Between rounds of moving gRPC clients to nodes that have fewer. Zero for never.
    pub rebalance_interval: Duration,
}

impl Api {
    pub fn new(service: Arc<Service>, options: Options) -> Arc<Self> {
        let Options { context_path, trusted_proxies, origins, tls, limits } = options;
        Arc::new(Self {
            clients: grpc::Connections::new(service.clone()),
            connections: Semaphore::new(limits.connections_max).into(),
            body_bytes: Semaphore::new(BODY_BYTES_AT_ONCE).into(),
            answer_bytes: Semaphore::new(ANSWER_BYTES_AT_ONCE).into(),
            service,
            context_path,
            trusted_proxies,
            origins,
            tls,
            limits,
        })
    }
}

fn routes(context_path: &ContextPath) -> Vec<Route> {
    [nacos::routes(context_path), quorate::routes(), console::routes(context_path)].concat()
}

/// Every route, under the usual context path, and every type of gRPC request.
pub fn who_may_call() -> Vec<(String, Who)> {
    let routes = routes(&"/nacos".parse().expect("it is a path")).into_iter();
    let calls = grpc::who_may_call().map(|(kind, who)| (format!("gRPC {kind}"), who));
    routes
        .map(|route| (format!("{} {}", route.method, route.path), route.who))
        .chain(calls)
        .collect()
}

fn router(api: &Arc<Api>) -> Router {
    let router = gate::router(api, routes(&api.context_path), no_route);
    api.origins.cors().into_iter().fold(router, Router::layer)
}

/// Nacos clients take 404 for "no such config" and erase their snapshot of it, and the Node client
/// reports a write that got 404 as a success. So it is kept for paths that none of them asks for.
async fn no_route(api: Arc<Api>, request: Request) -> Response {
    let (method, path) = (request.method(), request.uri().path());
    let status = if path.starts_with("/quorate/") {
        StatusCode::NOT_FOUND
    } else {
        StatusCode::NOT_IMPLEMENTED
    };
    let answer = (status, format!("quorate has no route {method} {path}\n"));
    quorate::Order::admit(api, Who::User, request).await.map(|_| answer).into_response()
}
