//! How a list of addresses becomes one cluster, and stays one.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::harness::{Answer, Cluster, Node};

#[tokio::test]
async fn nobody_founds_a_cluster_until_every_listed_node_has_answered() {
    let mut cluster = Cluster::new(&[]);
    cluster[..2].iter_mut().for_each(Node::start);
    let waiting = format!("waiting for {}", cluster[2].address);
    for node in cluster.running() {
        node.wait_for_log(&waiting).await;
        Answer::to(node.reading("a")).await.assert_refused(503, &waiting);
        assert_eq!(node.status().await["cluster"], Value::Null);
    }
    cluster.start_all().await;
    assert_eq!(cluster.iter().filter(|node| node.log().contains("founding")).count(), 1);
}

#[tokio::test]
async fn a_node_with_another_secret_is_kept_out_and_told_why() {
    let mut cluster = Cluster::start(&[]).await;
    cluster[0].kill();
    cluster[1].publish("a", "confidential").await;
    cluster[0].set("QUORATE_CLUSTER_SECRET", "not the secret of the others");
    cluster[0].start();

    for node in cluster.iter() {
        node.wait_for_log("a peer is unreachable").await;
    }
    cluster[0].wait_for_log("it has a different QUORATE_CLUSTER_SECRET").await;
    Answer::to(cluster[0].reading("a")).await.assert_refused(503, "no quorum");
    assert_eq!(cluster[0].status().await["configs"], 0);
}

#[tokio::test]
async fn a_wiped_node_rejoins_as_a_new_member() {
    let mut cluster = Cluster::start(&["--raft-log-size=1KiB"]).await;
    for number in 0..20 {
        cluster[0].publish("a", &number.to_string()).await;
    }
    let before = cluster[0].status().await;
    cluster[0].kill();
    cluster[0].wipe();

    cluster.start_all().await;
    cluster.wait_until_all_vote().await;
    let after = cluster[0].status().await;
    assert_eq!(after["cluster"], before["cluster"]);
    assert_ne!(after["id"], before["id"]);
    assert_eq!(cluster[0].get("a").await.unwrap(), "19");
}

#[tokio::test]
async fn a_cluster_of_one_grows_to_three_and_keeps_its_data() {
    let mut first = Node::alone(&[]).await;
    first.publish("a", "from the early days").await;
    first.stop().await;

    let mut cluster = Cluster::of(vec![first, Node::new(&[]), Node::new(&[])]);
    cluster.start_all().await;
    cluster.wait_until_all_vote().await;
    cluster[0].stop().await;
    assert_eq!(cluster[1].get("a").await.unwrap(), "from the early days");
}

#[tokio::test]
async fn all_nodes_may_come_back_on_new_addresses() {
    let mut old = Cluster::start(&[]).await;
    old[0].publish("a", "moved").await;
    let mut new = Cluster::new(&[]);
    for (old, new) in old.iter_mut().zip(new.iter()) {
        old.kill();
        fs::rename(old.data_dir(), new.data_dir()).unwrap();
    }
    new.start_all().await;
    assert_eq!(new[2].get("a").await.unwrap(), "moved");
    assert_eq!(
        new[2].status().await["members"][0]["node"],
        new.iter().map(|node| &node.address).min().unwrap().as_str()
    );
}

#[tokio::test]
async fn a_data_directory_is_not_used_outside_its_cluster() {
    let mut stranger = Node::alone(&[]).await;
    stranger.stop().await;
    let mut cluster = Cluster::start(&[]).await;
    cluster[0].stop().await;

    stranger.set("QUORATE_DATA_DIR", cluster[0].data_dir().to_str().unwrap());
    cluster[0].set("QUORATE_DATA_DIR", stranger.data_dir().to_str().unwrap());
    for (node, advice) in
        [(&mut stranger, "that cluster's --members"), (&mut cluster[0], "an empty --data-dir")]
    {
        node.start();
        assert_eq!(node.exit().await.code(), Some(1));
        assert!(node.log().contains(advice));
    }
}

#[tokio::test]
async fn a_former_cluster_of_one_does_not_serve_in_place_of_the_listed_cluster() {
    let mut stray = Node::alone(&[]).await;
    stray.stop().await;
    let mut cluster = Cluster::start(&[]).await;
    cluster[0].publish("a", "the real one").await;
    cluster.iter_mut().for_each(Node::kill);

    cluster[0].set("QUORATE_DATA_DIR", stray.data_dir().to_str().unwrap());
    cluster[0].start();
    cluster[0].wait_until_alive().await;
    for request in [cluster[0].publishing("a", "a rival"), cluster[0].reading("a")] {
        Answer::to(request).await.assert_refused(503, "has not grown to its --members yet");
    }
    cluster[1].start();
    assert_eq!(cluster[0].exit().await.code(), Some(1));
    cluster[2].start();
    cluster[1].wait_until_ready().await;
    assert_eq!(cluster[1].get("a").await.unwrap(), "the real one");
}

#[tokio::test]
async fn a_copy_of_a_running_node_does_not_start() {
    let mut cluster = Cluster::start(&[]).await;
    cluster[..2].iter_mut().for_each(Node::kill);
    fs::remove_dir_all(cluster[0].data_dir()).unwrap();
    let copy =
        Command::new("cp").arg("-R").args([1, 0].map(|node| cluster[node].data_dir())).status();
    assert!(copy.unwrap().success());
    cluster[1].start();
    cluster[1].wait_until_ready().await;

    cluster[0].start();
    assert_eq!(cluster[0].exit().await.code(), Some(1));
    assert!(cluster[0].log().contains("has the same node id"));
    cluster[1].publish("a", "undisturbed").await;
}
