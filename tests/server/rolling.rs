//! Changing one node after another, while the rest serve.

use crate::harness::{Cluster, Load, Node, SECRET};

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
