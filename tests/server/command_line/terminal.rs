//! What only a terminal gets: a question, and colour.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use tokio::process::{Child, Command};

use super::folder;
use crate::harness::{Client, Node, in_time};

/// A command that runs on a terminal of its own.
pub struct Terminal {
    master: File,
    child: Child,
}

impl Terminal {
    pub fn start(command: &Command) -> Self {
        let master =
            openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let name = ptsname(&master, Vec::new()).unwrap();
        let tty = || {
            File::options().read(true).write(true).open(OsStr::from_bytes(name.as_bytes())).unwrap()
        };
        let command = command.as_std();
        // As its controlling terminal, since that is where a password is asked for.
        let child = Command::new("setsid")
            .args(["--ctty", "--wait"])
            .arg(command.get_program())
            .args(command.get_args())
            .env_clear()
            .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .env("TERM", "xterm")
            .stdin(tty())
            .stdout(tty())
            .stderr(tty())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        Self { master: master.into(), child }
    }

    /// Returns what has been shown since the last call, up to the end of `text`.
    pub async fn until(&self, text: &'static str) -> String {
        let mut master = self.master.try_clone().unwrap();
        let shown = tokio::task::spawn_blocking(move || {
            let (mut screen, mut byte) = (Vec::new(), [0]);
            while !screen.ends_with(text.as_bytes()) {
                let has_more = master.read_exact(&mut byte).is_ok();
                assert!(has_more, "{text:?} is not in {:?}", String::from_utf8_lossy(&screen));
                screen.extend(byte);
            }
            String::from_utf8(screen).unwrap()
        });
        in_time(text, shown).await.unwrap()
    }

    /// Types a line once `question` is shown. Returns the screen until then.
    pub async fn answer(&mut self, question: &'static str, line: &str) -> String {
        let screen = self.until(question).await;
        writeln!(self.master, "{line}").unwrap();
        screen
    }

    pub async fn status(mut self) -> i32 {
        in_time("it ends", self.child.wait()).await.unwrap().code().unwrap()
    }
}

/// Runs `meanwhile` once it has asked, and then answers. Returns its status and the screen until then.
pub async fn on_terminal(
    node: &Client,
    line: &str,
    meanwhile: impl Future<Output = ()>,
    answer: &str,
) -> (i32, String) {
    let mut terminal = Terminal::start(&node.prepare(line));
    let screen = terminal.until("[y/N] ").await;
    meanwhile.await;
    terminal.master.write_all(answer.as_bytes()).unwrap();
    (terminal.status().await, screen)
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
