//! Nacos's own clients, unmodified. `tests/clients/README.md` describes their drivers.

use std::collections::VecDeque;
use std::process::Stdio;
use std::sync::Once;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::harness::{Answer, Cluster, Node, in_time, until_some};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/clients");

struct Driver {
    process: Child,
    output: Lines<BufReader<ChildStdout>>,
    /// Callbacks that came while a reply was awaited.
    changes: VecDeque<Value>,
    _scratch: tempfile::TempDir,
}

impl Driver {
    fn start(language: &str, cluster: &Cluster, namespace: &str, credentials: &[&str]) -> Self {
        let servers: Vec<_> = cluster.iter().map(|node| node.address.as_str()).collect();
        let scratch = tempfile::tempdir().unwrap();
        let mut process = Command::new(SCRIPT)
            .args(["run", language, &servers.join(","), namespace])
            .arg(scratch.path())
            .args(credentials)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(std::fs::File::create(cluster[0].dir.path().join("client-log")).unwrap())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let output = BufReader::new(process.stdout.take().unwrap()).lines();
        Self { process, output, changes: VecDeque::new(), _scratch: scratch }
    }

    async fn read(&mut self) -> Value {
        let line = in_time("a line from the client", self.output.next_line()).await;
        serde_json::from_str(&line.unwrap().expect("the client has exited")).unwrap()
    }

    async fn call(&mut self, op: &str, data_id: &str, content: Option<&str>) -> Value {
        let command = json!({"op": op, "dataId": data_id, "group": "G", "content": content});
        let input = self.process.stdin.as_mut().unwrap();
        input.write_all(format!("{command}\n").as_bytes()).await.unwrap();
        loop {
            let line = self.read().await;
            match line.get("changed") {
                Some(change) => self.changes.push_back(change["content"].clone()),
                None => return line.get("ok").unwrap_or_else(|| panic!("{op}: {line}")).clone(),
            }
        }
    }

    async fn next_change(&mut self) -> Value {
        match self.changes.pop_front() {
            Some(content) => content,
            None => self.read().await.get("changed").expect("a callback")["content"].clone(),
        }
    }

    async fn finish(mut self) {
        drop(self.process.stdin.take());
        assert!(in_time("the client exits", self.process.wait()).await.unwrap().success());
    }
}

async fn works_through_a_killed_node(language: &str, namespace: &str, credentials: &[&str]) {
    static BUILD: Once = Once::new();
    BUILD.call_once(|| {
        assert!(std::process::Command::new(SCRIPT).arg("build").status().unwrap().success());
    });

    let mut cluster = Cluster::start(&[]).await;
    let mut client = Driver::start(language, &cluster, namespace, credentials);
    let tenant = [("tenant", namespace)];
    let publish = async |node: &Node, data_id, content| {
        Answer::to(node.publishing(data_id, content).query(&tenant)).await.ok();
    };

    let awkward = "\u{feff}a: 配置 😀\r\nb: a+b&c=100%25  \r\n";
    assert_eq!(client.call("publish", "written.yml", Some(awkward)).await, true);
    assert_eq!(Answer::to(cluster[2].reading("written.yml").query(&tenant)).await.ok(), awkward);
    // Node's client refuses names outside ASCII by itself.
    let read = if language == "node" { "read:me.yml" } else { "read:配置.yml" };
    assert_eq!(client.call("get", read, None).await, Value::Null);
    publish(&cluster[1], read, awkward).await;
    assert_eq!(client.call("get", read, None).await, awkward);

    assert_eq!(client.call("listen", "app.yml", None).await, true);
    if language == "node" {
        assert_eq!(client.next_change().await, Value::Null, "it always starts with a callback");
    }
    node_in_use(&cluster).await;
    publish(&cluster[0], "app.yml", awkward).await;
    assert_eq!(client.next_change().await, awkward);

    let in_use = node_in_use(&cluster).await;
    cluster[in_use].kill();
    publish(&cluster[(in_use + 1) % 3], "app.yml", "after the kill").await;
    assert_eq!(client.next_change().await, "after the kill");

    assert_eq!(client.call("publish", "app.yml", Some("its own")).await, true);
    assert_eq!(client.next_change().await, "its own");
    assert_eq!(client.call("delete", "app.yml", None).await, true);
    assert_eq!(client.next_change().await, Value::Null);
    for node in cluster.running() {
        assert_eq!(Answer::to(node.reading("app.yml").query(&tenant)).await.status, 404);
    }
    client.finish().await;
}

/// The node that holds the client's poll.
async fn node_in_use(cluster: &Cluster) -> usize {
    until_some("the client polls", || async {
        let counts = futures::future::join_all(cluster.iter().map(|node| node.listeners())).await;
        counts.iter().position(|&count| count > 0)
    })
    .await
}

macro_rules! tests_of {
    ($($language:ident),*) => {$(
        mod $language {
            #[tokio::test]
            async fn in_the_default_namespace() {
                super::works_through_a_killed_node(stringify!($language), "", &[]).await;
            }

            #[tokio::test]
            async fn in_a_namespace_with_credentials() {
                let credentials = ["app", "p+w&d"];
                super::works_through_a_killed_node(stringify!($language), "dev", &credentials).await;
            }
        }
    )*};
}

tests_of!(java, python, node, go);
