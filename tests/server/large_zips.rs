//! Whatever is exported can be imported, and an export that may hold nothing is refused.

use rand::SeedableRng;
use rand::distr::{Alphanumeric, SampleString};
use rand::rngs::StdRng;
use serde_json::{Value, json};

use crate::harness::{AUTH, Client, Node, assert_has, column, put, unzip};

const EXPORT: &str = "GET /v1/cs/configs?exportV2=true";

async fn listed(node: &Client, namespace: &str) -> Value {
    node.look(&format!("configs?namespace={namespace}")).await.json()
}

/// Makes that many configs of 9 MiB, and copies them through a zip. Returns the size of that.
async fn copy_large_configs(count: usize) -> u64 {
    let (node, dir) = (Node::alone(&[]).await, tempfile::tempdir().unwrap());
    node.create_namespace("copy").await;
    // Deflate looks back only 32 KiB, so it does not see that this repeats.
    let noise = Alphanumeric.sample_string(&mut StdRng::seed_from_u64(1), 64 << 10).repeat(144);
    for n in 0..count {
        node.release(&[put(&format!("c{n}"), &format!("{n}{noise}"))]).await;
    }
    let file = dir.path().join("all.zip");
    let path = file.to_str().unwrap();
    assert_eq!(node.command(&["export", path, "--json"]).await.json()["configs"], count);
    let report = node.command(&["import", path, "-n", "copy", "--json"]).await.json();
    assert_eq!(report["imported"], count);

    let [originals, copies] = [listed(&node, "public").await, listed(&node, "copy").await];
    assert_eq!(column(&copies["configs"], "md5"), column(&originals["configs"], "md5"));
    file.metadata().unwrap().len()
}

#[tokio::test]
async fn two_configs_of_9_mib_are_exported_and_imported() {
    copy_large_configs(2).await;
}

#[tokio::test]
async fn so_is_a_zip_that_is_larger_than_any_other_request_may_be() {
    let bytes = copy_large_configs(5).await;
    assert!(bytes > 32 << 20, "the zip has only {bytes} bytes");
}

#[tokio::test]
async fn more_configs_than_one_entry_of_the_log_holds_are_checked_whole_and_imported() {
    let node = Node::alone(&[]).await;
    node.create_namespace("copy").await;
    let changes = Vec::from_iter((0..10_001).map(|n| put(&format!("c{n:05}"), &n.to_string())));
    for part in changes.chunks(1000) {
        node.release(part).await;
    }
    let file = node.download(EXPORT).await;

    node.publish_with("c10000", "in the way of the last part", &[("tenant", "copy")]).await;
    let aborted = node.import("namespace=copy", file.clone()).await.json();
    assert_eq!(column(&aborted["data"]["failData"], "dataId"), ["c10000"]);
    assert_eq!(listed(&node, "copy").await["total"], 1);

    let report = node.import("namespace=copy&policy=OVERWRITE", file.clone()).await.json();
    assert_has(&report["data"], &json!({ "succCount": 10_001, "skipCount": 0 }));
    let copy = node.download(&format!("{EXPORT}&tenant=copy")).await;
    assert!(unzip(&copy) == unzip(&file), "the copy differs");
}

#[tokio::test]
async fn an_export_from_a_namespace_without_a_grant_is_refused() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    admin.publish_with("a", "1", &[("tenant", "dev")]).await;
    admin.publish("a", "1").await;
    let id = admin.show_all("a").await["id"].take();
    let user = admin.create_user("ann", &[("dev:*:*", "r"), ("prod:*:*", "w")]).await;

    for line in [
        "GET /v1/cs/configs?export=true",
        "GET /v1/cs/configs?exportV2=true&tenant=prod",
        "GET /v3/admin/cs/config/export?namespaceId=other",
        &format!("GET /v1/cs/configs?export=true&ids={}", id.as_str().unwrap()),
    ] {
        user.ask(line, &[]).await.assert_refused(403, "may not read");
    }
    assert_eq!(unzip(&user.download(&format!("{EXPORT}&tenant=dev")).await)["G/a"], "1");
}
