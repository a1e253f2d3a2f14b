//! The HTTP port. Handlers translate between a protocol and the service, and do nothing else.
//!
//! `/nacos` is Nacos's API, as its clients expect it. `/quorate/v1` is our own.

mod client_address;
mod nacos;
mod quorate;
mod server;

use std::sync::Arc;

use axum::Router;
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use ipnet::IpNet;

pub use self::server::serve;
use crate::service::Service;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Api {
    pub service: Service,
    /// Whose word is taken for a client's address.
    pub trusted_proxies: Vec<IpNet>,
}

type State = axum::extract::State<Arc<Api>>;

fn router(api: Api) -> Router {
    Router::new()
        .merge(nacos::routes())
        .merge(quorate::routes())
        .fallback(no_route)
        .with_state(api.into())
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
