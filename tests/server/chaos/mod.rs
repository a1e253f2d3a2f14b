//! Clients at work while nodes are killed, judged afterwards by a linearizability checker.
//!
//! `CHAOS_SEED` picks the faults and the operations, and `CHAOS_ROUNDS` how many faults there are.

mod model;
mod workload;

use porcupine_rs::CheckResult;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use self::workload::Workload;
use crate::harness::{Cluster, Node, until};

#[derive(Clone, Copy, Debug)]
enum Fault {
    KillLeader,
    KillFollower,
    KillAll,
    /// A node misses many writes, and then comes back while the others are dead.
    StrandLaggard,
}

const FAULTS: [Fault; 4] =
    [Fault::KillLeader, Fault::KillFollower, Fault::KillAll, Fault::StrandLaggard];

#[tokio::test(flavor = "multi_thread")]
async fn the_history_is_linearizable_and_nothing_is_lost() {
    let (mut cluster, mut workload) = run("linearizable", setting("CHAOS_ROUNDS", 10)).await;
    workload.assert_listeners_converge(&cluster).await;
    let record = workload.finish().await;
    assert_eq!(record.false_wake_ups, 0);
    assert!(cluster.iter().any(|node| node.log().contains("caught up from a snapshot")));

    cluster.iter_mut().for_each(Node::kill);
    cluster.start_all().await;
    for node in cluster.iter() {
        for key in &record.acknowledged {
            assert_eq!(node.get(key).await.as_ref(), Some(key), "an acknowledged publish is lost");
        }
    }
    println!("{} operations, {} lone publishes", record.history.len(), record.acknowledged.len());
    assert_eq!(model::check(&record.history, cluster[0].dir.path()), CheckResult::Ok);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_checker_rejects_a_run_with_stale_reads() {
    let (cluster, workload) = run("stale", FAULTS.len() as u64).await;
    let record = workload.finish().await;
    assert_eq!(model::check(&record.history, cluster[0].dir.path()), CheckResult::Illegal);
}

fn setting(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |value| value.parse().expect(variable))
}

async fn run(consistency: &'static str, rounds: u64) -> (Cluster, Workload) {
    let seed = setting("CHAOS_SEED", 1);
    println!("CHAOS_SEED={seed}");
    let mut random = StdRng::seed_from_u64(seed);
    // A short log, so that a node that has been down needs a snapshot.
    let mut cluster = Cluster::start(&["--raft-log-size=16KiB"]).await;
    let workload = Workload::start(cluster.clients(), consistency, random.random());

    for round in 0..rounds as usize {
        let fault = FAULTS.get(round).copied().unwrap_or_else(|| FAULTS[random.random_range(0..4)]);
        workload.wait_for_writes(random.random_range(50..150)).await;
        let [leader, follower, other] = cluster.roles().await;
        println!("round {round}: {fault:?}");
        match fault {
            Fault::KillLeader => cluster[leader].kill(),
            Fault::KillFollower | Fault::StrandLaggard => cluster[follower].kill(),
            Fault::KillAll => cluster.iter_mut().for_each(Node::kill),
        }
        if cluster.running().count() == 2 {
            let outlasts_log = matches!(fault, Fault::StrandLaggard);
            let writes = if outlasts_log { 300 } else { random.random_range(10..150) };
            workload.wait_for_writes(writes).await;
        }
        if let Fault::StrandLaggard = fault {
            cluster[leader].kill();
            cluster[other].kill();
            cluster[follower].start();
            cluster[follower].wait_until_alive().await;
            let before = workload.read_answers();
            until("the laggard is read from", || async { workload.read_answers() > before + 30 })
                .await;
        }
        cluster.start_all().await;
    }
    (cluster, workload)
}
