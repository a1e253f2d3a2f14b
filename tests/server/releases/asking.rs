//! What a caller can find out before it publishes, and about the cluster.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{AUTH, Answer, Cluster, Node, assert_has, entry, until};

#[tokio::test]
async fn a_content_is_checked_without_being_published() {
    let node = Node::alone(&[]).await;
    let check = async |sample: Value| {
        let request = node.request(Method::POST, "/quorate/v1/check").json(&sample);
        Answer::to(request).await.json()["syntaxErrors"].take()
    };
    let flaws = check(json!({ "dataId": "a.yml", "content": "a: 1\na: 2" })).await;
    assert_has(&flaws[0], &json!({ "line": 2, "column": 1 }));
    let as_text = json!({ "dataId": "a.yml", "type": "text", "content": "a: 1\na: 2" });
    assert_eq!(check(as_text).await, json!([]));
    assert_eq!(node.status().await["configs"], 0);
}

#[tokio::test]
async fn a_caller_is_told_what_it_may_write() {
    let node = Node::alone(&AUTH).await;
    let grants = [("dev:*:*", "r"), ("dev:G:config/a", "w"), ("prod:*:*", "r")];
    let user = node.as_admin().await.create_user("ann", &grants).await;
    for (query, may_write) in
        [("dev", true), ("prod", false), ("dev&group=G&dataId=a", true), ("dev&dataId=a", false)]
    {
        let rights = user.look(&format!("rights?namespace={query}")).await.json();
        assert_has(&rights, &json!({ "admin": false, "mayWrite": may_write }));
    }
    for (namespace, may_read) in [("prod", true), ("public", false)] {
        let rights = user.look(&format!("rights?namespace={namespace}")).await.json();
        assert_has(&rights, &json!({ "mayReadConfigs": may_read, "mayReadServices": may_read }));
    }
}

#[tokio::test]
async fn each_member_gives_an_account_of_itself_with_or_without_a_quorum() {
    let mut cluster = Cluster::start(&[]).await;
    let _poll = cluster[1].hold(&entry("a", None)).await;
    let nodes = cluster[0].look("cluster").await.json();
    let nodes = nodes.as_array().unwrap();
    assert_eq!(nodes.iter().filter(|it| it["vitals"]["leads"] == true).count(), 1);
    for node in nodes {
        assert_eq!(node["vitals"]["polls"], u64::from(node["node"] == cluster[1].address));
    }

    cluster[1..].iter_mut().for_each(Node::kill);
    until("only this node is left, and says why it refuses", || async {
        let nodes = cluster[0].look("cluster?consistency=stale").await.json();
        let troubles =
            nodes.as_array().unwrap().iter().filter_map(|it| it["vitals"]["trouble"].as_str());
        matches!(Vec::from_iter(troubles)[..], [only] if only.contains("no quorum"))
    })
    .await;
}
