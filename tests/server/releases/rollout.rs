use serde_json::{Value, json};

use crate::harness::{Client, Cluster, Node, assert_has, column, entry, md5, put, until};

async fn rollout(node: &Client, revision: u64) -> Value {
    node.look(&format!("releases/{revision}/rollout")).await.json()
}

#[tokio::test]
async fn listeners_of_both_kinds_are_pending_until_they_come_with_the_new_md5() {
    let mut cluster = Cluster::start(&[]).await;
    cluster[0].release(&[put("a", "1"), put("b", "1")]).await;
    let polls = [
        cluster[1].hold(&entry("a", Some("1"))).await,
        cluster[1].hold(&entry("a", Some("1"))).await,
    ];
    let mut sdk = cluster[2].sdk().await;
    sdk.listen(&[("b", Some("1")), ("other", None)]).await;

    let revision = cluster[0].release(&[put("a", "2"), put("b", "2")]).await;
    for poll in polls {
        poll.await.unwrap().ok();
    }
    sdk.change().await;
    let none = rollout(&cluster[0], revision).await;
    assert_has(&none, &json!({ "listeners": 3, "confirmed": 0, "complete": false }));
    assert_has(
        &none["pending"][0],
        &json!({ "dataId": "a", "protocol": "http", "count": 2, "md5": md5("1"), "node": cluster[1].address }),
    );
    assert_has(
        &none["pending"][1],
        &json!({ "dataId": "b", "protocol": "grpc", "count": 1, "address": "127.0.0.1" }),
    );

    // Not where it was woken.
    let _first = cluster[0].hold(&entry("a", Some("2"))).await;
    sdk.listen(&[("b", Some("2"))]).await;
    let most = rollout(&cluster[2], revision).await;
    assert_has(&most, &json!({ "listeners": 3, "confirmed": 2, "complete": false }));
    assert_eq!(column(&most["pending"], "dataId"), ["a"]);

    let _second = cluster[0].hold(&entry("a", Some("2"))).await;
    assert_has(
        &rollout(&cluster[1], revision).await,
        &json!({ "listeners": 3, "confirmed": 3, "complete": true }),
    );
    cluster[1].stop().await;
    until("a node is missed", || async { cluster[0].is_ready().await }).await;
    assert_has(
        &rollout(&cluster[0], revision).await,
        &json!({ "complete": false, "unanswered": [cluster[1].address] }),
    );
}

#[tokio::test]
async fn a_beta_and_the_main_content_each_count_their_own_clients() {
    let node = Node::alone(&[]).await;
    let main = node.release(&[put("a", "1")]).await;
    let by_tester =
        |content| node.polling(&entry("a", Some(content))).header("X-Forwarded-For", "10.0.0.1");
    let (tester, _other) =
        (node.hold_request(by_tester("1")).await, node.hold(&entry("a", Some("1"))).await);
    let beta = node
        .release(&[json!({ "group": "G", "dataId": "a", "content": "2", "betaIps": ["10.0.0.1"] })])
        .await;
    tester.await.unwrap().ok();
    assert_eq!(column(&rollout(&node, beta).await["pending"], "address"), ["10.0.0.1"]);
    let _tester = node.hold_request(by_tester("2")).await;
    for revision in [main, beta] {
        assert_has(&rollout(&node, revision).await, &json!({ "listeners": 1, "complete": true }));
    }
}

#[tokio::test]
async fn a_client_that_was_between_polls_is_pending_from_its_next_one() {
    let node = Node::alone(&[]).await;
    node.release(&[put("a", "1")]).await;
    let revision = node.release(&[put("a", "2")]).await;
    for _ in 0..2 {
        assert!(node.polling(&entry("a", Some("1"))).send().await.unwrap().status().is_success());
    }
    assert_has(&rollout(&node, revision).await, &json!({ "listeners": 1, "complete": false }));
    let _back = node.hold(&entry("a", Some("2"))).await;
    assert_has(&rollout(&node, revision).await, &json!({ "listeners": 1, "complete": true }));
}
