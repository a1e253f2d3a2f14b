//! This node's part in the cluster.
//!
//! A [`Replica`] offers two things, on any node: [`Replica::commit`] puts a command in the
//! replicated log and returns once it is applied here, and [`Replica::catch_up`] returns once this
//! node has applied everything that was committed before the call. Either does its job or says
//! promptly that it cannot. Neither trusts a clock or a lease.
//!
//! openraft decides elections and replication. The modules here give it storage (`log_store`,
//! `state_machine`, `compaction`) and a network (`peer`), and tell it who the members are
//! (`formation`).

mod barrier;
mod compaction;
mod formation;
mod health;
mod identity;
mod leadership;
mod log_store;
mod outcomes;
mod peer;
mod proposals;
mod records;
mod state_machine;
mod status;
mod types;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::TryFutureExt;
use openraft::SnapshotPolicy;
use openraft::async_runtime::WatchReceiver;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;

use self::barrier::Barrier;
use self::health::Health;
pub use self::health::Unavailable;
use self::identity::Identity;
use self::log_store::LogStore;
use self::peer::Peers;
pub use self::peer::Secret;
use self::proposals::Proposals;
pub use self::proposals::WriteError;
use self::state_machine::StateMachine;
pub use self::status::{MemberStatus, Role, Status};
use self::types::{LeaderId, Raft};
use crate::cache::Cache;
use crate::model::Address;
use crate::store::Store;

/// How long a request waits for the cluster. An election fits into it, and it leaves a client,
/// which allows 3 s in all, the time to try another node.
const PATIENCE: Duration = Duration::from_millis(2200);

/// Between tries at something that a node has just failed to do, unless the leader changes sooner.
const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// The background work of a node. Each task runs until the node stops, or says why it must.
pub type Tasks = JoinSet<anyhow::Result<Infallible>>;

pub struct Options {
    pub address: Address,
    /// `None` for a cluster of one.
    pub cluster: Option<ClusterOptions>,
    /// How much of the applied log to keep for followers that fall behind.
    pub log_bytes_kept: u64,
}

pub struct ClusterOptions {
    /// Sorted, and including this node.
    pub members: Vec<Address>,
    pub secret: Secret,
    pub listener: TcpListener,
}

pub struct Replica {
    raft: Raft,
    store: Arc<Store>,
    identity: Arc<Identity>,
    peers: Arc<Peers>,
    barrier: Barrier,
    proposals: Proposals,
    /// The last leader that this node knows to have been elected. It may be dead by now.
    leader: watch::Sender<Option<LeaderId>>,
    /// The index of the last entry whose changes are in the cache.
    applied: watch::Receiver<Option<u64>>,
    health: watch::Sender<Health>,
}

impl Replica {
    pub async fn start(
        options: Options,
        store: Arc<Store>,
        cache: Arc<Cache>,
        tasks: &mut Tasks,
    ) -> anyhow::Result<Arc<Self>> {
        let (listed, secret, listener) = match options.cluster {
            Some(cluster) => (cluster.members, cluster.secret, Some(cluster.listener)),
            None => (Vec::new(), Secret::random(), None),
        };
        let identity = Arc::new(Identity::load(store.clone(), options.address, listed)?);
        let peers = Arc::new(Peers::new(identity.clone(), &secret)?);
        let proposals = Proposals::new();
        let (barrier, readers) = Barrier::new();

        let log = LogStore::open(store.clone(), options.log_bytes_kept)?;
        let purgeable = log.purgeable();
        let machine = StateMachine::open(store.clone(), cache, proposals.outcomes())?;
        let applied = machine.applied_index();
        let raft = Raft::build(identity.node, raft_config()?, peers.clone(), log, machine)
            .await
            .context("cannot start Raft from the data directory")?;

        let replica = Arc::new(Self {
            raft,
            store,
            identity,
            peers,
            barrier,
            proposals,
            leader: watch::Sender::new(None),
            applied,
            health: watch::Sender::new(Health::Starting),
        });
        tasks.spawn(replica.clone().follow_leadership());
        tasks.spawn(replica.clone().run_read_rounds(readers));
        tasks.spawn(replica.clone().compact_log(purgeable));
        tasks.spawn(replica.clone().monitor_health());
        match listener {
            Some(listener) => {
                tasks.spawn(replica.clone().serve_peers(listener));
                replica.peers.start_surveys(tasks).await;
                replica.check_place()?;
                replica.raft.run();
                tasks.spawn(replica.clone().keep_members());
            }
            None => {
                replica.raft.run();
                replica.stand_alone().await?;
            }
        }
        Ok(replica)
    }

    /// Why Raft has stopped, if it has. The tasks that depend on it then fail for vaguer reasons.
    pub fn failure(&self) -> Option<anyhow::Error> {
        self.raft.metrics().borrow_watched().running_state.clone().err().map(Into::into)
    }

    /// Stops Raft, and saves the next start from applying the last entries again.
    pub async fn stop(&self) -> anyhow::Result<()> {
        self.raft.shutdown().await?;
        let store = self.store.clone();
        crate::runtime::on_disk(move || store.sync()).err_into().await
    }
}

fn raft_config() -> anyhow::Result<Arc<openraft::Config>> {
    let config = openraft::Config {
        // Also the time that openraft allows for a heartbeat's round trip, which is why it is long.
        // The health checks make heartbeats more frequent than this.
        heartbeat_interval: 300,
        // A follower waits for the maximum plus a random timeout, so it stands after 0.9 to 1.1 s.
        election_timeout_min: 350,
        election_timeout_max: 550,
        // A node that comes back must not depose a working leader.
        enable_pre_vote: Some(true),
        // A restarted leader may have lost the end of its log. It has to win a new term, which
        // also tells other nodes the fate of the proposals that they had sent to it.
        enable_leader_restore: Some(false),
        // `compaction` decides both, by bytes.
        snapshot_policy: SnapshotPolicy::Never,
        max_in_snapshot_log_to_keep: u64::MAX,
        // `log_store` caps a batch by bytes.
        max_payload_entries: 1024,
        ..Default::default()
    };
    Ok(Arc::new(config.validate()?))
}
