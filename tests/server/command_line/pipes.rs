//! `-` in place of a file.

use std::fs::{self, File};

use super::terminal::Terminal;
use super::words;
use crate::harness::{Node, Outcome};

#[tokio::test]
async fn a_config_is_compared_with_standard_input() {
    let node = Node::alone(&[]).await;
    Outcome::of(&mut node.prepare("put G/a -"), "1\n").await.ok();
    let diff = Outcome::of(&mut node.prepare("diff G/a --file -"), "2\n").await.ok();
    assert!(diff.ends_with("-1\n+2\n"), "{diff}");
}

#[tokio::test]
async fn a_backup_goes_out_and_comes_back_through_standard_streams() {
    let node = Node::alone(&[]).await;
    let content = "\u{feff}配\r\n".repeat(100_000);
    node.publish("a", &content).await;
    let file = node.dir.path().join("piped");
    let out = File::create(&file).unwrap();
    let sent = Outcome::of(node.prepare("backup - --json").stdout(out), "").await;
    assert!(sent.succeeded && sent.errors.contains("wrote 1 config to"), "{}", sent.errors);
    assert_eq!(Terminal::start(&node.prepare("backup -")).status().await, 1);

    let mut new = Node::new(&[]);
    let data_dir = new.data_dir();
    let feed = async |line: &str| {
        let input = File::open(&file).unwrap();
        Outcome::of(words(line).env("QUORATE_DATA_DIR", &data_dir).stdin(input), "").await
    };
    assert!(feed("from-backup get - G/a").await.ok() == content);
    let whole = fs::read(&file).unwrap();
    fs::write(&file, &whole[..whole.len() - 1]).unwrap();
    assert_eq!(feed("from-backup get - G/a").await.exited(1, "truncated"), "");
    feed("restore -").await.exited(1, "truncated");
    assert!(!data_dir.exists());

    fs::write(&file, whole).unwrap();
    feed("restore -").await.ok();
    new.start();
    new.wait_until_ready().await;
    assert!(new.get("a").await.unwrap() == content);
}
