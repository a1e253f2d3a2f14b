//! Keeps other sites' pages from using a browser that can reach this node.
//!
//! Sending no CORS headers only hides the answers. A form on any page could still publish, so a
//! request that a browser marks as another origin's is refused. A page can also point its own host
//! name at this node (DNS rebinding), and so be of the same origin. While logins are off, the node
//! therefore answers only to host names that no attacker can have.

use std::net::IpAddr;
use std::str::FromStr;

use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderValue};
use tower_http::cors::{AllowHeaders, AllowMethods, Any, CorsLayer};

use crate::model::{Address, Pattern};
use crate::node::Node;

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

/// A host name in which `*` stands for any text.
#[derive(Clone)]
pub struct Host(Pattern);

impl FromStr for Host {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // As it stands in a URL, which is where people copy it from.
        let text = text.trim().to_ascii_lowercase();
        let name = text
            .rsplit("://")
            .next()
            .and_then(|it| it.split([':', '/']).next())
            .unwrap_or_default()
            .trim_end_matches('.');
        let is_name = name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.*".contains(&b));
        is_name
            .then(|| Self(Pattern::wild(name.into())))
            .ok_or("it must be a host name, such as config.example or *.example")
    }
}

pub struct Origins {
    pub allowed: Vec<Origin>,
    pub hosts: Vec<Host>,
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

    /// Why the request may not come in, if it may not.
    pub(super) fn refusal(&self, headers: &HeaderMap, node: &Node) -> Option<String> {
        let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
        let (origin, host) = (text(ORIGIN.as_str()), text(HOST.as_str()).unwrap_or_default());
        if !self.knows_host(host, node) && !node.auth.auth_is_on() {
            return Some(format!(
                "this node does not answer to the host {host:.255} while logins are off; if \
                 that is its name or its proxy's, add it to --allowed-hosts\n"
            ));
        }
        if self.allowed().any(|allowed| Some(allowed) == origin) {
            return None;
        }
        // `Sec-Fetch-Site` is right even if a proxy rewrites the host, but is not always sent.
        match (text("sec-fetch-site"), origin.map(authority)) {
            (Some("same-origin" | "none"), _) | (None, None) => None,
            (None, Some(origin)) if origin.eq_ignore_ascii_case(host) => None,
            (None, Some(origin)) => Some(format!(
                "this request comes from a page of another origin: {origin:.255}, while its Host header says {host:.255}; \
                 a proxy has to pass that header on with its port, as nginx does with `proxy_set_header Host $http_host`; \
                 for other sites' pages, see --allowed-origins\n"
            )),
            (Some(_), _) => Some(
                "this request comes from a page of another origin; see --allowed-origins\n".into(),
            ),
        }
    }

    fn allowed(&self) -> impl Iterator<Item = &str> {
        self.allowed.iter().filter_map(|origin| origin.0.to_str().ok())
    }

    fn knows_host(&self, host: &str, node: &Node) -> bool {
        let Ok(Address { host: name, .. }) = host.parse() else { return host.is_empty() };
        // Nobody can register a name without a dot, nor one under localhost.
        if !name.contains('.') || name.parse::<IpAddr>().is_ok() {
            return true;
        }
        let name = name.trim_end_matches('.');
        name.rsplit('.').next() == Some("localhost")
            || self.hosts.iter().any(|Host(pattern)| pattern.matches(name))
            || self.allowed().any(|origin| authority(origin).eq_ignore_ascii_case(host))
            || node.context.raft.peers().has_member_at(name)
    }
}

fn authority(origin: &str) -> &str {
    origin.split_once("://").map_or(origin, |(_, rest)| rest)
}
