//! What is known of a request's connection: whose it is, and whether its client is still there.

use super::client_address;
use super::state::Api;
use crate::auth::Link;
use crate::model::Denied;
use crate::raft::Presence;
use crate::runtime::{TcpStream, open_check};
use axum::extract::Request;
use axum::http::Method;
use axum::http::request::Parts;
use std::net::{IpAddr, Ipv4Addr};

/// Goes into the extensions of every request of an HTTP connection. Only those requests may use it,
/// and hyper drops them before it closes the socket.
pub fn of_socket(socket: &TcpStream, peer: IpAddr) -> Link {
    // It asks the kernel, since after a stall hyper reads a request before the EOF that follows it.
    Link { address: peer, presence: Presence::new(open_check(socket)), trust: Default::default() }
}

/// What the access log says of a request that is refused. It is taken before the request is used up.
pub struct Trace {
    address: IpAddr,
    pub method: Method,
    pub path: String,
}

impl Trace {
    pub fn of(api: &Api, request: &Request) -> Self {
        let peer = request.extensions().get().map(|link: &Link| link.address);
        let peer = peer.unwrap_or(Ipv4Addr::UNSPECIFIED.into());
        let address = client_address::of(peer, request.headers(), &api.trusted_proxies);
        Self { address, method: request.method().clone(), path: request.uri().path().into() }
    }

    pub fn log_refusal(&self, api: &Api, why: &Denied) {
        api.node.auth.log.refused(self.address, &format!("{} {}", self.method, self.path), why);
    }
}

pub fn of_request(api: &Api, request: &Parts) -> Link {
    let unknown = || Link {
        address: Ipv4Addr::UNSPECIFIED.into(),
        presence: Presence::default(),
        trust: Default::default(),
    };
    let link = request.extensions.get().cloned().unwrap_or_else(unknown);
    Link {
        address: client_address::of(link.address, &request.headers, &api.trusted_proxies),
        ..link
    }
}
