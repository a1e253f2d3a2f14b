//! What a grant opens, and what it does not.

use std::time::Duration;

use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::harness::{
    AUTH, Answer, Client, Cluster, Node, Sdk, Switchboard, column, entry, in_time, md5, until,
    unzip, zip,
};

/// The user may read and write `G/app*`, and read all of the group `Shared`.
async fn node_with_configs() -> (Node, Client, Client) {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    for (group, data_id) in
        [("G", "app.yml"), ("G", "db.yml"), ("H", "app.yml"), ("Shared", "log.xml")]
    {
        admin.publish_with(data_id, &format!("of {group}/{data_id}"), &[("group", group)]).await;
    }
    admin.create_namespace("dev").await;
    admin.publish_with("app.yml", "of dev", &[("tenant", "dev")]).await;
    let user =
        admin.create_user("user", &[(":G:config/app*", "rw"), ("public:Shared:*", "r")]).await;
    (node, admin, user)
}

async fn id_of(admin: &Client, data_id: &str) -> String {
    admin.show_all(data_id).await["id"].as_str().unwrap().into()
}

#[tokio::test]
async fn it_holds_for_the_namespace_the_group_and_the_data_id() {
    let (_node, admin, user) = node_with_configs().await;
    for (key, read, write) in [
        ("dataId=app.yml&group=G", 200, 200),
        ("dataId=app-new&group=G&tenant=public", 404, 200),
        ("dataId=log.xml&group=Shared", 200, 403),
        ("dataId=db.yml&group=G", 403, 403),
        ("dataId=absent&group=G", 403, 403),
        ("dataId=app.yml&group=H", 403, 403),
        ("dataId=app.yml&group=G&tenant=dev", 403, 403),
    ] {
        let status = async |method| {
            user.ask(&format!("{method} /v1/cs/configs?{key}&content=new"), &[]).await.status
        };
        assert_eq!([status("GET").await, status("POST").await], [read, write], "{key}");
    }

    let blind = admin.create_user("blind", &[("*", "w")]).await;
    blind.publish("db.yml", "new").await;
    Answer::to(blind.reading("db.yml"))
        .await
        .assert_refused(403, "blind may not read public/G/db.yml");
}

#[tokio::test]
async fn a_listen_is_never_told_of_a_forbidden_key() {
    let (node, _, user) = node_with_configs().await;
    let poll = user.polling(&(entry("app.yml", None) + &entry("db.yml", None)));
    assert_eq!(Answer::to(poll).await.ok(), "app.yml%02G%01\n");
    // Nacos would check only the namespace of the parameter.
    let elsewhere = user.polling("app.yml\x02G\x02\x02dev\x01").query(&[("tenant", "public")]);
    Answer::to(elsewhere).await.assert_refused(403, "dev/G/app.yml");
    assert_eq!(Answer::to(user.polling(&entry("app.yml", None))).await.ok(), "app.yml%02G%01\n");

    let listen = user.sdk().await.send(Sdk::listening(&[("db.yml", None)])).await;
    listen.assert_refused("ConfigChangeBatchListenResponse", 403, "public/G/db.yml");
    assert_eq!(node.grpc_counts().await[1], 0);
    assert_eq!(user.sdk().await.listen(&[("app.yml", None), ("db.yml", None)]).await, ["app.yml"]);
}

#[tokio::test]
async fn searches_exports_and_listener_queries_show_only_what_may_be_read() {
    let (_node, admin, user) = node_with_configs().await;
    for query in ["search=accurate", "search=blur&tenant=*", "search=blur&config_detail=*of*"] {
        let page = user.ask(&format!("GET /v1/cs/configs?{query}"), &[]).await.json();
        assert_eq!(column(&page["pageItems"], "content"), ["of G/app.yml", "of Shared/log.xml"]);
        assert_eq!(page["totalCount"], 2);
    }
    assert_eq!(
        column(&user.ask("GET /v1/cs/history/configs", &[]).await.json(), "group"),
        ["G", "Shared"]
    );
    let namespaces = user.ask("GET /v1/console/namespaces", &[]).await.json();
    assert_eq!(column(&namespaces["data"], "namespace"), [""]);
    assert_eq!(namespaces["data"][0]["configCount"], 0);

    let ids = format!("&ids={},{}", id_of(&admin, "app.yml").await, id_of(&admin, "db.yml").await);
    for (selection, expected) in
        [("", &["G/app.yml", "Shared/log.xml"][..]), (&ids, &["G/app.yml"])]
    {
        let export = user.asking(&format!("GET /v1/cs/configs?exportV2=true{selection}"), &[]);
        let mut files = unzip(&export.send().await.unwrap().bytes().await.unwrap());
        assert!(!files.remove(".metadata.yml").unwrap().contains("db.yml"));
        assert!(files.keys().eq(expected));
    }

    let both = entry("app.yml", Some("of G/app.yml")) + &entry("db.yml", Some("of G/db.yml"));
    let _poll = admin.hold(&both).await;
    let listened = user.ask("GET /v1/cs/listener?ip=127.0.0.1", &[]).await.json();
    assert_eq!(listened["lisentersGroupkeyStatus"], json!({"app.yml+G": md5("of G/app.yml")}));
}

#[tokio::test]
async fn no_id_and_no_archive_reaches_past_a_grant() {
    let (_node, admin, user) = node_with_configs().await;
    let (own, other) = (id_of(&admin, "app.yml").await, id_of(&admin, "db.yml").await);
    let clone = |id: &str, to: &str| {
        let request = user.asking("POST /v1/cs/configs?clone=true&tenant=&policy=OVERWRITE", &[]);
        Answer::to(request.json(&json!([{"cfgId": id, "dataId": to}])))
    };
    clone(&other, "app-copy").await.assert_refused(400, "no config has the id");
    clone(&own, "db.yml").await.assert_refused(403, "may not write public/G/db.yml");
    assert_eq!(clone(&own, "app-copy").await.json()["data"]["succCount"], 1);

    let file = Part::bytes(zip(&[("G/app.yml", "new"), ("G/db.yml", "new")])).file_name("a.zip");
    let import = user.asking("POST /v1/cs/configs?import=true&policy=OVERWRITE", &[]);
    Answer::to(import.multipart(Form::new().part("file", file)))
        .await
        .assert_refused(403, "db.yml");

    let delete =
        user.ask(&format!("DELETE /v1/cs/configs?delType=ids&ids={own},{other}"), &[]).await;
    delete.assert_refused(403, &format!("the config with the id {other}"));
    for route in ["history?nid", "history/previous?id"] {
        let row =
            user.ask(&format!("GET /v1/cs/{route}={other}&dataId=app.yml&group=G"), &[]).await;
        assert_eq!(row.status, 404);
    }
    for name in ["app.yml", "db.yml"] {
        assert_eq!(admin.get(name).await.unwrap(), format!("of G/{name}"));
    }
}

#[tokio::test]
async fn a_publish_through_a_node_that_is_behind_is_judged_by_the_latest_grants() {
    let mut cluster = Cluster::new(&AUTH);
    let switchboard = Switchboard::between(&mut cluster).await;
    cluster.start_all().await;
    let [leader, behind, _] = cluster.roles().await;
    let admin = cluster[leader].as_admin().await;
    let user = admin.create_user("user", &[(":G:config/a", "r")]).await.at(&cluster[behind]);

    for (method, status) in [("POST", 200), ("DELETE", 403)] {
        user.get("a").await;
        switchboard.hold_back(&cluster[leader], &cluster[behind]);
        admin.permission(method, "user", ":G:config/a", "w").await.ok();
        // A read barrier passes no sooner than the link is free, and a proposal is held with it.
        let content = method.repeat(5000);
        let let_through = async {
            let is_held =
                until("it is held", || async { switchboard.bytes_held() > content.len() });
            timeout(Duration::from_millis(500), is_held).await.ok();
            switchboard.let_through();
        };
        let (answer, ()) = tokio::join!(Answer::to(user.publishing("a", &content)), let_through);
        assert_eq!(answer.status, status, "{answer:?}");
        assert!(admin.get("a").await.unwrap().starts_with("POST"));
    }
}

#[tokio::test]
async fn a_revocation_holds_at_once_and_ends_exactly_the_listens_that_it_uncovers() {
    let cluster = Cluster::start(&AUTH).await;
    let admin = cluster[0].as_admin().await;
    let user = admin.create_user("user", &[(":G:config/kept", "r")]).await.at(&cluster[1]);
    for _ in 0..30 {
        admin.permission("POST", "user", ":G:config/lost", "r").await.ok();
        assert_eq!(user.get("lost").await, None);
        admin.permission("DELETE", "user", "public:G:config/lost", "r").await.ok();
        assert_eq!(Answer::to(user.reading("lost")).await.status, 403);
    }

    admin.permission("POST", "user", ":G:config/lost", "r").await.ok();
    let (kept_poll, lost_poll) =
        (user.hold(&entry("kept", None)).await, user.hold(&entry("lost", None)).await);
    let (mut kept, mut lost) = (user.sdk().await, user.sdk().await);
    kept.listen(&[("kept", None)]).await;
    lost.listen(&[("kept", None), ("lost", None)]).await;

    admin.permission("DELETE", "user", ":G:config/lost", "r").await.ok();
    in_time("the poll ends", lost_poll).await.unwrap().assert_refused(403, "public/G/lost");
    until("it has fallen silent", || async { cluster[1].grpc_counts().await[1] == 2 }).await;
    admin.publish("lost", "1").await;
    admin.publish("kept", "1").await;
    assert_eq!(in_time("the change", kept_poll).await.unwrap().ok(), "kept%02G%01\n");
    assert_eq!([kept.change().await, lost.change().await], ["kept", "kept"]);

    let poll = user.hold(&entry("kept", Some("1"))).await;
    admin.ask("PUT /v1/auth/users?username=user&newPassword=another", &[]).await.ok();
    in_time("the poll ends", poll).await.unwrap().assert_refused(403, "token invalid!");
    assert!(kept.end().await.message().contains("token invalid!"));
}

#[tokio::test]
async fn a_fuzzy_watch_sees_only_what_may_be_read_and_ends_when_that_changes() {
    let (_node, admin, user) = node_with_configs().await;
    let mut client = user.sdk().await;
    let watch = json!({"groupKeyPattern": "public>>*>>*", "watchType": "WATCH", "receivedGroupKeys": ["db.yml+G+public"]});
    client.call("ConfigFuzzyWatchRequest", watch).await.ok();
    let mut next = async || -> Value {
        let push = client.push().await;
        client.pushes.ack(&push);
        push.json
    };
    let first = next().await;
    assert_eq!(
        column(&first["contexts"], "groupKey"),
        ["app.yml+G+public", "db.yml+G+public", "log.xml+Shared+public"]
    );
    assert_eq!(
        column(&first["contexts"], "changedType"),
        ["ADD_CONFIG", "DELETE_CONFIG", "ADD_CONFIG"]
    );

    for name in ["absent-to-it", "app-new"] {
        admin.publish(name, "1").await;
    }
    assert_eq!(next().await["groupKey"], "app-new+G+public");
    admin.permission("DELETE", "user", ":Shared:*", "r").await.ok();
    assert!(client.end().await.message().contains("grants"));
}
