//! Every setting of a node, declared once: as a flag, a variable and a key of the settings file.

use std::net::{AddrParseError, IpAddr};
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args};
use ipnet::IpNet;

use super::logging::{LogFormat, LogLevel};
use crate::model::Address;

#[derive(Args)]
pub struct Settings {
    /// A TOML file whose keys are the names of these flags. Flags and variables win over it
    #[arg(long, env = "QUORATE_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// The HTTP port. Nodes talk to each other on this port minus 1000
    #[arg(long, env = "QUORATE_PORT", default_value_t = Address::DEFAULT_PORT)]
    pub port: u16,

    /// The IP address to listen on
    #[arg(long, env = "QUORATE_BIND", value_name = "IP", default_value = "127.0.0.1")]
    pub bind: IpAddr,

    /// Where this node keeps its data
    #[arg(long, env = "QUORATE_DATA_DIR", value_name = "DIR", default_value = "quorate-data")]
    pub data_dir: PathBuf,

    /// The HTTP addresses of all nodes, this one included. Without them, it is a cluster of one
    #[arg(long, env = "QUORATE_MEMBERS", value_name = "HOST:PORT,...", value_delimiter = ',')]
    pub members: Vec<String>,

    /// Which of the members this node is, if its own addresses do not tell
    #[arg(long, env = "QUORATE_ADVERTISE", value_name = "HOST:PORT")]
    pub advertise: Option<Address>,

    /// What the nodes of a cluster know each other by: 16 characters or more. Prefer the variable,
    /// since other users can see a flag
    // Text, because clap would print a value that it refuses.
    #[arg(long, env = "QUORATE_CLUSTER_SECRET", value_name = "SECRET", hide_env_values = true)]
    pub cluster_secret: Option<String>,

    /// Listen beyond loopback, although anybody who can connect may read and change every config
    #[arg(long, env = "QUORATE_ALLOW_ANONYMOUS", value_name = "BOOL")]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, default_value = "false", default_missing_value = "true")]
    pub allow_anonymous: bool,

    /// Known only so that asking for logins stops the node, rather than leaving it open.
    #[arg(long, env = "QUORATE_AUTH", hide = true)]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, default_value = "false", default_missing_value = "true")]
    pub auth: bool,

    /// Addresses or networks whose X-Forwarded-For and X-Real-IP headers are believed
    #[arg(long, env = "QUORATE_TRUSTED_PROXIES", value_name = "CIDR,...", value_delimiter = ',')]
    #[arg(value_parser = network, default_value = "127.0.0.0/8,::1")]
    pub trusted_proxies: Vec<IpNet>,

    /// How much config content to keep in memory. The rest is read from the disk cache
    #[arg(long, env = "QUORATE_CACHE_MEMORY", value_name = "SIZE", default_value = "128MiB")]
    pub cache_memory: ByteSize,

    /// How much of the Raft log to keep. A node that is further behind is sent a snapshot
    #[arg(long, env = "QUORATE_RAFT_LOG_SIZE", value_name = "SIZE", default_value = "64MiB")]
    pub raft_log_size: ByteSize,

    /// The form of the log, which goes to standard error
    #[arg(long, env = "QUORATE_LOG_FORMAT", default_value = "text", ignore_case = true)]
    pub log_format: LogFormat,

    /// How much to log. `trace` includes the inner workings of Raft
    #[arg(long, env = "QUORATE_LOG_LEVEL", default_value = "info", ignore_case = true)]
    pub log_level: LogLevel,
}

fn network(text: &str) -> Result<IpNet, AddrParseError> {
    let text = text.trim();
    text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
}
