//! The flags of every command that calls a node.

use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};

use super::servers::Servers;

#[derive(Args)]
#[command(next_help_heading = "Connection and output")]
pub struct Connection {
    /// A cluster that `quorate context create` has named [default: that of `quorate context use`]
    #[arg(long, env = "QUORATE_CONTEXT", value_name = "NAME", global = true)]
    pub context: Option<String>,

    #[command(flatten)]
    pub target: Target,

    /// A token to send. Prefer the variable, since other users can see a flag
    #[arg(long, env = "QUORATE_TOKEN", global = true, hide_env_values = true)]
    pub token: Option<String>,

    /// A password to send instead of a token. Prefer the variable
    #[arg(long, env = "QUORATE_PASSWORD", global = true, hide_env_values = true)]
    pub password: Option<String>,

    /// Print JSON, for scripts
    #[arg(long, global = true)]
    pub json: bool,

    /// In diffs, also show the values of keys that look like secrets
    #[arg(long, global = true)]
    pub show_secrets: bool,
}

/// The flags that a context saves. None of them is a secret.
#[derive(Args, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Target {
    /// Nodes of the cluster, with https:// before them if they use TLS. Each is tried until one answers [default: the context's, or 127.0.0.1:8848]
    #[arg(long = "server", env = "QUORATE_SERVER", value_name = "URL[,URL...]", global = true)]
    pub servers: Option<Servers>,

    /// Whose password it is. A terminal is asked for a password that is needed and missing [default: nacos]
    #[arg(long, env = "QUORATE_USERNAME", value_name = "NAME", global = true)]
    pub username: Option<String>,

    /// The authorities to trust instead of the system's, in PEM
    #[arg(long, env = "QUORATE_CA_CERT", value_name = "FILE", global = true)]
    pub ca_cert: Option<PathBuf>,

    /// A certificate for a node that asks for one, in PEM
    #[arg(long, env = "QUORATE_CLIENT_CERT", value_name = "FILE", global = true)]
    pub client_cert: Option<PathBuf>,

    /// Its key, unless that is in the same file
    #[arg(long, env = "QUORATE_CLIENT_KEY", value_name = "FILE", global = true)]
    pub client_key: Option<PathBuf>,
}

impl Target {
    /// Takes from `saved` what is not given here. A key goes only with its own certificate.
    pub fn filled_from(self, saved: Self) -> Self {
        let client_key = match self.client_cert {
            Some(_) => self.client_key,
            None => self.client_key.or(saved.client_key),
        };
        Self {
            servers: self.servers.or(saved.servers),
            username: self.username.or(saved.username),
            ca_cert: self.ca_cert.or(saved.ca_cert),
            client_cert: self.client_cert.or(saved.client_cert),
            client_key,
        }
    }
}
