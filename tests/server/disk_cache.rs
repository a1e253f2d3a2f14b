//! The plain files beside the database.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use futures::{StreamExt, stream};
use reqwest::Method;

use crate::harness::{Answer, CONFIGS, Cluster, Node, until, until_some};

/// Each cache file's path, by its content.
fn files(node: &Node) -> BTreeMap<String, PathBuf> {
    let entries = walkdir::WalkDir::new(node.data_dir().join("cache")).into_iter().flatten();
    entries
        .filter(|entry| entry.depth() > 1)
        .filter_map(|entry| Some((fs::read_to_string(entry.path()).ok()?, entry.into_path())))
        .collect()
}

async fn file_with(node: &Node, content: &str) -> PathBuf {
    until_some(&format!("a file holds {content:?}"), || async { files(node).remove(content) }).await
}

async fn reads_from(node: &Node, layer: &str) -> u64 {
    node.status().await["reads"][layer].as_u64().unwrap()
}

#[tokio::test]
async fn every_node_keeps_a_file_in_step_with_each_config() {
    let cluster = Cluster::start(&[]).await;
    for content in ["first\r\n", "second"] {
        cluster[0].publish("app.yml", content).await;
        for node in cluster.iter() {
            let path = file_with(node, content).await;
            assert_eq!(path, node.data_dir().join("cache/public/G/app.yml~a8211cc7e857f0c1"));
        }
    }
    cluster[1].delete("app.yml").await;
    until("the files are gone", || async { cluster.iter().all(|node| files(node).is_empty()) })
        .await;
}

#[tokio::test]
async fn files_catch_up_after_a_flood_of_changes() {
    let node = Node::alone(&[]).await;
    let content = |key: usize, round: usize| format!("{key} in round {round}");
    for round in 0..3 {
        let publish = async |key: usize| node.publish(&key.to_string(), &content(key, round)).await;
        stream::iter(0..600).for_each_concurrent(32, publish).await;
    }
    let last: BTreeSet<_> = (0..600).map(|key| content(key, 2)).collect();
    until("each file is current", || async { files(&node).keys().eq(&last) }).await;
}

#[tokio::test]
async fn awkward_names_are_separate_configs_with_safe_files() {
    let node = Node::alone(&["--cache-memory=0"]).await;
    let (long, longer) = ("配".repeat(254), "配".repeat(255));
    let keys = [
        ["", "G", "App.yml"],
        ["", "G", "app.yml"],
        ["", "g", "app.yml"],
        ["", "G", "shop.Orders:::provider:shop"],
        ["", "G", "shop.Orders___provider_shop"],
        ["", "G", ".."],
        ["", "G", "."],
        ["..", "..", ".."],
        ["", "G", &long],
        ["", "G", &longer],
    ];
    let at = |method, [tenant, group, data_id]: [&str; 3]| {
        let key = [("tenant", tenant), ("group", group), ("dataId", data_id)];
        node.request(method, CONFIGS).query(&key)
    };
    for key in keys {
        Answer::to(at(Method::POST, key).form(&[("content", key.join("/"))])).await.ok();
    }

    let mut case_blind = std::collections::BTreeSet::new();
    for key in keys {
        let path = file_with(&node, &key.join("/")).await;
        let inside = path.strip_prefix(node.data_dir().join("cache")).unwrap().to_str().unwrap();
        assert_eq!(inside.split('/').count(), 3, "{inside}");
        assert!(!inside.contains(':') && case_blind.insert(inside.to_lowercase()), "{inside}");
        assert_eq!(Answer::to(at(Method::GET, key)).await.ok(), key.join("/"));
    }
    assert_eq!(reads_from(&node, "disk").await, keys.len() as u64);
}

#[tokio::test]
async fn a_restarted_node_reads_a_file_once_and_then_memory() {
    let mut node = Node::alone(&[]).await;
    node.publish("a", "content").await;
    file_with(&node, "content").await;
    node.stop().await;
    node.start();
    node.wait_until_ready().await;

    for _ in 0..3 {
        assert_eq!(node.get("a").await.unwrap(), "content");
    }
    let reads = serde_json::json!({"disk": 1, "memory": 2, "database": 0});
    assert_eq!(node.status().await["reads"], reads);
}

#[tokio::test]
async fn a_damaged_file_is_never_served_and_is_repaired() {
    let node = Node::alone(&["--cache-memory=0"]).await;
    node.publish("a", "right").await;
    let path = file_with(&node, "right").await;
    let damages: [&dyn Fn() -> std::io::Result<()>; 4] = [
        &|| fs::write(&path, "wrong"),
        &|| fs::write(&path, ""),
        &|| fs::remove_file(&path),
        &|| fs::remove_dir_all(node.data_dir().join("cache")),
    ];
    for (repairs, damage) in (1..).zip(damages) {
        damage().unwrap();
        let from_disk = reads_from(&node, "disk").await;
        assert_eq!(node.get("a").await.unwrap(), "right");
        file_with(&node, "right").await;
        assert_eq!(node.get("a").await.unwrap(), "right");
        assert!(reads_from(&node, "disk").await > from_disk, "after {repairs} repairs");
    }
}

#[tokio::test]
async fn damage_that_no_read_meets_is_repaired_too() {
    let mut node = Node::alone(&[]).await;
    node.publish("a", "right").await;
    let path = file_with(&node, "right").await;
    fs::write(&path, "wrong").unwrap();
    file_with(&node, "right").await;

    node.stop().await;
    fs::rename(&path, path.with_file_name("of-no-config")).unwrap();
    node.start();
    until("the stray file has made way", || async { path.exists() }).await;
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[tokio::test]
async fn reads_go_on_while_no_file_can_be_written() {
    let node = Node::alone(&["--cache-memory=0"]).await;
    let obstacle = node.data_dir().join("cache");
    fs::write(&obstacle, "a file where the folder should be").unwrap();
    node.publish("a", "content").await;
    node.wait_for_log("cannot write the disk cache").await;
    assert_eq!(node.get("a").await.unwrap(), "content");
    assert_eq!(reads_from(&node, "database").await, 1);

    fs::remove_file(obstacle).unwrap();
    file_with(&node, "content").await;
    assert_eq!(node.log().matches("cannot write the disk cache").count(), 1);
}
