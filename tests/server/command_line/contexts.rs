//! Names for clusters, and the logins that go with them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use futures::future::join_all;
use serde_json::json;
use tempfile::TempDir;

use super::words;
use crate::harness::{
    ADMIN_PASSWORD, AUTH, Client, Node, Outcome, assert_has, column, password_of,
};

struct Home(TempDir);

impl Home {
    async fn with(contexts: &[(&str, &Client)]) -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        for (name, node) in contexts {
            home.run(&format!("context create {name} --server {}", node.address)).await.ok();
        }
        home
    }

    async fn run(&self, line: &str) -> Outcome {
        self.run_with(&[], line).await
    }

    async fn run_with(&self, variables: &[(&str, &str)], line: &str) -> Outcome {
        Outcome::of(words(line).env("HOME", self.0.path()).envs(variables.iter().copied()), "")
            .await
    }
}

#[tokio::test]
async fn a_command_goes_to_the_cluster_that_is_meant_or_to_none() {
    let (dev, prod) = tokio::join!(Node::alone(&[]), Node::alone(&[]));
    dev.publish("a", "dev").await;
    prod.publish("a", "prod").await;
    let home = Home::with(&[("dev", &*dev), ("prod", &*prod)]).await;
    home.run("context use dev").await.ok();
    assert_eq!(home.run("get G/a").await.ok(), "dev");
    assert_eq!(home.run("get G/a --context prod").await.ok(), "prod");
    assert_eq!(home.run_with(&[("QUORATE_CONTEXT", "prod")], "get G/a").await.ok(), "prod");
    assert_eq!(home.run(&format!("get G/a --server {}", prod.address)).await.ok(), "prod");
    assert!(home.run("status --context prod").await.ok().contains(&prod.address));

    home.run("get G/a --context prd").await.exited(3, "did you mean prod?");
    home.run_with(&[("QUORATE_CONTEXT", "")], "get G/a").await.exited(3, "no context");
    let exported = [("QUORATE_SERVER", dev.address.as_str())];
    home.run_with(&exported, "get G/a --context prod").await.exited(5, "leave one of them out");
    home.run("context use prd").await.exited(3, "did you mean prod?");
    home.run(&format!("context create dev --server {}", prod.address)).await.exited(4, "--replace");
    home.run("context create other").await.exited(5, "--server");
    assert_eq!(home.run("get G/a").await.ok(), "dev");

    home.run("context delete dev").await.ok();
    home.run("get G/a").await.exited(3, "no context \"dev\"");
    home.run("context use prod").await.ok();
    assert_eq!(home.run("get G/a").await.ok(), "prod");
    home.run("context use --none").await.ok();
    let listed = home.run("context list --json").await.json();
    assert_has(&listed[0], &json!({ "name": "prod", "current": false, "login": null }));

    let file = home.0.path().join(".config/quorate/contexts.json");
    let text = fs::read_to_string(&file).unwrap();
    fs::write(&file, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    assert_eq!(home.run("get G/a --context prod").await.ok(), "prod");
    fs::write(&file, text.replace("current", "curent")).unwrap();
    home.run("get G/a --context prod").await.exited(1, "contexts.json");
}

#[tokio::test]
async fn each_context_has_its_own_login_which_goes_to_no_other_server() {
    let (node, other) = tokio::join!(Node::alone(&AUTH), Node::alone(&AUTH));
    let admin = node.as_admin().await;
    admin.create_user("ann", &[]).await;
    let home = Home::with(&[("admin", &*node)]).await;
    home.run(&format!("context create ann --server {} --username ann", node.address)).await.ok();
    let missing = "you are not logged in; run `quorate login --context admin`";
    home.run("list --context admin").await.exited(6, missing);

    home.run_with(&[("QUORATE_PASSWORD", ADMIN_PASSWORD)], "login --context admin").await.ok();
    let password = password_of("ann");
    home.run_with(&[("QUORATE_PASSWORD", password.as_str())], "login --context ann").await.ok();
    assert_eq!(column(&home.run("context list --json").await.json(), "login"), ["nacos", "ann"]);
    assert_eq!(home.run("whoami --context ann --json").await.json()["name"], "ann");
    let folder = home.0.path().join(".config/quorate");
    for path in [folder.join("contexts.json"), folder.join("logins.json"), folder.clone()] {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }

    // A token that had been sent to the other cluster would be reported as ended.
    home.run("context use admin").await.ok();
    let whoami = |node: &Node| format!("whoami --json --server {}", node.address);
    assert_eq!(home.run(&whoami(&node)).await.json()["name"], "nacos");
    home.run(&whoami(&other)).await.exited(6, "you are not logged in");
    let file = folder.join("contexts.json");
    let text = fs::read_to_string(&file).unwrap();
    fs::write(&file, text.replace(&node.address, &other.address)).unwrap();
    home.run("whoami").await.exited(6, "you are not logged in");
    fs::write(&file, text).unwrap();

    home.run("user delete ann").await.ok();
    home.run("whoami --context ann").await.exited(6, "your login has expired or been ended");
    home.run("context delete ann").await.ok();
    home.run("logout").await.ok();
    assert_eq!(fs::read_to_string(folder.join("logins.json")).unwrap(), "{}");
}

#[tokio::test]
async fn contexts_that_are_made_at_the_same_time_are_all_kept() {
    let home = Home::with(&[]).await;
    let lines = Vec::from_iter((0..8).map(|it| format!("context create c{it} --server node-{it}")));
    for outcome in join_all(lines.iter().map(|line| home.run(line))).await {
        outcome.ok();
    }
    assert_eq!(column(&home.run("context list --json").await.json(), "name").len(), 8);
}
