//! What all handlers share.

use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;
use tokio::sync::Semaphore;

use super::body_budget::BodyBudget;
use super::context_path::ContextPath;
use super::grpc::Connections;
use super::origins::Origins;
use super::response_budget::ResponseBudget;
use super::tls::Tls;
use crate::node::Node;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Zips that are being imported, each in a file of its own.
const UPLOADS_AT_ONCE: usize = 2;

pub struct Api {
    pub(super) node: Arc<Node>,
    pub(super) context_path: ContextPath,
    pub(super) trusted_proxies: Vec<IpNet>,
    pub(super) origins: Origins,
    pub(super) tls: Option<Arc<Tls>>,
    pub(super) limits: Limits,
    /// The gRPC connections.
    pub(super) clients: Connections,
    /// The connection limit of both ports together.
    pub(super) connections: Arc<Semaphore>,
    pub(super) bodies: BodyBudget,
    pub(super) uploads: Arc<Semaphore>,
    pub(super) responses: ResponseBudget,
}

pub struct ApiOptions {
    pub context_path: ContextPath,
    /// The proxies that are believed about a client's address.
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
    pub fn new(node: Arc<Node>, options: ApiOptions) -> Arc<Self> {
        let ApiOptions { context_path, trusted_proxies, origins, tls, limits } = options;
        Arc::new(Self {
            clients: Connections::new(node.clone()),
            connections: Semaphore::new(limits.connections_max).into(),
            bodies: BodyBudget::new(),
            uploads: Semaphore::new(UPLOADS_AT_ONCE).into(),
            responses: ResponseBudget::new(),
            node,
            context_path,
            trusted_proxies,
            origins,
            tls,
            limits,
        })
    }
}
