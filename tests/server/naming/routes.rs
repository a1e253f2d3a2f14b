//! The shapes of the HTTP routes, in each generation.

use serde_json::{Value, json};

use super::client::{App, IP, ask, data, host, instance, list, listed, ports, register};
use crate::harness::{Client, Cluster, Node, assert_has, column};

async fn get(node: &Client, path: &str) -> Value {
    node.ask(&format!("GET {path}"), &[]).await.json()
}

/// `shop` has a healthy instance, an unhealthy one and an offline one, and `H@@cart` has one.
async fn node_with_services() -> Node {
    let node = Node::alone(&[]).await;
    register(&node, "shop", 1, "weight=2&metadata=app.zone-id=a").await;
    register(&node, "shop", 2, "clusterName=east&healthy=False").await;
    register(&node, "shop", 3, "enable=false").await;
    register(&node, "cart", 4, "groupName=H").await;
    node
}

#[tokio::test]
async fn v1_lists_and_shows_instances() {
    let node = node_with_services().await;
    let shop = list(&node, "shop").await;
    let expected = json!({
        "name": "DEFAULT_GROUP@@shop", "groupName": "DEFAULT_GROUP", "clusters": "",
        "cacheMillis": 1000, "checksum": "", "allIPs": false, "reachProtectionThreshold": false,
        "valid": true,
    });
    assert_has(&shop, &expected);
    let id = "127.0.0.1#1#DEFAULT#DEFAULT_GROUP@@shop";
    let common = json!({
        "instanceId": id, "ip": IP, "port": 1, "weight": 2.0, "healthy": true,
        "clusterName": "DEFAULT", "metadata": {"app.zone-id": "a"},
    });
    assert_has(&host(&shop, 1), &common);
    let expected = json!({
        "serviceName": "DEFAULT_GROUP@@shop", "enabled": true, "ephemeral": true,
        "instanceHeartBeatInterval": 5000, "instanceHeartBeatTimeOut": 15_000, "ipDeleteTimeout": 30_000,
    });
    assert_has(&host(&shop, 1), &expected);

    for (query, expected) in [
        ("serviceName=shop&udpPort=&namespaceId=", &[1, 2][..]),
        ("serviceName=shop&healthyOnly=True&namespaceId=public", &[1]),
        ("serviceName=shop&clusters=east,west", &[2]),
        ("serviceName=shop&namespaceId=dev", &[]),
        ("serviceName=Shop", &[]),
        ("serviceName=cart", &[]),
        ("serviceName=H@@cart&groupName=other", &[4]),
    ] {
        let list = get(&node, &format!("/v1/ns/instance/list?{query}")).await;
        assert_eq!(ports(&list["hosts"]), expected, "{query}");
    }

    let detail = ask(&node, "GET /v1/ns/instance", "shop", 1).await.json();
    assert_has(&detail, &common);
    assert_eq!(detail["service"], "DEFAULT_GROUP@@shop");
    assert_eq!(ask(&node, "GET /v1/ns/instance", "shop", 9).await.status, 404);
    let statuses = get(&node, "/v1/ns/instance/statuses?key=H@@cart").await;
    assert_eq!(statuses, json!({"ips": ["127.0.0.1:4_true"]}));
    for _ in 0..2 {
        assert_eq!(ask(&node, "DELETE /v1/ns/instance", "shop", 1).await.ok(), "ok");
        assert_eq!(listed(&node, "shop").await, [2]);
    }
}

#[tokio::test]
async fn v1_creates_changes_and_deletes_services() {
    let node = Node::alone(&[]).await;
    let service = async |method: &str, more: &str| {
        node.ask(&format!("{method} /v1/ns/service?serviceName=db&groupName=H&{more}"), &[]).await
    };
    for method in ["GET", "PUT", "DELETE"] {
        assert_eq!(service(method, "protectThreshold=0").await.status, 400, "{method}");
    }
    assert_eq!(service("POST", "protectThreshold=0.25&metadata=a=1").await.ok(), "ok");
    service("POST", "").await.assert_refused(400, "exist");
    assert_eq!(service("PUT", "protectThreshold=0.5&metadata=b=2").await.ok(), "ok");
    let expected = json!({
        "namespaceId": "public", "groupName": "H", "name": "db", "protectThreshold": 0.5,
        "metadata": {"b": "2"}, "clusters": [],
    });
    assert_has(&service("GET", "").await.json(), &expected);
    let names = "/v1/ns/service/list?groupName=H&pageNo=0&pageSize=2147483647";
    assert_eq!(get(&node, names).await, json!({"count": 1, "doms": ["db"]}));

    register(&node, "H@@db", 1, "").await;
    assert_eq!(service("DELETE", "").await.status, 400);
    ask(&node, "DELETE /v1/ns/instance", "H@@db", 1).await.ok();
    assert_eq!(service("DELETE", "").await.ok(), "ok");
    assert_eq!(get(&node, names).await, json!({"count": 0, "doms": []}));
}

#[tokio::test]
async fn the_v1_catalog_shows_everything_and_counts_it() {
    let node = node_with_services().await;
    let services = "/v1/ns/catalog/services?pageNo=1&pageSize=9";
    assert_eq!(get(&node, services).await["count"], 2);
    let row = json!({
        "name": "shop", "groupName": "DEFAULT_GROUP", "clusterCount": 2, "ipCount": 3,
        "healthyInstanceCount": 2, "triggerFlag": "false",
    });
    let found = get(&node, &format!("{services}&serviceNameParam=ho")).await;
    assert_eq!(found, json!({"count": 1, "serviceList": [row]}));

    let shop = get(&node, "/v1/ns/catalog/service?serviceName=shop").await;
    assert_has(&shop["service"], &json!({"name": "shop", "groupName": "DEFAULT_GROUP"}));
    assert_eq!(column(&shop["clusters"], "name"), ["DEFAULT", "east"]);
    assert_eq!(shop["clusters"][0]["healthChecker"]["type"], "TCP");
    assert_eq!(node.ask("GET /v1/ns/catalog/service?serviceName=absent", &[]).await.status, 404);
    let instances = "/v1/ns/catalog/instances?serviceName=shop&clusterName=DEFAULT";
    let page = get(&node, &format!("{instances}&pageNo=2&pageSize=1")).await;
    assert_eq!((&page["count"], ports(&page["list"])), (&json!(2), vec![3]));

    let counts = get(&node, "/v1/ns/operator/metrics?onlyStatus=false").await;
    assert_has(&counts, &json!({"status": "UP", "serviceCount": 2, "instanceCount": 4}));
}

#[tokio::test]
async fn subscribers_and_owners_are_listed_from_any_node() {
    let cluster = Cluster::start(&[]).await;
    let app = App::subscribed(&cluster[0], "shop").await;
    app.register("cart", instance(1)).await.ok();

    let v1 = get(&cluster[1], "/v1/ns/service/subscribers?serviceName=shop").await;
    assert_eq!(v1["count"], 1);
    let expected = json!({"ip": IP, "app": "till", "agent": "Nacos-Java-Client:v3.2.1"});
    assert_has(&v1["subscribers"][0], &expected);
    let v3 = data(&cluster[2], "GET /v3/admin/ns/service/subscribers?serviceName=shop").await;
    assert_has(&v3["pageItems"][0], &json!({"ip": IP, "appName": "till", "serviceName": "shop"}));

    let owners = data(&cluster[0], "GET /v2/ns/client/list").await;
    assert_eq!(owners, json!([app.id]));
    let held = format!("GET /v2/ns/client/publish/list?clientId={}", app.id);
    assert_eq!(column(&data(&cluster[0], &held).await, "serviceName"), ["cart"]);
}

#[tokio::test]
async fn v2_and_v3_write_and_read_in_their_envelopes() {
    let node = Node::alone(&[]).await;
    let one = format!("serviceName=shop&groupName=H&ip={IP}&port=1");
    let shop = "serviceName=shop&groupName=H";
    for (root, namespace) in [("/v2/ns", "namespace"), ("/v3/admin/ns", "namespaceId")] {
        let ask = async |method: &str, path: &str, query: &str| {
            data(&node, &format!("{method} {root}/{path}?{query}")).await
        };
        assert_eq!(ask("POST", "service", &format!("{shop}&protectThreshold=0.25")).await, "ok");
        assert_eq!(ask("PUT", "service", &format!("{shop}&protectThreshold=0.5")).await, "ok");
        assert_eq!(ask("POST", "instance", &one).await, "ok");
        assert_eq!(ask("PUT", "instance", &format!("{one}&weight=3")).await, "ok");

        let expected = json!({
            namespace: "public", "serviceName": "shop", "groupName": "H", "protectThreshold": 0.5,
        });
        let service = ask("GET", "service", shop).await;
        assert_has(&service, &expected);
        assert!(service["clusterMap"]["DEFAULT"].is_object(), "{service}");
        let expected = json!({"serviceName": "H@@shop", "ip": IP, "port": 1, "weight": 3.0});
        assert_has(&ask("GET", "instance", &one).await, &expected);

        assert_eq!(ask("DELETE", "instance", &one).await, "ok");
        assert_eq!(ask("DELETE", "service", shop).await, "ok");
    }
}

#[tokio::test]
async fn each_list_of_v2_and_v3_has_its_own_shape_and_filter() {
    let node = node_with_services().await;
    for (path, pointer, expected) in [
        ("/v2/ns/instance/list?", "/hosts", &[1, 2][..]),
        ("/v2/ns/instance/list?clusterName=east", "/hosts", &[2]),
        ("/v2/ns/catalog/instances?", "/instances", &[1, 2, 3]),
        ("/v2/ns/catalog/instances?healthyOnly=true&enabledOnly=true", "/instances", &[1]),
        ("/v3/client/ns/instance/list?clusterName=east", "", &[2]),
        ("/v3/admin/ns/instance/list?clusterName=DEFAULT", "", &[1, 3]),
    ] {
        let answer = data(&node, &format!("GET {path}&serviceName=shop")).await;
        assert_eq!(ports(answer.pointer(pointer).unwrap()), expected, "{path}");
    }
    let v2 = data(&node, "GET /v2/ns/service/list").await;
    assert_eq!(v2, json!({"count": 1, "services": ["shop"]}));
    let v3 = data(&node, "GET /v3/admin/ns/service/list?groupNameParam=H").await;
    assert_has(&v3, &json!({"totalCount": 1, "pageNumber": 1, "pagesAvailable": 1}));
    assert_has(&v3["pageItems"][0], &json!({"name": "cart", "groupName": "H", "ipCount": 1}));

    for (method, expected) in [("POST", &[5][..]), ("DELETE", &[])] {
        let answer = ask(&node, &format!("{method} /v3/client/ns/instance"), "till", 5).await;
        assert_eq!(answer.json(), json!({"code": 0, "message": "success", "data": "ok"}));
        assert_eq!(listed(&node, "till").await, expected);
    }
}

#[tokio::test]
async fn failures_of_v2_and_v3_have_their_status_and_their_code() {
    let node = node_with_services().await;
    for root in ["/v2/ns", "/v3/admin/ns"] {
        for (method, path, status, code) in [
            ("POST", "instance?ip=127.0.0.1&port=1", 400, 10000),
            ("POST", "instance?serviceName=shop&ip=127.0.0.1&port=1&weight=-1", 400, 21001),
            ("GET", "instance?serviceName=shop&ip=127.0.0.1&port=9", 404, 20004),
            ("POST", "service?serviceName=shop", 400, 21007),
            ("DELETE", "service?serviceName=absent", 400, 21008),
            ("DELETE", "service?serviceName=shop", 400, 21009),
        ] {
            let line = format!("{method} {root}/{path}");
            let answer = node.ask(&line, &[]).await;
            assert_eq!(answer.status, status, "{line}: {answer:?}");
            assert_eq!(answer.problem(status)["code"], code, "{line}");
        }
    }
}

#[tokio::test]
async fn prometheus_finds_every_instance_with_its_services_name() {
    let node = node_with_services().await;
    register(&node, "shop", 5, "namespaceId=dev").await;
    for (path, expected) in [
        ("", &[1, 2, 3, 4, 5][..]),
        ("/namespaceId/dev", &[5]),
        ("/namespaceId/public/service/shop", &[1, 2, 3]),
        ("/namespaceId/absent", &[]),
    ] {
        let groups = get(&node, &format!("/prometheus{path}")).await;
        let groups = groups.as_array().unwrap();
        let mut targets = Vec::from_iter(groups.iter().map(|it| it["targets"].to_string()));
        targets.sort();
        let expected = expected.iter().map(|port| format!(r#"["{IP}:{port}"]"#));
        assert_eq!(targets, Vec::from_iter(expected), "{path}");
    }
    let groups = get(&node, "/prometheus").await;
    let first = groups.as_array().unwrap().iter().find(|it| it["targets"][0] == "127.0.0.1:1");
    let expected = json!({"__meta_nacos_service": "shop", "__meta_clusterName": "DEFAULT", "app_zone_id": "a"});
    assert_has(&first.unwrap()["labels"], &expected);
}
