//! Grants on services, and the audit trail.

use serde_json::json;

use super::client::{App, ask, beat, instance, listed, patch, register};
use crate::harness::{AUTH, Client, Cluster, Node, column};

/// The statuses of a list and of a registration.
async fn statuses(user: &Client, service: &str, more: &str) -> [u16; 2] {
    let status = async |line| ask(user, &format!("{line}?{more}"), service, 1).await.status;
    [status("GET /v1/ns/instance/list").await, status("POST /v1/ns/instance").await]
}

#[tokio::test]
async fn a_grant_holds_for_the_namespace_the_group_and_the_service() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    let grants = [
        (":DEFAULT_GROUP:naming/shop*", "rw"),
        ("public:Shared:naming/*", "r"),
        (":DEFAULT_GROUP:config/db", "rw"),
        ("dev:*:*", "rw"),
    ];
    let user = admin.create_user("user", &grants).await;
    for (service, more, expected) in [
        ("shop", "", [200, 200]),
        ("shop-eu", "namespaceId=public", [200, 200]),
        ("db", "", [403, 403]),
        ("db", "groupName=Shared", [200, 403]),
        ("db", "namespaceId=dev", [200, 200]),
        ("shop", "groupName=H", [403, 403]),
        ("shop", "namespaceId=prod", [403, 403]),
        // The group in the name is the one that is acted on. Nacos would check the other.
        ("H@@shop", "groupName=DEFAULT_GROUP", [403, 403]),
    ] {
        assert_eq!(statuses(&user, service, more).await, expected, "{service} {more}");
    }
    let config = user.ask("GET /v1/cs/configs?dataId=shop&group=DEFAULT_GROUP", &[]).await;
    assert_eq!(config.status, 403);

    register(&admin, "db", 1, "").await;
    let app = App::on(&user).await;
    app.register("shop", instance(2)).await.ok();
    app.register("db", instance(2)).await.assert_refused("ErrorResponse", 403, "db");
    app.query("db").await.assert_refused("ErrorResponse", 403, "db");
    app.subscribe("db", "").await.assert_refused("ErrorResponse", 403, "db");
    assert_eq!(listed(&admin, "db").await, [1]);
}

#[tokio::test]
async fn lists_of_services_show_only_what_may_be_read() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    register(&admin, "shop", 1, "").await;
    register(&admin, "secret", 2, "").await;
    let user = admin.create_user("user", &[(":*:naming/shop", "r")]).await;
    for path in [
        "/v1/ns/service/list",
        "/v1/ns/catalog/services",
        "/v2/ns/service/list",
        "/v3/admin/ns/service/list",
        "/prometheus",
    ] {
        let line = format!("GET {path}?pageNo=1&pageSize=9");
        let (all, some) = (admin.ask(&line, &[]).await.ok(), user.ask(&line, &[]).await.ok());
        assert!(all.contains("secret") && some.contains("shop"), "{path}: {all} {some}");
        assert!(!some.contains("secret"), "{path}: {some}");
    }
    let page = json!({"pageNo": 1, "pageSize": 9});
    let page = App::on(&user).await.call("ServiceListRequest", "", page).await.ok();
    assert_eq!((&page["count"], &page["serviceNames"]), (&json!(1), &json!(["shop"])));
}

#[tokio::test]
async fn a_revoked_grant_ends_exactly_the_connections_that_subscribed_under_it() {
    let cluster = Cluster::start(&AUTH).await;
    let admin = cluster[0].as_admin().await;
    let grants = [(":*:naming/kept", "r"), (":*:naming/lost", "r")];
    let user = admin.create_user("user", &grants).await.at(&cluster[1]);
    let (kept, lost) = (App::subscribed(&user, "kept").await, App::subscribed(&user, "lost").await);

    admin.permission("DELETE", "user", ":*:naming/lost", "r").await.ok();
    for service in ["lost", "kept"] {
        register(&admin, service, 1, "").await;
    }
    assert!(!lost.end().await.is_empty());
    assert!(lost.pushed("lost").iter().all(|list| list["hosts"] == json!([])));
    kept.wait_for_ports("kept", &[1]).await;
    assert_eq!(App::on(&user).await.subscribe("lost", "").await.json["errorCode"], 403);
}

#[tokio::test]
async fn operators_changes_are_in_the_audit_trail_and_registrations_are_not() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    let user = admin.create_user("ann", &[(":*:naming/shop", "rw")]).await;
    user.ask("POST /v1/ns/service?serviceName=shop", &[]).await.ok();
    register(&user, "shop", 1, "").await;
    beat(&user, "shop", 1).await;
    let _provider = App::providing(&user, "shop", 2).await;
    patch(&user, "shop", 2, "enabled=false").await;
    user.ask("POST /v1/ns/service?serviceName=shop", &[]).await.assert_refused(400, "exist");
    assert_eq!(user.ask("POST /v1/ns/service?serviceName=db", &[]).await.status, 403);

    let entries = admin.look("audit?user=ann").await.json()["entries"].take();
    assert_eq!(column(&entries, "action"), ["instance.update", "service.create"]);
    assert_eq!(column(&entries, "address"), ["127.0.0.1"; 2]);
    for subject in column(&entries, "subject") {
        assert!(subject.starts_with("public/DEFAULT_GROUP/shop"), "{subject}");
    }
    assert!(entries[0].to_string().contains("127.0.0.1:2"), "{entries}");
}
