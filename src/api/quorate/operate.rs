use axum::Json;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, FromRequest, Path, RawQuery, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::Failure;
use crate::api::State;
use crate::model::Invalid;
use crate::service::Consistency;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Newcomer {
    node: String,
    #[serde(default)]
    learner: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Successor {
    node: String,
}

async fn body<T: DeserializeOwned>(api: &State, mut request: Request) -> Result<T, Invalid> {
    const BYTES_MAX: usize = 4 << 10;
    DefaultBodyLimit::max(BYTES_MAX).apply(&mut request);
    let problem = match timeout(api.limits.client_timeout, Json::from_request(request, &())).await {
        Ok(Ok(Json(body))) => return Ok(body),
        Ok(Err(rejection)) => rejection.body_text(),
        Err(_) => "it did not arrive in time".to_owned(),
    };
    Err(Invalid::new("request body", problem))
}

pub async fn add_member(api: State, request: Request) -> Result<StatusCode, Failure> {
    let Newcomer { node, learner } = body(&api, request).await?;
    let address = node.parse().map_err(|problem: String| Invalid::new("node", problem))?;
    api.service.add_member(address, !learner).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn remove_member(api: State, Path(name): Path<String>) -> Result<StatusCode, Failure> {
    api.service.remove_member(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn transfer_leadership(api: State, request: Request) -> Result<StatusCode, Failure> {
    let Successor { node } = body(&api, request).await?;
    api.service.transfer_leadership(&node).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn verify(api: State) -> Result<Json<Value>, Failure> {
    let report = api.service.verify().await?;
    let members = report.members.iter().map(|(id, address, digest)| {
        json!({
            "node": address.to_string(),
            "id": id.to_string(),
            "digest": digest.map(|digest| digest.to_string()),
        })
    });
    Ok(Json(json!({
        "index": report.index,
        "agreed": report.agreed.map(|digest| digest.to_string()),
        "members": members.collect::<Value>(),
    })))
}

pub async fn backup(api: State, RawQuery(query): RawQuery) -> Result<Response, Failure> {
    let query = query.unwrap_or_default();
    let asked = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "consistency");
    let consistency = Consistency::named(asked.as_ref().map(|(_, value)| value.as_ref()))?;
    let bytes = api.service.backup(consistency).await?;
    Ok(([(CONTENT_TYPE, "application/octet-stream")], Body::from_stream(bytes)).into_response())
}
