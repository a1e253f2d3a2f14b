//! Keeps other sites' pages from using a browser that can reach this node.
//!
//! Sending no CORS headers only hides the answers. A form on any page could still publish, so a
//! request that a browser marks as another origin's is refused.

use std::net::IpAddr;
use std::str::FromStr;

use axum::http::header::{HOST, ORIGIN, USER_AGENT};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use tower_http::cors::{AllowHeaders, AllowMethods, Any, CorsLayer};

use crate::model::Address;

/// A scheme, a host and a port, as a browser spells them.
#[derive(Clone)]
pub struct Origin(HeaderValue);

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = text.trim().parse::<reqwest::Url>().ok();
        let url = url.filter(|url| ["http", "https"].contains(&url.scheme()) && url.path() == "/");
        let origin = url.and_then(|url| url.origin().ascii_serialization().parse().ok());
        origin.map(Self).ok_or("it must be like https://tools.example:8443, without a path")
    }
}

pub struct Origins {
    pub allowed: Vec<Origin>,
    /// Whether only being on this machine keeps strangers out. A page could then point its own
    /// host name at 127.0.0.1, and be of the same origin.
    pub is_local_only: bool,
}

impl Origins {
    pub(super) fn cors(&self) -> Option<CorsLayer> {
        let allowed: Vec<_> = self.allowed.iter().map(|origin| origin.0.clone()).collect();
        (!allowed.is_empty()).then(|| {
            let layer = CorsLayer::new().allow_origin(allowed).expose_headers(Any);
            layer
                .allow_methods(AllowMethods::mirror_request())
                .allow_headers(AllowHeaders::mirror_request())
        })
    }

    pub(super) fn admit(&self, headers: &HeaderMap) -> bool {
        let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let (origin, host) = (text(ORIGIN.as_str()), text(HOST.as_str()).unwrap_or_default());
        let is_at_host = |origin: &str| {
            origin.split_once("://").is_some_and(|(_, it)| it.eq_ignore_ascii_case(host))
        };
        let allowed = || self.allowed.iter().filter_map(|origin| origin.0.to_str().ok());
        if allowed().any(|allowed| Some(allowed) == origin) {
            return true;
        }

        let is_browser = origin.is_some()
            || text(USER_AGENT.as_str()).is_some_and(|it| it.starts_with("Mozilla/"));
        let is_local = |it: Address| it.host == "localhost" || it.host.parse::<IpAddr>().is_ok();
        if self.is_local_only
            && is_browser
            && !host.parse().is_ok_and(is_local)
            && !allowed().any(is_at_host)
        {
            return false;
        }
        // The first is right even behind a proxy that rewrites the host, but is not sent everywhere.
        match text("sec-fetch-site") {
            Some(site) => site == "same-origin" || site == "none",
            None => origin.is_none_or(is_at_host),
        }
    }
}

pub(super) fn refusal() -> Response {
    let reason = "this request comes from a page of another origin; see --allowed-origins\n";
    (StatusCode::FORBIDDEN, reason).into_response()
}
