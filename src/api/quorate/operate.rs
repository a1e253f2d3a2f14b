use axum::Json;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::forms::{Binary, Body, Made, Query};
use super::{Failure, Order};
use crate::model::Invalid;
use crate::service::Consistency;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Newcomer {
    /// Its host and HTTP port.
    node: String,
    #[serde(default)]
    learner: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Successor {
    /// Its address or id.
    node: String,
}

pub async fn add_member(order: Order, Body(new): Body<Newcomer>) -> Result<NoContent, Failure> {
    let address = new.node.parse().map_err(|problem: String| Invalid::new("node", problem))?;
    order.api.service.add_member(&order.caller, address, !new.learner).await?;
    Ok(NoContent)
}

pub async fn remove_member(mut order: Order, (): ()) -> Result<NoContent, Failure> {
    let name = order.name().await?;
    order.api.service.remove_member(&order.caller, &name).await?;
    Ok(NoContent)
}

pub async fn transfer_leadership(
    order: Order,
    Body(next): Body<Successor>,
) -> Result<NoContent, Failure> {
    order.api.service.transfer_leadership(&order.caller, &next.node).await?;
    Ok(NoContent)
}

#[derive(Serialize, JsonSchema)]
pub struct Comparison {
    index: u64,
    /// The digest that a majority of the voters has.
    agreed: Option<String>,
    members: Vec<Replica>,
}

#[derive(Serialize, JsonSchema)]
struct Replica {
    node: String,
    id: String,
    digest: Option<String>,
}

pub async fn verify(Order { api, .. }: Order, (): ()) -> Result<Json<Comparison>, Failure> {
    let report = api.service.verify().await?;
    let members = report.members.iter().map(|(id, address, digest)| Replica {
        node: address.to_string(),
        id: id.to_string(),
        digest: digest.map(|digest| digest.to_string()),
    });
    let agreed = report.agreed.map(|digest| digest.to_string());
    Ok(Json(Comparison { index: report.index, agreed, members: members.collect() }))
}

#[derive(Deserialize, JsonSchema)]
pub struct Source {
    /// `stale` for this node's own copy, even without a quorum.
    consistency: Option<String>,
}

pub async fn backup(
    order: Order,
    Query(asked): Query<Source>,
) -> Result<Made<Binary, String>, Failure> {
    let consistency = Consistency::named(asked.consistency.as_deref())?;
    let bytes = order.api.service.backup(&order.caller, consistency).await?;
    Ok(Made::of(axum::body::Body::from_stream(bytes)))
}
