//! Listing, diffing and rolling back.

use serde_json::{Value, json};

use crate::harness::{Answer, Client, Node, assert_has, column, md5, put, remove, until};

async fn roll_back(node: &Client, revision: u64, body: Value) -> Answer {
    node.post(&format!("releases/{revision}/rollback"), body).await
}

async fn contents(node: &Client) -> Vec<String> {
    let lines = node.look("snapshot").await.ok();
    let show = |config: Value| {
        format!("{}={}", config["dataId"].as_str().unwrap(), config["content"].as_str().unwrap())
    };
    lines.lines().map(|line| show(serde_json::from_str(line).unwrap())).collect()
}

#[tokio::test]
async fn a_preview_names_what_a_rollback_would_overwrite_and_changes_nothing() {
    let node = Node::alone(&[]).await;
    let revision = node.release(&[put("a", "1"), put("b", "1")]).await;
    node.publish("b", "later").await;

    let preview = node.look(&format!("releases/{revision}/rollback")).await.json();
    assert_eq!(column(&preview["conflicts"], "dataId"), ["b"]);
    roll_back(&node, revision, json!({ "force": true })).await.problem(409);
    assert_eq!(contents(&node).await, ["a=1", "b=later"]);

    let forced = json!({ "force": true, "upToRevision": preview["revision"] });
    roll_back(&node, revision, forced).await.revision();
    assert_eq!(contents(&node).await, [""; 0]);
}

#[tokio::test]
async fn releases_and_plain_publishes_are_listed_and_diffed_alike() {
    let node = Node::alone(&[]).await;
    node.publish("a", "x\ny\n").await;
    node.publish_with("a", "1", &[("tenant", "dev")]).await;
    let many: Vec<_> = (0..25).map(|n| put(&format!("c{n:02}"), "1")).collect();
    node.release(&many).await;
    let body = json!({ "message": "why", "changes": [put("a", "x\nz\n"), remove("c00")] });
    let revision = node.post("releases", body).await.revision();

    let page = node.look("releases?namespace=public&limit=2").await.json();
    assert_has(
        &page["releases"][0],
        &json!({ "revision": revision, "message": "why", "changeCount": 2 }),
    );
    assert_eq!(column(&page["releases"][0]["changes"], "action"), ["publish", "delete"]);
    assert_eq!(page["releases"][1]["changeCount"], 25);
    assert_eq!(
        column(&page["releases"][1]["changes"], "dataId"),
        column(&many[..20].into(), "dataId")
    );
    let rest =
        node.look(&format!("releases?namespace=public&before={}", page["next"])).await.json();
    assert_eq!(column(&rest["releases"], "message"), [""]);
    assert_eq!(node.look("releases").await.json()["releases"].as_array().unwrap().len(), 4);

    let changes = node.look(&format!("releases/{revision}/diff")).await.json()["changes"].take();
    assert_has(
        &changes[0],
        &json!({ "md5": md5("x\nz\n"), "previousRevision": rest["releases"][0]["revision"], "diff": "@@ -1,2 +1,2 @@\n x\n-y\n+z\n" }),
    );
    let history = node.look("config/history?group=G&dataId=a").await.json();
    assert_eq!(column(&history["changes"], "message"), ["why", ""]);
    for absent in [0, 1, revision + 1, u64::MAX] {
        node.look(&format!("releases/{absent}")).await.assert_refused(404, "has changed no config");
    }
    node.look("releases/last").await.assert_refused(400, "invalid revision");
}

#[tokio::test]
async fn a_rollback_is_a_release_and_overwrites_nothing_unless_forced() {
    let node = Node::alone(&[]).await;
    node.publish_with("a", "1", &[("desc", "first"), ("type", "yaml")]).await;
    node.publish("b", "1").await;
    node.publish_beta("b", "beta", "10.0.0.1").await;
    let typed =
        json!({ "group": "G", "dataId": "a", "content": "2", "type": "json", "appName": "new" });
    let revision = node.release(&[typed, remove("b"), put("c", "2")]).await;

    let undone = roll_back(&node, revision, json!({ "message": "oops" })).await.revision();
    assert_eq!(contents(&node).await, ["a=1", "b=1"]);
    assert_has(
        &node.show_all("a").await,
        &json!({ "desc": "first", "type": "yaml", "appName": "" }),
    );
    assert_eq!(node.look("config?group=G&dataId=b&beta=true").await.json()["content"], "beta");
    assert_has(
        &node.look(&format!("releases/{undone}")).await.json(),
        &json!({ "undoes": revision, "message": "oops" }),
    );

    let without_a_body =
        node.posting(&format!("releases/{undone}/rollback"), &Value::Null).body("");
    Answer::to(without_a_body).await.ok();
    node.publish("c", "3").await;
    let conflicts = roll_back(&node, revision, json!({})).await.problem(409)["conflicts"].take();
    assert_eq!(column(&conflicts, "dataId"), ["c"]);
    assert_eq!(contents(&node).await, ["a=2", "c=3"]);
    roll_back(&node, revision, json!({ "force": true })).await.ok();
    assert_eq!(contents(&node).await, ["a=1", "b=1"]);
}

#[tokio::test]
async fn any_kept_version_can_come_back_and_a_forgotten_one_is_said_to_be() {
    let node = Node::alone(&["--history-changes=5", "--history-interval=100ms"]).await;
    let mut revisions = Vec::new();
    for n in 0..8 {
        revisions.push(node.release(&[put("a", &n.to_string()), put(&format!("b{n}"), "1")]).await);
    }
    let kept = || async { node.look("config/history?group=G&dataId=a").await.json()["total"] == 5 };
    until("the oldest are forgotten", kept).await;
    roll_back(&node, revisions[2], json!({ "force": true })).await.assert_refused(410, "too old");
    assert_eq!(node.get("b2").await.unwrap(), "1");

    let restore = async |data_id, revision| {
        node.post(
            "config/restore",
            json!({ "group": "G", "dataId": data_id, "revision": revision }),
        )
        .await
    };
    restore("a", revisions[1]).await.assert_refused(404, "no version of revision");
    // The oldest change that is kept has replaced this one.
    restore("a", revisions[2]).await.ok();
    node.delete("b0").await;
    restore("b0", revisions[0]).await.ok();
    assert_eq!(contents(&node).await[..2], ["a=2", "b0=1"]);
}
