use axum::Json;
use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Failure, Order};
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

pub async fn add_member(order: Order) -> Result<StatusCode, Failure> {
    let Newcomer { node, learner } = order.body()?;
    let address = node.parse().map_err(|problem: String| Invalid::new("node", problem))?;
    order.api.service.add_member(&order.caller, address, !learner).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn remove_member(mut order: Order) -> Result<StatusCode, Failure> {
    let name = order.name().await?;
    order.api.service.remove_member(&order.caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn transfer_leadership(order: Order) -> Result<StatusCode, Failure> {
    let Successor { node } = order.body()?;
    order.api.service.transfer_leadership(&order.caller, &node).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn verify(Order { api, .. }: Order) -> Result<Json<Value>, Failure> {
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

pub async fn backup(order: Order) -> Result<Response, Failure> {
    let consistency = Consistency::named(order.parameter("consistency").as_deref())?;
    let bytes = order.api.service.backup(&order.caller, consistency).await?;
    Ok(([(CONTENT_TYPE, "application/octet-stream")], Body::from_stream(bytes)).into_response())
}
