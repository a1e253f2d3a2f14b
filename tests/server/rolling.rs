//! Changing one node after another, while the rest serve.

use crate::harness::{Cluster, Load, Node, SECRET, until};

/// Restarts one node, and fails if a request to another does meanwhile.
async fn restart(cluster: &mut Cluster, position: usize, change: impl Fn(&mut Node)) {
    let port = cluster[position].port;
    let load = Load::on(cluster.iter().filter(|node| node.port != port)).await;
    cluster[position].stop().await;
    change(&mut cluster[position]);
    cluster.start_all().await;
    load.finish().await;
}

#[tokio::test]
async fn restarting_leader_after_leader_fails_no_request() {
    let mut cluster = Cluster::start(&[]).await;
    for _ in 0..3 {
        let [leader, ..] = cluster.roles().await;
        restart(&mut cluster, leader, |_| {}).await;
    }
}

#[tokio::test]
async fn the_secret_is_changed_in_three_rounds() {
    const NEW: &str = "another secret for the tests";
    let mut cluster = Cluster::start(&[]).await;
    for (first, second) in [(SECRET, NEW), (NEW, SECRET), (NEW, "")] {
        for position in 0..3 {
            restart(&mut cluster, position, |node| {
                node.set("QUORATE_CLUSTER_SECRET", first);
                node.set("QUORATE_SECOND_CLUSTER_SECRET", second);
            })
            .await;
        }
    }
    let mut late = Node::new(&[]).joining(&cluster[0]);
    late.start();
    late.wait_for_log("it has a different QUORATE_CLUSTER_SECRET").await;
}

/// Feature level 1 has no command for comparing replicas, which the leader tries all the time here.
#[tokio::test]
async fn a_new_command_waits_until_every_member_knows_it() {
    let mut cluster = Cluster::new(&["--verify-interval=100ms"]);
    cluster.iter_mut().for_each(|node| node.set("QUORATE_FEATURE_LEVEL", "1"));
    cluster.start_all().await;
    let upgrade = |node: &mut Node| node.set("QUORATE_FEATURE_LEVEL", "2");
    restart(&mut cluster, 0, upgrade).await;
    restart(&mut cluster, 1, upgrade).await;

    let reason = format!("upgrade {} to feature level 2", cluster[2].address);
    until("only the third node is named", || async {
        let outcome = cluster[0].command(&["verify"]).await;
        assert!(!outcome.succeeded);
        outcome.errors.contains(&reason)
    })
    .await;
    // Its absence is no consent, even to a node that has restarted since it last heard from it.
    cluster[2].stop().await;
    cluster[0].stop().await;
    cluster[0].start();
    cluster[0].wait_until_ready().await;
    cluster[0].command(&["verify"]).await.failed(&reason);
    assert!(cluster[1].status().await["verified_at"].is_null());

    upgrade(&mut cluster[2]);
    cluster.start_all().await;
    for node in cluster.iter() {
        until("a comparison", || async { node.status().await["verified_at"].is_u64() }).await;
    }

    let mut old = Node::new(&["--feature-level=1"]).joining(&cluster[0]);
    old.start();
    old.wait_for_log("runs an older version").await;
}
