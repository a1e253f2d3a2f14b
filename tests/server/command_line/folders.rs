//! `pull` and `apply`.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::folder;
use crate::harness::{Node, assert_has, column, entry, put, until};

#[tokio::test]
async fn a_pulled_folder_is_edited_and_applied_as_one_release() {
    let node = Node::alone(&[]).await;
    node.release(&[
        put("a.yml", "a: 1\r\n"),
        put("b", "1"),
        put(".env", "1"),
        put("..", "1"),
        put("x.bak", "1"),
    ])
    .await;
    let litter = [
        "README.md",
        ".git/HEAD",
        ".github/workflows/a.yml",
        "G/.a.yml.swp",
        "G/a.yml~",
        "G/.DS_Store",
        "G/THUMBS.DB",
        "G/._b",
        "G/.idea/a.xml",
    ];
    let (dir, path) = folder(&litter.map(|name| (name, &b"\xff"[..])));
    symlink("nowhere", dir.path().join("G/.#a.yml")).unwrap();
    let pulled = node.run(&format!("pull {path} --json")).await.json();
    assert_has(
        &pulled,
        &json!({ "written": ["G/.env", "G/a.yml", "G/b"], "skipped": ["G/..", "G/x.bak"] }),
    );
    assert_eq!(
        node.run(&format!("apply {path} --prune")).await.ok(),
        "nothing to change in public\n"
    );

    fs::write(dir.path().join("G/a.yml"), "a: 2\r\n").unwrap();
    fs::rename(dir.path().join("G/b"), dir.path().join("G/名")).unwrap();
    let plan = node.run(&format!("apply {path} --dry-run")).await.ok();
    assert!(plan.contains("-a: 1\\r\n+a: 2\\r\n") && !plan.contains('\x1b'), "{plan}");
    assert!(plan.ends_with("would publish 1 new, 1 changed and 0 deleted in public\n"), "{plan}");
    assert_eq!(node.get("名").await, None);

    let applied = node.run(&format!("apply {path} --prune --json -m why")).await.json();
    assert_eq!(column(&applied["changes"], "action"), ["update", "delete", "create"]);
    let release = node.look(&format!("releases/{}", applied["revision"])).await.json();
    assert_has(&release, &json!({ "changeCount": 3, "message": "why" }));
    assert_eq!(
        node.run(&format!("apply {path} --prune --json")).await.json()["revision"],
        json!(null)
    );

    node.delete("名").await;
    let pulled = node.run(&format!("pull {path} --prune --json")).await.json();
    assert_has(&pulled, &json!({ "written": [], "unchanged": 2, "removed": ["G/名"] }));
    node.run(&format!("pull {path} --prune -n typo"))
        .await
        .exited(5, "of the namespace public, and not of typo");
    assert!(litter.iter().chain(&["G/a.yml"]).all(|name| dir.path().join(name).exists()));
}

#[tokio::test]
async fn a_bad_file_is_named_and_nothing_is_published() {
    let node = Node::alone(&[]).await;
    node.publish("kept", "1").await;
    for (name, content, cause) in [
        ("G/utf16.yml", &b"\xff\xfea\0"[..], "G/utf16.yml is not UTF-8"),
        ("G/empty", b"\r\n", "G/empty is empty"),
        ("G/a.json", b"{\n,}", "G/a.json is invalid JSON at line 2"),
        ("G/a copy.yml", b"1", "G/a copy.yml has an invalid dataId"),
        ("G/deeper/a", b"1", "G/deeper is not a file"),
    ] {
        let (_dir, path) = folder(&[("G/fine", b"1"), (name, content)]);
        node.run(&format!("apply {path}")).await.exited(5, cause);
    }
    let ((dir, path), (_other, outside)) =
        (folder(&[("G/fine", b"1")]), folder(&[("a.yml", b"1")]));
    symlink(format!("{outside}/a.yml"), dir.path().join("G/link")).unwrap();
    node.run(&format!("apply {path} --dry-run")).await.exited(5, "G/link is a link that leads out");
    node.run(&format!("apply {outside} --prune")).await.exited(5, "a.yml is left out");
    assert_eq!(column(&node.run("list --json").await.json(), "dataId"), ["kept"]);
}

#[tokio::test]
async fn wait_returns_once_the_listener_has_come_back() {
    let node = Node::alone(&[]).await;
    let poll = node.hold(&entry("a", None)).await;
    let (dir, path) = folder(&[("G/a", b"1")]);
    node.run(&format!("apply {path} --wait --timeout 0s")).await.exited(9, "127.0.0.1 are missing");
    poll.await.unwrap().ok();

    let poll = node.hold(&entry("a", Some("1"))).await;
    fs::write(dir.path().join("G/a"), "2").unwrap();
    let listener = async {
        poll.await.unwrap().ok();
        let asked = r#"http_server_requests_seconds_count{method="GET",status="200",uri="/quorate/v1/releases/{revision}/rollout"}"#;
        until("it has asked again", || async { node.metric(asked).await >= 3.0 }).await;
        let _held = node.hold(&entry("a", Some("2"))).await;
    };
    let line = format!("apply {path} --wait");
    let (outcome, _held) = tokio::join!(node.run(&line), listener);
    assert!(
        outcome.succeeded && outcome.errors.contains("1 listener confirmed"),
        "{}",
        outcome.errors
    );
}
