//! The parts of Nacos's v3 API for which ours has no route of its own.

use anyhow::Context;
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::cli::exit::Exit;
use crate::cli::remote::Remote;

/// A request to `/v3/` and then `path`, under the cluster's context path.
pub async fn request(
    remote: &Remote,
    method: Method,
    path: &str,
) -> anyhow::Result<RequestBuilder> {
    let status: Value = remote.get("status", &()).await?;
    let context = status["context_path"].as_str().unwrap_or("/nacos").trim_start_matches('/');
    remote.request_to(method, &format!("/{context}/v3/{path}").replace("//", "/"))
}

/// What is in the envelope of a success.
pub async fn data<T: DeserializeOwned>(
    remote: &Remote,
    request: RequestBuilder,
) -> anyhow::Result<T> {
    #[derive(Deserialize)]
    struct Envelope {
        code: u32,
        message: Option<String>,
        data: Value,
    }
    let Envelope { code, message, data } = remote.json(request).await?;
    if code != 0 {
        return Err(Exit::Invalid.because(message.unwrap_or_default()).into());
    }
    serde_json::from_value(data)
        .with_context(|| format!("{} did not answer as quorate does", remote.server()))
}

/// Makes a change, whose parameters go in the body.
pub async fn change(
    remote: &Remote,
    method: Method,
    path: &str,
    form: &[(&str, &str)],
) -> anyhow::Result<()> {
    data::<Value>(remote, request(remote, method, path).await?.form(form)).await.map(drop)
}

/// The items of all pages.
pub async fn all<T: DeserializeOwned>(remote: &Remote, path: &str) -> anyhow::Result<Vec<T>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page<T> {
        pages_available: usize,
        page_items: Vec<T>,
    }
    let mut all = Vec::new();
    for number in 1.. {
        let request = request(remote, Method::GET, path)
            .await?
            .query(&[("pageNo", number), ("pageSize", 1000)]);
        let page: Page<T> = data(remote, request).await?;
        all.extend(page.page_items);
        if number >= page.pages_available {
            break;
        }
    }
    Ok(all)
}
