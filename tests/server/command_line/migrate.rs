//! From another quorate, which answers as Nacos 2 does. `scripts/check-migrate` tries real servers.

mod accounts;
mod dump;

use serde_json::{Value, json};

use crate::harness::{ADMIN_PASSWORD, AUTH, Node, Outcome, assert_has, put};

async fn migrate(from: &Node, to: &Node, password: &str, more: &[&str]) -> Outcome {
    to.command(
        &[&["migrate", "--json", "--from", &from.address, "--from-password", password], more]
            .concat(),
    )
    .await
}

fn counts(report: &Value) -> Vec<String> {
    let show = |it: &Value| {
        format!(
            "{} {} {} {}",
            it["id"].as_str().unwrap(),
            it["copied"],
            it["unchanged"],
            it["onlyHere"]
        )
    };
    report["namespaces"].as_array().unwrap().iter().map(show).collect()
}

#[tokio::test]
async fn everything_is_copied_page_by_page_and_again_only_what_differs() {
    let (old, new) = (Node::alone(&AUTH).await, Node::alone(&[]).await);
    let admin = old.as_admin().await;
    admin.create_namespace("dev").await;
    admin.release(&Vec::from_iter((0..520).map(|n| put(&format!("c{n}"), "1")))).await;
    let details = [
        ("type", "yaml"),
        ("desc", "d"),
        ("appName", "a"),
        ("config_tags", "x,y"),
        ("use", "u"),
        ("effect", "e"),
        ("schema", "s"),
    ];
    admin.publish_with("a", "\u{feff}not: yaml: 名\r\n", &details).await;
    admin.publish_beta("a", "beta", "10.0.0.1").await;
    admin.publish_with("a", "1", &[("tenant", "dev")]).await;
    admin.publish_with("a", "1", &[("tenant", "never-made")]).await;
    new.publish("own", "1").await;

    migrate(&old, &new, "wrong", &[]).await.exited(6, "refused the login");
    let all = ["public 522 0 1", "dev 1 0 0", "never-made 1 0 0"];
    assert_eq!(counts(&migrate(&old, &new, ADMIN_PASSWORD, &["--dry-run"]).await.json()), all);
    assert_eq!(counts(&migrate(&old, &new, ADMIN_PASSWORD, &[]).await.json()), all);
    let mut expected = admin.show_all("a").await;
    expected
        .as_object_mut()
        .unwrap()
        .retain(|name, _| name != "id" && !name.starts_with("create") && name != "modifyTime");
    assert_has(&new.show_all("a").await, &expected);
    assert_eq!(
        new.look("config?group=G&dataId=a&beta=true").await.json()["betaIps"],
        json!(["10.0.0.1"])
    );
    assert_eq!(new.look("namespaces").await.json()[1]["id"], "dev");

    admin.publish("c7", "2").await;
    admin.publish_with("c8", "1", &[("desc", "new")]).await;
    assert_eq!(
        counts(&migrate(&old, &new, ADMIN_PASSWORD, &["-n", "public"]).await.json()),
        ["public 2 520 1"]
    );

    new.publish("c7", "ours").await;
    let report = migrate(&old, &new, ADMIN_PASSWORD, &[]).await.exited(9, "1 item");
    assert!(report.contains("public/G/c7: it has been published here"), "{report}");
    let overwritten = migrate(&old, &new, ADMIN_PASSWORD, &["--overwrite"]).await.json();
    assert_eq!(counts(&overwritten)[0], "public 1 521 1");
}

#[tokio::test]
async fn what_cannot_be_carried_is_named_and_the_rest_is() {
    let (old, new) = (Node::alone(&[]).await, Node::alone(&[]).await);
    old.release(&[put("a", "1"), put("b", "1"), put("c", "1")]).await;
    old.publish_beta("b", "2", "10.0.0.1").await;
    for tag in 0..10 {
        new.publish_with("b", "1", &[("tag", &tag.to_string())]).await;
    }
    let report =
        migrate(&old, &new, "none is needed", &[]).await.exited(9, "1 item could not be carried");
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!(counts(&report), ["public 3 0 0"]);
    assert_eq!(
        report["notCarried"],
        json!(["the beta of public/G/b: the config has 10 gray variants already"])
    );
}
