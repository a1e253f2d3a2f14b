//! Puts the parts of a replica together, and starts them.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use openraft::SnapshotPolicy;
use openraft::async_runtime::WatchReceiver;
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::applier::Applier;
use super::barrier::ReadBarrier;
use super::compaction::compact_log;
use super::core::{Core, LEASE, Raft};
use super::fast_election::FastElection;
use super::health::Health;
use super::inbound::Inbound;
use super::integrity::check::ReplicaCheck;
use super::integrity::contradiction::ContradictionCheck;
use super::integrity::digests::Digests;
use super::integrity::doubt::Doubt;
use super::integrity::rebuild::Rebuilder;
use super::integrity::resolve::Resolver;
use super::log_store::LogStore;
use super::machine::{Command, StateMachine};
use super::membership::bootstrap::Bootstrap;
use super::membership::changes::MemberChanges;
use super::membership::reconciler::Reconciler;
use super::network::Network;
use super::outcomes::Outcomes;
use super::proposals::Proposer;
use super::snapshots::Transfers;
use super::stamps::Stamps;
use super::status;
use super::status::Status;
use crate::cluster::{MemberRequest, Peers};
use crate::model::Address;
use crate::runtime::{block_in_place, on_disk};
use crate::store::{Note, Store};

/// The background work of a node. Each task runs until the node stops, or says why it must.
pub type Tasks = JoinSet<anyhow::Result<Infallible>>;

fn raft_config() -> anyhow::Result<Arc<openraft::Config>> {
    let config = openraft::Config {
        // Also the time that openraft allows for a heartbeat's round trip, which is why it is long.
        // The health checks make heartbeats more frequent than this.
        heartbeat_interval: 300,
        // A follower waits for the maximum plus a random timeout, so it campaigns in 0.9 to 1.1 s.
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
        // Once this is full, as in a write stall, openraft answers no more heartbeats.
        state_machine_channel_size: Some(1 << 20),
        ..Default::default()
    };
    Ok(Arc::new(config.validate()?))
}

pub struct ReplicaOptions {
    /// `None` for a cluster of one. `false` to join as a learner and stay one.
    pub may_vote: Option<bool>,
    pub verify_interval: Duration,
}

pub struct Replica<C: Command> {
    pub core: Arc<Core<C>>,
    pub health: Arc<Health<C>>,
    pub barrier: Arc<ReadBarrier<C>>,
    pub proposer: Arc<Proposer<C>>,
    pub check: Arc<ReplicaCheck<C>>,
    pub resolver: Arc<Resolver<C>>,
    pub members: Arc<MemberChanges<C>>,
    pub inbound: Arc<Inbound<C>>,
    /// What runs once the replica has started.
    background: Mutex<Vec<BoxFuture<'static, anyhow::Result<Infallible>>>>,
}

impl<C: Command> Replica<C> {
    /// Registers its calls with `peers`, and does nothing more until it is started.
    pub async fn new(
        options: ReplicaOptions,
        machine: Arc<dyn StateMachine<C>>,
        log: LogStore<C>,
        peers: Arc<Peers>,
        store: Arc<Store>,
    ) -> anyhow::Result<Arc<Self>> {
        let (outcomes, digests, transfers) =
            (Arc::new(Outcomes::new()), Arc::<Digests>::default(), Arc::<Transfers>::default());
        let applier =
            Applier::open(store.clone(), machine.clone(), outcomes.clone(), digests.clone())?;
        let (applied, applied_at_start, purgeable) =
            (applier.applied_index(), applier.last_applied(), log.purgeable());
        let stamps = Arc::new(Stamps::new());
        let (identity, network) = (
            peers.dialer.identity.clone(),
            Network { peers: peers.clone(), transfers: transfers.clone(), stamps: stamps.clone() },
        );
        let raft = Raft::build(identity.node, raft_config()?, network, log, applier)
            .await
            .context("cannot start Raft from the data directory")?;
        let (has_peer_port, leader) = (options.may_vote.is_some(), watch::Sender::new(None));
        let own = Arc::new(Core {
            raft,
            store,
            identity,
            peers,
            has_peer_port,
            leader,
            applied,
            has_resigned: false.into(),
        });
        let own_health = Arc::new(Health::new(own.clone())?);
        let (core, health) = (|| own.clone(), || own_health.clone());

        let contradictions = Arc::new(ContradictionCheck {
            core: core(),
            health: health(),
            machine,
            applied_at_start,
        });
        let election = Arc::new(FastElection::new(core()));
        let (readers, arrivals) = mpsc::unbounded_channel();
        let barrier = Arc::new(ReadBarrier {
            core: core(),
            health: health(),
            contradictions: contradictions.clone(),
            election: election.clone(),
            readers,
        });
        let proposer = Proposer::new(core(), health(), outcomes, stamps.clone());
        let check = ReplicaCheck::new(health(), proposer.clone(), digests);
        let rebuilder = Arc::new(Rebuilder {
            core: core(),
            health: health(),
            check: check.clone(),
            transfers: transfers.clone(),
        });
        let bootstrap = Bootstrap { core: core(), health: health() };
        let members = Arc::new(MemberChanges {
            core: core(),
            health: health(),
            barrier: barrier.clone(),
            bootstrap,
            changing: Default::default(),
        });
        let mut background = vec![
            core().follow_leadership().boxed(),
            barrier.clone().run_read_rounds(arrivals).boxed(),
            barrier.clone().monitor_health().boxed(),
            compact_log(core(), transfers.clone(), purgeable).boxed(),
            check.clone().verify_regularly(options.verify_interval).boxed(),
            rebuilder.clone().rebuild_when_diverged().boxed(),
        ];
        if let Some(may_vote) = options.may_vote {
            let reconciler = Reconciler {
                core: core(),
                health: health(),
                changes: members.clone(),
                check: check.clone(),
            };
            background.extend([
                Arc::new(reconciler).run_reconciler(may_vote).boxed(),
                election.clone().replace_dead_leaders().boxed(),
            ]);
        }
        let inbound = Arc::new(Inbound {
            core: core(),
            health: health(),
            contradictions,
            election,
            transfers,
            stamps,
        });
        inbound.register();
        own.peers.register(&barrier, async |barrier, call| Ok(barrier.read_index_for(call).await));
        own.peers.register(&members, async |members, request: MemberRequest| {
            Ok(members.execute(request).await)
        });
        let (resolver, background) = (Resolver::new(rebuilder), background.into());
        Ok(Arc::new(Self {
            core: own,
            health: own_health,
            barrier,
            proposer,
            check,
            resolver,
            members,
            inbound,
            background,
        }))
    }

    /// Starts Raft. In a cluster of several, call it after the first probes, with the member list.
    pub async fn start(
        &self,
        listed: Option<Vec<Address>>,
        tasks: &mut Tasks,
    ) -> anyhow::Result<()> {
        let (core, bootstrap) = (&self.core, &self.members.bootstrap);
        self.health.doubt().inspect(|doubt| tracing::error!("{doubt}"));
        if self.health.doubt() == Some(Doubt::Contradicted) {
            core.resign().await;
        }
        if core.has_peer_port {
            bootstrap.check_data_dir()?;
        }
        core.raft.run();
        // Returns once the metrics describe what was on the disk.
        core.raft.with_raft_state(|_| ()).await?;
        match listed {
            Some(listed) => self.relist(listed)?,
            None => bootstrap.start_standalone().await?,
        }
        tasks.extend(self.background.lock().drain(..));
        Ok(())
    }

    pub fn status(&self) -> Status {
        status::status(&self.health, *self.check.findings.lock())
    }

    /// Stores a new member list. The list only changes where this node looks for the others.
    pub fn relist(&self, listed: Vec<Address>) -> std::io::Result<()> {
        if self.core.store.note(Note::Listed)?.as_ref() != Some(&listed) {
            block_in_place(|| self.core.store.set_note(Note::Listed, &listed))?;
        }
        self.core.peers.set_listed(listed);
        Ok(())
    }

    /// Why Raft has stopped, if it has. The tasks that depend on it then fail for vaguer reasons.
    pub fn failure(&self) -> Option<anyhow::Error> {
        // As a message, since its text already has that of its source.
        self.core
            .raft
            .metrics()
            .borrow_watched()
            .running_state
            .clone()
            .err()
            .map(anyhow::Error::msg)
    }

    /// Stops Raft, and saves the next start from applying the last entries again.
    pub async fn stop(&self) -> anyhow::Result<()> {
        self.core.raft.shutdown().await?;

        let store = self.core.store.clone();
        on_disk(move || store.log.seal().and(store.flush())).err_into().await
    }
}
