//! Searches as people type them, and reading any variant.

use serde_json::json;

use crate::harness::{Node, assert_has, column, put};

#[tokio::test]
async fn a_search_of_configs_ignores_case_only_if_it_is_asked_to() {
    let node = Node::alone(&[]).await;
    let tagged =
        json!({ "dataId": "Trips", "content": "to Zanzibar", "tags": "EU,x", "appName": "Shop" });
    node.release(&[tagged, put("other", "1")]).await;
    for query in
        ["content=*zanzibar*", "dataId=trips", "group=default_group", "tag=eu", "appName=sh*"]
    {
        assert_eq!(node.look(&format!("configs?{query}")).await.json()["total"], 0, "{query}");
        let found = node.look(&format!("configs?{query}&ignoreCase=true")).await.json();
        assert_eq!(column(&found["configs"], "dataId"), ["Trips"], "{query}");
    }
}

#[tokio::test]
async fn releases_and_histories_are_searched_by_message_and_name() {
    let node = Node::alone(&[]).await;
    for (message, names) in [
        ("Move the DB", &["a", "b"][..]),
        ("one", &["a"]),
        ("two", &["a", "db.yml", "z"]),
        ("three", &["a"]),
    ] {
        let changes: Vec<_> = names.iter().map(|name| put(name, message)).collect();
        node.post("releases", json!({ "message": message, "changes": changes })).await.revision();
    }

    let first = node.look("releases?search=Db&limit=1").await.json();
    assert_has(&first["releases"][0], &json!({ "message": "two", "changeCount": 3 }));
    let rest = node.look(&format!("releases?search=Db&before={}", first["next"])).await.json();
    assert_eq!(column(&rest["releases"], "message"), ["Move the DB"]);
    assert_eq!(node.look("releases?search=nothing").await.json()["releases"], json!([]));

    let history = node.look("config/history?group=G&dataId=a&search=T&offset=1").await.json();
    assert_eq!(column(&history["changes"], "message"), ["two", "Move the DB"]);
    assert_eq!(history["total"], 3);
}

#[tokio::test]
async fn a_tagged_variant_is_read_as_it_is_and_as_it_was() {
    let node = Node::alone(&[]).await;
    node.publish_with("a", "first", &[("tag", "eu")]).await;
    let path = "config?group=G&dataId=a&variant=tag+eu";
    let revision = node.look(path).await.json()["revision"].take();
    node.publish_with("a", "second", &[("tag", "eu")]).await;

    assert_eq!(node.look(path).await.json()["content"], "second");
    assert_eq!(node.look(&format!("{path}&revision={revision}")).await.json()["content"], "first");
    assert_eq!(node.look(&format!("{path}&brief=true")).await.json().get("content"), None);
    node.look("config?group=G&dataId=a&variant=tag+us").await.assert_refused(404, "has no tag us");
    node.look("config?group=G&dataId=a&variant=eu").await.assert_refused(400, "invalid variant");
}
