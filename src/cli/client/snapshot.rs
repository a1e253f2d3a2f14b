//! A whole namespace as it was at one revision, read one config at a time.

use anyhow::Context;
use bytes::BytesMut;
use reqwest::{Method, Response};
use tokio::time::{Duration, timeout};
use tokio_util::codec::{Decoder, LinesCodec};

use crate::api::shapes::Config;
use crate::cli::exit::Exit;
use crate::cli::remote::Remote;
use crate::model::Invalid;

const SILENCE_MAX: Duration = Duration::from_secs(60);

pub struct Snapshot {
    pub revision: u64,
    response: Response,
    lines: LinesCodec,
    unread: BytesMut,
}

impl Snapshot {
    pub async fn take(remote: &Remote, namespace: &str) -> anyhow::Result<Self> {
        let request =
            remote.request(Method::GET, &["snapshot"])?.query(&[("namespace", namespace)]);
        let response = remote.send(request).await?;
        let revision = response
            .headers()
            .get("quorate-revision")
            .and_then(|it| it.to_str().ok()?.parse().ok());
        let revision = revision.ok_or(Invalid::missing("Quorate-Revision"))?;
        Ok(Self { revision, response, lines: LinesCodec::new(), unread: BytesMut::new() })
    }

    /// Each has its content.
    pub async fn next(&mut self) -> anyhow::Result<Option<Config>> {
        loop {
            if let Some(line) = self.lines.decode(&mut self.unread)? {
                return serde_json::from_str(&line).context("the answer is not a snapshot");
            }
            match timeout(SILENCE_MAX, self.response.chunk()).await {
                Ok(Ok(Some(bytes))) => self.unread.extend_from_slice(&bytes),
                Ok(Ok(None)) => return Ok(None),
                Ok(Err(_)) | Err(_) => {
                    Err(Exit::Unavailable.because("the transfer broke off; try again"))?;
                }
            }
        }
    }
}
