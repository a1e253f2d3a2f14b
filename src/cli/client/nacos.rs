//! The parts of Nacos's v3 API for which ours has no route of its own.

use anyhow::Context;
use reqwest::{Method, RequestBuilder, Response};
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
    opened(remote, remote.send(request).await?).await
}

async fn opened<T: DeserializeOwned>(remote: &Remote, response: Response) -> anyhow::Result<T> {
    #[derive(Deserialize)]
    struct Envelope {
        code: u32,
        message: Option<String>,
        data: Value,
    }
    let unlike = || format!("{} did not answer as quorate does", remote.server());
    let Envelope { code, message, data } =
        response.json().await.map_err(reqwest::Error::without_url).with_context(unlike)?;
    if code != 0 {
        return Err(Exit::Invalid.because(message.unwrap_or_default()).into());
    }
    serde_json::from_value(data).with_context(unlike)
}

/// Makes a change, whose parameters go in the body.
pub async fn change(
    remote: &Remote,
    method: Method,
    path: &str,
    form: &[(&str, &str)],
) -> anyhow::Result<()> {
    let response = remote.send(request(remote, method, path).await?.form(form)).await?;
    // Nacos's routes call it a success if there is nothing to delete.
    if response.headers().contains_key("quorate-outcome") {
        return Err(Exit::NotFound
            .because(
                "nothing was changed, since there is no such user, role or \
                 grant; `quorate user list` shows them",
            )
            .into());
    }
    opened::<Value>(remote, response).await.map(drop)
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
