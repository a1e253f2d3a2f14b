//! This node's part in the cluster.
//!
//! A [`Replica`] offers two things, on any node: [`Replica::commit`] puts a command in the
//! replicated log and returns once it is applied here, and [`Replica::catch_up`] returns once this
//! node has applied everything that was committed before the call. Either does its job or says
//! promptly that it cannot. Neither trusts a clock or a lease.
//!
//! openraft decides elections and replication. The modules here give it storage (`log_store`,
//! `state_machine`, `compaction`) and a network (`peer`), and tell it who the members are
//! (`formation`). `integrity` checks that all this has really left the replicas alike.

mod barrier;
mod census;
mod compaction;
mod formation;
mod health;
mod identity;
mod integrity;
mod leadership;
mod load;
mod log_store;
mod outcomes;
mod peer;
mod proposals;
mod records;
mod refound;
mod state_machine;
mod status;
mod succession;
mod types;
mod vitals;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use futures::TryFutureExt;
use openraft::SnapshotPolicy;
use openraft::async_runtime::WatchReceiver;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;

use self::barrier::Barrier;
pub use self::census::Census;
pub use self::formation::MemberError;
use self::health::Health;
pub use self::health::Unavailable;
use self::identity::Identity;
use self::integrity::Integrity;
pub use self::integrity::Report;
pub use self::load::LoadBoard;
use self::log_store::LogStore;
use self::peer::Peers;
pub use self::peer::{Secret, reset_admin};
use self::proposals::Proposals;
pub use self::proposals::WriteError;
pub use self::records::revision_of;
pub use self::refound::{refound, restore};
use self::state_machine::StateMachine;
pub use self::status::{MemberStatus, Role, Status};
use self::succession::Succession;
use self::types::{LeaderId, Raft};
pub use self::vitals::Vitals;
use crate::cache::Cache;
use crate::model::Address;
use crate::store::{Note, Store};

/// How long a request waits for the cluster. An election fits into it, and it leaves a client,
/// which allows 3 s in all, the time to try another node. A write that has reached the leader
/// waits longer.
const PATIENCE: Duration = Duration::from_millis(2200);

/// For this long after a heartbeat, a follower votes for no other leader. No read relies on it.
const LEASE: Duration = Duration::from_millis(550);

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
    pub verify_interval: Duration,
    pub feature_level: u32,
}

pub struct ClusterOptions {
    /// Sorted, and including this node. Empty if there is a `seed` instead.
    pub listed: Vec<Address>,
    /// A node of the cluster to join.
    pub seed: Option<Address>,
    /// `false` to join as a learner and stay one.
    pub may_vote: bool,
    /// The first is this node's own. Any of them is accepted from others.
    pub secrets: Vec<Secret>,
    pub listener: TcpListener,
}

pub struct Replica {
    raft: Raft,
    store: Arc<Store>,
    cache: Arc<Cache>,
    identity: Arc<Identity>,
    peers: Arc<Peers>,
    has_peer_port: bool,
    barrier: Barrier,
    proposals: Proposals,
    integrity: Integrity,
    succession: Succession,
    pub load: LoadBoard,
    /// The last leader that this node knows to have been elected. It may be dead by now.
    leader: watch::Sender<Option<LeaderId>>,
    /// The index of the last entry whose changes are in the cache.
    applied: watch::Receiver<Option<u64>>,
    log_turnovers: watch::Receiver<()>,
    health: watch::Sender<Health>,
    /// Held by the leader from deciding on a change of members until it has committed.
    changing_members: tokio::sync::Mutex<()>,
    /// Why this node was not let in when it last asked.
    last_objection: parking_lot::Mutex<Option<String>>,
}

impl Replica {
    pub async fn start(
        options: Options,
        store: Arc<Store>,
        cache: Arc<Cache>,
        tasks: &mut Tasks,
    ) -> anyhow::Result<Arc<Self>> {
        if let Some(reason) = store.note::<Option<String>>(Note::Unfit)?.flatten() {
            bail!("this data directory cannot be used: {reason}");
        }
        let identity =
            Arc::new(Identity::load(store.clone(), options.address, options.feature_level)?);
        let peers = Arc::new(match &options.cluster {
            Some(it) => {
                Peers::new(identity.clone(), &it.secrets, it.listed.clone(), it.seed.clone())?
            }
            None => Peers::new(identity.clone(), &[Secret::random()], Vec::new(), None)?,
        });
        let (proposals, integrity) = (Proposals::new(), Integrity::new());
        let (barrier, readers) = Barrier::new();
        let is_diverged = store.note(Note::Diverged)?.unwrap_or(false);

        let log = LogStore::open(store.clone(), options.log_bytes_kept)?;
        let (purgeable, log_turnovers) = (log.purgeable(), log.turnovers());
        let machine = StateMachine::open(
            store.clone(),
            cache.clone(),
            proposals.outcomes(),
            integrity.digests.clone(),
        )?;
        let applied = machine.applied_index();
        let raft = Raft::build(identity.node, raft_config()?, peers.clone(), log, machine)
            .await
            .context("cannot start Raft from the data directory")?;

        let replica = Arc::new(Self {
            raft,
            store,
            cache,
            identity,
            peers,
            has_peer_port: options.cluster.is_some(),
            barrier,
            proposals,
            integrity,
            succession: Succession::default(),
            load: LoadBoard::default(),
            leader: watch::Sender::new(None),
            applied,
            log_turnovers,
            health: watch::Sender::new(Health { is_current: None, is_diverged }),
            changing_members: Default::default(),
            last_objection: Default::default(),
        });
        match options.cluster {
            Some(cluster) => {
                tasks.spawn(replica.clone().serve_peers(cluster.listener));
                tasks.spawn(replica.peers.clone().run_surveys());
                replica.peers.first_survey().await;
                replica.check_place()?;
                replica.run().await?;
                replica.relist(cluster.listed)?;
                tasks.spawn(replica.clone().keep_members(cluster.may_vote));
                tasks.spawn(replica.clone().succeed_dead_leaders());
            }
            None => {
                replica.run().await?;
                replica.stand_alone().await?;
            }
        }
        tasks.spawn(replica.clone().follow_leadership());
        tasks.spawn(replica.clone().run_read_rounds(readers));
        tasks.spawn(replica.clone().compact_log(purgeable));
        tasks.spawn(replica.clone().monitor_health());
        tasks.spawn(replica.clone().verify_regularly(options.verify_interval));
        tasks.spawn(replica.clone().rebuild_when_diverged());
        Ok(replica)
    }

    /// Starts Raft, and returns once its metrics describe what was on the disk.
    async fn run(&self) -> anyhow::Result<()> {
        self.raft.run();
        Ok(self.raft.with_raft_state(|_| ()).await?)
    }

    /// Takes in a new member list. It only changes where this node looks for the others.
    pub fn relist(&self, listed: Vec<Address>) -> std::io::Result<()> {
        if self.store.note(Note::Listed)?.as_ref() != Some(&listed) {
            self.store.set_note(Note::Listed, &listed)?;
            tokio::task::block_in_place(|| self.store.sync())?;
        }
        self.peers.set_listed(listed);
        Ok(())
    }

    /// The last entry whose changes are in the cache.
    pub fn revision(&self) -> u64 {
        self.applied.borrow().unwrap_or(0)
    }

    /// Good for sharing out chores, and for nothing that has to be right.
    pub fn believes_it_leads(&self) -> bool {
        self.raft.is_leader()
    }

    /// Why Raft has stopped, if it has. The tasks that depend on it then fail for vaguer reasons.
    pub fn failure(&self) -> Option<anyhow::Error> {
        // As a message, since its text already has that of its source.
        self.raft.metrics().borrow_watched().running_state.clone().err().map(anyhow::Error::msg)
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
        election_timeout_max: LEASE.as_millis() as u64,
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
