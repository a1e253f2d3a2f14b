//! A running node, as the client commands see it.

use std::time::Duration;

use anyhow::{Context, bail};
use clap::Args;
use reqwest::{Method, RequestBuilder, Response};
use serde::de::DeserializeOwned;

use crate::model::Address;

const CONNECT_TIME_MAX: Duration = Duration::from_secs(3);

#[derive(Args)]
pub struct Remote {
    /// Any node of the cluster
    #[arg(
        long,
        env = "QUORATE_SERVER",
        value_name = "HOST:PORT",
        default_value = "127.0.0.1:8848"
    )]
    #[arg(global = true)]
    pub server: Address,
}

impl Remote {
    /// A request to `/quorate/v1/` and then `segments`.
    pub fn request(&self, method: Method, segments: &[&str]) -> anyhow::Result<RequestBuilder> {
        let mut url: reqwest::Url = format!("http://{}/quorate/v1", self.server).parse()?;
        url.path_segments_mut().ok().context("the URL has no path")?.extend(segments);
        let http =
            reqwest::Client::builder().no_proxy().connect_timeout(CONNECT_TIME_MAX).build()?;
        Ok(http.request(method, url))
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
        let body = response.json::<serde_json::Value>().await.unwrap_or_default();
        match body["error"].as_str() {
            Some(reason) => bail!("{reason}"),
            None => bail!("{} answered {status}", self.server),
        }
    }

    pub async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> anyhow::Result<T> {
        let answer = self.send(request).await?.json().await;
        answer.with_context(|| format!("{} did not answer as quorate does", self.server))
    }
}
