//! Logins are a setting of the cluster.

use reqwest::Method;
use serde_json::json;

use crate::harness::{
    ADMIN_PASSWORD, AUTH, Answer, Client, Cluster, Node, entry, in_time, password_of, until,
};

const NEEDS_LOGIN: &str = "needs a login";

async fn assert_closed(node: &Client) {
    for request in [
        node.reading("a"),
        node.publishing("a", "by a stranger"),
        node.polling(&entry("a", None)),
        node.request(Method::GET, "/quorate/v1/backup"),
        node.request(Method::PUT, "/quorate/v1/auth").json(&json!({ "enabled": false })),
    ] {
        Answer::to(request).await.assert_refused(403, NEEDS_LOGIN);
    }
    node.sdk().await.query("a").await.assert_refused("ConfigQueryResponse", 403, NEEDS_LOGIN);
}

/// From its first answer on, when it may not have heard from the cluster yet.
async fn assert_closed_while_starting(node: &Client) {
    until("it demands a login", || async {
        let Ok(answer) = Answer::try_to(node.reading("a")).await else { return false };
        assert!([403, 503].contains(&answer.status), "{answer:?}");
        answer.status == 403
    })
    .await;
    node.wait_until_ready().await;
    assert_closed(node).await;
}

#[tokio::test]
async fn a_node_that_is_restarted_without_the_flag_still_demands_logins() {
    let mut cluster = Cluster::start(&AUTH).await;
    let admin = cluster[0].as_admin().await;
    admin.publish("a", "1").await;

    cluster[1].stop().await;
    cluster[1].flags.clear();
    cluster[1].start();
    assert_closed_while_starting(&cluster[1]).await;
    assert_eq!(admin.at(&cluster[1]).get("a").await.unwrap(), "1");
}

#[tokio::test]
async fn a_node_that_was_away_or_is_new_learns_that_logins_are_on() {
    let mut cluster = Cluster::start(&["--allow-anonymous"]).await;
    let [leader, away, _] = cluster.roles().await;
    cluster[away].publish("a", "1").await;
    cluster[away].stop().await;
    cluster[leader]
        .command(&["auth", "enable", "--password", ADMIN_PASSWORD])
        .await
        .exited(9, "stale reads");

    cluster[away].start();
    assert_closed_while_starting(&cluster[away]).await;
    let mut new = Node::new(&["--allow-anonymous"]).joining(&cluster[leader]);
    new.start();
    assert_closed_while_starting(&new).await;
}

#[tokio::test]
async fn one_command_turns_logins_on_or_off_on_every_node() {
    let cluster = Cluster::start(&[]).await;
    cluster[0].publish("a", "1").await;
    let app = cluster[0].create_user("app", &[("*", "r")]).await;
    assert_eq!(cluster[1].command(&["auth", "status"]).await.ok(), "logins are off\n");
    assert_eq!(cluster[1].get("a").await.unwrap(), "1");
    let poll = cluster[2].hold(&entry("a", Some("1"))).await;

    let enabled = cluster[1].command(&["auth", "enable"]).await;
    assert!(enabled.errors.contains("check these: app"), "{}", enabled.errors);
    let password = enabled.ok().trim().to_owned();
    for node in cluster.iter() {
        assert_closed(node).await;
        // Its token is from before, so an application that was made ready notices nothing.
        assert_eq!(app.at(node).get("a").await.unwrap(), "1");
        assert_eq!(node.command(&["auth", "status"]).await.ok(), "logins are on\n");
    }
    assert_eq!(in_time("the poll without a login ends", poll).await.unwrap().status, 503);

    let by_app = ["auth", "disable", "--username", "app", "--password", &password_of("app")];
    cluster[2].command(&by_app).await.exited(6, "for admins");
    cluster[2].command(&["auth", "disable", "--password", &password]).await.ok();
    for node in cluster.iter() {
        assert_eq!(node.get("a").await.unwrap(), "1");
    }

    assert_eq!(cluster[0].command(&["auth", "enable"]).await.ok(), "logins are on\n");
    assert_closed(&cluster[1]).await;
    cluster[1].log_in("nacos", &password).await.ok();
    assert_eq!(app.get("a").await.unwrap(), "1");
}

#[tokio::test]
async fn logins_stay_off_over_a_restart_unless_the_flag_turns_them_on() {
    let mut node = Node::alone(&[]).await;
    node.publish("a", "1").await;
    for step in ["enable", "disable"] {
        node.command(&["auth", step, "--password", ADMIN_PASSWORD]).await.ok();
    }
    node.kill();
    node.start();
    node.wait_until_ready().await;
    assert_eq!(node.get("a").await.unwrap(), "1");

    node.kill();
    node.set("QUORATE_AUTH", "true");
    node.start();
    assert_closed_while_starting(&node).await;
    assert_eq!(node.as_admin().await.get("a").await.unwrap(), "1");
}

#[tokio::test]
async fn nobody_becomes_an_admin_while_logins_are_off() {
    const REFUSAL: &str = "admins cannot be made or changed while logins are off";
    let node = Node::alone(&[]).await;
    node.create_user("app", &[]).await;
    let first = node.ask("POST /v1/auth/users?username=nacos&password=mine", &[]).await;
    first.assert_refused(400, REFUSAL);

    for step in ["enable", "disable"] {
        node.command(&["auth", step, "--password", ADMIN_PASSWORD]).await.ok();
    }
    for (request, status) in [
        (node.asking("PUT /v1/auth/users?username=nacos&newPassword=mine", &[]), 400),
        (node.request(Method::PUT, "/quorate/v1/admins/app"), 409),
        (node.posting("tokens", &json!({ "name": "mine", "admin": true })), 409),
    ] {
        Answer::to(request).await.assert_refused(status, REFUSAL);
    }
    let switch = json!({ "enabled": true, "adminPassword": "mine" });
    let answer = Answer::to(node.request(Method::PUT, "/quorate/v1/auth").json(&switch)).await;
    answer.assert_refused(409, "there is an admin already");
}

#[tokio::test]
async fn a_misspelt_variable_is_warned_of() {
    let mut node = Node::new(&[]);
    node.set("QUORATE_AUHT", "true");
    node.start();
    node.wait_for_log("did you mean QUORATE_AUTH?").await;
}

#[tokio::test]
async fn a_wiped_node_commits_no_anonymous_write() {
    let mut cluster = Cluster::start(&AUTH).await;
    let admin = cluster[0].as_admin().await;
    admin.publish("a", "1").await;
    cluster[2].stop().await;
    cluster[2].wipe();
    cluster[2].flags.clear();
    cluster[2].start();
    until("it demands a login", || async {
        let Ok(answer) = Answer::try_to(cluster[2].publishing("a", "2")).await else {
            return false;
        };
        assert!([403, 503].contains(&answer.status), "{answer:?}");
        answer.status == 403
    })
    .await;
    assert_eq!(admin.get("a").await.unwrap(), "1");
}

#[tokio::test]
async fn enabling_names_a_node_that_has_not_heard() {
    let mut cluster = Cluster::start(&[]).await;
    let [leader, gone, _] = cluster.roles().await;
    cluster[gone].stop().await;
    let enabled = cluster[leader].command(&["auth", "enable", "--password", ADMIN_PASSWORD]).await;
    enabled.exited(9, &cluster[gone].address);
    assert_closed(&cluster[leader]).await;
}
