//! What is too large or malformed is refused by name, and what Dubbo sends is not.

use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::client::{App, IP, host, instance, list, listed, with};
use crate::harness::{Answer, Client, Node};

async fn post(node: &Client, service: &str, metadata: &Value) -> Answer {
    let metadata = metadata.to_string();
    let form = [("serviceName", service), ("ip", IP), ("port", "1"), ("metadata", &metadata)];
    Answer::to(node.asking("POST /v1/ns/instance", &[]).form(&form)).await
}

#[tokio::test]
async fn a_dubbo_interface_with_40_methods_is_returned_whole() {
    const SERVICE: &str = "providers:com.example.shop.OrderService::";
    let node = Node::alone(&[]).await;
    let methods = Vec::from_iter((0..40).map(|n| format!("findOrdersByCustomerAndStatus{n}")));
    let mut metadata = json!({"methods": methods.join(","), "note": "订单 a=b&c,\"d\""});
    for method in &methods {
        metadata[format!("{method}.timeout")] = "3000".into();
        metadata[format!("{method}.return")] = "true".into();
    }
    post(&node, SERVICE, &metadata).await.ok();
    let app = App::on(&node).await;
    app.register(SERVICE, with(instance(2), json!({"metadata": metadata}))).await.ok();

    for list in [list(&node, SERVICE).await, app.query(SERVICE).await.ok()["serviceInfo"].take()] {
        for port in [1, 2] {
            assert_eq!(host(&list, port)["metadata"], metadata);
        }
    }
}

#[tokio::test]
async fn metadata_holds_64_kib() {
    let node = Node::alone(&[]).await;
    let app = App::on(&node).await;
    let of = |bytes: usize| json!({"k": "x".repeat(bytes - 1)});
    let (large, too_large) = (of((64 << 10) - 10), of((64 << 10) + 1));

    post(&node, "shop", &too_large).await.assert_refused(400, "metadata");
    let refused = app.register("shop", with(instance(2), json!({"metadata": too_large}))).await;
    refused.assert_refused("ErrorResponse", 400, "metadata");
    assert!(listed(&node, "shop").await.is_empty());

    post(&node, "shop", &large).await.ok();
    app.register("shop", with(instance(2), json!({"metadata": large}))).await.ok();
    assert_eq!(listed(&node, "shop").await, [1, 2]);
}

#[tokio::test]
async fn a_bad_parameter_is_named_and_registers_nothing() {
    let node = Node::alone(&[]).await;
    let (long_name, long_ip) = ("s".repeat(513), "h".repeat(129));
    for (name, value, cause) in [
        ("serviceName", "", "serviceName"),
        ("serviceName", "a b", "serviceName"),
        ("serviceName", &long_name, "serviceName"),
        ("ip", "", "ip"),
        ("ip", &long_ip, "ip"),
        ("port", "65536", "port"),
        ("port", "http", "port"),
        ("weight", "-1", "weight"),
        ("weight", "10001", "weight"),
        ("weight", "NaN", "weight"),
        ("clusterName", "a,b", "cluster"),
        ("metadata", "{", "metadata"),
    ] {
        let usual = [("serviceName", "shop"), ("ip", IP), ("port", "1")];
        let mut query = Vec::from_iter(usual.into_iter().filter(|it| it.0 != name));
        query.push((name, value));
        let answer = node.ask("POST /v1/ns/instance", &query).await;
        assert!(answer.status == 400 && answer.body.contains(cause), "{name}={value}: {answer:?}");
    }
    let services = node.ask("GET /v1/ns/service/list?pageNo=1&pageSize=9", &[]).await.json();
    assert_eq!(services["count"], 0);
}

#[tokio::test]
async fn a_connection_has_10000_instances_and_a_service_20000() {
    let node = Node::alone(&[]).await;
    let (first, second, third) = tokio::join!(App::on(&node), App::on(&node), App::on(&node));
    let too_many = first.register_batch("shop", &Vec::from_iter(0..=10_000)).await;
    too_many.assert_refused("ErrorResponse", 400, "at most 10000 instances");
    first.register_batch("shop", &Vec::from_iter(1..=10_000)).await.ok();
    let one_more = first.register("cart", instance(1)).await;
    one_more.assert_refused("ErrorResponse", 400, "at most 10000 instances");

    second.register_batch("shop", &Vec::from_iter(10_001..=20_000)).await.ok();
    third.register("shop", instance(20_001)).await.assert_refused("ErrorResponse", 400, "20000");
    first.register("shop", instance(1)).await.ok();
    third.register("shop", instance(20_001)).await.ok();
    first.register("cart", instance(1)).await.ok();
}

#[tokio::test]
async fn a_service_holds_8_mib() {
    let node = Node::alone(&[]).await;
    let (first, second) = tokio::join!(App::on(&node), App::on(&node));
    let metadata = json!({"metadata": {"k": "x".repeat(60 << 10)}});
    let register = async |app: &App, ports: std::ops::Range<u16>| {
        let instances: Value = ports.map(|port| with(instance(port), metadata.clone())).collect();
        let fields = json!({"type": "batchRegisterInstance", "instances": instances});
        app.call("BatchInstanceRequest", "shop", fields).await
    };
    register(&first, 0..100).await.ok();
    register(&second, 100..140).await.assert_refused("ErrorResponse", 400, "8388608");
    register(&second, 100..130).await.ok();
}

#[tokio::test]
async fn a_connection_has_10000_subscriptions() {
    let node = Node::alone(&[]).await;
    let app = App::on(&node).await;
    let subscribe = async |number: u32| app.subscribe(&number.to_string(), "").await;
    stream::iter(0..10_000).for_each_concurrent(16, async |n| drop(subscribe(n).await.ok())).await;
    subscribe(10_000).await.assert_refused("ErrorResponse", 400, "at most 10000 subscriptions");
    subscribe(0).await.ok();
    app.call("SubscribeServiceRequest", "0", json!({"subscribe": false})).await.ok();
    subscribe(10_000).await.ok();
}
