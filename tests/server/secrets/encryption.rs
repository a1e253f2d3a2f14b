//! Turning encryption on, changing the key and turning it off.

use std::time::Duration;

use tokio::time::sleep;

use super::planted::Planted;
use super::{KEY, OTHER_KEY, assert_has_no_key, failed_start, key_id, set_keys, start_with};
use crate::harness::{Cluster, Load, Node, in_time, until};

const REWRITING: &str = "rewriting the data for another encryption key";
const REWRITTEN: &str = "rewrote the data";

#[tokio::test]
async fn a_rolling_restart_seals_what_is_there_and_fails_no_request() {
    let mut cluster = Cluster::start(&[]).await;
    let planted = Planted::on(&cluster[0]).await;
    for node in cluster.iter() {
        planted.assert_served_by(node).await;
        planted.assert_readable_in(&node.data_dir());
        assert_eq!(key_id(node).await, None);
        assert_eq!(node.metric("quorate_encrypted").await, 0.0);
    }

    for position in 0..3 {
        let load = Load::on([&cluster[(position + 1) % 3]]).await;
        start_with(&mut cluster[position], &[KEY]).await;
        load.finish().await;
        // Also while some nodes have the key, and others do not.
        assert_eq!(cluster[0].command(&["verify"]).await.ok().matches("agrees").count(), 3);
    }

    let id = key_id(&cluster[0]).await.unwrap();
    assert!(id.len() == 16 && id.chars().all(|c| c.is_ascii_hexdigit()), "{id}");
    for node in cluster.iter() {
        planted.assert_served_by(node).await;
        planted.assert_sealed_in(node.dir.path());
        assert!(!node.data_dir().join("cache").exists());
        assert_eq!(key_id(node).await.as_ref(), Some(&id));
        assert_eq!(node.metric("quorate_encrypted").await, 1.0);
        assert!(node.log().contains(REWRITING) && node.log().contains(REWRITTEN));
        assert_has_no_key(&(node.log() + &node.status().await.to_string()));
    }
}

#[tokio::test]
async fn the_key_is_changed_and_then_taken_away() {
    let mut node = Node::new(&[]);
    start_with(&mut node, &[KEY]).await;
    let (planted, first_id) = (Planted::on(&node).await, key_id(&node).await.unwrap());
    planted.assert_sealed_in(node.dir.path());

    // It is only in the log, which has to be read again.
    node.publish("last", "before the kill").await;
    node.kill();
    start_with(&mut node, &[OTHER_KEY, KEY]).await;
    let second_id = key_id(&node).await.unwrap();
    assert_ne!(second_id, first_id);
    assert_eq!(node.get("last").await.unwrap(), "before the kill");
    planted.assert_served_by(&node).await;
    planted.assert_sealed_in(node.dir.path());

    let rewrites = node.log().matches(REWRITING).count();
    for keys in [&[OTHER_KEY, KEY][..], &[OTHER_KEY]] {
        start_with(&mut node, keys).await;
        planted.assert_served_by(&node).await;
        assert_eq!(node.log().matches(REWRITING).count(), rewrites);
    }

    node.stop().await;
    set_keys(&mut node, &[KEY]);
    let (status, said) = failed_start(&mut node).await;
    let cause = format!("the key {second_id}, and the key that was given is {first_id}");
    assert!(status == 2 && said.contains(&cause), "{status}: {said}");

    for keys in [&["none", OTHER_KEY][..], &[]] {
        start_with(&mut node, keys).await;
        assert_eq!(key_id(&node).await, None);
        planted.assert_served_by(&node).await;
    }
    let cache = node.data_dir().join("cache/public/G");
    until("the disk cache is back", || async { cache.exists() }).await;
}

/// Starts it, and returns whether it begins to rewrite its data. If not, it is serving.
async fn starts_rewriting(node: &mut Node) -> bool {
    let logged = node.log().len();
    node.start();
    in_time("it rewrites or serves", async {
        loop {
            let log = node.log().split_off(logged);
            if log.contains(REWRITING) || log.contains("serving requests") {
                return log.contains(REWRITING);
            }
            assert!(!node.has_exited(), "{log}");
            sleep(Duration::from_millis(1)).await;
        }
    })
    .await
}

/// Each try is killed a little later than the one before, until one has got through.
#[tokio::test]
async fn a_kill_at_any_point_of_the_rewrite_loses_nothing_and_leaves_nothing_readable() {
    let mut node = Node::alone(&[]).await;
    let planted = Planted::on(&node).await;
    node.kill();
    planted.assert_readable_in(&node.data_dir());

    set_keys(&mut node, &[KEY]);
    let data_dir = node.data_dir();
    let is_unfinished = || ["converting", "converted"].iter().any(|it| data_dir.join(it).exists());
    let (mut delay, mut cut_short) = (Duration::ZERO, 0);
    while starts_rewriting(&mut node).await {
        sleep(delay).await;
        node.kill();
        cut_short += usize::from(is_unfinished());
        delay += Duration::from_millis(1) + delay / 4;
        assert!(delay < Duration::from_secs(5), "it never gets through");
    }
    assert!(cut_short > 0, "no kill came in time");

    node.wait_until_ready().await;
    assert!(key_id(&node).await.is_some() && !is_unfinished());
    planted.assert_served_by(&node).await;
    planted.assert_sealed_in(node.dir.path());
}

#[tokio::test]
async fn a_wiped_node_is_refilled_only_if_it_has_the_key() {
    let mut cluster = Cluster::new(&["--raft-log-size=4KiB"]);
    cluster.iter_mut().for_each(|node| set_keys(node, &[KEY]));
    cluster.start_all().await;
    let (planted, id) = (Planted::on(&cluster[0]).await, key_id(&cluster[0]).await.unwrap());
    let planted_at = cluster[0].status().await["applied_index"].as_u64().unwrap();
    for node in &cluster[..2] {
        until("the log has moved on", || async {
            node.publish("nudge", &"x".repeat(8192)).await;
            node.status().await["first_log_index"].as_u64().unwrap() > planted_at
        })
        .await;
    }

    cluster[2].stop().await;
    cluster[2].wipe();
    // It is not wiped again, since whoever gets this message only mends the variable.
    for keys in [&[][..], &[OTHER_KEY]] {
        set_keys(&mut cluster[2], keys);
        let (status, said) = failed_start(&mut cluster[2]).await;
        let cause = format!("encrypts its data with the key {id}");
        assert!(status == 1 && said.contains(&cause), "{status}: {said}");
        planted.assert_sealed_in(cluster[2].dir.path());
    }

    let logged = cluster[2].log().len();
    start_with(&mut cluster[2], &[KEY]).await;
    cluster.wait_until_all_vote().await;
    assert!(cluster[2].log()[logged..].contains("caught up from a snapshot"));
    planted.assert_served_by(&cluster[2]).await;
    assert_eq!(cluster[2].command(&["verify"]).await.ok().matches("agrees").count(), 3);
    for node in cluster.iter() {
        planted.assert_sealed_in(node.dir.path());
    }
}
