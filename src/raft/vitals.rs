//! How each member is doing, by its own account.

use futures::future::join_all;
use serde::{Deserialize, Serialize};

use super::peer::{Request, Response};
use super::{MemberStatus, Replica, Role};
use crate::metrics::METRICS;
use crate::model::{RELEASES_LEVEL, Timestamp};

#[derive(Default, Serialize, Deserialize)]
pub struct Vitals {
    pub leads: bool,
    pub term: u64,
    pub applied_index: u64,
    /// Why it is not serving.
    pub trouble: Option<String>,
    pub verified_at: Option<Timestamp>,
    pub polls: u64,
    pub connections: u64,
    /// This and the next two count from the node's start.
    pub requests: u64,
    pub notifications: u64,
    pub notify_micros: u64,
}

impl Replica {
    /// `None` for a member that does not answer, or cannot be asked during an upgrade.
    pub async fn vitals(&self) -> Vec<(MemberStatus, Option<Vitals>)> {
        let may_ask = self.check_level(RELEASES_LEVEL).is_ok();
        let ask = async |member: MemberStatus| {
            let vitals = match member.id {
                id if id == self.identity.node => Some(self.own_vitals()),
                id if may_ask && member.is_reachable => {
                    match self.call_in_time(id, Request::Vitals).await {
                        Some(Response::Vitals(vitals)) => Some(vitals),
                        _ => None,
                    }
                }
                _ => None,
            };
            (member, vitals)
        };
        join_all(self.status().members.into_iter().map(ask)).await
    }

    pub(super) fn own_vitals(&self) -> Vitals {
        let status = self.status();
        Vitals {
            leads: matches!(status.role, Role::Leader),
            term: status.term,
            applied_index: status.applied_index,
            trouble: status.unavailable.map(|reason| reason.to_string()),
            verified_at: status.findings.verified_at.map(Into::into),
            polls: self.cache.listener_counts().polls as u64,
            connections: self.own_load().connections as u64,
            requests: METRICS.requests_answered(),
            notifications: METRICS.notify_delay.get_sample_count(),
            notify_micros: (METRICS.notify_delay.get_sample_sum() * 1e6) as u64,
        }
    }
}
