//! Proving who one is.

use futures::future::join_all;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::harness::wire::Payload;
use crate::harness::{
    ADMIN_PASSWORD, AUTH, Answer, Client, Cluster, Node, assert_has, entry, named, password_of,
    until,
};

#[tokio::test]
async fn a_token_or_a_password_works_in_every_place_on_every_node_and_after_a_restart() {
    let mut cluster = Cluster::start(&AUTH).await;
    let admin = cluster[0].as_admin().await;
    admin.create_user("app", &[(":*:*", "rw")]).await;
    let password = password_of("app");
    for path in ["/v1/auth/login", "/v1/auth/users/login", "/v3/auth/user/login"] {
        let answer = cluster[1]
            .ask(&format!("POST {path}"), &[("username", "app"), ("password", &password)])
            .await;
        let header = answer.header("Authorization").unwrap().to_owned();
        let login = answer.json();
        assert_has(&login, &json!({"tokenTtl": 18000, "globalAdmin": false, "username": "app"}));
        assert_eq!(header, format!("Bearer {}", login["accessToken"].as_str().unwrap()));
    }
    let token = cluster[1].as_user("app", &password).await.token.unwrap();
    cluster.iter_mut().for_each(Node::kill);
    cluster.start_all().await;

    for node in cluster.iter() {
        let form = [("dataId", "a"), ("group", "G"), ("content", "1"), ("accessToken", &token)];
        Answer::to(node.asking("POST /v1/cs/configs", &[]).form(&form)).await.ok();
        for read in [
            node.reading("a").bearer_auth(&token),
            node.reading("a").header("accessToken", &token),
            node.reading("a").query(&[("accessToken", &token)]),
            node.reading("a").query(&[("username", "app"), ("password", &password)]),
            node.reading("a").basic_auth("app", Some(&password)),
        ] {
            assert_eq!(Answer::to(read).await.ok(), "1");
        }
        let bearer = format!("Bearer {token}");
        for headers in [
            &[("accessToken", &*token)][..],
            &[("Authorization", &bearer)],
            &[("username", "app"), ("password", &password)],
        ] {
            let mut query = Payload::new("ConfigQueryRequest", &named("a", json!({})));
            query
                .metadata
                .headers
                .extend(headers.iter().map(|&(name, value)| (name.into(), value.into())));
            assert_eq!(node.sdk().await.send(query).await.ok()["content"], "1");
        }
    }

    let v1 = Answer::to(cluster[0].reading("a")).await;
    v1.assert_refused(403, r#""error":"Forbidden""#);
    cluster[0]
        .ask("GET /v2/cs/config?dataId=a&group=G", &[])
        .await
        .assert_refused(403, r#""code":10001"#);
    cluster[0].sdk().await.query("a").await.assert_refused(
        "ConfigQueryResponse",
        403,
        "needs a login",
    );
    assert_eq!(
        cluster[0].ask("GET /v1/console/server/state", &[]).await.json()["auth_enabled"],
        "true"
    );
}

#[tokio::test]
async fn a_token_expires() {
    let node = Node::alone(&[AUTH[0], AUTH[1], "--token-ttl=1s"]).await;
    let admin = node.as_admin().await;
    until("it has expired", || async { Answer::to(admin.reading("a")).await.status != 404 }).await;
    Answer::to(admin.reading("a")).await.assert_refused(403, "token expired!");
}

#[tokio::test]
async fn a_new_password_or_a_deletion_holds_at_once_on_every_node() {
    let cluster = Cluster::start(&AUTH).await;
    let admin = cluster[0].as_admin().await;
    admin.publish("a", "1").await;
    for round in 0..6 {
        let (node, password) = (&cluster[1 + round % 2], password_of("app"));
        let by_token = admin.create_user("app", &[("*", "r")]).await.at(node);
        let by_password = || Answer::to(node.reading("a").basic_auth("app", Some(&password)));
        assert_eq!([by_token.get("a").await.unwrap(), by_password().await.ok()], ["1", "1"]);

        let delete = || admin.ask("DELETE /v1/auth/users", &[("username", "app")]);
        if round < 3 {
            let change =
                [("username", "app"), ("newPassword", "another"), ("oldPassword", &password)];
            by_token.at(&cluster[0]).ask("PUT /v1/auth/users", &change).await.ok();
        } else {
            delete().await.ok();
        }
        Answer::to(by_token.reading("a")).await.assert_refused(403, "token invalid!");
        by_password().await.assert_refused(403, "user not found!");
        delete().await;

        // Nor does a new user of that name, with that password, bring the token back.
        admin.create_user("app", &[]).await;
        Answer::to(by_token.reading("a")).await.assert_refused(403, "token invalid!");
        delete().await.ok();
    }
}

#[tokio::test]
async fn a_password_with_every_request_is_hashed_once() {
    let node = Node::alone(&AUTH).await;
    for _ in 0..3 {
        let read = |_| Answer::to(node.reading("a").basic_auth("nacos", Some(ADMIN_PASSWORD)));
        assert!(join_all((0..60).map(read)).await.iter().all(|answer| answer.status == 404));
    }
    assert_eq!(node.metric("quorate_password_checks_total").await, 1.0);
}

async fn log_in_from(node: &Client, address: &str, user: &str, password: &str) -> Answer {
    let login = node.asking("POST /v1/auth/login", &[("username", user), ("password", password)]);
    Answer::to(login.header("X-Forwarded-For", address)).await
}

#[tokio::test]
async fn known_and_unknown_names_get_the_same_answer_for_the_same_work() {
    let node = Node::alone(&AUTH).await;
    let (known, unknown) =
        (node.log_in("nacos", "nacos").await, node.log_in("absent", "nacos").await);
    known.assert_refused(403, "user not found!");
    assert_eq!((known.status, known.body), (unknown.status, unknown.body));
    assert_eq!(node.metric("quorate_password_checks_total").await, 2.0);
}

#[tokio::test]
async fn a_storm_of_wrong_passwords_is_slowed_and_locks_nobody_out() {
    const STORM: &str = "192.0.2.1";
    let node = Node::alone(&AUTH).await;
    let app = node.as_admin().await.create_user("app", &[("*", "rw")]).await;
    let right = password_of("app");
    log_in_from(&node, STORM, "app", &right).await.ok();
    let (checks_before, start) =
        (node.metric("quorate_password_checks_total").await, std::time::Instant::now());

    let guess =
        async |n: usize| log_in_from(&node, STORM, ["app", "absent"][n % 2], &n.to_string()).await;
    let at_work = async {
        for round in 0..5 {
            app.publish("a", &round.to_string()).await;
            // Even from the address that the storm comes from, if it tries again as clients do.
            if log_in_from(&node, STORM, "app", &right).await.status == 429 {
                log_in_from(&node, STORM, "app", &right).await.ok();
            }
        }
        log_in_from(&node, "192.0.2.2", "app", &right).await.ok();
    };
    let (answers, ()) = tokio::join!(join_all((0..300).map(guess)), at_work);

    // For each of the two names.
    let allowed = 2 * (22 + start.elapsed().as_secs() as usize);
    let throttled: Vec<_> = answers.iter().filter(|answer| answer.status == 429).collect();
    assert!(throttled.len() >= 300 - allowed && answers.iter().all(|answer| answer.status != 200));
    assert_eq!(throttled[0].header("Retry-After"), Some("1"));
    assert!(node.metric("quorate_password_checks_total").await - checks_before <= allowed as f64);
}

#[tokio::test]
async fn clients_that_still_have_the_old_password_do_not_keep_the_new_one_out() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    admin.create_user("app", &[]).await;
    admin.ask("PUT /v1/auth/users?username=app&newPassword=new", &[]).await.ok();
    let old = password_of("app");
    for _ in 0..2 {
        for answer in join_all((0..50).map(|_| node.log_in("app", &old))).await {
            answer.assert_refused(403, "user not found!");
        }
    }
    node.log_in("app", "new").await.ok();
}

#[tokio::test]
async fn a_request_is_judged_when_all_of_it_has_come() {
    let node = Node::alone(&AUTH).await;
    let token = node.as_admin().await.token.unwrap();
    let body = r#"{"name": "left-behind", "admin": true}"#;
    let head = format!(
        "POST /quorate/v1/tokens HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n\
         Expect: 100-continue\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    );
    let mut socket = BufReader::new(TcpStream::connect(&node.address).await.unwrap());
    socket.write_all(head.as_bytes()).await.unwrap();
    let mut answer = String::new();
    socket.read_line(&mut answer).await.unwrap();
    assert!(answer.contains("100 Continue"));

    node.with_token(&token)
        .ask(
            "PUT /v1/auth/users?username=nacos&newPassword=new",
            &[("oldPassword", ADMIN_PASSWORD)],
        )
        .await
        .ok();
    socket.write_all(body.as_bytes()).await.unwrap();
    socket.read_to_string(&mut answer).await.unwrap();
    assert!(answer.contains("403 Forbidden"), "{answer}");
}

#[tokio::test]
async fn a_node_without_a_quorum_denies_nobody() {
    let mut cluster = Cluster::new(&AUTH);
    cluster[1].set("QUORATE_STALE_READS_WITHOUT_QUORUM", "true");
    cluster.start_all().await;
    let admin = cluster[0].as_admin().await;
    for name in ["a", "b"] {
        admin.publish(name, "1").await;
    }
    let token = admin.create_user("app", &[(":G:config/a", "r")]).await.token.unwrap();

    for (survivor, serves_stale_reads) in [(0, false), (1, true)] {
        cluster.start_all().await;
        (0..3).filter(|&other| other != survivor).for_each(|other| cluster[other].kill());
        let (node, app) = (&cluster[survivor], cluster[survivor].with_token(&token));
        until("it knows", || async { node.status().await["serving"] == false }).await;
        let stale = [("consistency", "stale")];
        for request in [
            node.reading("a"),
            node.with_token("wrong").reading("a").query(&stale),
            app.reading("b"),
            app.reading("b").query(&stale),
            app.publishing("a", "2"),
            app.publishing("a", "2").query(&stale),
            app.polling(&entry("b", None)),
            app.asking("GET /v1/cs/configs?search=blur", &stale),
            app.asking("GET /v1/auth/users", &stale),
            app.request(reqwest::Method::GET, "/quorate/v1/backup").query(&stale),
            node.asking("POST /v1/auth/login?username=app&password=wrong", &[]),
        ] {
            Answer::to(request).await.assert_refused(503, "");
        }
        assert_eq!(Answer::to(app.reading("a").query(&stale)).await.ok(), "1");
        let expected = if serves_stale_reads { 200 } else { 503 };
        assert_eq!(node.log_in("app", &password_of("app")).await.status, expected);
        assert_eq!(Answer::to(app.reading("a")).await.status, expected);

        let file = node.dir.path().join("backup");
        let backup = ["backup", "--stale", file.to_str().unwrap(), "--password", ADMIN_PASSWORD];
        assert!(node.command(&backup).await.ok().contains("saved 2 configs"));
    }
}

#[tokio::test]
async fn no_password_or_token_is_in_the_log_or_on_the_disk() {
    let cluster = Cluster::start(&[AUTH[0], AUTH[1], "--log-level=trace"]).await;
    let admin = cluster[0].as_admin().await;
    let app = admin.create_user("app", &[("*", "rw")]).await;
    let new = admin
        .request(reqwest::Method::POST, "/quorate/v1/tokens")
        .json(&json!({"name": "ci", "admin": true}));
    let token =
        new.send().await.unwrap().json::<serde_json::Value>().await.unwrap()["token"].take();
    let secrets = [
        ADMIN_PASSWORD,
        &password_of("app"),
        app.token.as_ref().unwrap(),
        token.as_str().unwrap(),
        "mistyped",
    ];
    for node in cluster.iter() {
        app.at(node).sdk().await.publish("a", "1").await.ok();
        Answer::to(node.reading("a").query(&[("accessToken", secrets[3])])).await.ok();
        node.log_in("mistyped", "mistyped").await;
    }

    for node in cluster.iter() {
        assert!(!node.log().contains("$argon2id$"));
        let mut has_hashes = false;
        for file in walkdir::WalkDir::new(node.dir.path()).into_iter().flatten() {
            let bytes = std::fs::read(file.path()).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            has_hashes |= text.contains("$argon2id$v=19$m=47104,t=1,p=1$");
            assert_eq!(secrets.iter().find(|secret| text.contains(**secret)), None, "{file:?}");
        }
        assert!(has_hashes);
    }
}
