use axum::http::header::{CACHE_CONTROL, EXPIRES, PRAGMA};
use axum::http::{HeaderName, HeaderValue};

pub const TEXT: HeaderValue = HeaderValue::from_static("text/plain;charset=UTF-8");
pub const JSON: HeaderValue = HeaderValue::from_static("application/json;charset=UTF-8");

pub const fn no_cache() -> [(HeaderName, HeaderValue); 3] {
    [
        (PRAGMA, HeaderValue::from_static("no-cache")),
        (EXPIRES, HeaderValue::from_static("Thu, 01 Jan 1970 00:00:00 GMT")),
        (CACHE_CONTROL, HeaderValue::from_static("no-cache,no-store")),
    ]
}
