//! Backups and recovery with encryption, and tokens that may only take backups.

use std::fs;
use std::path::Path;

use reqwest::Method;
use serde_json::json;

use super::planted::Planted;
use super::{
    KEY, KEY_VARIABLE, OLD_KEY_VARIABLE, OTHER_KEY, assert_has_no_key, create_token, key_id, run,
    set_keys, start_with, token_request,
};
use crate::harness::{AUTH, Answer, Client, Cluster, Node, Outcome, command};

/// Runs a command on the data directory of `node`, with a key and perhaps the old one.
async fn offline(words: &[&str], node: &Node, keys: &[&str]) -> Outcome {
    let mut command = command(words);
    command.arg("--data-dir").arg(node.data_dir());
    command.envs([KEY_VARIABLE, OLD_KEY_VARIABLE].into_iter().zip(keys));
    let outcome = Outcome::of(&mut command, "").await;
    assert_has_no_key(&format!("{}{}", outcome.output, outcome.errors));
    outcome
}

/// Returns a node that serves the backup, and has only the first key.
async fn restored(file: &str, keys: &[&str], planted: &Planted) -> Node {
    let mut node = Node::new(&[]);
    assert!(offline(&["restore", file], &node, keys).await.ok().contains("restored 2 configs"));
    planted.assert_sealed_in(&node.data_dir());
    start_with(&mut node, &keys[..1]).await;
    planted.assert_served_by(&node).await;
    node
}

#[tokio::test]
async fn a_backup_is_sealed_as_its_node_is_and_is_restored_only_with_the_key() {
    let folder = tempfile::tempdir().unwrap();
    let [plain, sealed, altered] = ["plain", "sealed", "altered"]
        .map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    let source = Node::alone(&[]).await;
    let planted = Planted::on(&source).await;
    source.command(&["backup", &plain]).await.ok();
    planted.assert_readable_in(Path::new(&plain));

    let encrypted = restored(&plain, &[KEY], &planted).await;
    let id = key_id(&encrypted).await.unwrap();
    assert!(encrypted.command(&["backup", &sealed]).await.ok().contains("saved 2 configs"));
    planted.assert_sealed_in(Path::new(&sealed));
    let mut bytes = fs::read(&sealed).unwrap();
    assert!(bytes.starts_with(b"quorate backup, format 1, encrypted\n"));

    let fresh = Node::new(&[]);
    for keys in [&[][..], &[OTHER_KEY]] {
        offline(&["restore", &sealed], &fresh, keys).await.exited(1, &id);
        assert!(!fresh.data_dir().exists());
    }
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(&altered, bytes).unwrap();
    offline(&["restore", &altered], &fresh, &[KEY]).await.failed("altered");
    assert!(!fresh.data_dir().exists());

    let same_key = restored(&sealed, &[KEY], &planted).await;
    assert_eq!(key_id(&same_key).await.unwrap(), id);
    let new_key = restored(&sealed, &[OTHER_KEY, KEY], &planted).await;
    assert_ne!(key_id(&new_key).await.unwrap(), id);
}

#[tokio::test]
async fn a_survivor_is_recovered_with_the_key() {
    let mut cluster = Cluster::new(&[]);
    cluster.iter_mut().for_each(|node| set_keys(node, &[KEY]));
    cluster.start_all().await;
    let planted = Planted::on(&cluster[0]).await;
    cluster.iter_mut().for_each(Node::kill);

    offline(&["recover"], &cluster[0], &[]).await.exited(1, "set QUORATE_ENCRYPTION_KEY");
    // A wrong key is not damage, which this flag would salvage by leaving out what it cannot read.
    let forced = offline(&["recover", "--force"], &cluster[0], &[OTHER_KEY]).await;
    forced.exited(1, "the key that was given is");
    offline(&["recover"], &cluster[0], &[KEY]).await.ok();

    cluster[1..].iter().for_each(Node::wipe);
    cluster.start_all().await;
    cluster.wait_until_all_vote().await;
    for node in cluster.iter() {
        planted.assert_served_by(node).await;
        planted.assert_sealed_in(node.dir.path());
    }
}

#[tokio::test]
async fn a_backup_token_takes_backups_and_nothing_else() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    admin.publish("a", "1").await;
    let secret = run(&admin, "token create nightly --grant *=backup").await.ok();
    let nightly = node.with_token(secret.trim());
    assert!(run(&admin, "token list").await.ok().contains("*=backup"));

    let backup = format!("backup {}", node.dir.path().join("backup").display());
    for line in [backup.clone(), format!("{backup} --stale")] {
        assert!(run(&nightly, &line).await.ok().contains("saved 1 config to"));
    }
    // With the signing key, it could make itself an admin's login.
    let signing_key = async |caller: &Client| {
        let response = caller.request(Method::GET, "/quorate/v1/backup").send().await.unwrap();
        let (file, row) = (response.bytes().await.unwrap(), b"\x02uk\x22\x01\x00");
        file[memchr::memmem::find(&file, row).unwrap() + row.len()..][..32].to_vec()
    };
    let real = signing_key(&admin).await;
    assert!(signing_key(&admin).await == real && signing_key(&nightly).await != real);
    Answer::to(nightly.reading("a")).await.assert_refused(403, "may not read");
    Answer::to(nightly.publishing("a", "2")).await.assert_refused(403, "may not write");
    nightly.post("verify", json!({})).await.assert_refused(403, "for admins");

    // A backup holds everything, so it can be neither narrowed nor had past a deny rule.
    let narrow = token_request("narrow", &[("prod:*:*", "backup")]);
    assert_eq!(admin.post("tokens", narrow).await.status, 400);
    let fenced = create_token(&admin, "fenced", &[("*", "backup"), ("prod:*:*", "deny")]).await;
    let writer = create_token(&admin, "writer", &[("*", "rw")]).await;
    for caller in [fenced, writer] {
        let response = caller.request(Method::GET, "/quorate/v1/backup").send().await.unwrap();
        assert_eq!(response.status(), 403);
    }
}
