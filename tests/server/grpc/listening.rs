//! Listens, and the pushes that follow.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::harness::wire::{Payload, Wire};
use crate::harness::{Cluster, Node, Sdk, assert_has, entry, in_time, md5, named, until};

#[tokio::test]
async fn a_push_comes_when_the_change_is_readable_and_a_poll_is_woken_with_it() {
    let cluster = Cluster::start(&[]).await;
    let [leader, follower, _] = cluster.roles().await;
    let mut client = cluster[follower].sdk().await;
    cluster[leader].publish("b", "1").await;
    assert_eq!(client.listen(&[("a", None), ("b", None)]).await, ["b"]);

    let poll = cluster[follower].hold(&entry("a", None)).await;
    for round in 0..50 {
        let value = round.to_string();
        let read_on_push = async {
            assert_eq!(client.change().await, "a");
            let local = [("consistency", "stale"), ("dataId", "a"), ("group", "G")];
            assert_eq!(cluster[follower].ask("GET /v1/cs/configs", &local).await.ok(), value);
        };
        tokio::join!(cluster[leader].publish("a", &value), read_on_push);
    }
    assert_eq!(in_time("the poll", poll).await.unwrap().ok(), "a%02G%01\n");
    cluster[leader].delete("a").await;
    assert_eq!(client.change().await, "a");
    assert_eq!(client.listen(&[("a", Some("49"))]).await, ["a"]);
    assert!(client.listen(&[("a", None)]).await.is_empty());
}

#[tokio::test]
async fn a_listen_that_races_a_publish_is_answered_or_pushed_to() {
    let cluster = Cluster::start(&[]).await;
    let mut client = cluster[1].sdk().await;
    for round in 0..200 {
        let key = round.to_string();
        let listen = async {
            tokio::time::sleep(std::time::Duration::from_micros(round * 40)).await;
            client.listen(&[(&key, None)]).await
        };
        if tokio::join!(cluster[0].publish(&key, "1"), listen).1.is_empty() {
            assert_eq!(client.change().await, key);
        }
        // And one that is ahead of its node is not sent backwards.
        cluster[2].publish("ahead", &key).await;
        assert!(cluster[1].sdk().await.listen(&[("ahead", Some(&key))]).await.is_empty());
    }
}

#[tokio::test]
async fn only_a_change_of_content_is_pushed_and_only_until_the_client_unlistens() {
    let node = Node::alone(&[]).await;
    let mut client = node.sdk().await;
    node.publish("same", "1").await;
    client.listen(&[("same", Some("1")), ("dropped", None)]).await;
    client.listen(&[("last", None)]).await;
    let unlisten = json!({"listen": false, "configListenContexts": [named("dropped", json!({}))]});
    client.call("ConfigBatchListenRequest", unlisten).await.ok();
    assert_eq!(node.grpc_counts().await, [1, 2]);

    node.publish_with("same", "1", &[("desc", "other details")]).await;
    node.publish_beta("same", "for others", "192.0.2.1").await;
    node.publish_with("same", "2", &[("tenant", "dev")]).await;
    node.publish("dropped", "1").await;
    node.publish("last", "1").await;
    assert_eq!(client.change().await, "last");

    drop(client);
    until("its keys are forgotten", || async { node.grpc_counts().await == [0, 0] }).await;
}

#[tokio::test]
async fn each_spelling_of_the_default_namespace_is_answered_in_kind() {
    let node = Node::alone(&[]).await;
    let mut client = node.sdk().await;
    node.publish("a", "1").await;
    let contexts = json!([{"dataId": "a", "group": "G"}, named("a", json!({"tenant": "public"}))]);
    let answer =
        client.call("ConfigBatchListenRequest", json!({"configListenContexts": contexts})).await;
    let both = json!([named("a", json!({})), named("a", json!({"tenant": "public"}))]);
    assert_eq!(answer.ok()["changedConfigs"], both);

    node.publish("a", "2").await;
    let pushes = [client.push().await.json, client.push().await.json];
    let tenants: BTreeSet<_> = pushes.iter().map(|push| push["tenant"].as_str().unwrap()).collect();
    assert_eq!(tenants, ["", "public"].into());
}

#[tokio::test]
async fn the_rust_client_is_pushed_what_the_answer_to_its_first_listen_says() {
    let node = Node::alone(&[]).await;
    let setup = json!({"clientVersion": "Nacos-Rust-Client:0.8.3"});
    let mut client = Sdk::connect(&node, "", setup).await.unwrap();
    node.publish("a", "since it asked").await;
    client.listen(&[("a", Some("old"))]).await;
    assert_eq!(client.change().await, "a");
}

#[tokio::test]
async fn go_and_python_are_reminded_until_they_listen_with_the_new_md5() {
    let node = Node::alone(&[]).await;
    let setup = json!({"clientVersion": "Nacos-Go-Client:v2.3.5"});
    let mut client = Sdk::connect(&node, "", setup).await.unwrap();
    client.listen(&[("a", None), ("b", None)]).await;
    node.publish("a", "1").await;
    assert_eq!(client.change().await, "a");
    assert_eq!(client.listen(&[("a", None)]).await, ["a"]);
    let reminder = client.push().await;
    assert_eq!(reminder.json["dataId"], "a");

    assert!(client.listen(&[("a", Some("1"))]).await.is_empty());
    client.pushes.ack(&reminder);
    node.publish("b", "1").await;
    for _ in 0..3 {
        assert_eq!(client.change().await, "b");
    }
}

#[tokio::test]
async fn pushes_coalesce_until_they_are_acked_and_are_repeated_if_they_are_not() {
    let node = Node::alone(&[]).await;
    let mut client = node.sdk().await;
    client.listen(&[("a", None), ("b", None)]).await;
    node.publish("a", "0").await;
    let first = client.push().await;
    let failed = json!({"resultCode": 500, "requestId": first.json["requestId"]});
    client.pushes.up.send(Payload::new("ConfigChangeNotifyResponse", &failed)).unwrap();

    let repeat = client.push().await;
    assert_has(&repeat.json, &named("a", json!({"headers": {}, "module": "config"})));
    assert_ne!(repeat.json["requestId"], first.json["requestId"]);
    for round in 1..=5 {
        node.publish("a", &round.to_string()).await;
    }
    // As the Go client puts it.
    let ack = json!({"resultCode": 200, "success": false, "requestId": repeat.json["requestId"]});
    client.pushes.up.send(Payload::new("NotifySubscriberResponse", &ack)).unwrap();
    assert_eq!(client.change().await, "a");
    node.publish("b", "1").await;
    assert_eq!(client.change().await, "b");
    assert!(node.metric("quorate_grpc_pushes_repeated_total").await >= 1.0);
}

#[tokio::test]
async fn a_client_that_does_not_read_delays_only_itself_and_misses_nothing() {
    const KEYS: usize = 500;
    let node = Node::alone(&["--client-timeout=1h"]).await;
    let stuck = Sdk::over(
        Wire::connect(node.address.parse().unwrap(), 16 << 10).await.unwrap(),
        "",
        json!({}),
    );
    let (mut stuck, mut brisk) = (stuck.await.unwrap(), node.sdk().await);
    let names: BTreeSet<_> = (0..KEYS).map(|n| format!("{n:0200}")).collect();
    let keys: Vec<_> = names.iter().map(|name| (name.as_str(), None)).collect();
    for client in [&stuck, &brisk] {
        client.listen(&keys).await;
    }
    for round in 0..3 {
        for name in &names {
            node.publish(name, &round.to_string()).await;
            assert_eq!(brisk.change().await, *name);
        }
    }
    let to_the_stuck = node.metric("quorate_grpc_pushes_total").await as usize - 3 * KEYS;
    assert!(to_the_stuck < KEYS / 2, "{to_the_stuck} pushes were made for a full socket");

    let mut heard = BTreeSet::new();
    while heard != names {
        heard.insert(stuck.change().await);
    }
}

#[tokio::test]
async fn grpc_listeners_are_in_the_listener_queries_and_the_metrics() {
    let cluster = Cluster::start(&[]).await;
    cluster[0].publish("a", "1").await;
    let client = Sdk::connect(&cluster[1], "192.0.2.7", json!({})).await.unwrap();
    client.listen(&[("a", Some("0")), ("b", None)]).await;
    let _poll = cluster[2].hold(&entry("a", Some("1"))).await;

    let status = async |line, query: &[_]| -> Value {
        cluster[0].ask(line, query).await.json()["lisentersGroupkeyStatus"].take()
    };
    assert_eq!(
        status("GET /v1/cs/configs/listener", &[("dataId", "a"), ("group", "G")]).await,
        json!({"192.0.2.7": md5("0"), "127.0.0.1": md5("1")})
    );
    client.listen(&[("a", Some("1"))]).await;
    assert_eq!(
        status("GET /v1/cs/listener", &[("ip", "192.0.2.7")]).await,
        json!({"a+G": md5("1"), "b+G": ""})
    );
    for (series, value) in [
        (r#"nacos_monitor{module="core",name="longConnection"}"#, 1.0),
        (r#"nacos_monitor{module="config",name="longPolling"}"#, 0.0),
        ("quorate_grpc_listened_keys", 2.0),
        (r#"quorate_grpc_calls_seconds_count{code="0",type="ConfigBatchListenRequest"}"#, 2.0),
    ] {
        assert_eq!(cluster[1].metric(series).await, value, "{series}");
    }
}
