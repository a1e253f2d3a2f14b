//! What operators lay over registrations, and protection thresholds.

use serde_json::{Value, json};

use super::client::{
    App, IP, ask, data, host, instance, list, listed, patch, ports, register, wait_until_listed,
    with,
};
use crate::harness::{Client, Node, assert_has};

fn of_version(version: &str) -> Value {
    with(instance(1), json!({"weight": 3.0, "metadata": {"version": version}}))
}

/// Also those that are offline.
async fn catalog(node: &Client) -> Value {
    data(node, "GET /v2/ns/catalog/instances?serviceName=shop").await["instances"].take()
}

#[tokio::test]
async fn an_offline_instance_stays_so_through_reconnections_and_a_restart() {
    let mut node = Node::alone(&["--discovery-grace=1s"]).await;
    let mut provider = App::providing(&node, "shop", 1).await;
    patch(&node, "shop", 1, "enabled=false").await;
    let assert_offline = async |node: &Client, subscriber: &App| {
        let _marker = App::providing(node, "shop", 2).await;
        subscriber.wait_for("shop", |list| ports(&list["hosts"]).contains(&2)).await;
        for list in subscriber.pushed("shop") {
            assert!(!ports(&list["hosts"]).contains(&1), "{list}");
        }
        let detail = ask(node, "GET /v3/admin/ns/instance", "shop", 1).await.json();
        assert_eq!(detail["data"]["enabled"], false);
    };

    let subscriber = App::subscribed(&node, "shop").await;
    for _ in 0..2 {
        provider.register("witness", instance(1)).await.ok();
        drop(provider);
        wait_until_listed(&node, "witness", &[]).await;
        provider = App::providing(&node, "shop", 1).await;
    }
    assert_offline(&node, &subscriber).await;

    provider.register("witness", instance(1)).await.ok();
    node.kill();
    node.start();
    node.wait_until_ready().await;
    let subscriber = App::subscribed(&node, "shop").await;
    wait_until_listed(&node, "witness", &[]).await;
    let _provider = App::providing(&node, "shop", 1).await;
    assert_offline(&node, &subscriber).await;

    patch(&node, "shop", 1, "enabled=true").await;
    subscriber.wait_for_ports("shop", &[1]).await;
}

#[tokio::test]
async fn only_what_the_operator_changed_is_laid_over_a_redeployment() {
    let node = Node::alone(&[]).await;
    let old = App::on(&node).await;
    old.register("shop", of_version("1")).await.ok();
    // As Nacos's console does it: every field is sent, changed or not.
    for (enabled, expected) in [(false, &[][..]), (true, &[1])] {
        let line =
            format!("PUT /v1/ns/instance?enabled={enabled}&weight=3&metadata=version=1,zone=east");
        assert_eq!(ask(&node, &line, "shop", 1).await.ok(), "ok");
        assert_eq!(listed(&node, "shop").await, expected);
        assert_eq!(catalog(&node).await[0]["enabled"], enabled);
    }

    drop(old);
    wait_until_listed(&node, "shop", &[]).await;
    let new = App::on(&node).await;
    new.register("shop", with(of_version("2"), json!({"weight": 4.0}))).await.ok();
    let expected = json!({"weight": 4.0, "metadata": {"version": "2", "zone": "east"}});
    assert_has(&host(&list(&node, "shop").await, 1), &expected);
}

#[tokio::test]
async fn an_edit_of_one_field_leaves_the_others() {
    let node = Node::alone(&[]).await;
    let provider = App::on(&node).await;
    provider.register("shop", of_version("1")).await.ok();
    for (parameters, weight, metadata) in [
        ("metadata=zone=east", 3.0, json!({"version": "1", "zone": "east"})),
        ("weight=0", 0.0, json!({"version": "1", "zone": "east"})),
    ] {
        patch(&node, "shop", 1, parameters).await;
        let expected = json!({"weight": weight, "metadata": metadata});
        assert_has(&host(&list(&node, "shop").await, 1), &expected);
    }
    assert_eq!(ask(&node, "PATCH /v1/ns/instance?weight=2", "shop", 9).await.status, 404);
}

#[tokio::test]
async fn the_command_line_overrides_an_instance_and_resets_it() {
    let node = Node::alone(&[]).await;
    let app = App::on(&node).await;
    app.register("shop", of_version("1")).await.ok();
    let service = async |line: &str| {
        node.command(&Vec::from_iter(["service"].into_iter().chain(line.split(' ')))).await
    };

    service("weigh shop 127.0.0.1:1 0.5").await.ok();
    service("label shop 127.0.0.1:1 zone=east").await.ok();
    service("offline shop 127.0.0.1:1").await.ok();
    let expected = json!({"weight": 0.5, "overridden": ["weight", "enabled", "metadata.zone"]});
    assert_has(&service("show shop --json").await.json()["instances"][0], &expected);
    assert!(listed(&node, "shop").await.is_empty());

    service("reset shop 127.0.0.1:1").await.ok();
    let expected = json!({"weight": 3.0, "metadata": {"version": "1"}});
    assert_has(&host(&list(&node, "shop").await, 1), &expected);
    assert_eq!(service("show shop --json").await.json()["instances"][0]["overridden"], json!([]));
}

#[tokio::test]
async fn metadata_is_added_to_and_removed_from_many_instances_at_once() {
    let node = Node::alone(&[]).await;
    for port in [1, 2] {
        register(&node, "shop", port, "").await;
    }
    let zones = async || {
        let list = list(&node, "shop").await;
        [1, 2].map(|port| host(&list, port)["metadata"].take())
    };
    let batch = "/v1/ns/instance/metadata/batch?serviceName=shop&metadata=zone=east";
    let all = node.ask(&format!("PUT {batch}"), &[]).await.json();
    assert_eq!(all["updated"].as_array().unwrap().len(), 2);
    assert_eq!(zones().await, [json!({"zone": "east"}), json!({"zone": "east"})]);

    let first = json!([{"ip": IP, "port": 1, "clusterName": "DEFAULT"}]).to_string();
    let one = node.ask(&format!("DELETE {batch}"), &[("instances", &first)]).await.json();
    assert_eq!(one, json!({"updated": ["127.0.0.1:1:unknown:DEFAULT:ephemeral"]}));
    assert_eq!(zones().await, [json!({}), json!({"zone": "east"})]);
}

#[tokio::test]
async fn a_threshold_above_0_reports_all_as_healthy_when_too_few_are() {
    let node = Node::alone(&[]).await;
    let (well, sick) = (App::providing(&node, "shop", 1).await, App::on(&node).await);
    sick.register("shop", with(instance(2), json!({"healthy": false}))).await.ok();
    let subscriber = App::subscribed(&node, "shop").await;
    let assert_with = async |threshold: &str, is_reached: bool, healthy: &[u16]| {
        let update = "PUT /v1/ns/service?serviceName=shop";
        node.ask(update, &[("protectThreshold", threshold)]).await.ok();
        let only = "GET /v1/ns/instance/list?serviceName=shop&healthyOnly=true";
        let only = node.ask(only, &[]).await.json();
        assert_eq!(ports(&only["hosts"]), healthy, "{threshold}");
        assert_eq!(only["reachProtectionThreshold"], is_reached, "{threshold}");
        let pushed = subscriber.wait_for("shop", |it| it["reachProtectionThreshold"] == is_reached);
        assert_eq!(host(&pushed.await, 2)["healthy"], is_reached, "{threshold}");
        assert_eq!(host(&json!({"hosts": catalog(&node).await}), 2)["healthy"], false);
    };
    assert_with("0.4", false, &[1]).await;
    assert_with("0.5", true, &[1, 2]).await;

    well.deregister("shop", 1).await.ok();
    assert_with("0.1", true, &[2]).await;
    assert_with("0", false, &[]).await;
    subscriber.assert_versions_rose("shop");
}
