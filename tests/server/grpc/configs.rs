//! Queries, publishes and removals.

use futures::future::join_all;
use serde_json::json;

use crate::harness::{Cluster, Node, Sdk, assert_has, column, md5, named};

#[tokio::test]
async fn both_protocols_share_each_config_and_its_details() {
    let cluster = Cluster::start(&[]).await;
    let (writer, reader) = (cluster[0].sdk().await, cluster[1].sdk().await);
    let missing = reader.query("a").await;
    missing.assert_refused("ConfigQueryResponse", 300, "config data not exist");
    assert_has(&missing.json, &json!({"lastModified": 0, "beta": false}));

    let content = "\u{feff}a: \"配置\" 😀\r\nb: \\ \u{1} a+b&c=100%25  \r\n";
    let additions = json!({
        "type": "yaml", "appName": "shop", "desc": "about", "src_user": "ci", "config_tags": "x,y",
        "encryptedDataKey": "key", "tag": "", "betaIps": null, "unknown": "passed over",
    });
    let publish =
        json!({"content": content, "casMd5": null, "additionMap": additions, "tenant": null});
    writer.call("ConfigPublishRequest", named("a", publish)).await.ok();

    let shown = cluster[2].show_all("a").await;
    let details = json!({"type": "yaml", "appName": "shop", "desc": "about", "configTags": "x,y"});
    assert_has(&shown, &details);
    assert_eq!(column(&cluster[2].history("a").await.into(), "srcUser"), ["ci"]);
    assert_eq!(
        reader.call("ConfigQueryRequest", named("a", json!({"tenant": "public"}))).await.ok(),
        json!({
            "resultCode": 200, "errorCode": 0, "success": true, "content": content, "md5": md5(content),
            "contentType": "yaml", "encryptedDataKey": "key", "beta": false,
            "lastModified": shown["modifyTime"],
        })
    );

    for round in 0..100 {
        cluster[2].publish("a", &format!("http {round}")).await;
        assert_eq!(reader.get("a").await.unwrap(), format!("http {round}"));
        writer.publish("a", &format!("grpc {round}")).await.ok();
        assert_eq!(reader.get("a").await.unwrap(), format!("grpc {round}"));
    }
    for _ in 0..2 {
        writer.call("ConfigRemoveRequest", named("a", json!({"tag": ""}))).await.ok();
        assert_eq!((reader.get("a").await, cluster[2].get("a").await), (None, None));
    }
}

#[tokio::test]
async fn one_of_twenty_compare_and_sets_wins() {
    let cluster = Cluster::start(&[]).await;
    cluster[0].publish("a", "start").await;
    let clients = join_all((0..20).map(|n| cluster[n % 3].sdk())).await;
    let swaps = clients.iter().zip(0..).map(|(client, n)| {
        let swap = json!({"content": format!("of {n}"), "casMd5": md5("start")});
        client.call("ConfigPublishRequest", named("a", swap))
    });

    let mut answers = join_all(swaps).await;
    let winner = answers.iter().position(|answer| answer.json["success"] == true).unwrap();
    answers.remove(winner);
    answers
        .iter()
        .for_each(|it| it.assert_refused("ConfigPublishResponse", 500, "Cas publish fail"));
    assert_eq!(cluster[1].get("a").await.unwrap(), format!("of {winner}"));
}

#[tokio::test]
async fn gray_variants_go_by_the_clients_address_and_labels() {
    let node = Node::alone(&[]).await;
    let tagged = |label: &str| json!({"labels": {label: "blue", "AppName": null}});
    let plain = node.sdk().await;
    let mut tester = Sdk::connect(&node, "192.0.2.7", tagged("Vipserver-Tag")).await.unwrap();
    let mut blue = Sdk::connect(&node, "", tagged("app_Vipserver-Tag")).await.unwrap();
    plain.publish("a", "main").await.ok();
    for client in [&tester, &blue] {
        assert!(client.listen(&[("a", Some("main")), ("last", None)]).await.is_empty());
    }

    for (content, additions) in
        [("beta", json!({"betaIps": "192.0.2.7"})), ("blue", json!({"tag": "blue"}))]
    {
        let publish = json!({"content": content, "additionMap": additions});
        plain.call("ConfigPublishRequest", named("a", publish)).await.ok();
    }
    plain.publish("a", "main again").await.ok();
    plain.publish("last", "1").await.ok();
    for (client, content) in [(&mut tester, "beta"), (&mut blue, "blue")] {
        assert_eq!([client.change().await, client.change().await], ["a", "last"]);
        let found = client.query("a").await.ok();
        assert_has(&found, &json!({"content": content, "beta": content == "beta"}));
        assert_eq!(found.get("tag"), None, "Go and Python cannot read it");
        assert!(client.listen(&[("a", Some(content))]).await.is_empty());
    }
    assert_eq!(plain.get("a").await.unwrap(), "main again");

    let mut by_header = Sdk::listening(&[("a", Some("blue"))]);
    by_header.metadata.headers.insert("vipserver-tag".into(), "blue".into());
    assert_eq!(plain.wire.call(by_header).await.unwrap().ok()["changedConfigs"], json!([]));
    let by_name =
        async |tag| plain.call("ConfigQueryRequest", named("a", json!({"tag": tag}))).await;
    assert_eq!(by_name("blue").await.ok()["content"], "blue");
    by_name("green").await.assert_refused("ConfigQueryResponse", 300, "not exist");

    plain.call("ConfigRemoveRequest", named("a", json!({"tag": "blue"}))).await.ok();
    assert_eq!(blue.change().await, "a");
    assert_eq!(blue.get("a").await.unwrap(), "main again");
}

#[tokio::test]
async fn a_bad_field_is_named_and_the_largest_content_fits() {
    let node = Node::alone(&[]).await;
    let client = node.sdk().await;
    let largest = "\"".repeat(10 << 20);
    for (fields, cause) in [
        (json!({"content": " "}), "invalid content: it is missing or blank"),
        (json!({"content": format!("{largest}x")}), "over 10485760 bytes"),
        (json!({"content": "x", "group": "a/b"}), "invalid group"),
        (json!({"content": "x", "dataId": null}), "invalid dataId"),
        (json!({"content": "x", "additionMap": {"betaIps": "nobody"}}), "invalid betaIps"),
    ] {
        let answer = client.call("ConfigPublishRequest", named("a", fields)).await;
        answer.assert_refused("ConfigPublishResponse", 400, cause);
    }
    assert_eq!(client.get("a").await, None);

    client.publish("a", &largest).await.ok();
    assert!(client.get("a").await.unwrap() == largest);
}
