//! What is remembered of each change, and for how long.

use serde_json::{Value, json};

use crate::harness::{Answer, Client, Cluster, Node, assert_has, column, md5, until};

const KEY: [(&str, &str); 2] = [("dataId", "a"), ("group", "G")];

async fn steps(node: &Client, data_id: &str) -> Vec<String> {
    let text = |row: &Value, field| row[field].as_str().unwrap().to_owned();
    let step = |row| [text(&row, "opType"), text(&row, "content")].join(" ");
    node.history(data_id).await.into_iter().map(step).collect()
}

async fn length(node: &Client, data_id: &str) -> Value {
    let key = [("dataId", data_id), ("group", "G")];
    node.ask("GET /v1/cs/history?search=accurate", &key).await.json()["totalCount"].take()
}

#[tokio::test]
async fn every_change_is_kept_in_nacoss_form_and_outlives_a_delete() {
    let cluster = Cluster::start(&[]).await;
    let first = [("src_user", "ci"), ("appName", "shop"), ("type", "yaml"), ("desc", "first")];
    cluster[0].publish_with("a", "1", &first).await;
    let update = cluster[1].publishing("a", "2").query(&[("src_user", "deploy")]);
    Answer::to(update.header("X-Forwarded-For", "192.0.2.7")).await.ok();
    let config = cluster[2].show_all("a").await;
    cluster[2].publish("a", "2").await;
    Answer::to(cluster[0].publishing("a", "lost").header("casMd5", md5("1"))).await;
    cluster[0].publish("a.other", "a neighbour in the order of keys").await;
    cluster[0].delete("a").await;
    cluster[1].delete("a").await;
    cluster[1].publish("a", "3").await;

    for node in cluster.iter() {
        assert_eq!(steps(node, "a").await, ["I 3", "D 2", "U 2", "U 1", "I 1"]);
    }
    let rows = cluster[2].history("a").await;
    assert!(
        rows.is_sorted_by(|newer, older| newer["revision"].as_u64() > older["revision"].as_u64())
    );
    let row = &rows[3];
    assert_has(
        row,
        &json!({
            "srcUser": "deploy", "srcIp": "192.0.2.7", "md5": md5("1"), "appName": "shop", "lastId": -1,
            "dataId": "a", "group": "G", "tenant": "", "publishType": "formal",
        }),
    );
    let extras: Value = serde_json::from_str(row["extInfo"].as_str().unwrap()).unwrap();
    assert_eq!(extras, json!({"type": "yaml", "c_desc": "first", "src_user": "ci"}));
    let time =
        humantime::parse_rfc3339(&row["createdTime"].as_str().unwrap().replace("+00:00", "Z"));
    let since_epoch = time.unwrap().duration_since(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(config["modifyTime"], since_epoch.as_millis() as u64);

    let node = &cluster[0];
    let page =
        node.ask("GET /v1/cs/history?search=accurate&pageNo=2&pageSize=2", &KEY).await.json();
    assert_has(&page, &json!({"totalCount": 5, "pageNumber": 2, "pagesAvailable": 3}));
    assert_eq!(column(&page["pageItems"], "id"), column(&rows[2..4].into(), "id"));
    assert_eq!(page["pageItems"][0]["content"], json!(null));

    let previous = |config: &Value| {
        format!("GET /v1/cs/history/previous?id={}", config["id"].as_str().unwrap())
    };
    assert_eq!(node.ask(&previous(&config), &KEY).await.json(), rows[1]);
    node.ask(&previous(&node.show_all("a").await), &KEY).await.assert_refused(404, "no row");
    let of_another_key =
        format!("GET /v1/cs/history?dataId=a.other&group=G&nid={}", row["id"].as_str().unwrap());
    node.ask(&of_another_key, &[]).await.assert_refused(404, "no row");
    node.ask("GET /v1/cs/history", &KEY).await.assert_refused(400, "nid");
}

#[tokio::test]
async fn by_count_each_variant_keeps_its_own_last_changes_on_all_replicas() {
    let mut cluster = Cluster::start(&["--history-changes=6", "--history-interval=100ms"]).await;
    let [leader, away, _] = cluster.roles().await;
    cluster[leader].publish("a", "main").await;
    cluster[away].stop().await;
    for number in 1..=20 {
        cluster[leader].publish_beta("a", &number.to_string(), "192.0.2.1").await;
    }
    until("the oldest go", || async { length(&cluster[leader], "a").await == 7 }).await;

    cluster.start_all().await;
    for node in cluster.iter() {
        let kept = ["U 19", "U 18", "U 17", "U 16", "U 15", "U 14", "I main"];
        assert_eq!(steps(node, "a").await, kept);
    }
    assert_has(
        &cluster[away].history("a").await[0],
        &json!({"publishType": "gray", "grayName": "beta"}),
    );
    cluster[away].command(&["verify"]).await.ok();
}

#[tokio::test]
async fn by_age_all_goes_but_the_last_five_changes_of_a_config_that_exists() {
    let mut node = Node::alone(&["--history-interval=100ms"]).await;
    for number in 1..=8 {
        node.publish("a", &number.to_string()).await;
    }
    node.publish("gone", "1").await;
    node.delete("gone").await;

    node.stop().await;
    node.set_clock("+20d");
    node.start();
    node.wait_until_ready().await;
    node.publish("gone-later", "1").await;
    node.delete("gone-later").await;

    node.stop().await;
    node.set_clock("+31d");
    node.start();
    node.wait_until_ready().await;
    until("the old go", || async { length(&node, "gone").await == 0 }).await;
    assert_eq!(steps(&node, "a").await, ["U 7", "U 6", "U 5", "U 4", "U 3"]);
    assert_eq!(steps(&node, "gone-later").await, ["D 1", "I 1"]);
    assert_eq!(node.get("a").await.unwrap(), "8");
}

#[tokio::test]
async fn heavy_writing_does_not_wait_for_the_interval() {
    let flags = ["--history-changes=6", "--history-interval=1h", "--raft-log-size=1MiB"];
    let node = Node::alone(&flags).await;
    for number in 1..=8 {
        node.publish("a", &number.to_string()).await;
    }
    assert_eq!(length(&node, "a").await, 8);
    for number in 1..=16 {
        node.publish(&format!("large-{number}"), &"x".repeat(256 << 10)).await;
    }
    until("the oldest go", || async { length(&node, "a").await == 6 }).await;
}
