//! What the operations of every domain run on: the replicated log, the read barrier, and the store.

mod concurrency_limit;
mod leading;
mod outbound;

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

pub use self::concurrency_limit::ConcurrencyLimit;
pub use self::leading::lead_each;
pub use self::outbound::{AddressPolicy, Outbound, failure_of, redacted};
use crate::metrics::Limit;
use crate::model::{Consistency, Decision, Error, Operation, Reply, Unavailable};
use crate::raft::{Consensus, Presence};
use crate::store::{Scratch, Store, View};

/// When, after an outage begins, a held poll is given up. Spread out, so that the clients do not
/// all arrive at the next node at once.
const RELEASE_DELAY: Range<Duration> = Duration::from_secs(1)..Duration::from_secs(3);

pub struct Context {
    pub raft: Arc<dyn Consensus<Decision>>,
    pub store: Arc<Store>,
    /// Once it is cancelled, polls are released and the node reports that it is not ready.
    pub stopping: CancellationToken,
    /// For reads of about one page of the store, so that they never wait behind a search.
    pub lookups: ConcurrencyLimit,
    /// For reads of much of the store, or of a whole zip.
    pub scans: ConcurrencyLimit,
    pub outbound: Outbound,
    /// Serve this node's copy to ordinary reads while there is no quorum.
    stale_reads_without_quorum: bool,
    started_with_data: bool,
}

impl Context {
    pub fn new(
        raft: Arc<dyn Consensus<Decision>>,
        store: Arc<Store>,
        stale_reads_without_quorum: bool,
        address_policy: AddressPolicy,
    ) -> Self {
        // Half of the cores, so that reads and publishes have the rest.
        let scans = crate::runtime::cores().div_ceil(2);
        let [lookups, scans] = [8, scans].map(|count| ConcurrencyLimit::new(count, Limit::Queries));
        Self {
            started_with_data: raft.revision() > 0,
            raft,
            store,
            stopping: CancellationToken::new(),
            lookups,
            scans,
            outbound: Outbound::new(address_policy),
            stale_reads_without_quorum,
        }
    }

    /// Commits the node's own commands. A client's go through `Authenticator::commit_for`.
    pub async fn commit(&self, operation: impl Operation) -> Result<Reply, Error> {
        Ok(self.raft.commit(&Presence::default(), Box::new(operation)).await??)
    }

    /// A read of the store, for a caller that has passed the read barrier.
    pub async fn query<V: From<View>, T: Send + 'static>(
        &self,
        limit: &ConcurrencyLimit,
        read: impl FnOnce(&V) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let store = self.store.clone();
        limit.run(move || read(&View::new(&store)?.into())).await?
    }

    /// Returns once this node's copy is good enough for a read of that consistency.
    pub async fn read_barrier(&self, consistency: Consistency) -> Result<(), Unavailable> {
        match consistency {
            Consistency::Linearizable => self.raft.catch_up().await,
            Consistency::Stale if self.raft.doubt().is_some() => Err(self.raft.diagnose()),
            Consistency::Stale => Ok(()),
        }
    }

    /// Like [`Self::read_barrier`], but settles for a stale copy if the settings allow that.
    pub async fn read_barrier_or_stale(
        &self,
        asked: Consistency,
    ) -> Result<Consistency, Unavailable> {
        match self.read_barrier(asked).await {
            Err(_) if self.stale_reads_without_quorum => {
                self.read_barrier(Consistency::Stale).await.map(|()| Consistency::Stale)
            }
            result => result.map(|()| asked),
        }
    }

    /// Whether a client may connect. Waits out an election.
    pub async fn admit(&self) -> Result<(), Unavailable> {
        let caught_up = self.raft.catch_up().await;
        match self.reason_to_leave() {
            Some(reason) => Err(reason),
            None if self.serves_stale_reads() => Ok(()),
            None => caught_up,
        }
    }

    /// Why a client should move to another node, if it should.
    pub fn reason_to_leave(&self) -> Option<Unavailable> {
        if self.stopping.is_cancelled() {
            return Some(Unavailable::stopping());
        }
        self.raft.outage().filter(|_| !self.serves_stale_reads())
    }

    fn serves_stale_reads(&self) -> bool {
        self.stale_reads_without_quorum && self.raft.doubt().is_none()
    }

    /// Returns when a long poll or a stream should move to another node.
    pub async fn reason_to_let_go(&self) -> Error {
        let lasting_outage = async {
            loop {
                self.raft.condition().subscribe().wait_for(|it| it.is_out()).await.ok();
                sleep(rand::random_range(RELEASE_DELAY)).await;
                if let Some(outage) = self.raft.outage() {
                    return outage;
                }
            }
        };
        tokio::select! {
            () = self.stopping.cancelled() => Unavailable::stopping().into(),
            outage = lasting_outage => outage.into(),
        }
    }

    /// Like the read barrier, but settles for this node's copy once the quorum is known to be gone.
    pub async fn read_barrier_or_own_copy(&self) -> Result<Consistency, Unavailable> {
        let Err(reason) = self.raft.catch_up().await else { return Ok(Consistency::Linearizable) };
        // The health check may have begun a moment after this call, and fails as much later.
        let mut condition = self.raft.condition().subscribe();
        let is_out =
            timeout(Duration::from_millis(400), condition.wait_for(|it| it.is_out())).await.is_ok();
        if is_out && self.has_whole_copy() { Ok(Consistency::Stale) } else { Err(reason) }
    }

    /// Whether its copy is a state that the cluster has been in, and not the beginning of a refill.
    pub fn has_whole_copy(&self) -> bool {
        self.raft.doubt().is_none()
            && (self.started_with_data || self.raft.condition().borrow().has_been_current)
    }

    /// On the disk of the data directory.
    pub fn scratch_file(&self) -> io::Result<Scratch> {
        Scratch::new_in(self.store.dir().path())
    }
}
