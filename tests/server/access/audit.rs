//! Who changed what, and from where.

use serde_json::Value;

use crate::harness::{AUTH, Answer, Client, Cluster, Node, column, until};

async fn audit(admin: &Client, query: &str) -> Value {
    admin.fetch(&format!("/quorate/v1/audit?{query}")).await.json()
}

fn lines(page: &Value) -> Vec<String> {
    let line = |entry: &Value| {
        ["user", "address", "action", "subject", "detail"]
            .map(|name| entry[name].as_str().unwrap_or("-"))
            .join(" ")
    };
    page["entries"].as_array().unwrap().iter().map(|entry| line(entry).trim().into()).collect()
}

#[tokio::test]
async fn every_change_is_in_it_in_order_and_no_refused_one() {
    let cluster = Cluster::start(&AUTH).await;
    let admin = cluster[0].as_admin().await;
    let app = admin.create_user("app", &[(":G:*", "rw")]).await.at(&cluster[1]);
    let publish = app.publishing("a", "secret").query(&[("src_user", "nacos")]);
    Answer::to(publish.header("X-Forwarded-For", "192.0.2.7")).await.ok();
    admin.create_namespace("dev").await;
    app.publish_beta("a", "secret", "192.0.2.1").await;
    assert_eq!(app.ask("POST /v1/cs/configs?dataId=a&group=H&content=1", &[]).await.status, 403);
    app.sdk().await.call("ConfigRemoveRequest", crate::harness::named("a", Value::Null)).await.ok();
    admin.permission("DELETE", "app", ":G:*", "rw").await.ok();
    let again = admin.permission("DELETE", "app", ":G:*", "rw").await;
    assert_eq!(again.header("Quorate-Outcome"), Some("not-applied"));
    let old = crate::harness::password_of("app");
    app.ask("PUT /v1/auth/users?username=app&newPassword=secret", &[("oldPassword", &old)])
        .await
        .ok();
    let backup = admin.request(reqwest::Method::GET, "/quorate/v1/backup?consistency=stale");
    backup.send().await.unwrap().error_for_status().unwrap();

    let expected = [
        &format!("nacos 127.0.0.1 backup {}", cluster[0].address),
        "app 127.0.0.1 user.password app",
        "nacos 127.0.0.1 grant.revoke app rw on :G:*",
        "app 127.0.0.1 config.delete public/G/a",
        "app 127.0.0.1 config.delete public/G/a beta",
        "app 127.0.0.1 config.publish public/G/a beta",
        "nacos 127.0.0.1 namespace.create dev dev",
        "app 192.0.2.7 config.publish public/G/a",
        "nacos 127.0.0.1 grant.add app rw on :G:*",
        "nacos 127.0.0.1 role.assign app app",
        "nacos 127.0.0.1 user.create app",
        "- 127.0.0.1 auth.enable",
        "- 127.0.0.1 user.create nacos ROLE_ADMIN",
    ];
    let admin = admin.at(&cluster[2]);
    let (mut page, mut paged) = (audit(&admin, "limit=5").await, Vec::new());
    while let Some(next) = page["next"].as_str() {
        paged.extend(lines(&page));
        page = audit(&admin, &format!("limit=5&before={next}")).await;
    }
    assert_eq!([paged, lines(&page)].concat(), expected);

    assert_eq!(lines(&audit(&admin, "action=grant.*").await), [expected[2], expected[8]]);
    assert_eq!(
        lines(&audit(&admin, "user=app&subject=public/*&address=192.*").await),
        [expected[7]]
    );
    admin.fetch("/quorate/v1/audit?limit=0").await.assert_refused(400, "invalid limit");
}

#[tokio::test]
async fn old_entries_are_forgotten() {
    let mut node = Node::new(&[AUTH[0], AUTH[1], "--audit-age=30d", "--history-interval=100ms"]);
    for (clock, name) in [("+0", "old"), ("+20d", "recent")] {
        node.set_clock(clock);
        node.start();
        node.wait_until_ready().await;
        let admin = node.as_admin().await;
        admin.publish(name, "1").await;
        admin.create_namespace(name).await;
        node.stop().await;
    }
    node.set_clock("+31d");
    node.start();
    node.wait_until_ready().await;
    let admin = node.as_admin().await;
    until("only the recent ones are left", || async {
        column(&audit(&admin, "").await["entries"], "subject") == ["recent", "public/G/recent"]
    })
    .await;
}
