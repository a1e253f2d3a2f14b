//! How a login ends.

use reqwest::Method;
use serde_json::json;
use tokio::task::JoinHandle;

use crate::harness::{
    ADMIN_PASSWORD, AUTH, Answer, Client, Cluster, Events, Node, Sdk, entry, in_time, password_of,
    until,
};

const INVALID: &str = "token invalid!";

async fn log_out(client: &Client) {
    assert_eq!(Answer::to(client.request(Method::POST, "/quorate/v1/logout")).await.status, 204);
}

/// An admin whose token is no login's.
async fn pipeline(node: &Client) -> Client {
    let new = node.posting("tokens", &json!({ "name": "ci", "admin": true }));
    let made = Answer::to(new.basic_auth("nacos", Some(ADMIN_PASSWORD))).await;
    node.with_token(made.problem(201)["token"].as_str().unwrap())
}

/// Each way to hear of the config `a`, which does not exist yet.
struct Listeners {
    watch: Events,
    poll: JoinHandle<Answer>,
    sdk: Sdk,
}

impl Listeners {
    async fn of(client: &Client) -> Self {
        let (watch, poll) = (client.watch("").await, client.hold(&entry("a", None)).await);
        let sdk = client.sdk().await;
        assert!(sdk.listen(&[("a", None)]).await.is_empty());
        Self { watch, poll, sdk }
    }

    async fn assert_ended(mut self, cause: &str) {
        let (kind, data) = self.watch.next().await;
        assert!(kind == "error" && data["error"].as_str().unwrap().contains(cause), "{data}");
        in_time("the poll ends", self.poll).await.unwrap().assert_refused(403, cause);
        while let Ok(push) = in_time("the stream ends", self.sdk.pushes.next()).await {
            assert_ne!(push.kind, "ConfigChangeNotifyRequest");
        }
    }
}

#[tokio::test]
async fn logging_out_voids_that_token_alone_on_every_node_and_after_a_restart() {
    let mut cluster = Cluster::start(&AUTH).await;
    let gone = cluster[0].as_admin().await;
    gone.publish("a", "1").await;
    let other = cluster[1].as_admin().await;

    log_out(&gone).await;
    for is_restarted in [false, true] {
        if is_restarted {
            cluster.iter_mut().for_each(Node::kill);
            cluster.start_all().await;
        }
        for node in cluster.iter() {
            Answer::to(gone.at(node).reading("a")).await.assert_refused(403, INVALID);
            let over_grpc = gone.at(node).sdk().await.query("a").await;
            over_grpc.assert_refused("ConfigQueryResponse", 403, INVALID);
            assert_eq!(other.at(node).get("a").await.unwrap(), "1");
        }
    }
    assert_eq!(cluster[0].as_admin().await.get("a").await.unwrap(), "1");
}

#[tokio::test]
async fn a_token_alone_does_not_change_its_users_password() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    let app = admin.create_user("app", &[]).await;
    let old = password_of("app");
    for line in ["PUT /v1/auth/users", "PUT /v3/auth/user"] {
        for (client, user) in [(&app, "app"), (&admin, "nacos")] {
            let line = format!("{line}?username={user}&newPassword=stolen");
            client.ask(&line, &[]).await.assert_refused(403, "oldPassword");
            let guess = client.ask(&line, &[("oldPassword", "a guess")]).await;
            guess.assert_refused(403, "the password is wrong");
        }
    }
    node.log_in("app", &old).await.ok();

    app.ask("PUT /v1/auth/users?username=app&newPassword=new", &[("oldPassword", &old)]).await.ok();
    node.log_in("app", "new").await.ok();
    admin.ask("PUT /v1/auth/users?username=app&newPassword=reset", &[]).await.ok();
    node.log_in("app", "reset").await.ok();
}

#[tokio::test]
async fn listeners_hear_nothing_after_their_token_has_expired() {
    let node = Node::alone(&[AUTH[0], AUTH[1], "--token-ttl=8s"]).await;
    let publisher = pipeline(&node).await;
    let client = node.as_admin().await;
    let listeners = Listeners::of(&client).await;

    until("it has expired", || async { Answer::to(client.reading("a")).await.status == 403 }).await;
    publisher.publish("a", "1").await;
    listeners.assert_ended("token expired!").await;
}

#[tokio::test]
async fn listeners_hear_nothing_after_a_logout() {
    let node = Node::alone(&AUTH).await;
    let publisher = pipeline(&node).await;
    let client = node.as_admin().await;
    let listeners = Listeners::of(&client).await;

    log_out(&client).await;
    publisher.publish("a", "1").await;
    listeners.assert_ended(INVALID).await;
}

#[tokio::test]
async fn a_new_signing_key_ends_every_login_and_spares_pipelines() {
    let cluster = Cluster::start(&AUTH).await;
    let (publisher, admin) = (pipeline(&cluster[0]).await, cluster[0].as_admin().await);
    let app = admin.create_user("app", &[("*", "r")]).await;
    let listeners = Listeners::of(&app.at(&cluster[2])).await;
    let by_app = Answer::to(app.request(Method::POST, "/quorate/v1/auth/rotate-key")).await;
    by_app.assert_refused(403, "for admins");

    cluster[1].command(&["auth", "rotate-key", "--password", ADMIN_PASSWORD]).await.ok();
    publisher.publish("a", "1").await;
    listeners.assert_ended(INVALID).await;
    let again = cluster[0].as_user("app", &password_of("app")).await;
    for node in cluster.iter() {
        for ended in [&admin, &app] {
            Answer::to(ended.at(node).reading("a")).await.assert_refused(403, INVALID);
        }
        assert_eq!(again.at(node).get("a").await.unwrap(), "1");
    }
}
