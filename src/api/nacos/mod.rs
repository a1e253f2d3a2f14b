//! Nacos's v1 HTTP API. `docs/api.md` lists where it departs from Nacos, and why.

mod body;
mod cluster;
mod configs;
mod listener;
mod login;
mod params;
mod refusal;

use std::sync::Arc;

use axum::Router;
use axum::http::header::{CACHE_CONTROL, EXPIRES, PRAGMA};
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::routing::{get, post};

use super::Api;
use crate::model::Invalid;

pub fn routes() -> Router<Arc<Api>> {
    let configs = get(configs::get).post(configs::publish).delete(configs::delete);
    Router::new()
        .route("/nacos/v1/cs/configs", configs)
        .route("/nacos/v1/cs/configs/listener", post(listener::poll))
        .route("/nacos/v1/auth/login", post(login::login))
        .route("/nacos/v1/auth/users/login", post(login::login))
        .route("/nacos/v1/console/health/liveness", get("OK"))
        .route("/nacos/v1/console/health/readiness", get(cluster::readiness))
        .route("/nacos/v1/console/server/state", get(cluster::server_state))
        .route("/nacos/serverlist", get(cluster::server_list))
        .route("/nacos/v1/cs/health", get(cluster::config_health))
        .route("/nacos/v1/core/cluster/nodes", get(cluster::nodes))
        .route("/nacos/v1/core/cluster/simple/nodes", get(cluster::simple_nodes))
        .route("/nacos/v1/core/cluster/self", get(cluster::this_node))
        .route("/nacos/v1/core/cluster/health", get(cluster::this_state))
}

const TEXT: HeaderValue = HeaderValue::from_static("text/plain;charset=UTF-8");
const JSON: HeaderValue = HeaderValue::from_static("application/json;charset=UTF-8");

const fn no_cache() -> [(HeaderName, HeaderValue); 3] {
    [
        (PRAGMA, HeaderValue::from_static("no-cache")),
        (EXPIRES, HeaderValue::from_static("Thu, 01 Jan 1970 00:00:00 GMT")),
        (CACHE_CONTROL, HeaderValue::from_static("no-cache,no-store")),
    ]
}

/// A request header that is not blank.
fn header<'a>(headers: &'a HeaderMap, name: &'static str) -> Result<Option<&'a str>, Invalid> {
    let text = headers.get(name).map(HeaderValue::to_str).transpose();
    let text = text.map_err(|_| Invalid::new(name, "the header is not ASCII"))?;
    Ok(text.filter(|text| !text.is_empty()))
}
