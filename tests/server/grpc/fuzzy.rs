//! Watching which keys of a pattern exist.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::harness::wire::Message;
use crate::harness::{Cluster, Node, Sdk, assert_has};

const RESPONSE: &str = "ConfigFuzzyWatchResponse";

async fn watch(client: &Sdk, pattern: &str, received: &[&str], initializing: bool) -> Message {
    let fields = json!({
        "groupKeyPattern": pattern, "watchType": "WATCH",
        "receivedGroupKeys": received, "initializing": initializing,
    });
    client.call("ConfigFuzzyWatchRequest", fields).await
}

/// Acks the next push, and does to `known` what it says.
async fn follow(client: &mut Sdk, known: &mut BTreeSet<String>) -> Value {
    let push = client.push().await;
    client.pushes.ack(&push);
    let items =
        push.json["contexts"].as_array().map_or(std::slice::from_ref(&push.json), Vec::as_slice);
    for item in items {
        let key = item["groupKey"].as_str().unwrap().to_owned();
        match item.get("changedType").unwrap_or(&item["changeType"]).as_str().unwrap() {
            "ADD_CONFIG" => known.insert(key),
            "DELETE_CONFIG" => known.remove(&key),
            other => panic!("{other}"),
        };
    }
    push.json
}

#[tokio::test]
async fn a_watch_gets_the_keys_in_batches_and_then_those_that_come_and_go() {
    let cluster = Cluster::start(&[]).await;
    let mut all = BTreeSet::new();
    for n in 0..150 {
        cluster[0].publish(&format!("app{n}"), "1").await;
        all.insert(format!("app{n}+G+public"));
    }
    cluster[0].publish("other", "1").await;
    let (mut client, mut known) = (cluster[1].sdk().await, BTreeSet::new());
    watch(&client, "public>>*>>app*", &[], true).await.ok();
    for batch in [1, 2] {
        let expected =
            json!({"syncType": "FUZZY_WATCH_INIT_NOTIFY", "currentBatch": batch, "totalBatch": 2});
        assert_has(&follow(&mut client, &mut known).await, &expected);
    }
    assert_eq!(follow(&mut client, &mut known).await["syncType"], "FINISH_FUZZY_WATCH_INIT_NOTIFY");
    assert_eq!(known, all);

    cluster[2].publish("app0", "only its content changes").await;
    cluster[2].publish_with("app-elsewhere", "1", &[("tenant", "dev")]).await;
    cluster[2].publish_beta("app-only-a-beta", "1", "127.0.0.1").await;
    cluster[2].publish_with("app-new", "1", &[("group", "H")]).await;
    let added = json!({"groupKey": "app-new+H+public", "changeType": "ADD_CONFIG"});
    assert_has(&follow(&mut client, &mut known).await, &added);
    cluster[2].delete("app1").await;
    let deleted = json!({"groupKey": "app1+G+public", "changeType": "DELETE_CONFIG"});
    assert_has(&follow(&mut client, &mut known).await, &deleted);

    let cancel = json!({"groupKeyPattern": "public>>*>>app*", "watchType": "CANCEL_WATCH"});
    client.call("ConfigFuzzyWatchRequest", cancel).await.ok();
    client.listen(&[("last", None)]).await;
    cluster[2].delete("app2").await;
    cluster[2].publish("last", "1").await;
    assert_eq!(client.change().await, "last");
}

#[tokio::test]
async fn a_client_that_returns_or_lags_ends_with_the_keys_that_exist() {
    let node = Node::alone(&[]).await;
    for name in ["kept.yml", "new.yml"] {
        node.publish(name, "1").await;
    }
    let had = ["gone.yml+G+public", "kept.yml+G+public"];
    let (mut client, mut known) = (node.sdk().await, had.map(String::from).into());
    watch(&client, "public>>G>>*.yml", &had, false).await.ok();
    // While the first push waits for its ack.
    node.publish("gone.yml", "back again").await;
    node.delete("new.yml").await;
    node.publish("z.yml", "1").await;

    assert_eq!(follow(&mut client, &mut known).await["syncType"], "FUZZY_WATCH_DIFF_SYNC_NOTIFY");
    while !known.contains("z.yml+G+public") {
        follow(&mut client, &mut known).await;
    }
    assert!(known.iter().eq(["gone.yml+G+public", "kept.yml+G+public", "z.yml+G+public"]));
}

#[tokio::test]
async fn patterns_are_checked_and_limited() {
    let node = Node::alone(&[]).await;
    let mut clients = Vec::new();
    for number in 0..10 {
        let client = node.sdk().await;
        for pattern in 0..20 {
            watch(&client, &format!("n{number}>>*>>{pattern}"), &[], false).await.ok();
        }
        watch(&client, "n0>>*>>one more", &[], false).await.assert_refused(
            RESPONSE,
            50310,
            "at most 20",
        );
        clients.push(client);
    }
    let client = node.sdk().await;
    watch(&client, "new>>*>>*", &[], true).await.assert_refused(RESPONSE, 50310, "200 on a node");
    watch(&client, "n0>>*>>0", &[], true).await.ok();
    watch(&client, "app*", &[], true).await.assert_refused(
        RESPONSE,
        400,
        "namespace>>group>>dataId",
    );

    let many = ["a+G+n0"; 10_005];
    watch(&client, "n0>>*>>0", &many, false).await.assert_refused(
        RESPONSE,
        50311,
        "more than 10000",
    );

    drop(clients);
    let is_let_in =
        || async { watch(&client, "new>>*>>*", &[], true).await.json["success"] == true };
    crate::harness::until("the patterns are forgotten", is_let_in).await;
}
