//! Commands stay in the namespace that they were given, and every namespace can be found.

use serde_json::json;

use super::folder;
use crate::harness::{Client, Node, assert_has, column};

async fn ids(node: &Client) -> Vec<String> {
    column(&node.run("namespace list --json").await.json(), "id")
}

#[tokio::test]
async fn a_namespace_is_listed_for_as_long_as_it_holds_anything() {
    let mut node = Node::alone(&[]).await;
    node.create_namespace("prod").await;
    node.publish_with("a", "1", &[("tenant", "prod")]).await;
    node.publish_with("a", "1", &[("tenant", "only-gray"), ("tag", "blue")]).await;
    node.run("namespace delete prod --force").await.ok();
    node.kill();
    node.start();
    node.wait_until_ready().await;

    assert_eq!(ids(&node).await, ["public", "only-gray", "prod"]);
    let listed = node.look("namespaces").await.json();
    assert_has(&listed[2], &json!({ "configs": 1, "created": false }));
    let as_nacos = node.ask("GET /v1/console/namespaces", &[]).await.json();
    assert_eq!(column(&as_nacos["data"], "namespace"), ["", "only-gray", "prod"]);
    assert_eq!(column(&node.run("list -n prod --json").await.json(), "dataId"), ["a"]);

    node.run("namespace delete prod").await.exited(4, "only because it holds configs");
    node.run("delete G/a -n prod").await.ok();
    assert_eq!(ids(&node).await, ["public", "only-gray"]);
}

#[tokio::test]
async fn a_mistyped_namespace_is_refused_with_the_near_miss() {
    let node = Node::alone(&[]).await;
    node.run("namespace create prod --name Production").await.ok();
    let (_dir, path) = folder(&[("G/a", b"1")]);
    for line in [
        "put G/a --content 1",
        "beta start G/a --content 1 --to 10.0.0.1",
        "list",
        &format!("apply {path}"),
        &format!("pull {path}"),
        &format!("export {path}/a.zip"),
    ] {
        let outcome = node.run(&format!("{line} -n prd")).await;
        outcome.exited(3, "there is no namespace prd; did you mean prod?");
    }
    node.run("put G/a --content 1 -n production").await.exited(3, "did you mean prod?");
    node.run("put G/a --content 1 -n staging").await.exited(3, "there is no namespace staging. ");
    assert_eq!(ids(&node).await, ["public", "prod"]);

    node.publish_with("a", "1", &[("tenant", "never-made")]).await;
    let done = node.run("put G/a --content 2 -n never-made").await.ok();
    assert!(done.starts_with("published G/a in never-made as revision"), "{done}");
}

#[tokio::test]
async fn the_rollback_of_a_release_in_another_namespace_is_refused() {
    let node = Node::alone(&[]).await;
    node.create_namespace("dev").await;
    node.publish_with("a", "1", &[("tenant", "prod")]).await;
    let published = node.run("put G/a --content 2 -n prod --json").await.json();
    assert_eq!(published["namespace"], "prod");
    let line = format!("rollback {}", published["revision"]);

    node.run(&format!("{line} -n dev")).await.exited(5, "a release in prod, and not in dev");
    node.run(&line).await.exited(5, "a release in prod, and not in public");
    assert_eq!(node.run("get G/a -n prod").await.ok(), "2");

    let done = node.run(&format!("{line} -n prod")).await.ok();
    assert!(done.contains(" in prod as revision "), "{done}");
    assert_eq!(node.run("get G/a -n prod").await.ok(), "1");
}
