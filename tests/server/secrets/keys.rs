//! How the key is given, and what a node does without the right one.

use std::fs;
use std::path::PathBuf;

use super::planted::files_in;
use super::{
    KEY, KEY_VARIABLE, OLD_KEY_VARIABLE, OTHER_KEY, assert_has_no_key, failed_start, key_id,
    set_keys, start_with,
};
use crate::harness::Node;

fn checksums(node: &Node) -> Vec<(PathBuf, u32)> {
    files_in(&node.data_dir()).map(|(path, bytes)| (path, crc32fast::hash(&bytes))).collect()
}

/// Returns its path.
fn save(node: &Node, name: &str, text: &str) -> String {
    let path = node.dir.path().join(name);
    fs::write(&path, text).unwrap();
    path.to_str().unwrap().to_owned()
}

#[tokio::test]
async fn without_the_right_key_a_node_says_so_and_changes_no_file() {
    let mut node = Node::new(&[]);
    start_with(&mut node, &[KEY]).await;
    node.publish("a", "1").await;
    let id = key_id(&node).await.unwrap();
    // A start that got anywhere would then have a log to replay.
    node.kill();
    let before = checksums(&node);

    let missing = format!("is encrypted with the key {id}; set {KEY_VARIABLE}");
    let wrong = format!("is encrypted with the key {id}, and the key that was given is ");
    for (keys, cause) in [(&[][..], &missing), (&[OTHER_KEY], &wrong)] {
        set_keys(&mut node, keys);
        let (status, said) = failed_start(&mut node).await;
        assert!(status == 2 && said.contains(cause.as_str()), "{status}: {said}");
        assert_eq!(checksums(&node), before);
    }

    let (too_long, not_hex) = (format!("{KEY}0"), format!("{}g", &KEY[..63]));
    let (empty_file, short_file) = (save(&node, "empty", "\n"), save(&node, "short", &KEY[..62]));
    let two_keys = save(&node, "two", &format!("{KEY}\n{OTHER_KEY}\n"));
    let mistakes: [(&str, &str); 12] = [
        (KEY_VARIABLE, ""),
        (KEY_VARIABLE, "  "),
        (KEY_VARIABLE, &KEY[..63]),
        (KEY_VARIABLE, &too_long),
        (KEY_VARIABLE, &not_hex),
        (KEY_VARIABLE, "no-such-file"),
        (KEY_VARIABLE, &empty_file),
        (KEY_VARIABLE, &short_file),
        (KEY_VARIABLE, &two_keys),
        // Turning it off takes both.
        (KEY_VARIABLE, "none"),
        (OLD_KEY_VARIABLE, KEY),
        (OLD_KEY_VARIABLE, &KEY[..63]),
    ];
    for (variable, value) in mistakes {
        set_keys(&mut node, &[]);
        node.set(variable, value);
        let (status, said) = failed_start(&mut node).await;
        let names_the_setting = said.contains("ENCRYPTION_KEY") || said.contains("encryption-key");
        assert!(status == 2 && names_the_setting, "{variable}={value}: {status}: {said}");
        assert_eq!(checksums(&node), before, "{variable}={value}");
    }

    start_with(&mut node, &[KEY]).await;
    assert_eq!(node.get("a").await.unwrap(), "1");
}

/// As from a secret that a deployment has failed to fill in.
#[tokio::test]
async fn an_empty_key_does_not_start_a_new_node_unencrypted() {
    let mut node = Node::new(&[]);
    set_keys(&mut node, &[""]);
    assert_eq!(failed_start(&mut node).await.0, 2);
    assert_eq!(checksums(&node), []);
}

#[tokio::test]
async fn the_key_is_taken_as_people_type_and_save_it() {
    let mut node = Node::new(&[]);
    start_with(&mut node, &[KEY]).await;
    node.publish("a", "1").await;
    let id = key_id(&node).await.unwrap();

    for value in [
        format!(" {} \n", KEY.to_uppercase()),
        save(&node, "from openssl", &format!("{KEY}\n")),
        save(&node, "from Notepad.txt", &format!("\u{feff}\r\n{KEY}\r\n\r\n")),
    ] {
        start_with(&mut node, &[value.as_str()]).await;
        assert_eq!(key_id(&node).await.as_ref(), Some(&id), "{value}");
        assert_eq!(node.get("a").await.unwrap(), "1");
    }
    node.flags.push(format!("--encryption-key={KEY}"));
    start_with(&mut node, &[]).await;
    assert_eq!(key_id(&node).await, Some(id));
    assert_has_no_key(&(node.log() + &node.output()));
}

#[tokio::test]
async fn unencrypted_data_that_was_set_aside_has_to_go_first() {
    let mut node = Node::alone(&[]).await;
    node.publish("a", "1").await;
    node.stop().await;
    let (data_dir, files) = (node.data_dir(), Vec::from_iter(files_in(&node.data_dir())));
    let aside = data_dir.join("set-aside-1");
    for (path, bytes) in files {
        let copy = aside.join(path.strip_prefix(&data_dir).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::write(copy, bytes).unwrap();
    }

    set_keys(&mut node, &[KEY]);
    let (status, said) = failed_start(&mut node).await;
    assert!(status == 1 && said.contains("set-aside-1"), "{status}: {said}");
    fs::remove_dir_all(aside).unwrap();
    start_with(&mut node, &[KEY]).await;
    assert_eq!(node.get("a").await.unwrap(), "1");
}
