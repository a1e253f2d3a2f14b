//! What a client says about itself when it sets up its connection.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::envelope::{Letter, Malformed, Text};

pub struct Client {
    /// By its own word, as in Nacos: behind a balancer for TCP, the socket does not tell.
    pub address: IpAddr,
    /// Such as `Nacos-Java-Client:v2.5.1`.
    pub version: String,
    pub namespace: String,
    pub labels: BTreeMap<String, String>,
    /// It gives up the connection unless it is told the server's abilities.
    pub negotiates: bool,
}

impl Client {
    pub fn from_setup(letter: &Letter, peer: IpAddr) -> Result<Self, Malformed> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Setup {
            client_version: Text,
            tenant: Text,
            labels: Option<BTreeMap<String, Text>>,
            ability_table: Option<IgnoredAny>,
        }
        let setup: Setup = letter.read()?;
        let labels = setup.labels.into_iter().flatten();
        Ok(Self {
            address: letter.metadata.client_ip.parse().unwrap_or(peer).to_canonical(),
            version: setup.client_version.into_string(),
            namespace: setup.tenant.into_string(),
            labels: labels.filter_map(|(name, value)| Some((name, value.filled()?))).collect(),
            negotiates: setup.ability_table.is_some(),
        })
    }

    /// One of the client's own labels, or one that its application has set.
    pub fn label(&self, name: &str) -> Option<&str> {
        let mut labels = self.labels.iter();
        let is_named = |key: &str| key.strip_prefix("app_").unwrap_or(key) == name;
        labels.find_map(|(key, value)| is_named(key).then_some(value.as_str()))
    }

    pub fn is_java(&self) -> bool {
        self.version.starts_with("Nacos-Java-Client")
    }

    pub fn is_rust(&self) -> bool {
        self.version.starts_with("Nacos-Rust-Client")
    }

    /// Whether a push that it has acked is sure to reach its listener. Go and Python forget one that
    /// comes while they are listening or reading, and of others nothing is known.
    pub fn heeds_every_push(&self) -> bool {
        self.is_java() || self.is_rust()
    }

    /// Whether it changes nodes when it is asked to, and misses nothing by that. Python and Rust
    /// ignore the request. Go before 2.3 takes up to five minutes to listen again.
    pub fn moves_well(&self) -> bool {
        let old_go = ["Nacos-Go-Client:v2.0", "Nacos-Go-Client:v2.1.", "Nacos-Go-Client:v2.2."];
        let is = |name: &str| self.version.starts_with(name);
        !(self.is_rust() || is("Nacos-Python-Client") || old_go.into_iter().any(is))
    }
}
