//! r-nacos with its default settings. It has Nacos's API, so quorate's client serves.

use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::System;
use crate::quorate::Http;

pub struct RNacos(pub PathBuf);

impl System for RNacos {
    type Client = Http;
    const NAME: &str = "r-nacos";
    // Nodes that are started together now and then fail to join.
    const GROWS_ONE_BY_ONE: bool = true;

    fn node(&self, number: usize, ports: &[u16], data_dir: &Path) -> Command {
        let raft_address = |number: usize| format!("127.0.0.1:{}", ports[number] + 1000);
        let mut command = Command::new(&self.0);
        command
            .env("RNACOS_SDK_HOST", "127.0.0.1")
            .env("RNACOS_HTTP_PORT", ports[number].to_string())
            .env("RNACOS_HTTP_CONSOLE_PORT", (ports[number] - 1000).to_string())
            .env("RNACOS_DATA_DIR", data_dir)
            .env("RNACOS_RAFT_NODE_ID", (number + 1).to_string())
            .env("RNACOS_RAFT_NODE_ADDR", raft_address(number))
            // Or it would log every call.
            .env("RUST_LOG", "warn");
        if number > 0 {
            command.env("RNACOS_RAFT_JOIN_ADDR", raft_address(0));
        }
        command
    }

    async fn leads(port: u16) -> anyhow::Result<bool> {
        Ok(Http::json(port, "/nacos/v1/raft/metrics").await?["state"] == "Leader")
    }
}
