use axum::Json;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::quorate::call::Call;
use crate::api::quorate::failure::Failure;
use crate::api::quorate::forms::{Binary, Body, Made, Query};
use crate::model::{Consistency, Invalid};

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

pub async fn add_member(call: Call, Body(new): Body<Newcomer>) -> Result<NoContent, Failure> {
    let address = new.node.parse().map_err(|problem: String| Invalid::new("node", problem))?;
    call.api.node.operator.add_member(&call.caller, address, !new.learner).await?;
    Ok(NoContent)
}

pub async fn remove_member(mut call: Call, (): ()) -> Result<NoContent, Failure> {
    let name = call.name().await?;
    call.api.node.operator.remove_member(&call.caller, &name).await?;
    Ok(NoContent)
}

pub async fn transfer_leadership(
    call: Call,
    Body(next): Body<Successor>,
) -> Result<NoContent, Failure> {
    call.api.node.operator.transfer_leadership(&call.caller, &next.node).await?;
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

pub async fn verify(Call { api, .. }: Call, (): ()) -> Result<Json<Comparison>, Failure> {
    let report = api.node.operator.verify().await?;
    let members = report.members.iter().map(|(id, address, digest)| Replica {
        node: address.to_string(),
        id: id.to_string(),
        digest: digest.map(|digest| digest.to_string()),
    });
    let agreed = report.agreed.map(|digest| digest.to_string());
    Ok(Json(Comparison { index: report.index, agreed, members: members.collect() }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    /// The address or id of the member whose data is right.
    keep: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Adoption {
    node: String,
    /// It was in doubt, and takes the data that is kept.
    replaced: bool,
    /// Why it has not.
    error: Option<String>,
}

pub async fn resolve(
    call: Call,
    Body(decision): Body<Decision>,
) -> Result<Json<Vec<Adoption>>, Failure> {
    let show = |(node, result): (String, Result<bool, String>)| Adoption {
        node,
        replaced: result == Ok(true),
        error: result.err(),
    };
    Ok(Json(
        call.api
            .node
            .operator
            .resolve(&call.caller, &decision.keep)
            .await?
            .into_iter()
            .map(show)
            .collect(),
    ))
}

#[derive(Deserialize, JsonSchema)]
pub struct Source {
    /// `stale` for this node's own copy, even without a quorum.
    consistency: Option<String>,
}

pub async fn backup(
    call: Call,
    Query(asked): Query<Source>,
) -> Result<Made<Binary, String>, Failure> {
    let consistency = Consistency::named(asked.consistency.as_deref())?;
    let bytes = call.api.node.operator.backup(&call.caller, consistency).await?;
    Ok(Made::of(axum::body::Body::from_stream(bytes)))
}
