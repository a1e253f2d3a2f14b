//! Replicas prove to each other that they hold the same state.
//!
//! A `Verify` entry has every replica hash its state as of that entry. Its proposer gathers the
//! digests and tells all replicas which one a majority of the voters has. A replica with another
//! digest stops serving until it is rebuilt and passes a check. With no majority, all replicas stop
//! until there is one, or an operator has said which is right.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use super::digests::Digests;
use super::doubt::Doubt;
use crate::cluster::PATIENCE;
use crate::model::{Address, NodeId, Unavailable};
use crate::raft::core::Core;
use crate::raft::health::Health;
use crate::raft::machine::Command;
use crate::raft::messages::{AskDigest, Verdict};
use crate::raft::proposals::Proposer;
use crate::store::Digest;

/// How long a member may take to reach the entry. One that is further behind is left out.
const LAG_MAX: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Default)]
pub struct Findings {
    /// The index of the last verdict, so that an older one that arrives late is ignored.
    index: u64,
    /// When this replica last matched a majority.
    pub verified_at: Option<SystemTime>,
}

pub struct Report {
    pub index: u64,
    /// What a majority of the voters has, if one agrees.
    pub agreed: Option<Digest>,
    /// With no digest for a member that did not answer.
    pub members: Vec<(NodeId, Address, Option<Digest>)>,
}

pub struct ReplicaCheck<C: Command> {
    core: Arc<Core<C>>,
    health: Arc<Health<C>>,
    proposer: Arc<Proposer<C>>,
    digests: Arc<Digests>,
    pub findings: Mutex<Findings>,
    /// Each check reads the whole state of every node, so a node runs one at a time.
    checking: tokio::sync::Mutex<()>,
}

impl<C: Command> ReplicaCheck<C> {
    pub fn new(
        health: Arc<Health<C>>,
        proposer: Arc<Proposer<C>>,
        digests: Arc<Digests>,
    ) -> Arc<Self> {
        let (core, findings, checking) =
            (health.core.clone(), Mutex::default(), Default::default());
        let this = Arc::new(Self { core, health, proposer, digests, findings, checking });
        this.core
            .peers
            .register(&this, async |this, AskDigest(index)| Ok(this.own_digest(index).await));
        this.core
            .peers
            .register(&this, async |this, verdict: Verdict| Ok(this.on_verdict(verdict)?));
        this
    }

    pub async fn verify_regularly(self: Arc<Self>, every: Duration) -> anyhow::Result<Infallible> {
        loop {
            sleep(every).await;
            if self.core.raft.is_leader()
                && let Err(reason) = self.verify().await
            {
                tracing::debug!(%reason, "the replicas could not be compared");
            }
        }
    }

    /// Compares all replicas, and has each act on the result.
    pub async fn verify(&self) -> Result<Report, Unavailable> {
        let _alone = self.checking.lock().await;

        // Not by `commit`, which a replica that is being rebuilt may not use.
        let proposed = timeout(
            PATIENCE,
            self.proposer.propose(C::verify(), &Default::default(), &Default::default()),
        )
        .await;
        let Ok(Ok((index, _))) = proposed else { return Err(self.health.diagnose()) };

        let stored = self.core.membership();
        let ask = async |(&id, _)| {
            (
                id,
                self.core.peers.address_of(id).unwrap_or_default(),
                self.digest_of(id, index).await,
            )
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
        if verdict.agreed.is_some() || votes.values().filter(|&&voters| voters > 0).count() > 1 {
            let others = members
                .iter()
                .filter(|(id, _, digest)| *id != self.core.identity.node && digest.is_some());
            let tell = others.map(|(id, ..)| self.core.peers.call(*id, &verdict));
            timeout(PATIENCE, join_all(tell)).await.ok();
            self.on_verdict(verdict).map_err(|error| Unavailable::new(error.to_string()))?;
        }
        Ok(Report { index, agreed: verdict.agreed, members })
    }

    async fn digest_of(&self, member: NodeId, index: u64) -> Option<Digest> {
        let question = AskDigest(index);
        // Hashing has no time limit, so the wait ends only if the member becomes unreachable.
        let gone = async {
            self.core.peers.wait_for_change().await;
            while self.core.peers.is_reachable(member) {
                self.core.peers.wait_for_change().await;
            }
        };
        tokio::select! {
            digest = self.core.peers.call(member, &question) => digest.ok()?,
            () = gone => None,
        }
    }

    async fn own_digest(&self, index: u64) -> Option<Digest> {
        timeout(LAG_MAX, self.core.wait_until_applied(index)).await.ok()?;
        self.digests.wait_for(index).await
    }

    fn on_verdict(&self, Verdict { index, agreed }: Verdict) -> io::Result<()> {
        let mut findings = self.findings.lock();
        let Some(own) = self.digests.get(index).filter(|_| index > findings.index) else {
            return Ok(());
        };
        findings.index = index;
        if agreed == Some(own) {
            findings.verified_at = Some(SystemTime::now());
        }
        self.health.set_doubt(match agreed {
            None => Some(Doubt::Disputed),
            Some(agreed) => (own != agreed).then_some(Doubt::Diverged),
        })
    }
}
