//! What `migrate` leaves alone: what was done here since its last run, and secrets that it is given decrypted.

use serde_json::{Value, json};

use super::proxies::stand_in;
use crate::harness::{Client, Node, assert_has, md5, put};

/// What a run has not carried, which must be something.
async fn not_carried(from: &Client, to: &Client) -> Value {
    let outcome = to.run(&format!("migrate --json --from {}", from.address)).await;
    let mut report: Value = serde_json::from_str(&outcome.exited(9, "not be carried")).unwrap();
    report["notCarried"].take()
}

/// A Nacos 2.3 with an encryption plugin, which has one config and its beta.
fn answer_of_nacos(path: &str) -> Value {
    let item = |content: &str, md5: Option<String>| {
        json!({
            "group": "G", "dataId": "cipher-db", "tenant": "", "content": content, "md5": md5,
            "encryptedDataKey": "key", "betaIps": "10.0.0.1",
        })
    };
    let main = item("c2VhbGVk", Some(md5("c2VhbGVk")));
    if path.contains("server/state") {
        json!({ "version": "2.3.2" })
    } else if path.contains("namespaces") {
        json!({ "code": 200, "data": [{ "namespace": "", "namespaceShowName": "public" }] })
    } else if path.contains("/auth/") {
        json!({ "totalCount": 0, "pageItems": [] })
    } else if path.contains("search=") {
        json!({ "totalCount": 1, "pageItems": [main] })
    } else if path.contains("beta=true") {
        json!({ "code": 200, "data": item("password: hunter2", None) })
    } else {
        main
    }
}

#[tokio::test]
async fn deletions_and_details_that_were_made_here_stay_and_are_reported() {
    let (old, new) = (Node::alone(&[]).await, Node::alone(&[]).await);
    old.release(&["a", "b", "c", "d"].map(|name| put(name, "1"))).await;
    for name in ["a", "b"] {
        old.publish_beta(name, "beta", "10.0.0.1").await;
    }
    let migrate = format!("migrate --from {}", old.address);
    new.run(&migrate).await.ok();
    new.delete("a").await;
    new.run("beta stop G/b").await.ok();
    new.publish_with("c", "1", &[("desc", "ours")]).await;
    old.publish("d", "2").await;

    let expected = [
        "public/G/a: it has been deleted",
        "the beta of public/G/a: it has been deleted",
        "the beta of public/G/b: it has been deleted",
        "public/G/c: it has been published",
    ]
    .map(|start| format!("{start} here; pass --overwrite to replace that"));
    assert_eq!(not_carried(&old, &new).await, json!(expected));
    assert_eq!([new.get("a").await, new.get("d").await], [None, Some("2".into())]);
    for name in ["a", "b"] {
        new.run(&format!("beta show G/{name}")).await.exited(3, "has no beta");
    }
    assert_eq!(new.show_all("c").await["desc"], "ours");

    new.run(&format!("{migrate} --overwrite")).await.ok();
    assert_eq!(new.get("a").await.unwrap(), "1");
    assert_eq!(new.run("get G/b --beta").await.ok(), "beta");
}

#[tokio::test]
async fn a_beta_that_the_source_has_decrypted_is_not_carried() {
    let node = Node::alone(&[]).await;
    let nacos = stand_in(|path| async move { (200, answer_of_nacos(&path).to_string()) }).await;
    let reason = "the source gives it out decrypted; publish it here through its own client";
    assert_eq!(
        not_carried(&nacos, &node).await,
        json!([format!("the beta of public/G/cipher-db: {reason}")])
    );
    assert_has(
        &node.run("get G/cipher-db --json").await.json(),
        &json!({ "content": "c2VhbGVk", "encryptedDataKey": "key" }),
    );
    node.run("beta show G/cipher-db").await.exited(3, "has no beta");
}
