//! The backups that nodes write by themselves.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::harness::{Cluster, Node, Outcome, command, quorate, until};

const LAST_SUCCESS: &str = "quorate_backup_last_success_timestamp_seconds";
const FAILURES: &str = "quorate_backup_failures_total";

/// From its next start.
fn schedule(node: &mut Node, folder: &Path, interval: &str, keep: &str) {
    node.set("QUORATE_BACKUP_DIR", folder.to_str().unwrap());
    node.set("QUORATE_BACKUP_INTERVAL", interval);
    node.set("QUORATE_BACKUP_KEEP", keep);
}

async fn start(node: &mut Node) {
    node.start();
    node.wait_until_ready().await;
}

/// Those of the node with that id, by their numbers.
fn backups(folder: &Path, id: &str) -> BTreeMap<u64, PathBuf> {
    let numbered = |path: PathBuf| {
        let (rest, number) = path.to_str()?.strip_suffix(".backup")?.rsplit_once('_')?;
        let number: u64 = number.parse().ok().filter(|_| rest.ends_with(id))?;
        Some((number, path))
    };
    fs::read_dir(folder).unwrap().filter_map(|file| numbered(file.unwrap().path())).collect()
}

/// Waits until the node has `count` backups, which all come after number `after`.
async fn until_kept(folder: &Path, id: &str, count: usize, after: u64) {
    until("old backups make way", || async {
        let found = backups(folder, id);
        found.len() == count && found.keys().all(|number| *number > after)
    })
    .await;
}

#[tokio::test]
async fn nodes_share_a_folder_and_a_node_without_a_quorum_keeps_what_it_has() {
    let (temporary, mut cluster) = (tempfile::tempdir().unwrap(), Cluster::new(&[]));
    let folder = temporary.path();
    fs::write(folder.join("manual.backup"), "not a node's").unwrap();
    cluster.iter_mut().for_each(|node| schedule(node, folder, "200ms", "2"));
    cluster.start_all().await;
    cluster[0].publish("a", "1").await;
    for node in cluster.iter() {
        let id = node.id().await;
        let newest = backups(folder, &id).into_keys().max().unwrap_or(0);
        // The one after the newest may have begun before the publish.
        until_kept(folder, &id, 2, newest + 1).await;
        assert_eq!(node.metric("quorate_backup_interval_seconds").await, 0.2);
    }

    cluster[1..].iter_mut().for_each(Node::kill);
    let (node, id) = (&cluster[0], cluster[0].id().await);
    node.wait_until_refusing().await;
    let fails_again = async || {
        let failures = node.metric(FAILURES).await;
        until("a backup fails", || async { node.metric(FAILURES).await > failures }).await;
    };
    fails_again().await;
    let kept = backups(folder, &id);
    fails_again().await;
    assert_eq!((kept.len(), &kept), (2, &backups(folder, &id)));
    for path in kept.values() {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(quorate(&["from-backup", "get", path.to_str().unwrap(), "G/a"]).await.ok(), "1");
    }
    assert!(folder.join("manual.backup").exists());
}

#[tokio::test]
async fn the_last_backup_is_known_after_a_restart_and_outlasts_a_wipe() {
    let (temporary, mut node) = (tempfile::tempdir().unwrap(), Node::alone(&[]).await);
    let (folder, id) = (temporary.path(), node.id().await);
    node.publish("a", "precious").await;
    assert!(!node.fetch("/metrics").await.ok().contains("quorate_backup_"));
    node.stop().await;
    schedule(&mut node, folder, "1h", "1");
    start(&mut node).await;
    until("a backup is due at once", || async { node.metric(LAST_SUCCESS).await > 0.0 }).await;
    let (taken_at, first) = (node.metric(LAST_SUCCESS).await, backups(folder, &id));

    node.stop().await;
    start(&mut node).await;
    until("it is known again", || async { node.metric(LAST_SUCCESS).await > 0.0 }).await;
    assert_eq!((node.metric(LAST_SUCCESS).await, &backups(folder, &id)), (taken_at, &first));

    node.stop().await;
    node.wipe();
    schedule(&mut node, folder, "100ms", "1");
    start(&mut node).await;
    until_kept(folder, &node.id().await, 1, 2).await;
    let mut restored = Node::new(&[]);
    let mut restore = command(&["restore"]);
    restore.arg(&first[&1]).arg("--data-dir").arg(restored.data_dir());
    Outcome::of(&mut restore, "").await.ok();
    start(&mut restored).await;
    assert_eq!(restored.get("a").await.unwrap(), "precious");
}

#[tokio::test]
async fn a_backup_from_the_future_neither_puts_off_nor_pushes_out_a_new_one() {
    let (temporary, mut node) = (tempfile::tempdir().unwrap(), Node::alone(&[]).await);
    let (folder, id) = (temporary.path(), node.id().await);
    node.stop().await;
    fs::write(folder.join(format!("quorate_2999-01-01T00.00.00Z_{id}_{id}_7.backup")), "").unwrap();
    schedule(&mut node, folder, "1h", "1");
    start(&mut node).await;
    until_kept(folder, &id, 1, 7).await;
    assert!(node.metric(LAST_SUCCESS).await < 32e9);
}

#[tokio::test]
async fn a_folder_that_cannot_be_written_is_reported_while_the_node_serves() {
    let mut node = Node::new(&[]);
    let folder = node.dir.path().join("backups");
    fs::write(&folder, "a file is in the way").unwrap();
    schedule(&mut node, &folder, "100ms", "1");
    start(&mut node).await;
    until("backups fail", || async { node.metric(FAILURES).await >= 3.0 }).await;
    assert_eq!(node.metric(LAST_SUCCESS).await, 0.0);
    assert_eq!(node.log().matches("scheduled backups fail").count(), 1);
    node.publish("a", "1").await;

    fs::remove_file(&folder).unwrap();
    node.wait_for_log("scheduled backups work again").await;
    assert!(node.metric(LAST_SUCCESS).await > 0.0);
    assert_eq!(fs::metadata(&folder).unwrap().permissions().mode() & 0o777, 0o700);
}

#[tokio::test]
async fn the_backups_of_an_encrypted_node_are_read_only_with_its_key() {
    let (temporary, mut node) = (tempfile::tempdir().unwrap(), Node::new(&[]));
    let (folder, key) = (temporary.path(), "5a".repeat(32));
    node.set("QUORATE_ENCRYPTION_KEY", &key);
    start(&mut node).await;
    node.publish("a", "top secret").await;
    node.stop().await;
    schedule(&mut node, folder, "1h", "1");
    start(&mut node).await;
    let id = node.id().await;
    until_kept(folder, &id, 1, 0).await;

    let file = backups(folder, &id).remove(&1).unwrap();
    assert!(!String::from_utf8_lossy(&fs::read(&file).unwrap()).contains("top secret"));
    let mut get = command(&["from-backup", "get", file.to_str().unwrap(), "G/a"]);
    Outcome::of(&mut get, "").await.exited(1, "set QUORATE_ENCRYPTION_KEY");
    assert_eq!(Outcome::of(get.env("QUORATE_ENCRYPTION_KEY", &key), "").await.ok(), "top secret");
}
