use serde_json::json;

use crate::harness::{Answer, Client, Cluster, assert_has, column};

async fn ask(node: &Client, method: &str, query: &[(&str, &str)]) -> Answer {
    node.ask(&format!("{method} /v1/console/namespaces"), query).await
}

#[tokio::test]
async fn namespaces_are_created_counted_edited_and_deleted() {
    let mut cluster = Cluster::start(&[]).await;
    let create =
        |id| [("customNamespaceId", id), ("namespaceName", "开发 <&>"), ("namespaceDesc", "first")];
    let dev = create("dev");
    let racers = cluster.iter().map(|node| async { ask(node, "POST", &dev).await.ok() });
    let mut answers = futures::future::join_all(racers).await;
    answers.sort();
    assert_eq!(answers, ["false", "false", "true"]);
    let too_long = "a".repeat(129);
    for impossible in ["public", "a b", "a/b", &too_long] {
        assert_eq!(ask(&cluster[0], "POST", &create(impossible)).await.ok(), "false");
    }
    ask(&cluster[0], "POST", &create("x")[..1]).await.assert_refused(400, "namespaceName");

    for (data_id, tenant) in
        [("a", "dev"), ("b", "dev"), ("a", "dev-2"), ("a", ""), ("b", "public")]
    {
        cluster[1].publish_with(data_id, "x", &[("tenant", tenant)]).await;
    }
    cluster[1].publish_with("only-gray", "x", &[("tenant", "dev"), ("tag", "blue")]).await;
    cluster[1].delete("b").await;
    let edit = |id| [("namespace", id), ("namespaceShowName", "Dev"), ("namespaceDesc", "second")];
    for (id, answer) in [("dev", "true"), ("dev-2", "false"), ("public", "false")] {
        assert_eq!(ask(&cluster[2], "PUT", &edit(id)).await.ok(), answer);
    }

    cluster[0].kill();
    cluster.start_all().await;
    let node = &cluster[0];
    let listed = ask(node, "GET", &[]).await.json();
    assert_eq!(
        listed,
        json!({"code": 200, "message": null, "data": [
            {"namespace": "", "namespaceShowName": "public", "namespaceDesc": null, "quota": 200, "configCount": 1, "type": 0},
            {"namespace": "dev", "namespaceShowName": "Dev", "namespaceDesc": "second", "quota": 200, "configCount": 2, "type": 2},
            {"namespace": "dev-2", "namespaceShowName": "dev-2", "namespaceDesc": null, "quota": 200, "configCount": 1, "type": 2},
        ]})
    );
    let show = |id| [("show", "all"), ("namespaceId", id)];
    assert_eq!(ask(node, "GET", &show("dev")).await.json(), listed["data"][1]);
    assert_has(&ask(node, "GET", &show("")).await.json(), &json!({"configCount": 1}));
    for (id, exists) in [("dev", "true"), ("dev-2", "false"), ("", "false")] {
        let check = [("checkNamespaceIdExist", "true"), ("customNamespaceId", id)];
        assert_eq!(ask(node, "GET", &check).await.ok(), exists);
    }

    assert_eq!(ask(&cluster[1], "DELETE", &[("namespaceId", "dev")]).await.ok(), "true");
    ask(node, "GET", &show("dev")).await.assert_refused(404, "dev does not exist");
    assert_eq!(Answer::to(node.reading("a").query(&[("tenant", "dev")])).await.ok(), "x");
    ask(node, "DELETE", &[("namespaceId", "public")]).await.assert_refused(400, "built in");

    assert_eq!(ask(node, "POST", &create("")).await.ok(), "true");
    let ids = column(&ask(node, "GET", &[]).await.json()["data"], "namespace");
    let is_uuid = |id: &String| id.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    assert!(ids.iter().any(is_uuid), "{ids:?}");
}
