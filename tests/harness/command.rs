use tokio::process::Command;

use super::in_time;

/// How a run of the `quorate` command ended.
pub struct Outcome {
    pub succeeded: bool,
    pub output: String,
    pub errors: String,
}

pub async fn quorate(words: &[&str]) -> Outcome {
    let mut command = Command::new(env!("CARGO_BIN_EXE_quorate"));
    let ended = command.args(words).env_clear().kill_on_drop(true).output();
    let ended = in_time(&format!("quorate {words:?} ends"), ended).await.unwrap();
    let [output, errors] = [ended.stdout, ended.stderr].map(|it| String::from_utf8(it).unwrap());
    Outcome { succeeded: ended.status.success(), output, errors }
}

impl Outcome {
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
