//! Conditions, `--force` and the question before a rollback, and what `put` says that it has not checked.

use super::terminal::on_terminal;
use crate::harness::{Client, Node, put};

/// The flag that `line` advises, which must run into a conflict.
async fn advised_force(node: &Client, line: &str) -> String {
    let outcome = node.run(line).await;
    let flag = outcome.errors.split(' ').find(|word| word.starts_with("--force="));
    let flag = flag.map(String::from);
    outcome.exited(4, "pass --force=");
    flag.unwrap()
}

#[tokio::test]
async fn a_terminal_is_asked_before_a_rollback() {
    let node = Node::alone(&[]).await;
    node.publish("a", "1").await;
    let revision = node.release(&[put("a", "2")]).await;
    let line = format!("rollback {revision}");
    let (status, screen) = on_terminal(&node, &line, async {}, "\n").await;
    let question = format!("publish G/a\r\nUndo the 1 change of revision {revision} in public?");
    assert!(status == 1 && screen.contains(&question), "{status}: {screen:?}");
    assert_eq!(node.get("a").await.unwrap(), "2");
    assert_eq!(on_terminal(&node, &line, async {}, "y\n").await.0, 0);
    assert_eq!(node.get("a").await.unwrap(), "1");

    let line = format!("rollback G/a --to {revision}");
    assert_eq!(on_terminal(&node, &line, node.publish("a", "theirs"), "y\n").await.0, 4);
    assert_eq!(node.get("a").await.unwrap(), "theirs");
}

#[tokio::test]
async fn the_force_that_a_refusal_advises_covers_nothing_later() {
    let node = Node::alone(&[]).await;
    node.release(&[put("a", "wanted"), put("b", "1")]).await;
    let rollback = format!("rollback {}", node.release(&[put("a", "2")]).await);
    node.publish_beta("b", "wanted", "10.0.0.1").await;
    for (data_id, line) in [("a", rollback.as_str()), ("b", "beta promote G/b")] {
        node.publish(data_id, "shown").await;
        let force = advised_force(&node, line).await;
        node.publish(data_id, "slipped in").await;
        let force = advised_force(&node, &format!("{line} {force}")).await;
        assert_eq!(node.get(data_id).await.unwrap(), "slipped in");
        node.run(&format!("{line} {force}")).await.ok();
        assert_eq!(node.get(data_id).await.unwrap(), "wanted");
    }
}

#[tokio::test]
async fn the_second_put_from_one_revision_is_a_conflict() {
    let node = Node::alone(&[]).await;
    let start = node.release(&[put("a", "1")]).await;
    let edit = |tags: &str| format!("put G/a --content 1 --tags {tags} --if-revision {start}");
    node.run(&edit("first")).await.ok();
    node.run(&edit("second")).await.exited(4, "has written public/G/a");
    assert_eq!(node.run("get G/a --json").await.json()["tags"], "first");
}

#[tokio::test]
async fn put_says_when_nothing_was_checked_and_how_to_give_a_type() {
    let node = Node::alone(&[]).await;
    let truncated = r#"put G/shop-flow-rules --content [{"resource":"#;
    let outcome = node.run(truncated).await;
    for part in ["nothing was checked in G/shop-flow-rules", "`put --type`"] {
        assert!(outcome.errors.contains(part), "{part:?} is not in {:?}", outcome.errors);
    }
    outcome.ok();

    let typed = node.run("put G/shop-flow-rules --content [] --type json").await;
    assert_eq!((typed.succeeded, typed.errors.as_str()), (true, ""));
    node.run(truncated).await.exited(5, "invalid JSON");
}
