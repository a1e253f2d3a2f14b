//! The shapes of the gRPC calls and pushes.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::client::{App, about, connect, host, instance, listed, ports, register, with};
use crate::harness::{Node, Sdk, assert_has, until};

fn in_cluster(port: u16, cluster: &str) -> Value {
    with(instance(port), json!({"clusterName": cluster}))
}

#[tokio::test]
async fn each_call_is_answered_with_the_type_and_the_keys_that_clients_need() {
    let node = Node::alone(&[]).await;
    let app = App::on(&node).await;
    let unknown = app.query("Dubbo-Nacos-Test").await;
    assert_eq!(unknown.kind, "QueryServiceResponse");
    assert_eq!(unknown.ok()["serviceInfo"]["hosts"], json!([]));

    // Python sends a blank namespace, Go zeros, and Spring a null in the metadata.
    let sent = json!({
        "clusterName": "", "metadata": {"IPv6": null, "v": "1"},
        "instanceHeartBeatInterval": 0, "ipDeleteTimeout": 0,
    });
    let fields =
        json!({"namespace": "", "type": "registerInstance", "instance": with(instance(1), sent)});
    let registered = app.call("InstanceRequest", "shop", fields).await;
    assert_eq!(registered.kind, "InstanceResponse");
    assert_eq!(registered.ok()["type"], "registerInstance");

    let subscribed = app.subscribe("shop", "").await;
    assert_eq!(subscribed.kind, "SubscribeServiceResponse");
    for list in [
        subscribed.ok()["serviceInfo"].take(),
        app.query("shop").await.ok()["serviceInfo"].take(),
        app.wait_for_ports("shop", &[1]).await,
    ] {
        let expected = json!({
            "name": "shop", "groupName": "DEFAULT_GROUP", "clusters": "", "cacheMillis": 10_000,
            "checksum": "", "reachProtectionThreshold": false,
        });
        assert_has(&list, &expected);
        let expected = json!({
            "serviceName": "DEFAULT_GROUP@@shop", "metadata": {"v": "1"},
            "instanceId": "127.0.0.1#1#DEFAULT#DEFAULT_GROUP@@shop",
        });
        assert_has(&host(&list, 1), &with(instance(1), expected));
    }

    let batch = app.register_batch("cart", &[1, 2]).await;
    assert_eq!(batch.kind, "BatchInstanceResponse");
    assert_eq!(batch.ok()["type"], "batchRegisterInstance");
    // Dubbo asks for page 0, and Spring for a page as large as can be.
    for (page, size, names) in
        [(0, i32::MAX, json!(["cart", "shop"])), (2, 1, json!(["shop"])), (3, 1, json!([]))]
    {
        let answer = app.call("ServiceListRequest", "", json!({"pageNo": page, "pageSize": size}));
        assert_has(&answer.await.ok(), &json!({"count": 2, "serviceNames": names}));
    }

    let odd = json!({"type": "updateInstance", "instance": instance(2)});
    assert_eq!(app.call("InstanceRequest", "shop", odd).await.json["errorCode"], 400);
    assert_eq!(app.deregister("shop", 1).await.ok()["type"], "deregisterInstance");
    assert!(listed(&node, "shop").await.is_empty());
}

#[tokio::test]
async fn queries_filter_by_cluster_and_health() {
    let node = Node::alone(&[]).await;
    let app = App::on(&node).await;
    let instances = json!([
        in_cluster(1, "east"),
        with(in_cluster(2, "east"), json!({"healthy": false})),
        in_cluster(3, "west"),
        in_cluster(4, "north"),
        with(in_cluster(5, "east"), json!({"enabled": false})),
    ]);
    let batch = json!({"type": "batchRegisterInstance", "instances": instances});
    app.call("BatchInstanceRequest", "shop", batch).await.ok();
    for (filter, expected) in [
        (json!({"cluster": ""}), &[1, 2, 3, 4][..]),
        (json!({"cluster": "west,east"}), &[1, 2, 3]),
        (json!({"cluster": "east", "healthyOnly": true}), &[1]),
        (json!({"cluster": "south"}), &[]),
    ] {
        let answer = app.call("ServiceQueryRequest", "shop", filter.clone()).await.ok();
        assert_eq!(ports(&answer["serviceInfo"]["hosts"]), expected, "{filter}");
        assert_eq!(answer["serviceInfo"]["clusters"], filter["cluster"]);
    }
}

#[tokio::test]
async fn each_cluster_filter_has_its_own_pushes_until_it_is_cancelled() {
    let node = Node::alone(&[]).await;
    let app = App::subscribed(&node, "marker").await;
    let last_for = |clusters: &str| {
        let lists = app.pushed("shop");
        lists.iter().rfind(|list| list["clusters"] == clusters).map(|list| ports(&list["hosts"]))
    };
    for (port, cluster) in [(1, "east"), (2, "west")] {
        app.subscribe("shop", cluster).await.ok();
        register(&node, "shop", port, &format!("clusterName={cluster}")).await;
    }
    let have = async |east: &[u16], west: &[u16]| {
        last_for("east").as_deref() == Some(east) && last_for("west").as_deref() == Some(west)
    };
    until("both are pushed", || have(&[1], &[2])).await;

    let cancel = json!({"subscribe": false, "clusters": "east"});
    app.call("SubscribeServiceRequest", "shop", cancel).await.ok();
    register(&node, "shop", 3, "clusterName=east").await;
    register(&node, "shop", 4, "clusterName=west").await;
    register(&node, "marker", 1, "").await;
    app.wait_for_ports("marker", &[1]).await;
    until("only the other is pushed", || have(&[1], &[2, 4])).await;
}

#[tokio::test]
async fn a_push_is_repeated_until_it_is_acked() {
    let node = Node::alone(&[]).await;
    register(&node, "shop", 1, "").await;
    let mut client = connect(&node).await;
    client.call("SubscribeServiceRequest", about("shop", json!({"subscribe": true}))).await.ok();
    let mut pushes = 0;
    while pushes < 2 {
        let push = client.push().await;
        if push.kind == "NotifySubscriberRequest" {
            assert_eq!(ports(&push.json["serviceInfo"]["hosts"]), [1]);
            pushes += 1;
        } else {
            client.pushes.ack(&push);
        }
    }
}

/// Acks the next push of a fuzzy watch, and does to `known` what it says.
async fn follow(client: &mut Sdk, known: &mut BTreeSet<String>) -> Value {
    let push = client.push().await;
    client.pushes.ack(&push);
    let items =
        push.json["contexts"].as_array().map_or(std::slice::from_ref(&push.json), Vec::as_slice);
    for item in items {
        let key = item["serviceKey"].as_str().unwrap().to_owned();
        match item["changedType"].as_str().unwrap() {
            "ADD_SERVICE" => known.insert(key),
            "DELETE_SERVICE" => known.remove(&key),
            other => panic!("{other}"),
        };
    }
    push.json
}

#[tokio::test]
async fn a_fuzzy_watch_gets_the_services_and_then_those_that_come_and_go() {
    let node = Node::alone(&[]).await;
    let provider = App::providing(&node, "shop-eu", 1).await;
    provider.register("cart", instance(1)).await.ok();
    let (mut client, mut known) = (connect(&node).await, BTreeSet::new());
    let watch = json!({
        "namespace": "public", "groupKeyPattern": "public>>*>>shop*", "watchType": "WATCH",
        "receivedGroupKeys": [], "initializing": true,
    });
    client.call("NamingFuzzyWatchRequest", watch).await.ok();
    for expected in ["FUZZY_WATCH_INIT_NOTIFY", "FINISH_FUZZY_WATCH_INIT_NOTIFY"] {
        assert_eq!(follow(&mut client, &mut known).await["syncType"], expected);
    }
    assert!(known.iter().eq(["public@@DEFAULT_GROUP@@shop-eu"]));

    provider.register_batch("shop-eu", &[1, 2]).await.ok();
    provider.register("till", instance(1)).await.ok();
    provider.register("shop-us", instance(1)).await.ok();
    let added = json!({
        "serviceKey": "public@@DEFAULT_GROUP@@shop-us", "syncType": "FUZZY_WATCH_RESOURCE_CHANGED",
    });
    assert_has(&follow(&mut client, &mut known).await, &added);
    provider.deregister("shop-eu", 1).await.ok();
    follow(&mut client, &mut known).await;
    assert!(known.iter().eq(["public@@DEFAULT_GROUP@@shop-us"]));
}
