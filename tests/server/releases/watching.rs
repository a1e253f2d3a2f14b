use reqwest::Method;
use serde_json::json;

use crate::harness::{Cluster, Events, Node, assert_has, column, md5, put, remove, until};

#[tokio::test]
async fn a_watch_has_each_matching_release_once_and_resumes_on_another_node() {
    let mut cluster = Cluster::start(&[]).await;
    cluster[0].publish("a0", "before").await;
    let mut events = cluster[0].watch("dataId=a*").await;
    cluster[1].publish_with("a1", "elsewhere", &[("tenant", "dev")]).await;
    let body = json!({ "message": "two\nlines", "changes": [put("a1", "1"), put("b", "1"), remove("a0")] });
    let revision = cluster[1].post("releases", body).await.revision();
    let first = events.release().await;
    assert_has(&first, &json!({ "revision": revision, "message": "two\nlines" }));
    assert_eq!(column(&first["changes"], "dataId"), ["a1", "a0"]);
    assert_eq!(first["changes"][0]["md5"], md5("1"));

    cluster[0].stop().await;
    assert_eq!(
        events.next().await,
        ("error".into(), json!({ "error": "this node is shutting down", "code": "unavailable" }))
    );
    // More than one read of the store takes, with its end in the middle of a release.
    let seven =
        |n: usize| Vec::from_iter((0..7).map(|key| put(&format!("a{key}"), &n.to_string())));
    let mut expected = Vec::new();
    for n in 0..40 {
        expected.push(cluster[1].release(&seven(n)).await);
    }
    let resuming = cluster[2].request(Method::GET, "/quorate/v1/watch?dataId=a*&after=0");
    let mut events = Events::of(resuming.header("Last-Event-ID", revision)).await;
    expected.push(cluster[1].release(&seven(40)).await);
    for revision in expected {
        assert_has(&events.release().await, &json!({ "revision": revision, "changeCount": 7 }));
    }
}

#[tokio::test]
async fn a_revision_that_is_forgotten_or_has_not_come_is_refused() {
    let mut node = Node::new(&["--audit-age=30d", "--history-interval=100ms"]);
    node.set_clock("-40d");
    node.start();
    node.wait_until_ready().await;
    let old = node.release(&[put("a", "1")]).await;
    assert_eq!(node.watch("after=0").await.release().await["revision"], old);
    node.stop().await;
    node.set_clock("+0");
    node.start();
    node.wait_until_ready().await;

    until("it is forgotten", || async {
        node.look(&format!("releases/{old}")).await.status == 410
    })
    .await;
    let snapshot = node.look("snapshot").await;
    let new = node.release(&[put("a", "2")]).await;
    node.look(&format!("watch?after={}", old - 1)).await.assert_refused(410, "too old");
    for after in [&old.to_string(), snapshot.header("Quorate-Revision").unwrap()] {
        assert_eq!(node.watch(&format!("after={after}")).await.release().await["revision"], new);
    }
    node.look(&format!("watch?after={}", new + 99))
        .await
        .assert_refused(400, "this cluster is only at");
    node.look("watch?after=soon").await.assert_refused(400, "after");
}

#[tokio::test]
async fn a_node_without_a_quorum_ends_its_watches() {
    let mut cluster = Cluster::start(&[]).await;
    let mut events = cluster[0].watch("").await;
    cluster[1..].iter_mut().for_each(Node::kill);
    let (kind, data) = events.next().await;
    assert!(kind == "error" && data["error"].as_str().unwrap().contains("no quorum"), "{data}");
}
