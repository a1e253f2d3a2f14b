//! The addresses of a cluster's nodes, as people type them.

use std::fmt;
use std::str::FromStr;

use reqwest::Url;
use serde::{Deserialize, Serialize};

use crate::model::Address;

/// At least one.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Servers(pub Vec<Server>);

#[derive(Clone, PartialEq)]
pub struct Server {
    pub address: Address,
    pub uses_tls: bool,
}

impl Default for Servers {
    fn default() -> Self {
        let address = Address { host: "127.0.0.1".into(), port: Address::DEFAULT_PORT };
        Self(vec![Server { address, uses_tls: false }])
    }
}

impl FromStr for Servers {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let list = list.trim().trim_end_matches(',');
        list.split(',').map(str::parse).collect::<Result<_, _>>().map(Self)
    }
}

impl TryFrom<String> for Servers {
    type Error = String;

    fn try_from(list: String) -> Result<Self, String> {
        list.parse()
    }
}

impl fmt::Display for Servers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(Server::origin)).join(","))
    }
}

impl From<Servers> for String {
    fn from(servers: Servers) -> Self {
        servers.to_string()
    }
}

impl FromStr for Server {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().trim_end_matches('/').to_ascii_lowercase();
        let address = text.trim_start_matches("https://").trim_start_matches("http://");
        // As it stands in the settings of Nacos's clients.
        let address = address.trim_end_matches("/nacos").parse()?;
        Ok(Self { address, uses_tls: text.starts_with("https://") })
    }
}

impl Server {
    pub fn origin(&self) -> String {
        format!("{}://{}", if self.uses_tls { "https" } else { "http" }, self.address)
    }

    pub fn url(&self, path_and_query: &str) -> anyhow::Result<Url> {
        Ok((self.origin() + path_and_query).parse()?)
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}
