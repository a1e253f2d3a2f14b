//! A folder knows its namespace and its files, and `apply` keeps to them.

use std::fs;

use serde_json::json;

use super::folder;
use crate::harness::{Client, Node, assert_has, column, put};

const MANIFEST: &str = ".quorate.toml";
const BY_HAND: &str =
    "namespace = \"dev\"\nexclude = [\"G/local*\"]\n\n[files]\n\"G/rules\" = \"json\"\n";

async fn data_ids(node: &Client, namespace: &str) -> Vec<String> {
    column(&node.run(&format!("list -n {namespace} --json")).await.json(), "dataId")
}

async fn dry_run_revision(node: &Client, path: &str) -> u64 {
    let plan = node.run(&format!("apply {path} --dry-run --json")).await.json();
    plan["comparedAt"].as_u64().unwrap()
}

#[tokio::test]
async fn a_folder_goes_to_the_namespace_that_it_was_pulled_from_and_to_no_other() {
    let node = Node::alone(&[]).await;
    node.publish_with("a", "1", &[("tenant", "dev")]).await;
    node.publish_with("b", "1", &[("tenant", "prod")]).await;
    let (dir, path) = folder(&[]);
    node.run(&format!("pull {path} -n dev")).await.ok();
    fs::write(dir.path().join("G/a"), "2").unwrap();

    for verb in ["apply", "pull"] {
        let outcome = node.run(&format!("{verb} {path} -n prod --prune")).await;
        outcome.exited(5, "is of the namespace dev, and not of prod");
    }
    assert_eq!(node.run(&format!("apply {path} --prune --json")).await.json()["namespace"], "dev");
    assert_eq!(node.run("get G/a -n dev").await.ok(), "2");
    assert_eq!(data_ids(&node, "prod").await, ["b"]);

    fs::remove_file(dir.path().join(MANIFEST)).unwrap();
    node.run(&format!("apply {path} -n prod --prune")).await.exited(5, "`quorate pull` writes it");
}

#[tokio::test]
async fn pruning_takes_only_what_the_folder_manages_and_prints_no_content() {
    let node = Node::alone(&[]).await;
    let names = ["gone", "ignored", "ignored-later", "kept"];
    node.release(&names.map(|name| put(name, "hunter2"))).await;
    node.publish_with("com.shop.Api", "hunter2", &[("group", "mapping")]).await;
    node.publish_with("com.shop.Api:::provider:shop", "hunter2", &[("group", "dubbo")]).await;
    let (dir, path) =
        folder(&[(".git/HEAD", b""), (".gitignore", "\u{feff}ignored\r\n".as_bytes())]);
    let pulled = node.run(&format!("pull {path}/configs --json")).await.json();
    assert_eq!(
        pulled["skipped"],
        json!(["dubbo/com.shop.Api:::provider:shop", "mapping/com.shop.Api"])
    );

    fs::write(dir.path().join(".gitignore"), "/configs/G/ignored-later\n").unwrap();
    node.publish("never-pulled", "hunter2").await;
    let before = data_ids(&node, "public").await;
    for name in &names[..3] {
        fs::remove_file(dir.path().join("configs/G").join(name)).unwrap();
    }
    for flags in ["--dry-run", "--dry-run --json", "--yes"] {
        let outcome = node.run(&format!("apply {path}/configs --prune {flags}")).await;
        let (errors, output) = (outcome.errors.clone(), outcome.ok());
        assert!(errors.contains("does not list: G/ignored, G/never-pulled"), "{errors}");
        assert!(output.contains("gone"), "{output}");
        assert!(!output.contains("hunter2") && !errors.contains("hunter2"), "{output}{errors}");
    }
    let after = data_ids(&node, "public").await;
    assert_eq!(Vec::from_iter(before.iter().filter(|name| !after.contains(name))), ["gone"]);
}

#[tokio::test]
async fn a_secret_that_only_this_clone_keeps_out_of_git_is_not_pruned() {
    let node = Node::alone(&[]).await;
    node.release(&[put("a", "1"), put("secret", "hunter2")]).await;
    let (dir, path) = folder(&[(".git/info/exclude", b"secret\n")]);
    node.run(&format!("pull {path}")).await.ok();

    let manifest = fs::read(dir.path().join(MANIFEST)).unwrap();
    let (_clone, path) = folder(&[(MANIFEST, manifest.as_slice()), ("G/a", b"1")]);
    node.run(&format!("apply {path} --prune")).await.ok();
    assert_eq!(data_ids(&node, "public").await, ["a", "secret"]);
}

#[tokio::test]
async fn a_manifest_is_read_as_people_save_it() {
    let node = Node::alone(&[]).await;
    node.create_namespace("dev").await;
    for saved in [
        BY_HAND.to_owned(),
        BY_HAND.replace('\n', "\r\n"),
        format!("\u{feff}{BY_HAND}"),
        format!("\u{feff}# 手写\r\n{}", BY_HAND.replace('\n', " \t\r\n")),
        BY_HAND.trim_end().replace('"', "'").replace("json", "JSON").replace("dev", " dev "),
    ] {
        let (_dir, path) =
            folder(&[(MANIFEST, saved.as_bytes()), ("G/rules", b"[]"), ("G/local.yml", b"1")]);
        node.run(&format!("apply {path}")).await.ok();
        let listed = node.run("list -n dev --json").await.json();
        assert_eq!(column(&listed, "dataId"), ["rules"], "{saved:?}");
        assert_eq!(listed[0]["type"], "json", "{saved:?}");
        node.run("delete G/rules -n dev").await.ok();
    }
}

#[tokio::test]
async fn a_faulty_manifest_or_a_file_that_is_not_of_its_type_stops_everything() {
    let node = Node::alone(&[]).await;
    node.create_namespace("dev").await;
    for (saved, rules, cause) in [
        (String::new(), "[]", ".quorate.toml is empty"),
        (BY_HAND.replace("exclude", "excludes"), "[]", "unknown field `excludes`"),
        (format!("<<<<<<< HEAD\n{BY_HAND}"), "[]", "line 1"),
        (BY_HAND.replace("json", "jsn"), "[]", "gives G/rules the type \"jsn\""),
        (BY_HAND.to_owned(), "[{", "G/rules is invalid JSON"),
    ] {
        let (_dir, path) =
            folder(&[(MANIFEST, saved.as_bytes()), ("G/rules", rules.as_bytes()), ("G/a", b"1")]);
        node.run(&format!("apply {path}")).await.exited(5, cause);
    }
    assert_eq!(node.status().await["configs"], 0);
}

#[tokio::test]
async fn a_dry_run_shows_variants_and_what_is_not_checked() {
    let node = Node::alone(&[]).await;
    node.publish("rules", "[]").await;
    node.publish_beta("rules", "[1]", "10.0.0.1").await;
    let (_dir, path) = folder(&[("G/rules", b"[{")]);
    let outcome = node.run(&format!("apply {path} --dry-run")).await;
    assert!(outcome.errors.contains("nothing was checked in G/rules"), "{}", outcome.errors);
    let plan = outcome.ok();
    assert!(plan.contains("Its beta keeps this from its clients"), "{plan}");
}

#[tokio::test]
async fn apply_does_not_overwrite_what_came_after_the_dry_run() {
    let node = Node::alone(&[]).await;
    node.publish("a", "1").await;
    let (_dir, path) = folder(&[("G/a", b"mine"), ("G/b", b"mine")]);
    let seen = dry_run_revision(&node, &path).await;
    node.publish_with("a", "1", &[("desc", "theirs")]).await;
    let outcome = node.run(&format!("apply {path} --if-revision {seen}")).await;
    outcome.exited(4, &format!("after revision {seen}: G/a"));
    assert_eq!(data_ids(&node, "public").await, ["a"]);

    let seen = dry_run_revision(&node, &path).await;
    node.publish("unrelated", "1").await;
    node.run(&format!("apply {path} --if-revision {seen}")).await.ok();
    assert_has(&node.show_all("a").await, &json!({ "content": "mine", "desc": "theirs" }));
}

#[tokio::test]
async fn apply_does_not_undo_a_deletion_that_came_after_the_dry_run() {
    let node = Node::alone(&[]).await;
    node.publish("a", "1").await;
    let (_dir, path) = folder(&[("G/a", b"1"), ("G/b", b"mine")]);
    let seen = dry_run_revision(&node, &path).await;
    node.delete("a").await;
    node.run(&format!("apply {path} --if-revision {seen}")).await.exited(4, "G/a");
    assert_eq!(node.get("a").await, None);
}

#[tokio::test]
async fn a_secret_is_also_kept_out_in_a_worktree_and_by_its_data_id_alone() {
    let node = Node::alone(&[]).await;
    node.release(&[put("a", "1"), put("secret", "hunter2"), put("local", "2")]).await;
    let (dir, path) = folder(&[
        ("main/.git/info/exclude", b"secret\n"),
        ("main/.git/worktrees/w/commondir", b"../..\n"),
        ("w/.git", b"gitdir: ../main/.git/worktrees/w\n"),
        ("w/.quorate.toml", b"namespace = 'public'\nexclude = ['local']\n"),
    ]);
    node.run(&format!("pull {path}/w")).await.ok();
    let manifest = fs::read_to_string(dir.path().join("w").join(MANIFEST)).unwrap();
    assert!(manifest.ends_with("[files]\n\"G/a\" = \"text\"\n"), "{manifest}");
}

#[tokio::test]
async fn pull_keeps_what_was_never_published() {
    let node = Node::alone(&[]).await;
    node.release(&[put("a", "1"), put("b", "1")]).await;
    let (dir, path) = folder(&[]);
    node.run(&format!("pull {path}")).await.ok();
    for name in ["G/a", "G/new"] {
        fs::write(dir.path().join(name), "mine").unwrap();
    }
    node.release(&[put("a", "2"), put("b", "2")]).await;
    let files = || {
        ["G/a", "G/b", "G/new"]
            .map(|it| fs::read_to_string(dir.path().join(it)).unwrap_or_default())
    };
    node.run(&format!("pull {path} --prune")).await.exited(9, "G/a, G/new");
    assert_eq!(files(), ["mine", "2", "mine"]);
    node.run(&format!("pull {path} --prune --overwrite")).await.ok();
    assert_eq!(files(), ["2", "2", ""]);
}
