//! The small habits of Nacos that scripts and tools have come to rely on.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{AUTH, Client, Cluster, Node, assert_has, quorate, unzip};

#[tokio::test]
async fn every_nacos_route_is_served_with_a_final_slash_behind_the_same_login_check() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    let callers = [Client::clone(&node), admin.create_user("app", &[]).await, admin.clone()];
    let listed = quorate(&["routes"]).await.ok();
    let mut routes = Vec::new();
    for line in listed.lines() {
        let mut words = line.split_whitespace();
        routes.extend(words.next().zip(words.next()).filter(|it| it.1.starts_with("/nacos/v")));
    }
    assert!(routes.len() > 100, "{listed}");
    for (method, path) in routes {
        for caller in &callers {
            let status = async |path: &str| {
                let request = caller.request(method.parse().unwrap(), path);
                request.send().await.unwrap().status().as_u16()
            };
            let (plain, slashed) = (status(path).await, status(&format!("{path}/")).await);
            assert!(plain == slashed && plain != 501, "{method} {path}: {plain} and {slashed}");
        }
    }

    admin.ask("POST /v1/cs/configs/?dataId=a&group=G&content=1", &[]).await.ok();
    let read = "GET /v1/cs/configs/?dataId=a&group=G";
    assert_eq!(admin.ask(read, &[]).await.ok(), "1");
    node.ask(read, &[]).await.assert_refused(403, "needs a login");
}

#[tokio::test]
async fn the_usual_probes_need_no_login_and_say_up_only_when_ready() {
    const PLAIN: [&str; 2] = ["/nacos/actuator/health", "/nacos/v1/ns/operator/metrics"];
    const WRAPPED: &str = "/nacos/v2/ns/operator/metrics";
    const CONSOLE: [&str; 2] = ["/v3/console/health", "/nacos/v3/console/health"];
    let mut cluster = Cluster::new(&AUTH);
    cluster[0].start();
    cluster[0].wait_until_alive().await;
    for path in PLAIN.into_iter().chain([WRAPPED]) {
        cluster[0].fetch(path).await.assert_refused(503, r#""status":"DOWN""#);
    }
    for path in CONSOLE {
        cluster[0].fetch(&format!("{path}/liveness")).await.ok();
        assert_ne!(cluster[0].fetch(&format!("{path}/readiness")).await.status, 200);
    }

    cluster.start_all().await;
    for path in PLAIN {
        assert_eq!(cluster[0].fetch(path).await.ok(), r#"{"status":"UP"}"#);
    }
    assert_eq!(cluster[0].fetch(WRAPPED).await.json()["data"], json!({ "status": "UP" }));
    for path in CONSOLE {
        assert_eq!(cluster[0].fetch(&format!("{path}/readiness")).await.json()["data"], "ok");
    }
}

#[tokio::test]
async fn deleting_what_is_not_there_succeeds() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    let app = admin.create_user("app", &[("*", "r")]).await;
    admin.publish("a", "1").await;
    for (path, code) in [
        ("/v1/auth/users?username=absent", 200),
        ("/v1/auth/roles?role=absent", 200),
        ("/v1/auth/roles?role=absent&username=app", 200),
        ("/v1/auth/roles?role=app&username=absent", 200),
        ("/v1/auth/permissions?role=app&resource=dev:*:*&action=r", 200),
        ("/v1/auth/permissions?role=absent&resource=*&action=r", 200),
        ("/v1/cs/configs?delType=ids&ids=", 200),
        ("/v3/auth/user?username=absent", 0),
        ("/v3/auth/role?role=absent", 0),
        ("/v3/auth/permission?role=app&resource=dev:*:*&action=r", 0),
    ] {
        assert_eq!(admin.ask(&format!("DELETE {path}"), &[]).await.json()["code"], code, "{path}");
    }
    assert_eq!(app.get("a").await.unwrap(), "1");
    admin.ask("DELETE /v1/cs/configs?delType=ids", &[]).await.assert_refused(400, "ids");
}

#[tokio::test]
async fn v1_says_whether_a_grant_exists() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    admin.create_user("app", &[("dev:*:*", "r")]).await;
    for (role, resource, action, exists) in [
        ("app", "dev:*:*", "r", true),
        ("app", "dev:*:*", "w", false),
        ("app", "prod:*:*", "r", false),
        ("absent", "dev:*:*", "r", false),
    ] {
        let answer = admin.permission("GET", role, resource, action).await.json();
        assert_eq!(answer, json!({ "code": 0, "message": "success", "data": exists }));
    }
    let page = admin.ask("GET /v1/auth/permissions?role=app&pageNo=1&pageSize=9", &[]).await.json();
    assert_eq!(page["totalCount"], 1);
}

#[tokio::test]
async fn history_rows_have_their_details_and_configs_their_last_change() {
    let node = Node::alone(&[]).await;
    node.publish_with("a", "1", &[("desc", "why"), ("type", "yaml"), ("config_tags", "x")]).await;
    let modified = node.show_all("a").await["modifyTime"].as_u64().unwrap();
    node.publish_beta("a", "2", "192.0.2.1").await;

    let page = node.ask("GET /v1/cs/history?search=accurate&dataId=a&group=G", &[]).await.json();
    let details = |row: usize| -> Value {
        serde_json::from_str(page["pageItems"][row]["extInfo"].as_str().unwrap()).unwrap()
    };
    assert_has(&details(0), &json!({ "gray_name": "beta" }));
    assert_has(&details(1), &json!({ "c_desc": "why", "type": "yaml", "config_tags": "x" }));

    let v1 = node.ask("GET /v1/cs/history/configs?tenant=", &[]).await.json();
    let v2 = node.ask("GET /v2/cs/history/configs?namespaceId=", &[]).await.json();
    for configs in [&v1, &v2["data"]] {
        assert_eq!(configs[0]["lastModified"], modified);
    }
}

#[tokio::test]
async fn an_export_names_the_application_even_if_there_is_none() {
    let node = Node::alone(&[]).await;
    node.publish("a", "1").await;
    let files = unzip(&node.download("GET /v1/cs/configs?exportV2=true").await);
    let metadata: Value = serde_saphyr::from_str(&files[".metadata.yml"]).unwrap();
    assert_has(&metadata["metadata"][0], &json!({ "dataId": "a", "group": "G", "appName": "" }));
}

#[tokio::test]
async fn a_403_has_springs_body_in_every_generation() {
    let node = Node::alone(&AUTH).await;
    for path in ["/nacos/v1/cs/configs", "/nacos/v2/cs/config", "/nacos/v3/admin/cs/config"] {
        let body = node.fetch(&format!("{path}?dataId=a&group=G&groupName=G")).await.problem(403);
        assert_has(&body, &json!({ "status": 403, "error": "Forbidden", "path": path }));
        assert!(body["message"].as_str().unwrap().starts_with("user not found!"), "{body}");
        assert!(body["timestamp"].as_str().unwrap().ends_with("+00:00"), "{body}");
    }
}

#[tokio::test]
async fn a_cluster_conf_may_have_a_comment_in_gbk() {
    let mut cluster = Cluster::new(&["--cluster-conf=cluster.conf"]);
    let lines = Vec::from_iter(cluster.iter().map(|node| format!("{} # 节点\n", node.address)));
    let text = format!("# 集群\n{}", lines.concat());
    let (bytes, _, _) = encoding_rs::GBK.encode(&text);
    for node in cluster.iter_mut() {
        node.variables.retain(|(name, _)| name != "QUORATE_MEMBERS");
        fs::write(node.dir.path().join("cluster.conf"), &bytes).unwrap();
    }
    cluster.start_all().await;
    cluster.wait_until_all_vote().await;
}
