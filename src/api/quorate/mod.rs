//! Our own API, in JSON.

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{Api, State, VERSION};
use crate::service::{MemberStatus, NodeStatus, Role};

pub fn routes() -> Router<Arc<Api>> {
    Router::new().route("/quorate/v1/status", get(status))
}

async fn status(api: State) -> Json<Value> {
    let NodeStatus { raft, configs, listeners, reads } = api.service.status();
    let member = |member: &MemberStatus| {
        json!({
            "node": member.address.to_string(),
            "id": member.id.to_string(),
            "voter": member.is_voter,
            "reachable": member.is_reachable,
        })
    };
    Json(json!({
        "node": raft.node.to_string(),
        "id": raft.id.to_string(),
        "cluster": raft.cluster.map(|cluster| cluster.to_string()),
        "version": VERSION,
        "role": match raft.role {
            Role::Leader => "leader",
            Role::Follower => "follower",
            Role::Candidate => "candidate",
            Role::Learner => "learner",
        },
        "leader": raft.leader.map(|leader| leader.to_string()),
        "term": raft.term,
        "applied_index": raft.applied_index,
        "first_log_index": raft.first_log_index,
        "members": raft.members.iter().map(member).collect::<Value>(),
        "serving": raft.unavailable.is_none(),
        "reason": raft.unavailable.map(|reason| reason.to_string()),
        "configs": configs,
        "listeners": listeners,
        "reads": { "memory": reads.memory, "disk": reads.disk, "database": reads.store },
    }))
}
