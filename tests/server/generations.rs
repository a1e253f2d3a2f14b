//! The words and envelopes of v2 and v3, and the context path. What the operations do is tested
//! through v1.

use serde_json::{Value, json};

use crate::harness::{Answer, Client, Node, assert_has, column, md5};

async fn data(node: &Client, line: &str, query: &[(&str, &str)]) -> Value {
    let mut answer = node.ask(line, query).await.json();
    assert_has(&answer, &json!({"code": 0, "message": "success"}));
    answer["data"].take()
}

#[tokio::test]
async fn what_one_generation_writes_the_others_read() {
    let node = Node::alone(&[]).await;
    let v2 = [("dataId", "a"), ("group", "G"), ("namespaceId", "public")];
    let v3 = [("dataId", "a"), ("groupName", "G")];
    let publish = "content=1&type=json&srcUser=ci&configTags=x&encryptedDataKey=k";
    assert_eq!(data(&node, &format!("POST /v2/cs/config?{publish}"), &v2).await, true);
    assert_has(
        &node.show_all("a").await,
        &json!({"content": "1", "createUser": "ci", "configTags": "x"}),
    );
    assert_has(
        &data(&node, "GET /v3/client/cs/config", &v3).await,
        &json!({
            "content": "1", "md5": md5("1"), "contentType": "json", "encryptedDataKey": "k", "beta": false,
        }),
    );

    assert_eq!(data(&node, "POST /v3/admin/cs/config?content=2", &v3).await, true);
    let answer = node.ask("GET /v2/cs/config", &v2).await;
    assert_eq!(answer.header("Content-MD5"), Some(md5("2").as_str()));
    assert_eq!(answer.header("Content-Type"), Some("application/json;charset=UTF-8"));
    assert_eq!(answer.json()["data"], "2");
    let config = data(&node, "GET /v3/admin/cs/config", &v3).await;
    assert_has(&config, &json!({"content": "2", "namespaceId": "public", "groupName": "G"}));

    let bare =
        node.ask("GET /v2/cs/config/searchDetail?config_detail=*2*&tenant=", &[]).await.json();
    assert_eq!(column(&bare["pageItems"], "content"), ["2"]);
    assert_eq!(
        column(&data(&node, "GET /v2/cs/history/configs?namespaceId=", &[]).await, "dataId"),
        ["a"]
    );
    let rows = data(&node, "GET /v2/cs/history/list", &v2).await;
    let nid = rows["pageItems"][0]["id"].as_str().unwrap();
    let row = data(&node, &format!("GET /v2/cs/history?nid={nid}"), &v2).await;
    assert_has(&row, &json!({"content": "1", "opType": "U", "tenant": "public"}));
    let id = config["id"].as_str().unwrap();
    assert_eq!(data(&node, &format!("GET /v2/cs/history/previous?id={id}"), &v2).await, row);
    assert_has(
        &data(&node, &format!("GET /v2/cs/history/detail?nid={nid}"), &v2).await,
        &json!({
            "originalContent": "1", "originalEncryptedDataKey": "k", "updatedContent": "2", "updatedMd5": md5("2"),
        }),
    );

    assert_eq!(data(&node, "DELETE /v2/cs/config", &v2).await, true);
    assert_eq!(node.get("a").await, None);
    let missing = node.ask("GET /v3/client/cs/config", &v3).await.json();
    assert_eq!(missing, json!({"code": 20004, "message": "resource not found", "data": null}));

    for (method, name) in [("POST", "first"), ("PUT", "second")] {
        let namespace = [("namespaceId", "dev"), ("namespaceName", name)];
        assert_eq!(data(&node, &format!("{method} /v2/console/namespace"), &namespace).await, true);
    }
    assert_eq!(
        data(&node, "GET /v2/console/namespace?namespaceId=dev", &[]).await["namespaceShowName"],
        "second"
    );
    assert_eq!(data(&node, "DELETE /v2/console/namespace?namespaceId=dev", &[]).await, true);
    assert_eq!(
        column(&data(&node, "GET /v2/console/namespace/list", &[]).await, "namespace"),
        [""]
    );
    for probe in [
        "/v2/console/health/liveness",
        "/v2/console/health/readiness",
        "/v3/admin/core/state/liveness",
    ] {
        assert_eq!(data(&node, &format!("GET {probe}"), &[]).await, "ok");
    }
}

#[tokio::test]
async fn failures_have_their_status_their_code_and_the_dialects_words() {
    let node = Node::alone(&[]).await;
    node.publish("a", "1").await;
    node.create_namespace("dev").await;
    for tag in 0..10 {
        node.publish_with("a", "1", &[("tag", &tag.to_string())]).await;
    }
    for (line, status, code, cause) in [
        ("GET /v2/cs/config?dataId=b&group=G", 404, 20004, "config data not exist"),
        ("GET /v2/cs/config?group=G", 400, 10000, "dataId"),
        ("POST /v2/cs/config?dataId=a&group=G&content=+", 400, 10000, "content"),
        ("POST /v2/cs/config?dataId=a&group=G&content=2&casMd5=other", 500, 20005, "Cas publish"),
        ("POST /v2/cs/config?dataId=a&group=G&content=2&tag=10", 400, 20010, "variants"),
        ("GET /v2/cs/config?dataId=a&group=G&namespaceId=a/b", 400, 20002, "invalid namespaceId"),
        ("GET /v2/cs/history?dataId=a&group=G&nid=1", 404, 20004, "no row"),
        ("POST /v2/console/namespace?namespaceId=a.b&namespaceName=n", 400, 22000, "namespaceId"),
        ("POST /v2/console/namespace?namespaceId=dev&namespaceName=n", 400, 22000, "exists"),
        ("GET /v2/console/namespace?namespaceId=other", 404, 22001, "other"),
        ("GET /v3/admin/cs/config?dataId=a", 400, 10000, "invalid groupName"),
        ("GET /v3/admin/cs/config?dataId=b&groupName=G", 404, 20004, "public/G/b"),
        ("GET /v3/admin/cs/config/list?pageSize=-1", 400, 20002, "pageSize"),
        ("PUT /v3/admin/core/namespace?namespaceId=other&namespaceName=n", 404, 22001, "other"),
    ] {
        let answer = node.ask(line, &[]).await;
        answer.assert_refused(status, cause);
        assert_eq!(answer.header("Content-Type"), Some("application/json;charset=UTF-8"));
        assert_eq!(serde_json::from_str::<Value>(&answer.body).unwrap()["code"], code, "{line}");
    }
    let as_json = node.asking("POST /v2/cs/config", &[]).json(&json!({"dataId": "a"}));
    Answer::to(as_json).await.assert_refused(400, r#""code":20003"#);
}

#[tokio::test]
async fn the_context_path_moves_nacoss_routes() {
    for (flag, context) in [("--context-path=config/", "/config"), ("--context-path=/", "")] {
        let mut node = Node::new(&[flag]);
        node.start();
        node.wait_for_log("serving requests").await;
        let publish = format!("{context}/v1/cs/configs?dataId=a&group=G&content=1");
        assert_eq!(Answer::to(node.request(reqwest::Method::POST, &publish)).await.ok(), "true");
        let read = node.fetch(&format!("{context}/v2/cs/config?dataId=a&group=G")).await;
        assert_eq!(read.json()["data"], "1");
        node.fetch(&format!("{context}/actuator/prometheus")).await.ok();
        Answer::to(node.reading("a")).await.assert_refused(501, "no route");
        assert_eq!(node.fetch("/nacos/serverlist").await.ok(), format!("{}\n", node.address));
        node.command(&["status"]).await.ok();
    }
}
