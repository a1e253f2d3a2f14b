//! Nacos's HTTP API in its three generations. `docs/compatibility.md` lists the routes, and where
//! they depart from Nacos.
//!
//! Each operation has one handler. A [`Dialect`](dialect::Dialect) says what its parameters are
//! called and what its answer is wrapped in.

mod accounts;
mod archive;
mod backlog;
mod call;
mod cluster;
mod configs;
mod dialect;
mod history;
mod listeners;
mod loader;
mod login;
mod namespaces;
mod params;
mod poll;
mod refusal;
mod routes;
mod search;
mod shapes;
mod transfer;

use axum::http::header::{CACHE_CONTROL, EXPIRES, PRAGMA};
use axum::http::{HeaderName, HeaderValue};

pub use self::routes::routes;

type Answer = Result<axum::response::Response, refusal::Refusal>;

const TEXT: HeaderValue = HeaderValue::from_static("text/plain;charset=UTF-8");
const JSON: HeaderValue = HeaderValue::from_static("application/json;charset=UTF-8");

const fn no_cache() -> [(HeaderName, HeaderValue); 3] {
    [
        (PRAGMA, HeaderValue::from_static("no-cache")),
        (EXPIRES, HeaderValue::from_static("Thu, 01 Jan 1970 00:00:00 GMT")),
        (CACHE_CONTROL, HeaderValue::from_static("no-cache,no-store")),
    ]
}
