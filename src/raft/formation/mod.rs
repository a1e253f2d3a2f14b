//! Who the members are.
//!
//! [`plan`] decides from what the surveyed addresses last said. `entry` gets this node into a
//! cluster, or keeps it out of the wrong one; `orders` carries out what operators and newcomers ask
//! for; and this module does the leader's upkeep.

mod entry;
mod orders;
mod plan;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use openraft::async_runtime::WatchReceiver;
use openraft::{ChangeMembers, LogIdOptionExt};
use tokio::time::{Instant, timeout};

pub use self::orders::MemberError;
use self::plan::Step;
use super::Replica;
use super::types::Member;
use crate::model::NodeId;

/// A change that has not committed by now has lost its quorum.
const CHANGE_TIME_MAX: Duration = Duration::from_secs(5);

/// How long a learner's vote is put off while it is unclear whether it replaces somebody.
const PROMOTION_DELAY_MAX: Duration = Duration::from_secs(10);

/// A learner that has what the leader had applied this long ago has caught up. Counting entries
/// would not do: a few may take minutes to send.
const CAUGHT_UP_LAG: Duration = Duration::from_secs(1);

/// Long enough for the members of an existing cluster to ask after a node that has just started.
const FOUNDING_DELAY: Duration = Duration::from_millis(1500);

impl Replica {
    pub(super) async fn keep_members(
        self: Arc<Self>,
        may_vote: bool,
    ) -> anyhow::Result<Infallible> {
        let started_at = Instant::now();
        let mut nobody_waited_at = started_at;
        let mut goal = (started_at, *self.applied.borrow());
        loop {
            if goal.0.elapsed() > CAUGHT_UP_LAG {
                goal = (Instant::now(), *self.applied.borrow());
            }
            self.check_cluster()?;
            let stored = self.membership();
            if plan::candidates(stored.membership()).next().is_none() {
                nobody_waited_at = Instant::now();
            }
            if stored.log_id().is_none() {
                self.enter(may_vote, started_at.elapsed() > FOUNDING_DELAY).await?;
            } else {
                self.take_step(goal.1, nobody_waited_at.elapsed() > PROMOTION_DELAY_MAX).await;
            }
            self.peers.wait_for_news().await;
        }
    }

    async fn take_step(&self, goal: Option<u64>, is_overdue: bool) {
        let _alone = self.changing_members.lock().await;
        let metrics = self.raft.metrics().borrow_watched().clone();
        let Some(progress) = &metrics.replication else { return };
        let is_caught_up = |id| {
            let matched = progress.get(&id).copied().flatten();
            matched.is_some() && matched.index() >= goal
        };
        let (membership, directory) =
            (metrics.membership_config.membership(), self.peers.directory());
        let Some(step) = plan::next_step(membership, &directory, is_caught_up, is_overdue) else {
            return;
        };
        // After a quick restart, the last survey may still show the learner's former self.
        if let Step::Forget(id) = step
            && self.peers.answers_now(id).await
        {
            return;
        }
        let change = match step.clone() {
            Step::Update(id, member) => ChangeMembers::SetNodes([(id, member)].into()),
            Step::Forget(id) => ChangeMembers::RemoveNodes([id].into()),
            Step::SetVoters(voters) => ChangeMembers::ReplaceAllVoters(voters),
        };
        // A step that fails is planned again, by this leader or the next.
        if !self.change_members(change).await {
            return;
        }
        match step {
            Step::Update(_, Member { address, feature_level, .. }) => {
                tracing::info!(node = %address, feature_level, "a member has moved or been upgraded");
            }
            Step::Forget(id) => tracing::info!(%id, "forgot a learner that is gone"),
            Step::SetVoters(ids) => {
                let voters: Vec<_> = ids.into_iter().map(|id| self.peers.name_of(id)).collect();
                tracing::info!(voters = %voters.join(","), "changed the voters");
            }
        }
    }

    /// Whether the change committed.
    async fn change_members(&self, change: ChangeMembers<NodeId, Member>) -> bool {
        let result = timeout(CHANGE_TIME_MAX, self.raft.change_membership(change, false)).await;
        result.is_ok_and(|result| result.is_ok())
    }
}
