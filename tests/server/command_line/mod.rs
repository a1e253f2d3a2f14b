mod accounts;
mod audit;
mod configs;
mod contexts;
mod edit;
mod failover;
mod folders;
mod from_backup;
mod manifest;
mod migrate;
mod migrate_again;
mod namespaces;
mod overwriting;
mod passwords;
mod pipes;
mod proxies;
mod terminal;

use std::fs;

use tempfile::TempDir;
use tokio::process::Command;

use crate::harness::{Client, Outcome, command};

impl Client {
    /// The words of `line` have no spaces.
    async fn run(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.prepare(line), "").await
    }

    /// Likewise, but yet to be run. It logs in with this client's token.
    fn prepare(&self, line: &str) -> Command {
        let mut command = words(line);
        command.args(["--server", &self.address]);
        command.envs(self.token.as_ref().map(|token| ("QUORATE_TOKEN", token)));
        command
    }
}

/// The words of `line` have no spaces.
fn words(line: &str) -> Command {
    command(&Vec::from_iter(line.split(' ')))
}

fn folder(files: &[(&str, &[u8])]) -> (TempDir, String) {
    let dir = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let path = dir.path().to_str().unwrap().to_owned();
    (dir, path)
}
