use serde_json::{Value, json};

use crate::harness::{Client, Cluster, Node, assert_has, column, entry, in_time};

async fn search(node: &Client, query: &str) -> Value {
    node.ask(&format!("GET /v1/cs/configs?{query}"), &[]).await.json()
}

#[tokio::test]
async fn each_filter_finds_what_it_should() {
    let node = Node::alone(&[]).await;
    for (data_id, content, more) in [
        (
            "app.yml",
            "url: jdbc:mysql",
            &[("type", "yaml"), ("appName", "shop"), ("config_tags", "db, hot")][..],
        ),
        ("app_x.json", "{\"说明\": \"100%\"}", &[("type", "json"), ("config_tags", "hot")]),
        ("appax.json", "{}", &[("group", "G2"), ("appName", "shop2")]),
        ("app.yml", "elsewhere", &[("tenant", "dev")]),
        ("gray.yml", "url: only a variant", &[("tag", "blue")]),
    ] {
        node.publish_with(data_id, content, more).await;
    }
    for (query, found) in [
        ("search=accurate&dataId=&group=", &["app.yml", "app_x.json", "appax.json"][..]),
        ("search=accurate&tenant=public&group=G", &["app.yml", "app_x.json"]),
        ("search=accurate&dataId=app.yml", &["app.yml"]),
        ("search=accurate&dataId=app*", &[]),
        ("search=accurate&tenant=public/G", &[]),
        ("search=blur&dataId=app", &[]),
        ("search=blur&dataId=App*", &[]),
        ("search=blur&dataId=*.json&group=G*", &["app_x.json", "appax.json"]),
        ("search=blur&dataId=app_x*", &["app_x.json"]),
        ("search=blur&dataId=*.yml&tenant=*", &["app.yml", "app.yml"]),
        ("search=blur&appName=shop", &["app.yml"]),
        ("search=blur&appName=shop*", &["app.yml", "appax.json"]),
        ("search=blur&config_tags=hot", &["app.yml", "app_x.json"]),
        ("search=blur&config_tags=db,cold", &["app.yml"]),
        ("search=blur&types=json,text", &["app_x.json", "appax.json"]),
        ("search=blur&types=toml", &[]),
        ("search=blur&config_detail=url*", &["app.yml"]),
        ("search=blur&config_detail=*说明*100%25*", &["app_x.json"]),
        ("search=blur&config_detail=*说明*&types=yaml", &[]),
    ] {
        let page = search(&node, query).await;
        assert_eq!(column(&page["pageItems"], "dataId"), found, "{query}");
        assert_eq!(page["totalCount"], found.len(), "{query}");
    }

    let everywhere = search(&node, "search=blur&dataId=app.yml&tenant=*").await;
    assert_eq!(column(&everywhere["pageItems"], "tenant"), ["dev", "public"]);
    assert_has(
        &search(&node, "search=accurate&dataId=app.yml").await["pageItems"][0],
        &json!({
            "id": node.show_all("app.yml").await["id"], "group": "G", "tenant": "",
            "content": "url: jdbc:mysql", "appName": "shop", "type": "yaml",
        }),
    );
    let catalog = node.ask("GET /v1/cs/configs/catalog?dataId=app.yml&group=G", &[]).await.json();
    assert_has(&catalog["data"], &json!({"configTags": "db, hot", "createIp": "127.0.0.1"}));
}

#[tokio::test]
async fn pages_have_one_order_on_all_nodes_whatever_is_updated_between_them() {
    let cluster = Cluster::start(&[]).await;
    let mut names: Vec<_> = (0..23).map(|number| format!("{}.yml", number * 7 % 23)).collect();
    for name in &names {
        cluster[0].publish(name, "x").await;
    }
    names.sort();
    for kind in ["search=accurate", "search=blur&dataId=*.yml"] {
        let mut seen = Vec::new();
        for (number, node) in (1..=6).zip(cluster.iter().cycle()) {
            let page = search(node, &format!("{kind}&pageNo={number}&pageSize=5")).await;
            assert_has(
                &page,
                &json!({"totalCount": 23, "pageNumber": number, "pagesAvailable": 5}),
            );
            seen.extend(column(&page["pageItems"], "dataId"));
            node.publish(&names[number * 3], "updated").await;
        }
        assert_eq!(seen, names);
        let far = format!("{kind}&pageNo={0}&pageSize={0}", u64::MAX);
        assert_has(&search(&cluster[0], &far).await, &json!({"totalCount": 23, "pageItems": []}));
    }
}

#[tokio::test]
async fn a_page_that_would_be_too_large_is_refused() {
    let node = Node::alone(&[]).await;
    for name in ["a", "b", "c", "d"] {
        node.publish(name, &"x".repeat(9 << 20)).await;
    }
    node.ask("GET /v1/cs/configs?search=accurate", &[]).await.assert_refused(400, "pageSize");
    assert_eq!(
        column(&search(&node, "search=accurate&pageSize=1&pageNo=4").await["pageItems"], "dataId"),
        ["d"]
    );
}

#[tokio::test]
async fn a_delete_by_ids_is_one_change() {
    let cluster = Cluster::start(&[]).await;
    let mut ids = vec!["12345".to_owned()];
    for name in ["a", "b", "reborn"] {
        cluster[0].publish(name, "x").await;
        ids.push(cluster[0].show_all(name).await["id"].as_str().unwrap().into());
    }
    cluster[0].publish("a", "y").await;
    cluster[0].delete("reborn").await;
    cluster[0].publish("reborn", "z").await;
    let poll = cluster[1].hold(&[entry("a", Some("y")), entry("b", Some("x"))].concat()).await;

    let answer =
        cluster[2].ask("DELETE /v1/cs/configs?delType=ids", &[("ids", &ids.join(","))]).await;
    assert_eq!(answer.json(), json!({"code": 200, "message": null, "data": true}));
    assert_eq!(in_time("the poll ends", poll).await.unwrap().ok(), "a%02G%01b%02G%01\n");
    assert_eq!(
        column(&search(&cluster[0], "search=blur").await["pageItems"], "dataId"),
        ["reborn"]
    );
}

#[tokio::test]
async fn no_query_is_answered_without_a_quorum() {
    let mut cluster = Cluster::start(&[]).await;
    cluster[0].publish("a", "x").await;
    cluster[1].kill();
    cluster[2].kill();
    for path in [
        "/v1/cs/configs?search=accurate",
        "/v1/cs/configs?search=blur&dataId=a*",
        "/v1/cs/configs?export=true",
        "/v1/cs/configs?exportV2=true&ids=1",
        "/v1/cs/configs?beta=true&dataId=a&group=G",
        "/v1/cs/history?search=accurate&dataId=a&group=G",
        "/v1/cs/history?nid=1&dataId=a&group=G",
        "/v1/console/namespaces",
        "/v1/console/namespaces?checkNamespaceIdExist=true&customNamespaceId=dev",
        "/v2/cs/config?dataId=absent&group=G",
        "/v2/console/health/readiness",
        "/v3/client/cs/config?dataId=absent&groupName=G",
        "/v3/admin/core/state/readiness",
    ] {
        let answer = cluster[0].ask(&format!("GET {path}"), &[]).await;
        assert_eq!((answer.status, answer.header("Retry-After")), (503, Some("1")), "{path}");
        assert_eq!(answer.body.contains(r#""code":30000"#), !path.starts_with("/v1"), "{path}");
    }
}
