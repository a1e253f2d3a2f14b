//! All members at a glance.

use axum::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::quorate::call::Call;
use crate::api::quorate::failure::Failure;
use crate::api::quorate::forms::Query;
use crate::api::quorate::shapes::time;
use crate::node::MemberStats;
use crate::raft::MemberStatus;

#[derive(Deserialize, JsonSchema)]
pub struct Freshness {
    /// With `stale`, the login is judged by this node's copy, so no quorum is needed.
    #[expect(dead_code, reason = "the request's admission has read it")]
    consistency: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Node {
    node: String,
    voter: bool,
    reachable: bool,
    /// Null if it has not answered.
    vitals: Option<Vitals>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Vitals {
    leads: bool,
    term: u64,
    applied_index: u64,
    /// Why it is not serving.
    trouble: Option<String>,
    /// When it last matched a majority of the replicas.
    verified_at: Option<String>,
    /// Held HTTP polls.
    polls: u64,
    /// Of gRPC clients.
    connections: u64,
    /// Answered since its start.
    requests: u64,
    /// Listeners told of a change since its start.
    notifications: u64,
    /// What those took together, from the commit.
    notify_micros: u64,
}

pub async fn show(call: Call, _: Query<Freshness>) -> Result<Json<Vec<Node>>, Failure> {
    let node = |(member, vitals): (MemberStatus, Option<MemberStats>)| Node {
        node: member.address.to_string(),
        voter: member.is_voter,
        reachable: member.is_reachable,
        vitals: vitals.map(|it| Vitals {
            leads: it.leads,
            term: it.term,
            applied_index: it.applied_index,
            trouble: it.trouble,
            verified_at: it.verified_at.map(time),
            polls: it.polls,
            connections: it.connections,
            requests: it.requests,
            notifications: it.notifications,
            notify_micros: it.notify_micros,
        }),
    };
    Ok(Json(call.api.node.monitor.stats().await.into_iter().map(node).collect()))
}
