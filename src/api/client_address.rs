use std::net::{IpAddr, SocketAddr};

use axum::http::HeaderMap;
use ipnet::IpNet;

/// The client's address: the socket's peer, or the address that trusted proxies report.
pub fn of(peer: IpAddr, headers: &HeaderMap, trusted_proxies: &[IpNet]) -> IpAddr {
    trace(peer.to_canonical(), headers, trusted_proxies).to_canonical()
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
