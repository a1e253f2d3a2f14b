//! Configs hold passwords, so other local users cannot read the files that hold configs.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::harness::{Node, until};

fn is_private(path: &Path) -> bool {
    // The database may have removed it by now.
    fs::metadata(path).ok().is_none_or(|it| it.permissions().mode() & 0o077 == 0)
}

fn open_to_all(path: &Path) {
    let mode = if path.is_dir() { 0o755 } else { 0o644 };
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn everything_in(dir: &Path) -> Vec<PathBuf> {
    walkdir::WalkDir::new(dir).into_iter().flatten().map(|entry| entry.into_path()).collect()
}

/// In a directory that was made for it with `mkdir`. It has one config, and that config's cache file.
async fn node_with_a_secret() -> Node {
    let mut node = Node::new(&[]);
    node.prelude = "umask 022";
    fs::create_dir(node.data_dir()).unwrap();
    open_to_all(&node.data_dir());
    node.start();
    node.wait_until_ready().await;
    node.publish("a", "secret").await;
    let cache = node.data_dir().join("cache/public");
    until("it is cached", || async { everything_in(&cache).iter().any(|it| it.is_file()) }).await;
    node
}

#[tokio::test]
async fn a_directory_that_was_made_first_is_closed_with_all_that_is_written_in_it() {
    let node = node_with_a_secret().await;
    for path in everything_in(&node.data_dir()) {
        assert!(is_private(&path), "{path:?}");
    }
}

#[tokio::test]
async fn a_directory_that_an_older_build_has_left_open_is_closed() {
    let mut node = node_with_a_secret().await;
    node.stop().await;
    everything_in(&node.data_dir()).iter().for_each(|path| open_to_all(path));

    node.start();
    node.wait_until_ready().await;
    assert_eq!(node.get("a").await.unwrap(), "secret");
    for folder in ["", "log", "db", "cache"].map(|name| node.data_dir().join(name)) {
        assert!(folder.is_dir() && is_private(&folder), "{folder:?}");
    }
}

#[tokio::test]
async fn what_the_command_line_saves_is_private() {
    let node = node_with_a_secret().await;
    for (command, target, file) in
        [("pull", "pulled", "pulled/G/a"), ("export", "a.zip", "a.zip"), ("backup", "b", "b")]
    {
        let [target, file] = [target, file].map(|name| node.dir.path().join(name));
        node.command(&[command, target.to_str().unwrap()]).await.ok();
        assert!(file.is_file() && is_private(&file), "{file:?}");
    }
}
