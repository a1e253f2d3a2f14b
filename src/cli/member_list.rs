//! The three places that a member list can come from. All of them read alike.

use std::convert::Infallible;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use reqwest::Url;

use super::settings::Settings;
use super::wrong_setting::WrongSetting;
use crate::model::Address;
use crate::node::Node;

/// As often as Nacos asks.
const REFRESH_INTERVAL: Duration = Duration::from_secs(5);

/// A list of a thousand long names is shorter.
const LIST_BYTES_MAX: usize = 1 << 20;

pub enum MemberList {
    Flag(String),
    File(PathBuf),
    Server(Url),
}

impl MemberList {
    pub fn of(settings: &Settings) -> anyhow::Result<Option<Self>> {
        let flag = Some(settings.members.join(",")).filter(|text| entries(text).next().is_some());
        let mut given = [
            flag.map(Self::Flag),
            settings.cluster_conf.clone().map(Self::File),
            settings.address_server.clone().map(Self::Server),
        ]
        .into_iter()
        .flatten();
        let first = given.next();
        ensure!(
            given.next().is_none() && (first.is_none() || settings.join.is_none()),
            WrongSetting::because(
                "give only one of --members, --cluster-conf, --address-server and --join"
            )
        );
        Ok(first)
    }

    /// Sorted, without repeats.
    pub async fn read(&self) -> anyhow::Result<Vec<Address>> {
        let text = match self {
            Self::Flag(text) => Ok(text.clone().into()),
            Self::File(path) => tokio::fs::read(path).await.map_err(Into::into),
            Self::Server(url) => fetch(url).await,
        };
        // Lossily, since only a comment can have more than ASCII.
        parse(&String::from_utf8_lossy(&text.with_context(|| format!("cannot read {self}"))?))
            .with_context(|| format!("in {self}"))
    }

    /// Passes on each later list that is usable. Any other is ignored.
    pub async fn follow(self, me: Address, node: Arc<Node>) -> anyhow::Result<Infallible> {
        let mut is_failing = false;
        loop {
            tokio::time::sleep(REFRESH_INTERVAL).await;
            let list = self.read().await.and_then(|list| {
                ensure!(list.contains(&me), "{self} does not include this node");
                Ok(list)
            });
            if let (Err(error), false) = (&list, std::mem::replace(&mut is_failing, list.is_err()))
            {
                tracing::warn!(cause = format!("{error:#}"), "keeping the last good member list");
            }
            if let Ok(list) = list {
                node.replica.relist(list)?;
            }
        }
    }
}

impl fmt::Display for MemberList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(_) => f.write_str("--members"),
            Self::File(path) => write!(f, "the member list {path:?}"),
            // The rest of the URL may hold a token.
            Self::Server(url) => {
                write!(f, "the member list from {}", url.origin().ascii_serialization())
            }
        }
    }
}

async fn fetch(url: &Url) -> anyhow::Result<Vec<u8>> {
    let http = super::remote::plain_http().timeout(REFRESH_INTERVAL).build()?;
    let response = http.get(url.clone()).send().await.and_then(reqwest::Response::error_for_status);
    let mut response = response.map_err(reqwest::Error::without_url)?;
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        bytes.extend(chunk);
        ensure!(bytes.len() <= LIST_BYTES_MAX, "it is over {LIST_BYTES_MAX} bytes long");
    }
    Ok(bytes)
}

/// Entries stand on lines of their own or between commas, and `#` starts a comment.
fn entries(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.trim_start_matches('\u{feff}').split(['\r', '\n']);
    let entries = lines.filter_map(|line| line.split('#').next()).flat_map(|line| line.split(','));
    // Nacos allows options after a question mark, which mean nothing here.
    entries
        .filter_map(|entry| entry.split('?').next())
        .map(str::trim)
        .filter(|entry| !entry.is_empty())
}

pub fn parse(text: &str) -> anyhow::Result<Vec<Address>> {
    let address = |entry: &str| {
        let address: Address = entry.parse().map_err(|problem| anyhow!("{problem}"))?;
        peer_port(address.port).with_context(|| address.to_string())?;
        Ok(address)
    };
    let mut list = entries(text).map(address).collect::<anyhow::Result<Vec<_>>>()?;
    list.sort();
    list.dedup();
    ensure!(list.len() >= 2, "a list must name at least two nodes; give none for a cluster of one");
    Ok(list)
}

pub fn peer_port(port: u16) -> anyhow::Result<u16> {
    Address::peer_port(port).with_context(|| {
        format!("port {port} must be above 1000, since nodes talk on that port minus 1000")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_reads_the_same_however_it_was_saved() {
        let clean = parse("a:8848\nb:8848\n[::1]:9000\n").unwrap();
        for text in [
            "\u{feff}#2026-01-01T10:00:00\r\n\r\n  B \r\na # the first\r\n[::1]:9000",
            "a\rb\r[::1]:9000\r",
            "[::1]:9000, a:8848?raft_port=7848,\tb,\na\n",
        ] {
            assert_eq!(parse(text).unwrap(), clean, "{text:?}");
        }
        assert!(parse("a\nb c\n").unwrap_err().to_string().contains("\"b c\""));
        assert!(parse("# nobody\n").is_err());
    }
}
