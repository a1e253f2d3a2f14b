//! Managing users, roles, grants, admins and tokens.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{
    AUTH, Answer, Client, Cluster, Node, assert_has, column, entry, in_time, until,
};

#[tokio::test]
async fn users_roles_and_permissions_in_v1_and_v3() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    for (base, list) in [("/v1/auth/{}s", ""), ("/v3/auth/{}", "/list")] {
        let ask = async |method: &str, kind: &str, rest: &str| {
            admin.ask(&format!("{method} {}{rest}", base.replace("{}", kind)), &[]).await
        };
        let data = |answer: Answer| match answer.json() {
            mut wrapped if wrapped.get("code").is_some() => wrapped["data"].take(),
            bare => bare,
        };
        let listed = async |kind, query| {
            data(ask("GET", kind, &format!("{list}?{query}")).await)["pageItems"].take()
        };

        for name in ["shop", "shop-2"] {
            assert_eq!(
                data(ask("POST", "user", &format!("?username={name}&password=p")).await),
                "create user ok!"
            );
            assert_eq!(
                data(ask("POST", "role", &format!("?username={name}&role=dev")).await),
                "add role ok!"
            );
        }
        let grant = "?role=dev&resource=dev:*:*&action=rw";
        for _ in 0..2 {
            assert_eq!(data(ask("POST", "permission", grant).await), "add permission ok!");
        }
        assert_eq!(
            column(&listed("user", "search=blur&username=ho").await, "username"),
            ["shop", "shop-2"]
        );
        assert_eq!(
            listed("user", "pageNo=2&pageSize=1").await,
            json!([{"username": "shop", "password": ""}])
        );
        assert_eq!(
            listed("role", "search=accurate&username=shop").await,
            json!([{"role": "dev", "username": "shop"}])
        );
        assert_eq!(
            listed("permission", "role=dev").await,
            json!([{"role": "dev", "resource": "dev:*:*", "action": "rw"}])
        );
        assert_eq!(data(ask("GET", "user", "/search?username=-").await), json!(["shop-2"]));
        assert_eq!(data(ask("GET", "role", "/search?role=e").await), json!(["dev"]));

        for (method, kind, rest, cause) in [
            ("POST", "user", "?username=shop&password=other", "user 'shop' already exist!"),
            ("POST", "user", "?username=token:ci&password=p", "invalid username"),
            ("POST", "user", "?username=new&password=%20", "invalid password"),
            ("PUT", "user", "?username=absent&newPassword=p", "user 'absent' not found!"),
            ("DELETE", "user", "?username=nacos", "cannot delete admin: nacos"),
            ("POST", "role", "?username=absent&role=dev", "user 'absent' not found!"),
            ("POST", "role", "?username=shop&role=ROLE_ADMIN", "is not permitted to create!"),
            ("DELETE", "role", "?role=ROLE_ADMIN", "that would leave no admin"),
            ("POST", "permission", "?role=absent&resource=*&action=r", "role absent not found!"),
            ("POST", "permission", "?role=dev&resource=dev:.%2B:*&action=r", "invalid resource"),
            ("POST", "permission", "?role=dev&resource=*&action=x", "invalid action"),
        ] {
            ask(method, kind, rest).await.assert_refused(400, cause);
        }
        assert_eq!(ask("POST", "user", "/admin?password=p").await.json()["code"], 409);

        assert_eq!(
            data(ask("DELETE", "role", "?role=dev&username=shop").await),
            "delete role of user shop ok!"
        );
        assert_eq!(column(&listed("role", "role=dev").await, "username"), ["shop-2"]);
        // A role that goes takes its grants along, so that none lies in wait for the next of its name.
        ask("DELETE", "role", "?role=dev").await.ok();
        assert_eq!(listed("permission", "").await, json!([]));
        for name in ["shop", "shop-2"] {
            assert_eq!(
                data(ask("DELETE", "user", &format!("?username={name}")).await),
                "delete user ok!"
            );
        }
    }
}

#[tokio::test]
async fn there_may_be_more_admins_but_never_none() {
    let node = Node::alone(&AUTH).await;
    let first = node.as_admin().await;
    let second = first.create_user("second", &[]).await;
    let set = |by: &Client, method, name: &str| {
        Answer::to(by.request(method, &format!("/quorate/v1/admins/{name}")))
    };
    assert_eq!(set(&first, Method::PUT, "second").await.status, 204);
    assert_eq!(set(&second, Method::DELETE, "nacos").await.status, 204);
    set(&first, Method::PUT, "nacos").await.assert_refused(403, "for admins");
    set(&second, Method::DELETE, "second").await.assert_refused(409, "no admin");
}

async fn create_token(admin: &Client, fields: Value) -> Answer {
    Answer::to(admin.request(Method::POST, "/quorate/v1/tokens").json(&fields)).await
}

async fn with_new_token(admin: &Client, fields: Value) -> Client {
    let answer = create_token(admin, fields).await;
    assert_eq!(answer.status, 201, "{}", answer.body);
    admin
        .with_token(serde_json::from_str::<Value>(&answer.body).unwrap()["token"].as_str().unwrap())
}

#[tokio::test]
async fn a_pipelines_token_is_scoped_and_lasts_until_it_is_revoked_or_expires() {
    let cluster = Cluster::start(&AUTH).await;
    let admin = cluster[0].as_admin().await;
    let grants = json!([{"resource": ":G:config/a", "action": "rw"}]);
    let pipeline =
        with_new_token(&admin, json!({"name": "deploy", "grants": grants})).await.at(&cluster[1]);
    pipeline.publish_with("a", "1", &[("src_user", "somebody else")]).await;
    assert_eq!(admin.history("a").await[0]["srcUser"], "token:deploy");
    Answer::to(pipeline.publishing("b", "1"))
        .await
        .assert_refused(403, "token:deploy may not write");
    create_token(&pipeline, json!({"name": "more", "admin": true}))
        .await
        .assert_refused(403, "for admins");

    let backups =
        with_new_token(&admin, json!({"name": "backups", "admin": true, "ttl": "30d"})).await;
    let listed = backups.fetch("/quorate/v1/tokens").await.json();
    assert_eq!(column(&listed, "name"), ["backups", "deploy"]);
    assert_has(
        &listed[1],
        &json!({"grants": grants, "admin": false, "created_by": "nacos", "expires_at": null}),
    );
    assert!(listed[0]["expires_at"].is_string() && listed[0].get("token").is_none());

    for (fields, status, cause) in [
        (json!({"name": "deploy", "admin": true}), 409, "exists already"),
        (json!({"name": "none"}), 400, "invalid grants"),
        (json!({"name": "both", "admin": true, "grants": grants}), 400, "invalid grants"),
        (json!({"name": "a/b", "admin": true}), 400, "invalid name"),
        (json!({"name": "long", "admin": true, "ttl": "9999y"}), 400, "invalid ttl"),
    ] {
        create_token(&admin, fields).await.assert_refused(status, cause);
    }

    let poll = pipeline.hold(&entry("a", Some("1"))).await;
    assert_eq!(
        Answer::to(admin.request(Method::DELETE, "/quorate/v1/tokens/deploy")).await.status,
        204
    );
    Answer::to(pipeline.reading("a")).await.assert_refused(403, "token invalid!");
    assert_eq!(in_time("the poll ends", poll).await.unwrap().status, 403);

    let brief =
        with_new_token(&admin, json!({"name": "brief", "grants": grants, "ttl": "200ms"})).await;
    until("it expires", || async {
        Answer::to(brief.reading("a")).await.body.contains("token expired!")
    })
    .await;
}
