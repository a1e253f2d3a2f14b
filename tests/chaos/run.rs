//! One cluster's life: rounds of faults under load, and then the checks.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use porcupine_rs::CheckResult;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use crate::fault::{Fault, Victims};
use crate::harness::{Node, until};
use crate::sandbox::Powers;
use crate::workload::configs::{Mix, Record, Workload};
use crate::workload::discovery::{Counts, Discovery, SHORT_TIMER};
use crate::workload::model;
use crate::world::World;

pub struct Plan {
    pub seed: u64,
    pub rounds: usize,
    pub faults: Vec<Fault>,
    pub powers: Powers,
    pub stale: bool,
}

#[derive(Default)]
pub struct Tally {
    faults: BTreeMap<Fault, usize>,
    mixed_rounds: usize,
    operations: usize,
    over_grpc: usize,
    lone_publishes: usize,
    published_twice: usize,
    retried: usize,
    races: usize,
    releases: usize,
    reviewed: usize,
    canaries: usize,
    canary_reads: usize,
    discovery: Counts,
}

/// Panics at the first violation.
pub async fn run(plan: &Plan, expected: CheckResult) -> Tally {
    let mut random = StdRng::seed_from_u64(plan.seed);
    let size = if plan.seed % 2 == 1 { 3 } else { 5 };
    // Approvals need logins, and writes take another path without them, so each size has both.
    let has_logins = plan.seed % 4 < 2 && !plan.stale;
    let state = if has_logins { "on" } else { "off" };
    println!("seed {}, {size} nodes, logins and encryption {state}", plan.seed);
    let mut world = World::start(size, plan.powers, has_logins).await;
    let clients = world.clients();
    let history = world.cluster[0].dir.path().join("history");
    let mix = Mix { stale: plan.stale, ..Mix::ALL };
    let mut workload = Workload::start(&clients, mix, random.random(), history).await;
    let history = world.cluster[0].dir.path().join("discovery-history");
    let mut discovery = Discovery::start(&clients, plan.seed, history);

    let mut tally = Tally::default();
    for (round, faults) in schedule(plan, &mut random).into_iter().enumerate() {
        // Its own generator, so that what one round draws does not shift the later ones.
        let mut random = StdRng::seed_from_u64(random.random());
        workload.wait_for_writes(random.random_range(100..300)).await;
        workload.start_retrying_clients().await;
        let [leader, ..] = world.cluster.roles().await;
        discovery.begin_round(pids(&world));
        let mut struck = 0;
        for fault in &faults {
            let Some(victims) = victims(&world, leader, &mut random) else { break };
            println!("  round {round}: {fault:?} on {:?}, while {leader} leads", victims.0);
            if !fault.strike(&mut world, &victims, &workload, &mut random).await {
                continue;
            }
            if fault.empties_a_node() {
                discovery.note_wipe(victims.0[0], world.cluster[victims.0[0]].pid());
            }
            *tally.faults.entry(*fault).or_default() += 1;
            struck += 1;
        }
        workload.stop_retrying_clients();
        tally.mixed_rounds += usize::from(struck > 1);

        // From a blip to longer than an election.
        tokio::time::sleep(Duration::from_millis(random.random_range(0..1500))).await;
        if let [only] = faults.as_slice()
            && only.leaves_a_quorum()
        {
            workload.wait_for_writes(20).await;
        }
        world.heal().await;
        discovery.end_round(&pids(&world), faults.iter().any(|it| it.changes_members()));
        workload.assert_sound();
    }

    let (record, ()) = tokio::join!(workload.finish(), discovery.settle());
    discovery.begin_round(pids(&world));
    assert_nothing_is_lost(&mut world, &record, plan.powers).await;
    discovery.end_round(&pids(&world), false);
    assert_replicas_agree(&world).await;
    assert!(record.over_grpc > 0, "no gRPC client got an answer");
    assert!(record.releases > 0, "no release was made");
    if !plan.stale {
        let_providers_die(&mut world, &mut discovery).await;
    }
    let verdict = model::check(&record.history);
    assert_eq!(verdict, expected, "VIOLATION: the checker's verdict on the history");
    Tally {
        operations: record.history.len(),
        lone_publishes: record.acknowledged.len(),
        published_twice: record.published_twice.len(),
        retried: record.retried,
        over_grpc: record.over_grpc,
        races: record.races,
        releases: record.releases,
        reviewed: record.reviewed.len(),
        canaries: record.canaries,
        canary_reads: record.change_control.reads.len(),
        discovery: discovery.check(),
        ..tally
    }
}

/// Each fault alone, then a fault with one or two sudden ones on top.
fn schedule(plan: &Plan, random: &mut StdRng) -> Vec<Vec<Fault>> {
    let mut rounds: Vec<_> = plan.faults.iter().map(|&fault| vec![fault]).collect();
    rounds.shuffle(random);
    let sudden: Vec<_> = plan.faults.iter().copied().filter(|fault| fault.is_sudden()).collect();
    rounds.resize_with(plan.rounds, || {
        let (first, more) = (plan.faults.choose(random), random.random_range(1..=2));
        first.into_iter().chain(sudden.sample(random, more)).copied().collect()
    });
    rounds
}

/// `None` if no node is left to strike.
fn victims(world: &World, leader: usize, random: &mut StdRng) -> Option<Victims> {
    let is_running = |node: usize| world.cluster[node].is_running();
    let mut order: Vec<_> = (0..world.size + usize::from(is_running(world.size))).collect();
    order.shuffle(random);
    let is_leader_first: bool = random.random();
    order.sort_by_key(|&node| (!is_running(node), (node == leader) != is_leader_first));
    is_running(order[0]).then_some(Victims(order))
}

/// After one more outage of everything. The replicas' digests vouch for the other nodes.
async fn assert_nothing_is_lost(world: &mut World, record: &Record, powers: Powers) {
    let all: Vec<_> = (0..world.size).collect();
    match powers.disks {
        true => world.cut_power(&all),
        false => all.iter().for_each(|&node| world.kill(node)),
    }
    world.heal().await;
    record.read_back(&world.clients()).await;
}

/// They die together with their nodes, which come back with timers that are short enough to wait for.
async fn let_providers_die(world: &mut World, discovery: &mut Discovery) {
    discovery.begin_round(pids(world));
    (0..world.size).for_each(|node| world.kill(node));
    discovery.kill_providers().await;
    for node in &mut world.cluster[..world.size] {
        for variable in ["QUORATE_DISCOVERY_GRACE", "QUORATE_CLIENT_TIMEOUT"] {
            node.set(variable, &format!("{}s", SHORT_TIMER.as_secs()));
        }
        node.start();
    }
    discovery.wait_for_the_dead_to_go(&pids(world)).await;
}

fn pids(world: &World) -> Vec<u32> {
    world.listed().iter().map(Node::pid).collect()
}

async fn assert_replicas_agree(world: &World) {
    until("all replicas agree", || async { world.command(0, &["verify"]).await.succeeded }).await;
    // A replica that had differed would have been mended by now, so its log is asked too.
    for node in world.cluster.iter() {
        assert!(!node.log().contains("differ"), "VIOLATION: {} has differed", node.address);
        assert!(!node.log().contains("panicked"), "VIOLATION: {} has panicked", node.address);
    }
}

impl Tally {
    pub fn has_injected(&self, fault: Fault) -> bool {
        self.faults.contains_key(&fault)
    }

    pub fn add(&mut self, other: Self) {
        for (fault, count) in other.faults {
            *self.faults.entry(fault).or_default() += count;
        }
        self.mixed_rounds += other.mixed_rounds;
        self.operations += other.operations;
        self.lone_publishes += other.lone_publishes;
        self.published_twice += other.published_twice;
        self.retried += other.retried;
        self.over_grpc += other.over_grpc;
        self.races += other.races;
        self.releases += other.releases;
        self.reviewed += other.reviewed;
        self.canaries += other.canaries;
        self.canary_reads += other.canary_reads;
        self.discovery.instances += other.discovery.instances;
        self.discovery.lists += other.discovery.lists;
        self.discovery.stale_lists += other.discovery.stale_lists;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            faults,
            mixed_rounds,
            operations,
            over_grpc,
            lone_publishes,
            published_twice,
            retried,
            races,
            releases,
            reviewed,
            canaries,
            canary_reads,
            discovery: Counts { instances, lists, stale_lists },
        } = self;
        let count: usize = faults.values().sum();
        writeln!(f, "{count} faults, with {mixed_rounds} mixed rounds: {faults:?}")?;
        write!(f, "{operations} operations in the histories, {over_grpc} of them over gRPC, ")?;
        write!(f, "{lone_publishes} more publishes ")?;
        writeln!(f, "read back, {races} polls raced against a publish, {releases} releases")?;
        writeln!(f, "{published_twice} keys published twice, {retried} of them with retries")?;
        write!(f, "{reviewed} change requests published, ")?;
        writeln!(f, "{canaries} canaries promoted, with {canary_reads} reads")?;
        write!(f, "{instances} instances in {lists} lists, {stale_lists} of them without a quorum")
    }
}
