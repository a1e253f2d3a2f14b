use futures::future::join_all;
use serde_json::{Value, json};

use crate::harness::{Answer, Client, Cluster, Node, assert_has, column, entry, md5, put, remove};

fn guarded(mut change: Value, if_md5: &str) -> Value {
    change["ifMd5"] = if_md5.into();
    change
}

#[tokio::test]
async fn a_release_is_one_entry_and_wakes_a_poll_once_with_all_its_keys() {
    let cluster = Cluster::start(&[]).await;
    cluster[0].release(&[put("a", "1"), put("b", "1"), put("c", "1")]).await;
    let entries = ["a", "b", "c"].map(|name| entry(name, Some("1"))).concat() + &entry("d", None);
    let poll = cluster[1].hold(&entries).await;

    let before = cluster[1].status().await["applied_index"].as_u64().unwrap();
    let revision =
        cluster[2].release(&[put("a", "2"), remove("b"), put("c", "1"), put("d", "2")]).await;
    assert_eq!(revision, before + 1);
    assert_eq!(poll.await.unwrap().ok().trim(), "a%02G%01b%02G%01d%02G%01");
    for node in cluster.iter() {
        assert_eq!([node.get("a").await, node.get("b").await], [Some("2".into()), None]);
    }
}

#[tokio::test]
async fn failed_conditions_are_all_listed_and_nothing_is_applied() {
    let node = Node::alone(&[]).await;
    node.release(&[put("a", "1"), put("b", "1"), put("c", "1")]).await;
    let refused = node
        .try_release(&[
            guarded(put("a", "2"), &md5("1")),
            guarded(put("b", "2"), ""),
            guarded(remove("c"), &md5("0")),
            guarded(put("d", "2"), &md5("1")),
            guarded(put("e", "2"), ""),
        ])
        .await;
    let conflicts = refused.problem(409)["conflicts"].take();
    assert_eq!(column(&conflicts, "dataId"), ["b", "c", "d"]);
    assert_eq!(column(&conflicts, "actualMd5"), [md5("1"), md5("1"), String::new()]);
    assert_eq!([node.get("a").await, node.get("e").await], [Some("1".into()), None]);

    let race = |n: usize| [guarded(put("a", &format!("by {n}")), &md5("1").to_uppercase())];
    let answers = join_all((0..8).map(async |n| node.try_release(&race(n)).await.status)).await;
    assert_eq!(answers.iter().filter(|status| **status == 200).count(), 1, "{answers:?}");
}

async fn keyed(node: &Client, key: &str, content: &str) -> Answer {
    let body = json!({ "changes": [guarded(put("a", content), "")] });
    Answer::to(node.posting("releases", &body).header("Idempotency-Key", key)).await
}

#[tokio::test]
async fn a_repeat_gets_the_first_answer_on_any_node_and_after_a_restart() {
    let mut cluster = Cluster::start(&[]).await;
    let tries =
        join_all(cluster.iter().map(async |node| keyed(node, "k", "1").await.revision())).await;
    assert_eq!(tries, [tries[0]; 3]);
    cluster[0].publish("a", "later").await;
    cluster.iter_mut().for_each(Node::kill);
    cluster.start_all().await;

    assert_eq!(keyed(&cluster[1], "k", "1").await.revision(), tries[0]);
    keyed(&cluster[1], "k", "2").await.assert_refused(422, "another request");
    keyed(&cluster[1], "other", "1").await.assert_refused(409, "public/G/a");
    assert_eq!(cluster[2].history("a").await.len(), 2);
    cluster[0].command(&["verify"]).await.ok();
}

#[tokio::test]
async fn details_that_are_left_out_stay() {
    let node = Node::alone(&[]).await;
    node.publish_with("a", "{}", &[("type", "json"), ("desc", "why"), ("appName", "shop")]).await;
    node.release(&[put("a", "[]"), put("b.YML", "b: 1"), put("c.toml", "c = 1")]).await;
    assert_has(
        &node.show_all("a").await,
        &json!({ "type": "json", "desc": "why", "appName": "shop" }),
    );
    assert_eq!(
        [&node.show_all("b.YML").await["type"], &node.show_all("c.toml").await["type"]],
        ["yaml", "toml"]
    );

    node.release(&[
        json!({ "group": "G", "dataId": "a", "content": "x", "type": " Text", "description": "" }),
    ])
    .await;
    let shown = node.look("config?group=G&dataId=a").await.json();
    assert_has(
        &shown,
        &json!({ "type": "text", "description": null, "appName": "shop", "content": "x" }),
    );
}

#[tokio::test]
async fn what_is_wrong_or_too_large_is_refused_whole() {
    let node = Node::alone(&[]).await;
    let before = node.status().await["applied_index"].take();
    let many = |count: usize, content: &str| {
        Vec::from_iter((0..count).map(|n| put(&format!("c{n}"), content)))
    };
    for (changes, status, cause) in [
        (vec![], 400, "there are none"),
        (vec![put("a", "1"), remove("a")], 400, "public/G/a is in it twice"),
        (vec![put("a", "1"), put("b", " \n")], 400, "public/G/b has an invalid content"),
        (vec![put("a", "1"), put("b/c", "1")], 400, "changes[1] has an invalid dataId"),
        (vec![json!({ "dataId": "a" })], 400, "give either"),
        (vec![json!({ "dataId": "a", "content": "1", "ifMD5": "" })], 400, "unknown field `ifMD5`"),
        (vec![json!({ "dataId": "a", "content": "1", "type": "ini" })], 400, "invalid type"),
        (vec![json!({ "dataId": "a", "content": "1", "beta": true })], 400, "invalid betaIps"),
        (vec![guarded(put("a", "1"), "abc")], 400, "32 hex digits"),
        (many(5001, "1"), 413, "more than 5000 changes"),
        (many(21, &"x".repeat(1 << 20)), 413, "over 20971520 bytes"),
    ] {
        node.try_release(&changes).await.assert_refused(status, cause);
    }
    assert_eq!(node.status().await["applied_index"], before);

    node.release(&many(5000, "1")).await;
    let saved_on_windows =
        format!("\u{feff}{}\r\n", json!({ "changes": [{ "dataId": "a", "content": "1" }] }));
    Answer::to(node.posting("releases", &Value::Null).body(saved_on_windows)).await.ok();
    assert_eq!(node.look("config?dataId=a").await.json()["group"], "DEFAULT_GROUP");
    assert_eq!(node.look("configs?limit=1").await.json()["total"], 5001);
}

#[tokio::test]
async fn a_promoted_beta_wakes_everybody_but_its_own_clients() {
    let node = Node::alone(&[]).await;
    node.publish_with("a", "old", &[("desc", "why")]).await;
    node.release(&[
        json!({ "group": "G", "dataId": "a", "content": "new", "betaIps": ["10.0.0.1"] }),
    ])
    .await;
    let entries = entry("a", Some("new")) + &entry("end", None);
    let tester =
        node.hold_request(node.polling(&entries).header("X-Forwarded-For", "10.0.0.1")).await;
    let other = node.hold(&entry("a", Some("old"))).await;

    let promote = async |md5: String| {
        node.post("config/promote", json!({ "group": "G", "dataId": "a", "ifMd5": md5 })).await
    };
    promote(md5("old")).await.assert_refused(409, "public/G/a");
    let revision = promote(md5("new")).await.revision();
    assert_eq!(other.await.unwrap().ok().trim(), "a%02G%01");
    node.publish("end", "1").await;
    assert_eq!(tester.await.unwrap().ok().trim(), "end%02G%01");
    assert_has(&node.show_all("a").await, &json!({ "content": "new", "desc": "why" }));
    promote(md5("new")).await.assert_refused(404, "has no beta");

    node.post(&format!("releases/{revision}/rollback"), json!({})).await.ok();
    assert_eq!(node.get("a").await.unwrap(), "old");
    assert_eq!(
        node.look("config?group=G&dataId=a&beta=true").await.json()["betaIps"],
        json!(["10.0.0.1"])
    );
}
