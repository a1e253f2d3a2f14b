use std::fmt;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Drawn at random when a data directory is made. A wiped node is therefore a new node, which
/// cannot be mistaken for the one that voted and acknowledged before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NodeId(u64);

impl From<u64> for NodeId {
    fn from(id: u64) -> Self {
        Self(id)
    }
}

impl From<NodeId> for u64 {
    fn from(id: NodeId) -> Self {
        id.0
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// A cluster is named after the node that founded it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterId(pub NodeId);

impl fmt::Display for ClusterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A node's HTTP address, which is the name that people know it by.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Address {
    /// A host name in lower case, or an IP address without brackets.
    pub host: String,
    pub port: u16,
}

impl Address {
    pub const DEFAULT_PORT: u16 = 8848;

    /// The peer port that goes with an HTTP port, if it is in range.
    pub fn peer_port(http_port: u16) -> Option<u16> {
        http_port.checked_sub(1000).filter(|&port| port > 0)
    }

    /// Likewise, the port that gRPC clients use.
    pub fn grpc_port(http_port: u16) -> Option<u16> {
        http_port.checked_add(1000)
    }
}

impl From<SocketAddr> for Address {
    fn from(address: SocketAddr) -> Self {
        Self { host: address.ip().to_string(), port: address.port() }
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Ok(address) = text.parse::<SocketAddr>() {
            return Ok(address.into());
        }
        if let Ok(ip) = text.trim_matches(['[', ']']).parse::<IpAddr>() {
            return Ok(SocketAddr::new(ip, Self::DEFAULT_PORT).into());
        }
        let (host, port) = match text.split_once(':') {
            Some((host, port)) => (host, port.parse().ok()),
            None => (text, Some(Self::DEFAULT_PORT)),
        };
        let is_name = !host.is_empty()
            && host.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
        match port {
            Some(port) if is_name => Ok(Self { host: host.to_ascii_lowercase(), port }),
            _ => Err(format!("{text:?} is not of the form HOST:PORT")),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.host.parse::<Ipv6Addr>() {
            Ok(ip) => write!(f, "[{ip}]:{}", self.port),
            Err(_) => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_people_type_them() {
        for (typed, meant) in [
            (" Node-1.Example:9000\r", "node-1.example:9000"),
            ("node-1", "node-1:8848"),
            ("127.0.0.1", "127.0.0.1:8848"),
            ("[0:0::1]:9000", "[::1]:9000"),
            ("::1", "[::1]:8848"),
            ("[::1]", "[::1]:8848"),
        ] {
            assert_eq!(typed.parse::<Address>().unwrap().to_string(), meant);
        }
        for wrong in ["", ":8848", "a:b", "a:70000", "http://a:8848", "a b:1"] {
            assert!(wrong.parse::<Address>().is_err(), "{wrong:?}");
        }
    }
}
