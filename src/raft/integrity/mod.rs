//! Replicas prove to each other that they hold the same state.
//!
//! A `Verify` entry has every replica hash its state as of that entry. Whoever proposed it gathers
//! the digests and tells all replicas what a majority of the voters has. One that has something
//! else stops serving until `rebuild` has made it pass a check. With no majority, nothing changes.

mod digests;
mod rebuild;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

pub use self::digests::Digests;
use super::peer::{Request, Response, Verdict};
use super::{PATIENCE, Replica, Unavailable};
use crate::model::{Address, Command, NodeId, Reply};
use crate::store::{Digest, Note};

/// How long a member may take to reach the entry. One that is further behind is left out.
const LAG_MAX: Duration = Duration::from_secs(5);

pub struct Integrity {
    pub digests: Arc<Digests>,
    pub findings: Mutex<Findings>,
    /// Each check reads the whole state of every node, so a node runs one at a time.
    checking: tokio::sync::Mutex<()>,
}

#[derive(Clone, Copy, Default)]
pub struct Findings {
    /// Of the last verdict, so that an older one that arrives late is ignored.
    index: u64,
    /// When this replica last matched a majority.
    pub verified_at: Option<SystemTime>,
    /// Replicas differ, and no majority says which are right.
    pub alarm: bool,
}

pub struct Report {
    pub index: u64,
    /// What a majority of the voters has, if one agrees.
    pub agreed: Option<Digest>,
    /// With no digest for a member that did not answer.
    pub members: Vec<(NodeId, Address, Option<Digest>)>,
}

impl Integrity {
    pub fn new() -> Self {
        Self { digests: Arc::default(), findings: Mutex::default(), checking: Default::default() }
    }
}

impl Replica {
    pub(super) async fn verify_regularly(
        self: Arc<Self>,
        every: Duration,
    ) -> anyhow::Result<Infallible> {
        loop {
            sleep(every).await;
            if self.raft.is_leader()
                && let Err(reason) = self.verify().await
            {
                tracing::debug!(%reason, "the replicas could not be compared");
            }
        }
    }

    /// Compares all replicas, and has each act on the result.
    pub async fn verify(&self) -> Result<Report, Unavailable> {
        let _alone = self.integrity.checking.lock().await;
        self.check_known(&Command::Verify)?;
        // Not by `commit`, which a replica that is being rebuilt may not use.
        let proposed = timeout(PATIENCE, self.propose(Command::Verify, &Default::default())).await;
        let Ok(Some(Reply::At(index))) = proposed else { return Err(self.diagnose()) };

        let stored = self.membership();
        let ask = async |(&id, _)| {
            (id, self.peers.address_of(id).unwrap_or_default(), self.digest_of(id, index).await)
        };
        let members = join_all(stored.nodes().map(ask)).await;

        let mut votes = BTreeMap::<Digest, usize>::new();
        for (id, _, digest) in &members {
            if let Some(digest) = digest {
                *votes.entry(*digest).or_default() +=
                    stored.voter_ids().filter(|voter| voter == id).count();
            }
        }
        let majority = votes.iter().find(|(_, count)| 2 * **count > stored.voter_ids().count());
        let verdict = Verdict { index, agreed: majority.map(|(digest, _)| *digest) };

        // Too few answers, all alike, prove nothing either way.
        if verdict.agreed.is_some() || votes.len() > 1 {
            let others = members
                .iter()
                .filter(|(id, _, digest)| *id != self.identity.node && digest.is_some());
            let tell = others.map(|(id, ..)| self.peers.call(*id, Request::Verdict(verdict)));
            timeout(PATIENCE, join_all(tell)).await.ok();
            self.heed(verdict).map_err(|error| Unavailable::new(error.to_string()))?;
        }
        Ok(Report { index, agreed: verdict.agreed, members })
    }

    async fn digest_of(&self, member: NodeId, index: u64) -> Option<Digest> {
        if member == self.identity.node {
            return self.own_digest(index).await;
        }
        // Hashing takes as long as it takes, so only silence ends the wait.
        let gone = async {
            self.peers.wait_for_news().await;
            while self.peers.is_reachable(member) {
                self.peers.wait_for_news().await;
            }
        };
        tokio::select! {
            response = self.peers.call(member, Request::Digest { index }) => match response {
                Some(Response::Digest(digest)) => digest,
                _ => None,
            },
            () = gone => None,
        }
    }

    pub(super) async fn own_digest(&self, index: u64) -> Option<Digest> {
        timeout(LAG_MAX, self.wait_until_applied(index)).await.ok()?;
        self.integrity.digests.wait_for(index).await
    }

    pub(super) fn heed(&self, Verdict { index, agreed }: Verdict) -> io::Result<()> {
        let mut findings = self.integrity.findings.lock();
        let Some(own) = self.integrity.digests.get(index).filter(|_| index > findings.index) else {
            return Ok(());
        };
        findings.index = index;
        let was_alarmed = std::mem::replace(&mut findings.alarm, agreed.is_none());
        let Some(agreed) = agreed else {
            if !was_alarmed {
                tracing::error!(
                    index,
                    "the replicas differ and no majority agrees; run `quorate verify`"
                );
            }
            return Ok(());
        };

        let is_diverged = own != agreed;
        if !is_diverged {
            findings.verified_at = Some(SystemTime::now());
        }
        if self.health.send_if_modified(|health| {
            std::mem::replace(&mut health.is_diverged, is_diverged) != is_diverged
        }) {
            match is_diverged {
                true => {
                    tracing::error!(index, "this replica differs from the majority; rebuilding it");
                }
                false => tracing::info!(index, "this replica matches the majority again"),
            }
            self.store.set_note(Note::Diverged, &is_diverged)?;
            tokio::task::block_in_place(|| self.store.sync())?;
        }
        Ok(())
    }
}
