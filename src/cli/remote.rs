//! A running node, as the client commands see it.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, bail};
use clap::Args;
use reqwest::{Certificate, Identity, Method, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;

use crate::api::read_pem;
use crate::model::{Address, FIRST_ADMIN};

const CONNECT_TIME_MAX: Duration = Duration::from_secs(3);

#[derive(Args, Clone)]
pub struct Remote {
    /// Any node of the cluster, with https:// before it if it uses TLS
    #[arg(
        long,
        env = "QUORATE_SERVER",
        value_name = "HOST:PORT",
        default_value = "127.0.0.1:8848"
    )]
    #[arg(global = true)]
    pub server: Server,

    /// A token to send. Prefer the variable, since other users can see a flag
    #[arg(long, env = "QUORATE_TOKEN", global = true, hide_env_values = true)]
    token: Option<String>,

    /// Whose password it is
    #[arg(long, env = "QUORATE_USERNAME", value_name = "NAME", global = true)]
    #[arg(default_value = FIRST_ADMIN)]
    username: String,

    /// A password to send instead of a token. Prefer the variable
    #[arg(long, env = "QUORATE_PASSWORD", global = true, hide_env_values = true)]
    password: Option<String>,

    /// The authorities to trust instead of the system's, in PEM
    #[arg(long, env = "QUORATE_CA_CERT", value_name = "FILE", global = true)]
    ca_cert: Option<PathBuf>,

    /// A certificate for a node that asks for one, in PEM
    #[arg(long, env = "QUORATE_CLIENT_CERT", value_name = "FILE", global = true)]
    client_cert: Option<PathBuf>,

    /// Its key, unless that is in the same file
    #[arg(long, env = "QUORATE_CLIENT_KEY", value_name = "FILE", global = true)]
    client_key: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Server {
    address: Address,
    uses_tls: bool,
}

impl FromStr for Server {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().trim_end_matches('/').to_ascii_lowercase();
        let address = text.trim_start_matches("https://").trim_start_matches("http://").parse()?;
        Ok(Self { address, uses_tls: text.starts_with("https://") })
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}

/// Trusts nobody. Looking for the system's authorities takes time, and fails where there are none.
pub fn plain_http() -> reqwest::ClientBuilder {
    https().tls_certs_only([])
}

fn https() -> reqwest::ClientBuilder {
    // Fails only if it has been done.
    (*crate::runtime::crypto()).clone().install_default().ok();
    reqwest::Client::builder().no_proxy()
}

impl Remote {
    /// Another node of the same cluster, which is sent no credentials.
    pub fn sibling(&self, address: Address) -> Self {
        Self {
            server: Server { address, ..self.server },
            token: None,
            password: None,
            ..self.clone()
        }
    }

    /// A request to `/quorate/v1/` and then `segments`.
    pub fn request(&self, method: Method, segments: &[&str]) -> anyhow::Result<RequestBuilder> {
        let scheme = if self.server.uses_tls { "https" } else { "http" };
        let mut url: reqwest::Url = format!("{scheme}://{}/quorate/v1", self.server).parse()?;
        url.path_segments_mut().ok().context("the URL has no path")?.extend(segments);
        let request =
            self.client()?.connect_timeout(CONNECT_TIME_MAX).build()?.request(method, url);
        Ok(
            match (self.token.as_deref().map(str::trim).filter(|it| !it.is_empty()), &self.password)
            {
                (Some(token), _) => request.bearer_auth(token),
                (None, Some(password)) => request.basic_auth(
                    self.username.trim(),
                    Some(password.trim_end_matches(['\r', '\n'])),
                ),
                (None, None) => request,
            },
        )
    }

    fn client(&self) -> anyhow::Result<reqwest::ClientBuilder> {
        if !self.server.uses_tls {
            return Ok(plain_http());
        }
        let mut client = https();
        if let Some(path) = &self.ca_cert {
            client = client.tls_certs_only(
                Certificate::from_pem_bundle(&read_pem(path)?).context("--ca-cert")?,
            );
        }
        if self.client_cert.is_some() {
            let files = self.client_cert.iter().chain(&self.client_key).map(|path| read_pem(path));
            let pem = files.collect::<Result<Vec<_>, _>>()?.join(&b'\n');
            client = client
                .identity(Identity::from_pem(&pem).context("--client-cert and --client-key")?);
        }
        Ok(client)
    }

    /// Fails with the node's own reason unless it succeeds.
    pub async fn send(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        let response = request.send().await.map_err(|error| {
            let cause = anyhow::Error::from(error).root_cause().to_string();
            anyhow::anyhow!("cannot reach {}: {cause}; choose a node with --server", self.server)
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let text = response.text().await.unwrap_or_default();
        match serde_json::from_str::<serde_json::Value>(&text).unwrap_or_default()["error"].as_str()
        {
            Some(reason) if status == StatusCode::FORBIDDEN => {
                bail!("{reason}; set QUORATE_PASSWORD or QUORATE_TOKEN to an admin's")
            }
            Some(reason) => bail!("{reason}"),
            None => bail!(
                "{} answered {status}: {:.200}",
                self.server,
                text.trim().escape_debug().to_string()
            ),
        }
    }

    pub async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> anyhow::Result<T> {
        let answer = self.send(request).await?.json().await;
        answer.with_context(|| format!("{} did not answer as quorate does", self.server))
    }
}
