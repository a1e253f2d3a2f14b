//! A rollout and `--wait` are never complete too early, and name the listeners that they leave out.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Answer, Client, Cluster, Node, Sdk, assert_has, column, entry, put};

async fn rollout(node: &Client, revision: u64) -> Value {
    node.look(&format!("releases/{revision}/rollout")).await.json()
}

/// Changes the config from 1 to 2, and wakes a client that never comes back.
async fn lose_a_client(node: &Client, data_id: &str) -> u64 {
    node.publish(data_id, "1").await;
    let poll = node.hold(&entry(data_id, Some("1"))).await;
    let revision = node.release(&[put(data_id, "2")]).await;
    poll.await.unwrap().ok();
    revision
}

#[tokio::test]
async fn wait_names_the_variants_that_shield_listeners_and_counts_those() {
    let node = Node::alone(&[]).await;
    node.publish("a", "1").await;
    node.publish_beta("a", "beta", "10.0.0.1").await;
    node.publish_with("a", "blue", &[("tag", "blue")]).await;
    let poll = |content| node.polling(&entry("a", Some(content)));
    let _tester = node.hold_request(poll("beta").header("X-Forwarded-For", "10.0.0.1")).await;
    let _tagged = node.hold_request(poll("blue").header("Vipserver-Tag", "blue")).await;
    let tester = Sdk::connect(&node, "10.0.0.1", json!({})).await.unwrap();
    assert!(tester.listen(&[("a", Some("beta"))]).await.is_empty());

    let outcome = node.command(&["put", "G/a", "--content=2", "--wait", "--json"]).await;
    for line in [
        "the beta of G/a keeps this release from 2 listeners",
        "the tag blue of G/a keeps this release from 1 listener",
        "0 listeners confirmed",
    ] {
        assert!(outcome.errors.contains(line), "{line:?} is not in {:?}", outcome.errors);
    }
    let reach = rollout(&node, outcome.json()["revision"].as_u64().unwrap()).await;
    assert_eq!(reach["listeners"], 0);
    assert_has(&reach["shielded"][0], &json!({ "dataId": "a", "variant": "beta", "count": 2 }));
    assert_has(&reach["shielded"][1], &json!({ "variant": "tag blue", "count": 1 }));
}

#[tokio::test]
async fn list_and_get_show_variants_even_without_a_main_content() {
    let node = Node::alone(&[]).await;
    node.publish("a", "1").await;
    let beta = json!({ "group": "G", "dataId": "a", "content": "2", "betaIps": ["10.0.0.1"] });
    let began = node.release(&[beta]).await;
    node.publish_with("only-gray", "blue", &[("tag", "blue")]).await;

    let shown = node.command(&["get", "G/a", "--json"]).await.json();
    assert_has(&shown, &json!({ "content": "1", "variants": { "beta": began } }));
    let page = node.look("configs").await.json();
    assert_eq!(page["configs"][0]["variants"], shown["variants"]);
    assert_eq!(column(&page["variantsOnly"], "dataId"), ["only-gray"]);
    let listed = node.command(&["list"]).await;
    assert!(listed.errors.contains("G/only-gray (tag blue) is served"), "{}", listed.errors);
    let table = listed.ok();
    assert!(table.ends_with(" beta\n"), "{table}");
}

#[tokio::test]
async fn the_poll_of_another_application_at_that_address_stands_in_for_nobody() {
    let node = Node::alone(&[]).await;
    let current = |data_id| entry(data_id, Some("2"));
    for (data_id, poll) in [
        ("a", node.polling(&[current("a"), entry("other", None)].concat())),
        ("b", node.polling(&current("b")).header("Client-AppName", "another")),
        ("c", node.polling(&current("c")).header("User-Agent", "another")),
    ] {
        let revision = lose_a_client(&node, data_id).await;
        let _held = node.hold_request(poll).await;
        let reach = rollout(&node, revision).await;
        assert_has(&reach, &json!({ "listeners": 2, "confirmed": 1, "complete": false }));
        assert_eq!(column(&reach["pending"], "dataId"), [data_id]);
    }
}

#[tokio::test]
async fn nor_does_that_of_a_twin_which_was_between_two_polls() {
    let node = Node::alone(&[]).await;
    let revision = lose_a_client(&node, "a").await;
    assert_eq!(Answer::to(node.polling(&entry("a", Some("1")))).await.ok(), "a%02G%01\n");
    let _twin = node.hold(&entry("a", Some("2"))).await;
    let half = json!({ "listeners": 2, "confirmed": 1, "complete": false });
    assert_has(&rollout(&node, revision).await, &half);

    let _back = node.hold(&entry("a", Some("2"))).await;
    assert_has(&rollout(&node, revision).await, &json!({ "confirmed": 2, "complete": true }));
}

#[tokio::test]
async fn wait_does_not_succeed_while_a_frozen_node_holds_a_listener() {
    let cluster = Cluster::start(&[]).await;
    let [leader, frozen, _] = cluster.roles().await.map(|position| &cluster[position]);
    let client = frozen.sdk().await;
    client.listen(&[("a", None)]).await;
    frozen.signal(Signal::STOP);

    // For longer than a dead node is waited for.
    let words = ["put", "G/a", "--content=1", "--wait", "--timeout=11s", "--json"];
    let output = leader.command(&words).await.exited(9, &format!("{} are missing", frozen.address));
    let published: Value = serde_json::from_str(&output).unwrap();
    assert_has(
        &rollout(leader, published["revision"].as_u64().unwrap()).await,
        &json!({ "complete": false, "unanswered": [frozen.address], "down": [] }),
    );
}

#[tokio::test]
async fn wait_succeeds_without_a_dead_node_and_names_it() {
    let mut cluster = Cluster::start(&[]).await;
    let [leader, dead, other] = cluster.roles().await;
    cluster[dead].kill();
    let mut client = cluster[other].sdk().await;
    client.listen(&[("a", None)]).await;

    let take_the_change = async {
        assert_eq!(client.change().await, "a");
        client.listen(&[("a", Some("1"))]).await;
    };
    let words = ["put", "G/a", "--content=1", "--wait", "--json"];
    let (outcome, ()) = tokio::join!(cluster[leader].command(&words), take_the_change);
    let dead = &cluster[dead].address;
    let ending = format!("the listeners of {dead} could not be counted\n1 listener confirmed\n");
    assert!(outcome.errors.ends_with(&ending), "{}", outcome.errors);
    assert_has(
        &rollout(&cluster[leader], outcome.json()["revision"].as_u64().unwrap()).await,
        &json!({ "confirmed": 1, "complete": false, "unanswered": [dead], "down": [dead] }),
    );
}
