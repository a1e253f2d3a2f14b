use std::process::Stdio;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::{Client, in_time};

/// How a run of the `quorate` command ended.
pub struct Outcome {
    pub succeeded: bool,
    pub status: Option<i32>,
    pub output: String,
    pub errors: String,
}

pub fn command(words: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_quorate"));
    command.args(words).env_clear().kill_on_drop(true);
    // Or it would find the contexts and the logins of whoever runs the tests.
    command.env("HOME", env!("CARGO_TARGET_TMPDIR"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub async fn quorate(words: &[&str]) -> Outcome {
    Outcome::of(&mut command(words), "").await
}

impl Client {
    /// Runs a client command against this node.
    pub async fn command(&self, words: &[&str]) -> Outcome {
        quorate(&[words, &["--server", &self.address]].concat()).await
    }
}

impl Outcome {
    pub async fn of(command: &mut Command, input: &str) -> Self {
        let mut child = command.spawn().unwrap();
        if let Some(mut pipe) = child.stdin.take() {
            pipe.write_all(input.as_bytes()).await.unwrap();
        }
        let ended = in_time(&format!("{command:?} ends"), child.wait_with_output()).await.unwrap();
        let [output, errors] =
            [ended.stdout, ended.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { succeeded: ended.status.success(), status: ended.status.code(), output, errors }
    }

    #[track_caller]
    pub fn json(self) -> serde_json::Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// Like [`Self::failed`], with this status.
    #[track_caller]
    pub fn exited(self, status: i32, cause: &str) -> String {
        assert_eq!(self.status, Some(status), "{}{}", self.output, self.errors);
        self.failed(cause)
    }

    /// The output, of a command that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert!(self.succeeded, "{}{}", self.output, self.errors);
        self.output
    }

    /// The output, of a command that must have failed for this cause.
    #[track_caller]
    pub fn failed(self, cause: &str) -> String {
        assert!(!self.succeeded, "it succeeded: {}", self.output);
        assert!(self.errors.contains(cause), "{cause:?} is not in {:?}", self.errors);
        self.output
    }
}
