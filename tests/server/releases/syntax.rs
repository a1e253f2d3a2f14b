use std::io::ErrorKind;
use std::net::TcpListener;

use reqwest::Method;
use serde_json::json;

use crate::harness::{Answer, Client, Cluster, Node, assert_has, column, put};

const BROKEN: &str = "a: 1\r\nb: c: d\r\n";

#[tokio::test]
async fn a_release_is_checked_by_its_type_or_its_extension() {
    let node = Node::alone(&[]).await;
    node.publish_with("typed", "{}", &[("type", "json")]).await;
    node.publish("untyped.xml", "<a/>").await;
    let names = ["a.yml", "typed", "untyped.xml", "a.toml"];
    let mut changes = Vec::from(names.map(|name| put(name, BROKEN)));
    changes.extend([put("a.properties", r"a=C:\users"), put("fine.yml", "a: 1")]);
    let flaws = node.try_release(&changes).await.problem(400)["syntaxErrors"].take();
    assert_eq!(column(&flaws, "dataId"), [&names[..], &["a.properties"]].concat());
    assert_has(&flaws[0], &json!({ "line": 2, "column": 5 }));
    assert_eq!(node.get("fine.yml").await, None);

    let as_text = json!({ "group": "G", "dataId": "b.yml", "content": BROKEN, "type": "text" });
    node.release(&[as_text, put("cipher-aes-a.yml", BROKEN), put("plain", BROKEN)]).await;
    node.post("releases", json!({ "changes": changes, "checkSyntax": false })).await.ok();
    assert_eq!(node.get("a.yml").await.unwrap(), BROKEN);
}

async fn set_check(node: &Client, namespace: &str, is_on: bool) -> Answer {
    let path = format!("/quorate/v1/namespaces/{namespace}/settings");
    Answer::to(node.request(Method::PUT, &path).json(&json!({ "checkSyntax": is_on }))).await
}

#[tokio::test]
async fn nacos_clients_are_checked_only_in_a_namespace_that_asks_for_it() {
    let mut cluster = Cluster::start(&[]).await;
    cluster[0].publish("a.yml", BROKEN).await;
    set_check(&cluster[0], "dev", true).await.assert_refused(404, "does not exist");
    assert_eq!(set_check(&cluster[0], "public", true).await.status, 204);

    let cause = "public/G/a.yml is invalid YAML at line 2, column 5";
    for node in cluster.iter() {
        Answer::to(node.publishing("a.yml", BROKEN)).await.assert_refused(400, cause);
    }
    cluster[1].stop().await;
    cluster.start_all().await;
    cluster[1].sdk().await.publish("a.yml", BROKEN).await.assert_refused(
        "ConfigPublishResponse",
        400,
        cause,
    );
    let id = cluster[1].show_all("a.yml").await["id"].take();
    let clone =
        cluster[1].asking("POST /v1/cs/configs?clone=true&tenant=public&policy=OVERWRITE", &[]);
    Answer::to(clone.json(&json!([{ "cfgId": id }]))).await.assert_refused(400, cause);
    cluster[1].publish_with("a.yml", BROKEN, &[("tenant", "dev")]).await;
    assert_eq!(cluster[1].look("namespaces").await.json()[0]["checkSyntax"], true);

    set_check(&cluster[2], "public", false).await;
    cluster[0].publish("a.yml", BROKEN).await;
}

#[tokio::test]
async fn an_entity_opens_nothing() {
    let (node, bait) = (Node::alone(&[]).await, TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}/a.dtd", bait.local_addr().unwrap());
    let xml = format!(
        "<!DOCTYPE a SYSTEM '{url}' [<!ENTITY % p SYSTEM '{url}'> %p; <!ENTITY e SYSTEM '{url}'>]><a>&e;</a>"
    );
    node.release(&[put("a.xml", &xml)]).await;
    bait.set_nonblocking(true).unwrap();
    assert_eq!(bait.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
