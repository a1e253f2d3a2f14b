//! Whether this node can serve linearizable reads, and if not, why not.
//!
//! Being the leader proves nothing, nor does hearing from one. A node is healthy if it can pass
//! the read barrier, so it keeps trying that. Once it has failed for longer than an election
//! takes, requests are refused at once instead of each waiting to find out.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use openraft::async_runtime::WatchReceiver;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::timeout;

use super::core::Core;
use super::integrity::doubt::Doubt;
use super::machine::Command;
use super::membership::plan;
use super::membership::plan::JoinAction;
use crate::model::Unavailable;
use crate::runtime::block_in_place;

#[derive(Clone, Copy)]
pub struct Condition {
    /// Whether the read barrier can be passed. `None` until that is known.
    pub is_current: Option<bool>,
    /// Since this process started.
    pub has_been_current: bool,
    pub doubt: Option<Doubt>,
}

impl Condition {
    pub fn is_out(self) -> bool {
        self.doubt.is_some() || self.is_current == Some(false)
    }

    pub fn is_serving(self) -> bool {
        self.doubt.is_none() && self.is_current == Some(true)
    }
}

pub struct Health<C: Command> {
    pub core: Arc<Core<C>>,
    pub condition: watch::Sender<Condition>,
    /// Why this node's last request to join was refused.
    pub last_objection: Mutex<Option<String>>,
    /// Held while a doubt is being stored.
    storing: Mutex<()>,
}

impl<C: Command> Health<C> {
    pub fn new(core: Arc<Core<C>>) -> io::Result<Self> {
        let condition = watch::Sender::new(Condition {
            is_current: None,
            has_been_current: false,
            doubt: Doubt::stored(&core.store)?,
        });
        Ok(Self { core, condition, last_objection: Mutex::default(), storing: Mutex::default() })
    }

    /// A doubt means that this node's copy may be wrong, and not just stale.
    pub fn doubt(&self) -> Option<Doubt> {
        self.condition.borrow().doubt
    }

    /// [`Doubt::Contradicted`] is never replaced, since no comparison of states can clear it.
    pub fn set_doubt(&self, doubt: Option<Doubt>) -> io::Result<()> {
        let _in_order = self.storing.lock();
        if [doubt, Some(Doubt::Contradicted)].contains(&self.doubt()) {
            return Ok(());
        }
        self.condition.send_modify(|it| it.doubt = doubt);
        match doubt {
            Some(doubt) => tracing::error!("{doubt}"),
            None => tracing::info!("this replica matches the majority again"),
        }
        block_in_place(|| self.core.store.log.write(Doubt::records(doubt)))
    }

    /// Fails for a member that is meant to vote and does not yet. Until it does, the cluster is a
    /// voter short, and whoever waits to restart the next node must go on waiting.
    pub fn check_seat(&self) -> Result<(), Unavailable> {
        let (me, stored) = (self.core.identity.node, self.core.membership());
        let is_voter = stored.get_joint_config().iter().all(|voters| voters.contains(&me));
        if !is_voter && stored.get_node(&me).is_some_and(|member| member.may_vote) {
            return Err(Unavailable::new("this node has joined, but does not vote yet"));
        }
        Ok(())
    }

    /// Why this node is not a working member, if it is not.
    pub fn why_not_member(&self) -> Option<String> {
        let (me, stored, directory) =
            (self.core.identity.node, self.core.membership(), self.core.peers.directory());
        if stored.log_id().is_none() || self.core.identity.is_joining() {
            let reason = match plan::join_action(me, &directory) {
                JoinAction::Wait(reason) => reason,
                JoinAction::Found(_) => "it is about to found one".to_owned(),
                JoinAction::Join(_) => {
                    let objection = self.last_objection.lock().clone();
                    objection.unwrap_or_else(|| "it has asked to be admitted".to_owned())
                }
            };
            Some(format!("this node is not in a cluster yet: {reason}"))
        } else if self.core.must_grow(stored.membership()) {
            let reason = directory.silence();
            let reason = reason.as_deref().unwrap_or("the new nodes are catching up");
            Some(format!("this cluster of one has not grown to its --members yet: {reason}"))
        } else if plan::is_removed(me, self.core.identity.cluster()?, &directory) {
            Some(format!(
                "this node has been removed or replaced; stop it, or run `quorate member add {}`",
                self.core.identity.address
            ))
        } else {
            None
        }
    }

    /// Why this node is known to be unable to serve, if it is.
    pub fn outage(&self) -> Option<Unavailable> {
        let is_out = self.condition.borrow().is_out();
        is_out.then(|| self.diagnose())
    }

    /// Whether this node has passed the read barrier lately, and has no doubt about its data.
    pub fn is_serving(&self) -> bool {
        self.condition.borrow().is_serving()
    }

    /// Returns when there is an [`outage`](Self::outage).
    pub async fn wait_for_outage(&self) {
        self.condition.subscribe().wait_for(|it| it.is_out()).await.ok();
    }

    /// Runs `work` unless, and only until, time is up or the node is known to be unable to serve.
    pub async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = T>,
    ) -> Result<T, Unavailable> {
        if let Some(outage) = self.outage() {
            return Err(outage);
        }
        tokio::select! {
            biased;
            result = timeout(limit, work) => result.map_err(|_| self.diagnose()),
            () = self.wait_for_outage() => Err(self.diagnose()),
        }
    }

    pub fn diagnose(&self) -> Unavailable {
        if let Some(doubt) = self.doubt() {
            return Unavailable::new(doubt.to_string());
        }
        if let Some(reason) = self.why_not_member() {
            return Unavailable::new(reason);
        }
        let metrics = self.core.raft.metrics().borrow_watched().clone();
        // In the middle of a change there are two sets of voters, and each needs its majority.
        let silent = metrics.membership_config.get_joint_config().iter().find_map(|voters| {
            let silent = voters.iter().filter(|&&id| !self.core.peers.is_reachable(id));
            let silent: Vec<_> = silent.map(|&id| self.core.peers.name_of(id)).collect();
            (2 * silent.len() >= voters.len()).then_some(silent)
        });
        Unavailable::new(if let Some(silent) = silent {
            format!("no quorum: this node cannot reach {}", silent.join(", "))
        } else if metrics.current_leader.is_none_or(|id| !self.core.peers.is_reachable(id)) {
            "no quorum: a leader has not been elected yet".to_owned()
        } else {
            "this node has not caught up: it is behind, or disks or the network are slow".to_owned()
        })
    }
}
