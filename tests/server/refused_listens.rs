//! One bad or forbidden key does not silence a client's other listeners, and the operator hears of it.

use serde_json::json;

use crate::harness::{
    AUTH, Answer, Client, Cluster, Node, Sdk, assert_has, column, entry, in_time, put, until,
};

const BAD: &str = "My App.yml";
const LISTEN_RESPONSE: &str = "ConfigChangeBatchListenResponse";

async fn refused(node: &Client) -> Vec<String> {
    column(&node.look("refused-listens").await.json()["refused"], "dataId")
}

fn warnings(node: &Node) -> usize {
    node.log().matches("refused a listen").count()
}

/// A node, its admin, and an application that may read `a` and `b`.
async fn with_an_application() -> (Node, Client, Client) {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    let grants = [("public:G:config/a", "r"), ("public:G:config/b", "r")];
    let app = admin.create_user("app", &grants).await;
    (node, admin, app)
}

async fn revoke_b(admin: &Client) {
    admin.permission("DELETE", "app", "public:G:config/b", "r").await.ok();
    until("b is refused", || async { refused(admin).await == ["b"] }).await;
}

async fn give_b_back(admin: &Client) {
    admin.permission("POST", "app", "public:G:config/b", "r").await.ok();
}

async fn connect_as(node: &Client, version: &str) -> Sdk {
    Sdk::connect(node, "", json!({ "clientVersion": version })).await.unwrap()
}

#[tokio::test]
async fn a_poll_passes_over_a_bad_name_and_is_refused_only_without_a_good_one() {
    let node = Node::alone(&[]).await;
    let entries = [entry(BAD, Some("1")), entry("a", None)].concat();
    let poll = node.hold(&entries).await;
    node.publish("a", "1").await;
    assert_eq!(in_time("the poll", poll).await.unwrap().ok(), "a%02G%01\n");
    assert_eq!(Answer::to(node.polling(&entries)).await.ok(), "a%02G%01\n");
    Answer::to(node.polling(&entry(BAD, None))).await.assert_refused(400, BAD);

    assert_eq!(refused(&node).await, [BAD]);
    assert_eq!(node.metric("quorate_refused_listens").await, 1.0);
    node.wait_for_log("refused a listen").await;
    assert_eq!(warnings(&node), 1);
}

#[tokio::test]
async fn so_does_a_listen_over_grpc_and_any_node_tells_of_it() {
    let cluster = Cluster::start(&[]).await;
    let mut client = Sdk::connect(&cluster[1], "192.0.2.7", json!({})).await.unwrap();
    cluster[0].publish("b", "1").await;
    assert_eq!(client.listen(&[(BAD, Some("1")), ("a", None), ("b", None)]).await, ["b"]);
    client.send(Sdk::listening(&[(BAD, None)])).await.assert_refused(LISTEN_RESPONSE, 400, BAD);
    cluster[0].publish("a", "1").await;
    assert_eq!(client.change().await, "a");

    let listed = cluster[2].command(&["listeners", "--refused", "--json"]).await.json();
    assert_eq!(column(&listed, "dataId"), [BAD]);
    assert_has(&listed[0], &json!({ "namespace": "public", "group": "G", "address": "192.0.2.7" }));
    let at_address = cluster[0].ask("GET /v1/cs/listener", &[("ip", "192.0.2.7")]).await.json();
    assert_eq!(at_address["refused"], listed);
    cluster[1].wait_for_log("refused a listen").await;
    assert_eq!(warnings(&cluster[1]), 1);
}

#[tokio::test]
async fn a_held_poll_loses_only_the_key_that_is_revoked_and_gets_it_back() {
    let (node, admin, app) = with_an_application().await;
    let poll = app.hold(&[entry("b", None), entry("a", None)].concat()).await;
    revoke_b(&admin).await;
    admin.publish("b", "1").await;
    admin.publish("a", "1").await;
    assert_eq!(in_time("the poll", poll).await.unwrap().ok(), "a%02G%01\n");
    Answer::to(app.polling(&entry("b", None))).await.assert_refused(403, "may not read");

    let poll = app.hold(&[entry("b", None), entry("a", Some("1"))].concat()).await;
    give_b_back(&admin).await;
    assert_eq!(in_time("the poll", poll).await.unwrap().ok(), "b%02G%01\n");
    assert!(refused(&admin).await.is_empty());
    assert_eq!(node.metric("quorate_refused_listens").await, 0.0);
    assert_eq!(warnings(&node), 1);
}

#[tokio::test]
async fn a_connection_loses_only_the_key_that_is_revoked_and_gets_it_back() {
    let (_node, admin, app) = with_an_application().await;
    let mut client = app.sdk().await;
    client.listen(&[("a", None), ("b", None)]).await;
    revoke_b(&admin).await;
    admin.publish("b", "1").await;
    admin.publish("a", "1").await;
    assert_eq!(client.change().await, "a");
    assert!(client.listen(&[("a", Some("1")), ("b", None)]).await.is_empty());
    let only_b = client.send(Sdk::listening(&[("b", None)])).await;
    only_b.assert_refused(LISTEN_RESPONSE, 403, "may not read");

    give_b_back(&admin).await;
    assert_eq!(client.change().await, "b");
    assert!(refused(&admin).await.is_empty());
    admin.publish("b", "2").await;
    assert_eq!(client.change().await, "b");
}

#[tokio::test]
async fn a_forbidden_listen_shows_in_queries_and_rollouts_to_those_who_may_read_that_config() {
    let (_node, admin, app) = with_an_application().await;
    let _poll = app.hold(&[entry("a", None), entry("c", None)].concat()).await;
    let revision = admin.release(&[put("c", "1")]).await;
    for answer in [
        admin.ask("GET /v1/cs/configs/listener", &[("dataId", "c"), ("group", "G")]).await,
        admin.ask("GET /v1/cs/listener", &[("ip", "127.0.0.1")]).await,
        admin.look(&format!("releases/{revision}/rollout")).await,
    ] {
        let reasons = column(&answer.json()["refused"], "reason");
        assert_eq!(reasons, ["authorization failed! app may not read public/G/c"]);
    }
    assert!(refused(&app).await.is_empty());
}

#[tokio::test]
async fn the_first_java_clients_of_version_2_are_reminded_of_a_push_that_they_have_acked() {
    let node = Node::alone(&[]).await;
    for version in ["2.0.0", "2.0.1", "2.0.2"] {
        let mut client = connect_as(&node, &format!("Nacos-Java-Client:v{version}")).await;
        client.listen(&[(version, None)]).await;
        node.publish(version, "1").await;
        assert_eq!([client.change().await, client.change().await], [version; 2]);
    }
}

#[tokio::test]
async fn only_a_client_that_would_never_repeat_a_refused_listen_has_its_connection_closed() {
    let (_node, admin, app) = with_an_application().await;
    let (mut java, version) = (app.sdk().await, "Nacos-CSharp-Client:v1.3.10");
    let (mut served, mut silenced) =
        (connect_as(&app, version).await, connect_as(&app, version).await);
    served.listen(&[("a", None), ("c", None)]).await;
    for client in [&java, &silenced] {
        let answer = client.send(Sdk::listening(&[("c", None)])).await;
        answer.assert_refused(LISTEN_RESPONSE, 403, "may not read");
    }
    let end = silenced.end().await;
    assert!(end.message().contains("does not repeat a listen"), "{end}");

    java.listen(&[("a", None)]).await;
    admin.publish("a", "1").await;
    assert_eq!([java.change().await, served.change().await], ["a"; 2]);
}
