mod accounts;
mod configs;
mod failover;
mod folders;
mod manifest;
mod migrate;
mod migrate_again;
mod namespaces;
mod overwriting;
mod proxies;
mod terminal;

use std::fs;

use tempfile::TempDir;

use crate::harness::{Client, Outcome};

impl Client {
    /// The words of `line` have no spaces.
    async fn run(&self, line: &str) -> Outcome {
        self.command(&Vec::from_iter(line.split(' '))).await
    }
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
