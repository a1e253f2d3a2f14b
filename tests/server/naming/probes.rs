//! The health of persistent instances.

use serde_json::{Value, json};

use super::client::{App, IP, ask, host, instance, list, listed, register, wait_until_listed};
use super::target::Target;
use crate::harness::{Answer, Client, Cluster, Node, until};

const PERSISTENT: &str = "ephemeral=false";

/// With `port`, probes go there and not to each instance's own.
async fn set_checker(node: &Client, service: &str, checker: &Value, port: Option<u16>) -> Answer {
    let query = [
        ("serviceName", service),
        ("healthChecker", &checker.to_string()),
        ("checkPort", &port.unwrap_or(0).to_string()),
        ("useInstancePort4Check", &port.is_none().to_string()),
    ];
    node.ask("PUT /v1/ns/cluster?clusterName=DEFAULT", &query).await
}

async fn create(node: &Client, service: &str, checker: &Value, port: Option<u16>) {
    node.ask("POST /v1/ns/service", &[("serviceName", service)]).await.ok();
    assert_eq!(set_checker(node, service, checker, port).await.ok(), "ok");
}

async fn is_healthy(node: &Client, service: &str, target: &Target) -> bool {
    host(&list(node, service).await, target.port)["healthy"] == true
}

#[tokio::test]
async fn by_default_health_follows_whether_the_port_accepts_connections() {
    let cluster = Cluster::start(&[]).await;
    let (steady, mut falling, mut rising) =
        (Target::listening(), Target::listening(), Target::closed());
    for (target, healthy) in [(&steady, true), (&falling, true), (&rising, false)] {
        register(&cluster[0], "db", target.port, &format!("{PERSISTENT}&healthy={healthy}")).await;
    }
    let subscriber = App::subscribed(&cluster[1], "db").await;

    falling.close().await;
    rising.listen();
    let has_flipped = |list: &Value| {
        host(list, falling.port)["healthy"] == false && host(list, rising.port)["healthy"] == true
    };
    subscriber.wait_for("db", has_flipped).await;
    assert!(has_flipped(&list(&cluster[2], "db").await));
    for list in subscriber.pushed("db") {
        assert_eq!(host(&list, steady.port)["healthy"], true);
    }
    until("the probes are recorded", || async { rising.requests().len() >= 3 }).await;
    assert!(rising.requests().iter().all(String::is_empty));
}

#[tokio::test]
async fn an_http_probe_wants_the_expected_status_and_follows_no_redirect() {
    let node = Node::alone(&[]).await;
    let [well, failing, redirecting, elsewhere, no_content, management] =
        std::array::from_fn(|_| Target::listening());
    let closed = Target::closed();
    failing.answer_with("500 Internal Server Error");
    redirecting.answer_with(&format!("302 Found\r\nLocation: http://{IP}:{}/", elsewhere.port));
    no_content.answer_with("204 No Content");

    let checker = json!({"type": "HTTP", "path": "/up?deep=1", "headers": "x-a:1|x-b:2"});
    create(&node, "web", &checker, None).await;
    create(&node, "quiet", &json!({"type": "HTTP", "expectedResponseCode": 204}), None).await;
    create(&node, "managed", &checker, Some(management.port)).await;
    // Each starts in the state that it must leave.
    let cases = [
        ("web", &well, true),
        ("web", &failing, false),
        ("web", &redirecting, false),
        ("quiet", &no_content, true),
        ("managed", &closed, true),
    ];
    for (service, target, healthy) in cases {
        register(&node, service, target.port, &format!("{PERSISTENT}&healthy={}", !healthy)).await;
    }
    for (service, target, healthy) in cases {
        let what = format!("{} of {service} has healthy={healthy}", target.port);
        until(&what, || async { is_healthy(&node, service, target).await == healthy }).await;
    }

    let requests = well.requests();
    assert!(requests.len() >= 3, "{requests:?}");
    for part in ["get /up?deep=1 http/1.1\r\n", "\r\nx-a: 1\r\n", "\r\nx-b: 2\r\n"] {
        assert!(requests[0].to_lowercase().contains(part), "{requests:?}");
    }
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn without_a_checker_health_is_set_by_hand_and_nothing_is_probed() {
    let node = Node::alone(&[]).await;
    let (manual, probed) = (Target::listening(), Target::listening());
    create(&node, "manual", &json!({"type": "NONE"}), None).await;
    register(&node, "manual", manual.port, PERSISTENT).await;
    register(&node, "probed", probed.port, PERSISTENT).await;

    for (generation, healthy) in [("v1", false), ("v2", true), ("v3/admin", false)] {
        let line = format!("PUT /{generation}/ns/health/instance?healthy={healthy}");
        ask(&node, &line, "manual", manual.port).await.ok();
        assert_eq!(is_healthy(&node, "manual", &manual).await, healthy, "{line}");
        ask(&node, &line, "probed", probed.port).await.assert_refused(400, "health check");
    }
    until("the other has been probed twice", || async { probed.requests().len() >= 2 }).await;
    assert!(manual.requests().is_empty());
    assert!(!is_healthy(&node, "manual", &manual).await);
}

#[tokio::test]
async fn a_mysql_checker_is_refused_with_a_reason() {
    let node = Node::alone(&[]).await;
    create(&node, "db", &json!({"type": "NONE"}), None).await;
    let mysql = json!({"type": "MYSQL", "user": "app", "pwd": "secret", "cmd": "select 1"});
    let answer = set_checker(&node, "db", &mysql, None).await;
    answer.assert_refused(400, "TCP");
    assert!(!answer.body.contains("secret"), "{answer:?}");
    let service = node.ask("GET /v1/ns/service?serviceName=db", &[]).await.json();
    assert_eq!(service["clusters"][0]["healthChecker"]["type"], "NONE");
}

#[tokio::test]
async fn a_persistent_instance_outlives_its_connection_and_a_removal_as_ephemeral() {
    let (node, target) = (Node::alone(&[]).await, Target::listening());
    let request = |kind| json!({"type": kind, "instance": instance(target.port)});
    let app = App::providing(&node, "db", 1).await;
    let answer = app.call("PersistentInstanceRequest", "db", request("registerInstance")).await;
    assert_eq!(answer.kind, "InstanceResponse");
    assert_eq!(app.listed("db").await, [1, target.port]);

    drop(app);
    wait_until_listed(&node, "db", &[target.port]).await;
    ask(&node, "DELETE /v1/ns/instance?ephemeral=true", "db", target.port).await.ok();
    assert_eq!(host(&list(&node, "db").await, target.port)["ephemeral"], false);
    let app = App::on(&node).await;
    app.call("PersistentInstanceRequest", "db", request("deregisterInstance")).await.ok();
    assert!(listed(&node, "db").await.is_empty());
}
