//! An instance lives as long as its owner, and no longer (D2 and D3).

use serde_json::json;

use super::client::{
    App, about, ask, connect, host, instance, list, listed, ports, wait_until_listed, with,
};
use crate::harness::{Client, Cluster, Node, until};

/// Whatever goes in a test with this flag has not waited for the grace.
const LONG_GRACE: &str = "--discovery-grace=10m";

#[tokio::test]
async fn closing_a_connection_removes_its_instances_and_their_empty_services() {
    let node = Node::alone(&[LONG_GRACE]).await;
    let (leaving, _staying) =
        (App::providing(&node, "shop", 1).await, App::providing(&node, "shop", 2).await);
    leaving.register("cart", instance(1)).await.ok();
    let subscriber = App::subscribed(&node, "shop").await;

    drop(leaving);
    subscriber.wait_for_ports("shop", &[2]).await;
    wait_until_listed(&node, "cart", &[]).await;
    let services = node.ask("GET /v1/ns/service/list?pageNo=1&pageSize=9", &[]).await.json();
    assert_eq!(services, json!({"count": 1, "doms": ["shop"]}));
}

#[tokio::test]
async fn a_frozen_provider_goes_from_every_node_and_one_that_answers_stays() {
    let cluster = Cluster::start(&["--client-timeout=4s", LONG_GRACE]).await;
    let _alive = App::providing(&cluster[0], "shop", 1).await;
    let subscriber = App::subscribed(&cluster[1], "shop").await;
    let mut frozen = connect(&cluster[0]).await;
    let fields = json!({"type": "registerInstance", "instance": instance(2)});
    frozen.call("InstanceRequest", about("shop", fields)).await.ok();
    // The pushes that it leaves unanswered must not earn it the grace.
    frozen.call("SubscribeServiceRequest", about("shop", json!({"subscribe": true}))).await.ok();
    subscriber.wait_for_ports("shop", &[1, 2]).await;

    subscriber.wait_for_ports("shop", &[1]).await;
    // Only the end of its connection makes a client register again.
    assert!(frozen.end().await.message().contains("silent"));
    for node in cluster.iter() {
        // With a new client, since the node is closing the idle HTTP connection about now.
        assert_eq!(listed(&Client::new(node.address.clone()), "shop").await, [1]);
    }
}

#[tokio::test]
async fn after_a_nodes_death_only_the_providers_that_did_not_return_go() {
    let mut cluster = Cluster::start(&["--discovery-grace=2s"]).await;
    let [leader, second, third] = cluster.roles().await;
    let _dead = App::providing(&cluster[leader], "shop", 1).await;
    let _before_its_move = App::providing(&cluster[leader], "shop", 2).await;
    let _moved = App::providing(&cluster[second], "shop", 2).await;
    let _bystander = App::providing(&cluster[third], "shop", 3).await;
    let subscriber = App::subscribed(&cluster[second], "shop").await;

    cluster[leader].kill();
    subscriber.wait_for_ports("shop", &[2, 3]).await;
    for node in cluster.running() {
        assert_eq!(listed(node, "shop").await, [2, 3]);
    }
    for list in subscriber.pushed("shop") {
        assert!(ports(&list["hosts"]).ends_with(&[2, 3]), "{list}");
    }
}

#[tokio::test]
async fn a_provider_that_does_not_return_to_a_restarted_node_goes_after_the_grace() {
    let mut node = Node::alone(&["--discovery-grace=1s"]).await;
    let _lost = App::providing(&node, "shop", 1).await;
    node.kill();
    node.start();
    node.wait_until_ready().await;
    let _new = App::providing(&node, "shop", 2).await;
    wait_until_listed(&node, "shop", &[2]).await;
}

#[tokio::test]
async fn an_address_on_two_connections_is_listed_once_and_outlives_the_first() {
    let cluster = Cluster::start(&[LONG_GRACE]).await;
    for second_node in [&cluster[0], &cluster[1]] {
        let service = second_node.port.to_string();
        let first = App::providing(&cluster[0], &service, 1).await;
        first.register("witness", instance(1)).await.ok();
        let subscriber = App::subscribed(&cluster[2], &service).await;
        let second = App::on(second_node).await;
        second.register(&service, with(instance(1), json!({"weight": 5.0}))).await.ok();
        subscriber.wait_for(&service, |list| host(list, 1)["weight"] == 5.0).await;

        drop(first);
        wait_until_listed(&cluster[2], "witness", &[]).await;
        let last = list(&cluster[2], &service).await;
        assert_eq!(host(&last, 1)["weight"], 5.0);
        for list in subscriber.pushed(&service).iter().chain([&last]) {
            assert_eq!(ports(&list["hosts"]), [1]);
        }
    }
}

#[tokio::test]
async fn an_address_on_two_connections_outlives_the_second_too() {
    let cluster = Cluster::start(&[LONG_GRACE]).await;
    for second_node in [&cluster[0], &cluster[1]] {
        let service = second_node.port.to_string();
        let _first = App::providing(&cluster[0], &service, 1).await;
        let second = App::on(second_node).await;
        second.register(&service, with(instance(1), json!({"weight": 5.0}))).await.ok();
        let subscriber = App::subscribed(&cluster[2], &service).await;

        drop(second);
        subscriber.wait_for(&service, |list| list["hosts"][0]["weight"] == 1.0).await;
        for list in subscriber.pushed(&service) {
            assert_eq!(ports(&list["hosts"]), [1]);
        }
    }
}

#[tokio::test]
async fn what_a_provider_left_on_a_dead_node_goes_with_its_next_connection() {
    let mut cluster = Cluster::start(&[LONG_GRACE]).await;
    let _left_behind = App::providing(&cluster[0], "shop", 1).await;
    let _bystander = App::providing(&cluster[0], "shop", 2).await;
    cluster[0].kill();
    cluster.roles().await;
    drop(App::providing(&cluster[1], "shop", 1).await);
    wait_until_listed(&cluster[2], "shop", &[2]).await;
}

#[tokio::test]
async fn a_provider_that_was_asked_to_move_stays_listed_on_its_way() {
    let cluster = Cluster::start(&[LONG_GRACE]).await;
    let mut provider = connect(&cluster[0]).await;
    let fields = json!({"type": "registerInstance", "instance": instance(1)});
    provider.call("InstanceRequest", about("shop", fields)).await.ok();
    let reload = "POST /v3/admin/core/loader/reloadClient";
    cluster[0].ask(reload, &[("connectionId", &provider.id)]).await.ok();
    assert_eq!(provider.push().await.kind, "ConnectResetRequest");

    drop(provider);
    until("it has left", || async { cluster[0].grpc_counts().await[0] == 0 }).await;
    // The node commits this only after what it has to say of the closed connection.
    let _later = App::providing(&cluster[0], "shop", 2).await;
    assert_eq!(listed(&cluster[1], "shop").await, [1, 2]);

    // What the old connection left behind must not keep it listed.
    App::providing(&cluster[1], "shop", 1).await.deregister("shop", 1).await.ok();
    assert_eq!(listed(&cluster[2], "shop").await, [2]);
}

#[tokio::test]
async fn a_connection_has_one_slot_for_a_service_which_a_batch_fills() {
    let node = Node::alone(&[LONG_GRACE]).await;
    let app = App::providing(&node, "shop", 9).await;
    app.register("shop", instance(8)).await.ok();
    assert_eq!(app.listed("shop").await, [8]);
    // A client deregisters one of a batch by sending the rest.
    for batch in [&[1, 2, 3][..], &[], &[1, 2, 3], &[1, 3]] {
        app.register_batch("shop", batch).await.ok();
        assert_eq!(app.listed("shop").await, batch);
    }

    let reconnected = App::on(&node).await;
    reconnected.register_batch("shop", &[1, 3]).await.ok();
    app.register("witness", instance(1)).await.ok();
    drop(app);
    wait_until_listed(&node, "witness", &[]).await;
    assert_eq!(listed(&node, "shop").await, [1, 3]);

    // Nacos would answer `ok` and do nothing.
    ask(&node, "DELETE /v1/ns/instance", "shop", 1).await.assert_refused(400, "gRPC connection");
    assert_eq!(listed(&node, "shop").await, [1, 3]);
    reconnected.deregister("shop", 7).await.ok();
    assert!(listed(&node, "shop").await.is_empty());
}

#[tokio::test]
async fn a_provider_that_has_changed_connections_goes_with_its_new_one() {
    let mut node = Node::alone(&[LONG_GRACE]).await;
    let _old = App::providing(&node, "shop", 1).await;
    node.kill();
    node.start();
    node.wait_until_ready().await;
    drop(App::providing(&node, "shop", 1).await);
    wait_until_listed(&node, "shop", &[]).await;
}

#[tokio::test]
async fn a_connection_that_lives_gets_its_instance_back_when_a_newer_one_closes() {
    let node = Node::alone(&[LONG_GRACE]).await;
    let _older = App::providing(&node, "shop", 1).await;
    let newer = App::on(&node).await;
    newer.register("shop", with(instance(1), json!({"weight": 2.0}))).await.ok();
    drop(newer);
    until("the older registration is listed", || async {
        list(&node, "shop").await["hosts"][0]["weight"] == 1.0
    })
    .await;
}
