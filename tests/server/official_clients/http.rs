//! The clients that speak HTTP.

use serde_json::{Value, json};

use super::Driver;
use crate::harness::{Answer, Cluster, Node, assert_has, column, entry, in_time, md5, until_some};

async fn works_through_a_killed_node(language: &str, namespace: &str, credentials: &[&str]) {
    let mut cluster = Cluster::start(&[]).await;
    let mut client = Driver::start(language, &cluster, namespace, credentials);
    let tenant = [("tenant", namespace)];
    let publish = async |node: &Node, data_id, content| {
        Answer::to(node.publishing(data_id, content).query(&tenant)).await.ok();
    };

    let awkward = "\u{feff}a: 配置 😀\r\nb: a+b&c=100%25  \r\n";
    assert_eq!(client.call("publish", "written.yml", Some(awkward)).await, true);
    assert_eq!(Answer::to(cluster[2].reading("written.yml").query(&tenant)).await.ok(), awkward);
    // Node's client refuses names outside ASCII by itself.
    let read = if language == "node" { "read:me.yml" } else { "read:配置.yml" };
    assert_eq!(client.call("get", read, None).await, Value::Null);
    publish(&cluster[1], read, awkward).await;
    assert_eq!(client.call("get", read, None).await, awkward);

    assert_eq!(client.call("listen", "app.yml", None).await, true);
    if language == "node" {
        assert_eq!(client.next_change().await, Value::Null, "it always starts with a callback");
    }
    node_in_use(&cluster).await;
    publish(&cluster[0], "app.yml", awkward).await;
    assert_eq!(client.next_change().await, awkward);

    let in_use = node_in_use(&cluster).await;
    cluster[in_use].kill();
    publish(&cluster[(in_use + 1) % 3], "app.yml", "after the kill").await;
    assert_eq!(client.next_change().await, "after the kill");

    assert_eq!(client.call("publish", "app.yml", Some("its own")).await, true);
    assert_eq!(client.next_change().await, "its own");
    assert_eq!(client.call("delete", "app.yml", None).await, true);
    assert_eq!(client.next_change().await, Value::Null);
    for node in cluster.running() {
        assert_eq!(Answer::to(node.reading("app.yml").query(&tenant)).await.status, 404);
    }
    client.finish().await;
}

/// The node that holds the client's poll.
async fn node_in_use(cluster: &Cluster) -> usize {
    until_some("the client polls", || async {
        let counts = futures::future::join_all(cluster.iter().map(|node| node.listeners())).await;
        counts.iter().position(|&count| count > 0)
    })
    .await
}

macro_rules! tests_of {
    ($($language:ident),*) => {$(
        mod $language {
            #[tokio::test]
            async fn in_the_default_namespace() {
                super::works_through_a_killed_node(stringify!($language), "", &[]).await;
            }

            #[tokio::test]
            async fn in_a_namespace_with_credentials() {
                let credentials = ["app", "p+w&d"];
                super::works_through_a_killed_node(stringify!($language), "dev", &credentials).await;
            }
        }
    )*};
}

tests_of!(java, python, node, go);

#[tokio::test]
async fn python_and_go_search() {
    let cluster = Cluster::start(&[]).await;
    for (data_id, tenant) in [("b.yml", "dev"), ("a.yml", "dev"), ("c.xml", "dev"), ("d.yml", "")] {
        cluster[0]
            .publish_with(data_id, &format!("配置 of {data_id}"), &[("tenant", tenant)])
            .await;
    }

    let mut python = Driver::start("python", &cluster, "dev", &[]);
    let page = python.call("search", "", None).await;
    assert_eq!(column(&page["pageItems"], "dataId"), ["a.yml", "b.yml", "c.xml"]);
    assert_eq!(page["pageItems"][2]["content"], "配置 of c.xml");
    python.finish().await;

    let mut go = Driver::start("go", &cluster, "dev", &[]);
    let page = go.call("search", "*.yml", None).await;
    assert_eq!(page["TotalCount"], 2);
    assert_eq!(column(&page["PageItems"], "Content"), ["配置 of a.yml", "配置 of b.yml"]);
    go.finish().await;
}

#[tokio::test]
async fn the_maintainer_client_administers_a_cluster() {
    let cluster = Cluster::start(&[]).await;
    let mut admin = Driver::start("maintainer", &cluster, "", &["nacos", "any"]);
    let key = json!(["a.yml", "G", "dev"]);
    assert_eq!(admin.invoke("readiness", json!([])).await, true);
    assert_eq!(admin.invoke("getServerState", json!([])).await["startup_mode"], "cluster");
    assert_eq!(admin.invoke("createNamespace", json!(["dev", "开发", "first"])).await, true);
    assert_eq!(admin.invoke("updateNamespace", json!(["dev", "开发", "second"])).await, true);
    assert_eq!(admin.invoke("checkNamespaceIdExist", json!(["dev"])).await, true);

    for content in ["a: 1", "a: 配置"] {
        let publish = json!(["a.yml", "G", "dev", content, "shop", "ci", "x,y", "about", "yaml"]);
        assert_eq!(admin.invoke("publishConfig", publish).await, true);
    }
    let config = admin.invoke("getConfig", key.clone()).await;
    assert_has(
        &config,
        &json!({"content": "a: 配置", "groupName": "G", "namespaceId": "dev", "configTags": "x,y"}),
    );
    assert_has(
        &admin.invoke("getNamespace", json!(["dev"])).await,
        &json!({"namespaceDesc": "second", "configCount": 1}),
    );
    assert_eq!(
        column(&admin.invoke("getNamespaceList", json!([])).await, "namespace"),
        ["public", "dev"]
    );
    for (text, found) in [("*配*", 1), ("*absent*", 0)] {
        let search = json!(["*.yml", "", "dev", "blur", text, "yaml", "y", "shop", 1, 10]);
        assert_eq!(admin.invoke("searchConfigByDetails", search).await["totalCount"], found);
    }
    assert_eq!(
        admin.invoke("getConfigListByNamespace", json!(["dev"])).await[0]["id"],
        config["id"]
    );

    let rows = admin.invoke("listConfigHistory", json!(["a.yml", "G", "dev", 1, 10])).await;
    assert_eq!(column(&rows["pageItems"], "opType"), ["U", "I"]);
    let row = admin
        .invoke("getConfigHistoryInfo", json!(["a.yml", "G", "dev", rows["pageItems"][0]["id"]]))
        .await;
    assert_has(&row, &json!({"content": "a: 1", "srcUser": "ci"}));
    assert_eq!(
        admin
            .invoke("getPreviousConfigHistoryInfo", json!(["a.yml", "G", "dev", config["id"]]))
            .await,
        row
    );

    let beta = json!(["a.yml", "G", "dev", "a: beta", null, null, null, null, "yaml", "192.0.2.1"]);
    assert_eq!(admin.invoke("publishBetaConfig", beta).await, true);
    assert_has(
        &admin.invoke("queryBeta", key.clone()).await,
        &json!({"content": "a: beta", "grayName": "beta"}),
    );
    assert_eq!(admin.invoke("stopBeta", key.clone()).await, true);
    let stopped = admin.send(&json!({"op": "queryBeta", "args": key})).await;
    assert!(stopped["error"].as_str().unwrap().contains("has no beta"), "{stopped}");

    let copies = json!([{"configId": config["id"], "targetDataId": "b.yml"}]);
    assert_eq!(
        admin.invoke("cloneConfig", json!(["public", copies, "ci", "ABORT"])).await["succCount"],
        1
    );
    let poll = cluster[1].hold(&entry("b.yml", Some("a: 配置"))).await;
    let listeners = admin.invoke("getListeners", json!(["b.yml", "G", "public", true])).await;
    assert_eq!(listeners["listenersStatus"], json!({"127.0.0.1": md5("a: 配置")}));
    let listened =
        admin.invoke("getAllSubClientConfigByIp", json!(["127.0.0.1", true, "", true])).await;
    assert_eq!(listened["listenersStatus"], json!({"b.yml+G+public": md5("a: 配置")}));

    assert_eq!(admin.invoke("deleteConfig", json!(["b.yml", "G", "public"])).await, true);
    assert_eq!(in_time("the poll ends", poll).await.unwrap().ok(), "b.yml%02G%01\n");
    assert_eq!(admin.invoke("deleteConfigs", json!([[config["id"]]])).await, true);
    assert_eq!(admin.invoke("deleteNamespace", json!(["dev"])).await, true);
    assert_eq!(admin.invoke("checkNamespaceIdExist", json!(["dev"])).await, false);
    assert_eq!(cluster[0].ask("GET /v1/cs/history/configs?tenant=dev", &[]).await.ok(), "[]");
    admin.finish().await;
}
