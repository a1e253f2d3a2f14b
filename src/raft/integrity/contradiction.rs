//! Notices a leader whose log lacks entries that this node has applied.
//!
//! Raft rules that out, as long as no node loses entries that it has confirmed. A node restored
//! from an old copy of its directory has lost some, and can help to elect such a leader. openraft
//! would then truncate this node's log, so every message is checked before openraft sees it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use openraft::async_runtime::WatchReceiver;
use openraft::raft::AppendEntriesRequest;

use super::doubt::Doubt;
use crate::raft::core::Core;
use crate::raft::health::Health;
use crate::raft::machine::{Command, StateMachine};
use crate::raft::replay;
use crate::raft::types::{LogId, SnapshotMeta, Types, Vote};
use crate::store::StagedSnapshot;

/// Whether no log can hold both ids. Along a log, the leader id never decreases.
fn contradicts(one: LogId, other: LogId) -> bool {
    let (earlier, later) = (one.min(other), one.max(other));
    earlier.leader_id < later.leader_id && earlier.index >= later.index
}

pub struct ContradictionCheck<C: Command> {
    pub core: Arc<Core<C>>,
    pub health: Arc<Health<C>>,
    pub machine: Arc<dyn StateMachine<C>>,
    pub applied_at_start: Option<LogId>,
}

impl<C: Command> ContradictionCheck<C> {
    pub fn refuse_if_contradicted(&self) -> io::Result<()> {
        match self.health.doubt() {
            Some(doubt @ Doubt::Contradicted) => Err(io::Error::other(doubt)),
            _ => Ok(()),
        }
    }

    pub async fn check_append(
        &self,
        append: AppendEntriesRequest<Types<C>>,
    ) -> io::Result<AppendEntriesRequest<Types<C>>> {
        let entries = append.entries.iter().map(|entry| entry.log_id);
        if self.is_contradicted_by(entries.chain(append.prev_log_id).chain(append.leader_commit)) {
            self.reject_leader(append.vote).await?;
        }
        self.refuse_if_contradicted().map(|()| append)
    }

    pub async fn check_snapshot(
        &self,
        vote: Vote,
        meta: &SnapshotMeta,
        staged: &StagedSnapshot,
    ) -> io::Result<()> {
        // In this order, since this node may be applying entries meanwhile.
        let lacks_change = self.health.doubt().is_none() && self.machine.has_other_past(staged)?;
        let own = replay::last_applied(&self.core.store)?;
        // Only a later leader's snapshot can have another history than this node's last entry.
        let is_later = |(theirs, own): (LogId, LogId)| {
            theirs.leader_id > own.leader_id && theirs.index > own.index
        };
        if lacks_change && meta.last_log_id.zip(own).is_some_and(is_later)
            || self.is_contradicted_by(meta.last_log_id)
        {
            self.reject_leader(vote).await?;
        }
        self.refuse_if_contradicted()
    }

    /// A leader has committed its read index in its own term.
    pub async fn check_read_index(&self, id: LogId) -> io::Result<()> {
        if self.last_applied().is_some_and(|own| own < id && contradicts(own, id)) {
            self.reject_leader(Vote { leader_id: id.leader_id, committed: true }).await?;
        }
        self.refuse_if_contradicted()
    }

    fn last_applied(&self) -> Option<LogId> {
        // openraft reports it only some time after it has begun to take messages.
        self.core.raft.data_metrics().borrow_watched().last_applied.max(self.applied_at_start)
    }

    fn is_contradicted_by(&self, ids: impl IntoIterator<Item = LogId>) -> bool {
        self.last_applied().is_some_and(|own| ids.into_iter().any(|id| contradicts(own, id)))
    }

    /// A leader that has been deposed may have any entries, and Raft refuses it anyway.
    async fn reject_leader(&self, leader: Vote) -> io::Result<()> {
        let own = self
            .core
            .raft
            .with_raft_state(|state| *state.vote_ref())
            .await
            .map_err(io::Error::other)?;
        if leader.leader_id >= own.leader_id {
            self.core.raft.runtime_config().elect(false);
            self.core.has_resigned.store(true, Relaxed);
            self.health.set_doubt(Some(Doubt::Contradicted))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::raft::types::LeaderId;

    #[test]
    fn a_later_leader_cannot_be_earlier_in_the_log() {
        let id = |term, index| LogId::new(LeaderId { term, node_id: 1.into() }, index);
        for (other, expected) in [
            (id(3, 49), true),
            (id(3, 50), true),
            (id(3, 51), false),
            (id(2, 9), false),
            (id(2, 50), false),
            (id(1, 49), false),
            (id(1, 50), true),
        ] {
            assert_eq!(contradicts(id(2, 50), other), expected, "{other}");
        }
    }
}
