use axum::Json;
use serde_json::{Value, json};

use super::Order;
use crate::api::VERSION;
use crate::model::Timestamp;
use crate::service::{MemberStatus, NodeStatus, Role};

pub async fn status(Order { api, .. }: Order) -> Json<Value> {
    let NodeStatus { raft, configs, listeners, reads } = api.service.status();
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
        "last_log_term": raft.last_log.0,
        "last_log_index": raft.last_log.1,
        "first_log_index": raft.first_log_index,
        "members": raft.members.iter().map(member).collect::<Value>(),
        "serving": raft.unavailable.is_none(),
        "reason": raft.unavailable.map(|reason| reason.to_string()),
        "verified_at": raft.findings.verified_at.map(Timestamp::from),
        "alarm": raft.findings.alarm,
        "auth": api.service.auth_is_on(),
        "configs": configs,
        "listeners": listeners.polls,
        "grpc": { "connections": api.clients.count(), "listened_keys": listeners.standing_keys },
        "reads": { "memory": reads.memory, "disk": reads.disk, "database": reads.store },
    }))
}

pub async fn members(Order { api, .. }: Order) -> Json<Value> {
    Json(api.service.status().raft.members.iter().map(member).collect())
}

fn member(member: &MemberStatus) -> Value {
    json!({
        "node": member.address.to_string(),
        "id": member.id.to_string(),
        "voter": member.is_voter,
        "reachable": member.is_reachable,
    })
}
