use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use axum::http::HeaderMap;
use axum::http::request::Parts;
use ipnet::IpNet;

/// The other end of a request's connection.
#[derive(Clone, Copy)]
pub struct SocketPeer(pub IpAddr);

/// Where a request really came from, as far as anybody trustworthy says.
pub fn of(request: &Parts, trusted_proxies: &[IpNet]) -> IpAddr {
    let peer = request.extensions.get().map_or(Ipv4Addr::UNSPECIFIED.into(), |&SocketPeer(ip)| ip);
    trace(peer.to_canonical(), &request.headers, trusted_proxies).to_canonical()
}

/// Each proxy appends its own peer to `X-Forwarded-For`. Walking back, the first address that is
/// not a trusted proxy is the client; what stands before it, the client may have made up.
fn trace(peer: IpAddr, headers: &HeaderMap, trusted: &[IpNet]) -> IpAddr {
    let name =
        if headers.contains_key("x-forwarded-for") { "x-forwarded-for" } else { "x-real-ip" };
    let lines = headers.get_all(name).into_iter().filter_map(|line| line.to_str().ok());
    let mut hops = lines.flat_map(|line| line.split(',')).rev().map_while(|hop| {
        let hop = hop.trim();
        hop.parse().or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip())).ok()
    });

    let mut address = peer;
    while trusted.iter().any(|network| network.contains(&address))
        && let Some(earlier) = hops.next()
    {
        address = earlier;
    }
    address
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_trusted_proxies_are_believed() {
        let trusted = ["192.0.2.0/28".parse().unwrap()];
        for (peer, header, value, client) in [
            ("192.0.2.99", "x-forwarded-for", "198.51.100.1", "192.0.2.99"),
            ("192.0.2.1", "x-forwarded-for", "198.51.100.1, 192.0.2.2", "198.51.100.1"),
            ("192.0.2.1", "x-forwarded-for", "198.51.100.66,198.51.100.1:5000", "198.51.100.1"),
            ("192.0.2.1", "x-forwarded-for", "unknown", "192.0.2.1"),
            ("192.0.2.1", "x-real-ip", "2001:db8::1", "2001:db8::1"),
        ] {
            let headers = [(header.parse().unwrap(), value.parse().unwrap())].into_iter().collect();
            assert_eq!(trace(peer.parse().unwrap(), &headers, &trusted).to_string(), client);
        }
    }
}
