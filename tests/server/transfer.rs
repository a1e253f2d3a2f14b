//! Export, import and clone. `zips` has the files that people really upload.

use serde_json::{Value, json};

use crate::harness::{Answer, Client, Cluster, Node, assert_has, entry, in_time, md5, unzip, zip};

async fn shown(node: &Client, tenant: &str, group: &str, data_id: &str) -> Value {
    let key = [("tenant", tenant), ("group", group), ("dataId", data_id)];
    node.ask("GET /v1/cs/configs?show=all", &key).await.json()
}

async fn clone(node: &Client, query: &str, items: Value) -> Answer {
    Answer::to(node.asking(&format!("POST /v1/cs/configs?clone=true&{query}"), &[]).json(&items))
        .await
}

#[tokio::test]
async fn everything_survives_an_export_and_an_import_into_another_namespace() {
    let cluster = Cluster::start(&[]).await;
    let content = "\u{feff}a: 配置 😀\r\n  ";
    let details = [
        ("type", "json"),
        ("desc", "说明: a=b #1\nsecond line"),
        ("appName", "shop"),
        ("encryptedDataKey", "a+b/c=="),
    ];
    let names = [
        ("G", "cipher-a.yml"),
        ("分组", "配置.yml"),
        ("..", "."),
        ("G", ".DS_Store"),
        ("G", ".meta.yml"),
    ];
    for (group, data_id) in names {
        cluster[0]
            .publish_with(data_id, content, &[&details[..], &[("group", group)]].concat())
            .await;
    }
    cluster[0].publish_beta("cipher-a.yml", "a variant stays behind", "192.0.2.1").await;

    for (namespace, export, import) in [
        ("one", "GET /v1/cs/configs?export=true", "POST /v1/cs/configs?import=true&namespace=one"),
        (
            "two",
            "GET /v1/cs/configs?exportV2=true&ids=",
            "POST /v1/cs/configs?import=true&namespace=two",
        ),
        (
            "three",
            "GET /v3/admin/cs/config/export",
            "POST /v3/admin/cs/config/import?namespaceId=three",
        ),
    ] {
        cluster[0].create_namespace(namespace).await;
        let file = cluster[1].download(export).await;
        assert!(unzip(&file).keys().all(|path| path.split('/').all(|part| part != "..")));
        let report = cluster[2].upload(import, file).await.json();
        assert_eq!(report["data"], json!({"succCount": names.len(), "skipCount": 0}));
        for (group, data_id) in names {
            let config = shown(&cluster[0], namespace, group, data_id).await;
            assert_has(&config, &details.into_iter().chain([("content", content)]).collect());
        }
    }
}

#[tokio::test]
async fn an_export_has_nacoss_layout_and_only_what_is_selected() {
    let node = Node::alone(&[]).await;
    node.publish_with("a.b.yml", "1", &[("appName", "shop"), ("type", "yaml")]).await;
    node.publish_with("c", "2", &[("group", "H"), ("desc", "")]).await;
    node.publish_with("c", "3", &[("tenant", "dev")]).await;
    let export = async |query: &str| {
        json!(unzip(&node.download(&format!("GET /v1/cs/configs?{query}")).await))
    };

    let all = json!({"G/a.b.yml": "1", "H/c": "2", ".meta.yml": "G.a.b~yml.app=shop\r\n"});
    assert_eq!(export("export=true&tenant=&ids=").await, all);
    assert_eq!(export("export=true&group=H").await, json!({"H/c": "2"}));
    assert_eq!(export("export=true&dataId=nothing*").await, json!({}));
    let yaml = "metadata:\n- appName: shop\n  configTags: \"\"\n  dataId: a.b.yml\n  group: G\n  type: yaml\n";
    assert_eq!(
        export("exportV2=true&appName=shop").await,
        json!({"G/a.b.yml": "1", ".metadata.yml": yaml})
    );

    let id = async |tenant, group| {
        shown(&node, tenant, group, "c").await["id"].as_str().unwrap().to_owned()
    };
    let (here, there) = (id("", "H").await, id("dev", "G").await);
    assert_eq!(
        export(&format!("export=true&group=H&ids={there},{there},1")).await,
        json!({"G/c": "3"})
    );
    let mixed = node.ask(&format!("GET /v1/cs/configs?export=true&ids={here},{there}"), &[]).await;
    mixed.assert_refused(400, "different namespaces");
}

/// All are a whole number of scans, and the odd ones are not.
#[tokio::test]
async fn an_export_that_takes_several_scans_has_each_config_once() {
    let node = Node::alone(&[]).await;
    let config = |n: usize| (format!("G/{n}.{}", ["even", "odd"][n % 2]), n.to_string());
    let mut configs: Vec<_> = (0..384).map(config).collect();
    assert_eq!(node.import("", zip(&configs)).await.json()["data"]["succCount"], 384);
    configs.sort();
    let export = async |query: &str| {
        let zip = node.download(&format!("GET /v1/cs/configs?export=true&{query}")).await;
        Vec::from_iter(unzip(&zip))
    };

    assert_eq!(export("").await, configs);
    configs.retain(|(name, _)| name.ends_with("odd"));
    assert_eq!(export("dataId=*odd").await, configs);
}

#[tokio::test]
async fn an_export_is_of_one_instant_however_slowly_it_is_read() {
    let node = Node::alone(&[]).await;
    // More than the sockets hold, even compressed.
    let noise: String = (0..100_000).map(|number| md5(&number.to_string())).collect();
    for number in 0..12 {
        node.publish(&format!("large{number}"), &noise).await;
    }
    node.publish("last", "before").await;
    let under_way = node.asking("GET /v1/cs/configs?export=true", &[]).send().await.unwrap();
    assert_eq!(under_way.content_length(), None);

    node.publish("last", "after").await;
    node.delete("large9").await;
    let entries = unzip(&under_way.bytes().await.unwrap());
    assert_eq!((entries.len(), entries["G/last"].as_str()), (13, "before"));
    assert!(entries["G/large9"] == noise);
}

#[tokio::test]
async fn each_policy_applies_whole_or_not_at_all() {
    let cluster = Cluster::start(&[]).await;
    let node = &cluster[0];
    node.publish("b", "old").await;
    let file = |content| zip(&[("G/a", content), ("G/b", content), ("G/c", content)]);
    let contents = async || {
        json!([cluster[1].get("a").await, cluster[1].get("b").await, cluster[1].get("c").await])
    };
    let key = |data_id| json!({"dataId": data_id, "group": "G"});
    let poll = cluster[2]
        .hold(&[entry("a", None), entry("b", Some("old")), entry("c", None)].concat())
        .await;

    assert_eq!(
        node.import("", file("1")).await.json()["data"],
        json!({
            "succCount": 0, "skipCount": 0, "failData": [key("b")], "skipData": [key("a"), key("c")],
        })
    );
    for (last, cause) in [
        (("G/z", &b" "[..]), "public/G/z has an invalid content"),
        (("G/z", b"\xc5\xe4"), "not UTF-8"),
        (("G/z z", b"1"), "G/z z"),
    ] {
        node.import("policy=OVERWRITE", zip(&[("G/a", &b"1"[..]), last]))
            .await
            .assert_refused(400, cause);
    }
    node.import("policy=MERGE", file("1")).await.assert_refused(400, "policy");
    assert_eq!(node.import("namespace=absent", file("1")).await.json()["code"], 100_001);
    assert_eq!(contents().await, json!([null, "old", null]));

    assert_eq!(
        node.import("policy=SKIP&src_user=ci", file("2")).await.json(),
        json!({
            "code": 200, "message": "导入成功", "data": {"succCount": 2, "skipCount": 1, "skipData": [key("b")]},
        })
    );
    assert_eq!(in_time("the poll ends", poll).await.unwrap().ok(), "a%02G%01c%02G%01\n");
    assert_eq!(contents().await, json!(["2", "old", "2"]));
    let (a, c) = (node.history("a").await, node.history("c").await);
    assert_has(&a[0], &json!({"revision": c[0]["revision"], "srcUser": "ci"}));

    assert_eq!(node.import("policy=overwrite", file("3")).await.json()["data"]["succCount"], 3);
    assert_eq!(contents().await, json!(["3", "3", "3"]));
}

#[tokio::test]
async fn a_data_key_travels_with_its_content_through_a_rollback_and_a_clone() {
    let node = Node::alone(&[]).await;
    node.create_namespace("dev").await;
    let details =
        |key| [("encryptedDataKey", key), ("type", "yaml"), ("desc", "about"), ("appName", "shop")];
    node.publish_with("cipher-a", "first", &details("key1")).await;
    node.publish_with("cipher-a", "second", &details("key2")).await;

    // As Nacos's console rolls back: by publishing what the row holds.
    let row = node.history("cipher-a").await.remove(0);
    let [content, key] = ["content", "encryptedDataKey"].map(|field| row[field].as_str().unwrap());
    node.publish_with("cipher-a", content, &details(key)).await;
    let answer = Answer::to(node.reading("cipher-a")).await;
    assert_eq!(
        (answer.header("Encrypted-Data-Key"), answer.body.as_str()),
        (Some("key1"), "first")
    );

    let id = node.show_all("cipher-a").await["id"].take();
    let number: u64 = id.as_str().unwrap().parse().unwrap();
    let (same, renamed) = (
        json!({"cfgId": id, "dataId": ""}),
        json!({"cfgId": number, "dataId": "cipher-b", "group": "H"}),
    );
    clone(&node, "tenant=dev", json!([renamed, {"cfgId": 1}]))
        .await
        .assert_refused(400, "no config has the id 1");
    clone(&node, "tenant=dev", json!([same, same])).await.assert_refused(400, "twice");
    clone(&node, "tenant=dev", json!({})).await.assert_refused(400, "must be a list");
    assert_eq!(clone(&node, "tenant=dev", json!([])).await.json()["code"], 100_006);
    assert_eq!(
        clone(&node, "tenant=", json!([renamed, same])).await.json()["data"]["succCount"],
        0
    );

    assert_eq!(
        clone(&node, "tenant=dev", json!([same, renamed])).await.json()["data"]["succCount"],
        2
    );
    for (group, data_id) in [("G", "cipher-a"), ("H", "cipher-b")] {
        let copied = details("key1").into_iter().chain([("content", "first")]).collect();
        assert_has(&shown(&node, "dev", group, data_id).await, &copied);
    }
}

#[tokio::test]
async fn no_name_for_a_namespace_is_ignored_in_favour_of_the_default_one() {
    let node = Node::alone(&[]).await;
    node.publish("a", "public").await;
    let items = json!([{"cfgId": node.show_all("a").await["id"]}]);
    clone(&node, "policy=OVERWRITE", items.clone()).await.assert_refused(400, "tenant");

    for name in ["tenant", "namespace", "namespaceId"] {
        node.create_namespace(name).await;
        let (query, there) = (format!("{name}={name}&policy=OVERWRITE"), (name, name));
        node.import(&query, zip(&[("G/a", "imported")])).await.ok();
        assert_eq!(shown(&node, name, "G", "a").await["content"], "imported");

        node.publish_with("a", "its own", &[there, ("appName", "shop")]).await;
        clone(&node, &query, items.clone()).await.ok();
        assert_has(
            &shown(&node, name, "G", "a").await,
            &json!({"content": "public", "appName": ""}),
        );
        Answer::to(node.deleting("a").query(&[there])).await.ok();
        assert_eq!(Answer::to(node.reading("a").query(&[there])).await.status, 404);
    }
    assert_eq!(node.history("a").await.len(), 1);
}

#[tokio::test]
async fn a_write_that_has_to_read_first_also_says_that_it_was_not_applied() {
    let mut cluster = Cluster::new(&[]);
    cluster[0].start();
    cluster[0].wait_until_alive().await;
    for answer in [
        clone(&cluster[0], "tenant=", json!([{"cfgId": 1}])).await,
        cluster[0].ask("DELETE /v1/cs/configs?delType=ids&ids=1", &[]).await,
    ] {
        assert_eq!((answer.status, answer.header("Quorate-Outcome")), (503, Some("not-applied")));
    }
}
