//! Every route of the HTTP port.

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use super::context_path::ContextPath;
use super::gate::Route;
use super::quorate::Call;
use super::state::Api;
use super::{console, gate, grpc, nacos, quorate};
use crate::auth::Who;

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

pub fn router(api: &Arc<Api>) -> Router {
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
    let answer = (
        status,
        [("quorate-outcome", "not-applied")],
        format!("quorate has no route {method} {path}\n"),
    );
    Call::admit(api, Who::User, request).await.map(|_| answer).into_response()
}
