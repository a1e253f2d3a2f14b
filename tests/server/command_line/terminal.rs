//! What only a terminal gets: a question, and colour.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use super::folder;
use crate::harness::{Client, Node, command, in_time};

/// Runs `meanwhile` once it has asked, and then answers. Returns its status and the screen until then.
pub async fn on_terminal(
    node: &Client,
    line: &str,
    meanwhile: impl Future<Output = ()>,
    answer: &str,
) -> (i32, String) {
    let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
    let name = ptsname(&master, Vec::new()).unwrap();
    let tty =
        || File::options().read(true).write(true).open(OsStr::from_bytes(name.as_bytes())).unwrap();
    let mut child = command(&Vec::from_iter(line.split(' ')))
        .args(["--server", node.address.as_str()])
        .env("TERM", "xterm")
        .stdin(tty())
        .stdout(tty())
        .stderr(tty())
        .spawn()
        .unwrap();

    let asked = tokio::task::spawn_blocking(move || {
        let (mut master, mut screen, mut byte) = (File::from(master), Vec::new(), [0]);
        while !screen.ends_with(b"[y/N] ") {
            master.read_exact(&mut byte).unwrap();
            screen.extend(byte);
        }
        (master, String::from_utf8(screen).unwrap())
    });
    let (mut master, screen) = in_time("it asks", asked).await.unwrap();
    meanwhile.await;
    master.write_all(answer.as_bytes()).unwrap();
    (in_time("it ends", child.wait()).await.unwrap().code().unwrap(), screen)
}

#[tokio::test]
async fn apply_asks_and_publishes_only_over_what_it_has_shown() {
    let node = Node::alone(&[]).await;
    let (_dir, path) = folder(&[("G/a", b"mine"), ("G/b", b"mine")]);
    let line = format!("apply {path}");
    let (status, screen) = on_terminal(&node, &line, async {}, "\n").await;
    assert!(status == 1 && screen.contains("\x1b[32m+mine"), "{screen:?}");
    assert_eq!(on_terminal(&node, &line, node.publish("a", "theirs"), "y\n").await.0, 4);
    assert_eq!([node.get("a").await, node.get("b").await], [Some("theirs".into()), None]);
    assert_eq!(on_terminal(&node, &line, async {}, "Y\n").await.0, 0);
    assert_eq!(node.get("a").await.unwrap(), "mine");
}
