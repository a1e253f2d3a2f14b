use serde_json::json;

use super::folder;
use crate::harness::{Node, Outcome, assert_has, column, command, entry, md5, quorate};

#[tokio::test]
async fn a_config_goes_in_and_comes_out_byte_for_byte() {
    let node = Node::alone(&[]).await;
    let content = "\u{feff}名: 1\r\n\r\n";
    let (_dir, path) = folder(&[("a", content.as_bytes()), ("gbk", b"a: \xc3\xfb")]);
    node.create_namespace("dev").await;
    node.run(&format!("put a.yml {path}/a --description why -n dev")).await.ok();
    Outcome::of(&mut command(&["put", "G/b", "--server", &node.address]), "-piped").await.ok();
    assert_eq!(node.run("get a.yml --namespace dev").await.ok(), content);
    assert_eq!(node.run("get b -g G").await.ok(), "-piped");
    let shown = node.run("get a.yml -n dev --json").await.json();
    assert_has(
        &shown,
        &json!({ "group": "DEFAULT_GROUP", "type": "yaml", "description": "why", "md5": md5(content) }),
    );
    assert_eq!(column(&node.run("list *.yml -n dev --json").await.json(), "dataId"), ["a.yml"]);
    assert!(node.run("list --containing pipe").await.ok().contains("G/b"));

    node.run("get a.yml")
        .await
        .exited(3, "public/DEFAULT_GROUP/a.yml does not exist; `quorate list`");
    node.run("put G/b --content 1 --if-md5=").await.exited(4, "not the expected one");
    node.run(&format!("put c {path}/gbk")).await.exited(5, "gbk is not UTF-8 from byte 3 on");
    let refusal = node.run("put c.json --content {a} --json").await.exited(5, "line 1, column 2");
    assert!(refusal.contains(r#""syntaxErrors""#), "{refusal}");
    node.run("put c.json --content {a} --no-check").await.ok();
    node.run("delete G/b nothing").await.exited(3, "nothing does not exist");
    node.run("delete G/b c.json").await.ok();
    assert_eq!(node.run("list --json").await.json(), json!([]));
    node.run("get").await.exited(2, "Usage");
    assert!(quorate(&["completions", "bash"]).await.ok().contains("--dry-run"));
}

#[tokio::test]
async fn the_past_is_listed_compared_and_brought_back() {
    let node = Node::alone(&[]).await;
    let mut revisions = Vec::new();
    for content in ["1\n", "2\n", "3\n"] {
        let words =
            ["put", "G/a", "--content", content, "-m", "\x1b[2Jwhy\tso\nat length", "--json"];
        revisions.push(node.command(&words).await.json()["revision"].take());
    }
    let [first, second, _] = &revisions[..] else { panic!() };
    for line in ["history", "history G/a"] {
        let table = node.run(line).await.ok();
        assert_eq!(table.matches("\\u{1b}[2Jwhy\\tso\n").count(), 3, "{table}");
    }
    assert_eq!(
        node.run(&format!("diff {second}")).await.ok(),
        "--- G/a\n+++ G/a\n@@ -1 +1 @@\n-1\n+2\n"
    );
    assert!(node.run("diff G/a").await.ok().ends_with("-2\n+3\n"));
    assert!(node.run(&format!("diff G/a --from {first}")).await.ok().ends_with("-1\n+3\n"));
    assert_eq!(node.run(&format!("get G/a --revision {first}")).await.ok(), "1\n");

    node.run(&format!("rollback {second}")).await.exited(4, "pass --force");
    node.run(&format!("rollback {second} --force")).await.ok();
    assert_eq!(node.get("a").await.unwrap(), "1\n");
    node.run(&format!("rollback G/a --to {second}")).await.ok();
    assert_eq!(node.get("a").await.unwrap(), "2\n");
    node.run("rollback G/a").await.exited(5, "--to");
}

#[tokio::test]
async fn a_beta_is_started_shown_stopped_and_promoted() {
    let mut node = Node::new(&["--context-path=/"]);
    node.start();
    node.wait_for_log("serving requests").await;
    node.run("put G/a --content old").await.ok();
    node.run("beta start G/a --content new --to 10.0.0.1,10.0.0.2").await.ok();
    assert!(node.run("beta show G/a").await.ok().starts_with("for 10.0.0.1, 10.0.0.2"));
    let poll = node
        .request(reqwest::Method::POST, "/v1/cs/configs/listener")
        .header("Long-Pulling-Timeout", "30000");
    let poll = poll
        .header("X-Forwarded-For", "10.0.0.1")
        .form(&[("Listening-Configs", entry("a", Some("new")))]);
    let _tester = node.hold_request(poll).await;
    assert_has(
        &node.run("listeners G/a --json").await.json()[0],
        &json!({ "address": "10.0.0.1", "has": "beta" }),
    );

    node.run("beta stop G/a").await.ok();
    node.run("beta promote G/a").await.exited(3, "has no beta");
    node.run("beta start G/a --content newer --to 10.0.0.1").await.ok();
    node.run("beta promote G/a").await.ok();
    assert_eq!(node.run("get G/a").await.ok(), "newer");
}

#[tokio::test]
async fn a_namespace_is_made_exported_and_imported() {
    let node = Node::alone(&[]).await;
    let (_dir, path) = folder(&[("not.zip", b"text")]);
    node.run("namespace create dev --name Development").await.ok();
    node.run("put G/a.toml --content a=1 --description why").await.ok();
    assert_eq!(node.run(&format!("export {path}/a.zip --json")).await.json()["configs"], 1);
    let import = format!("import {path}/a.zip -n dev");
    node.run(&import).await.ok();
    assert_has(
        &node.run("get G/a.toml -n dev --json").await.json(),
        &json!({ "type": "toml", "description": "why" }),
    );
    node.run(&import).await.exited(4, "these exist: G/a.toml");
    assert_eq!(node.run(&format!("{import} --on-conflict SKIP --json")).await.json()["skipped"], 1);
    node.run(&format!("import {path}/not.zip")).await.exited(5, "zip");

    node.run("namespace check-syntax dev on").await.ok();
    assert_has(
        &node.run("namespace list --json").await.json()[1],
        &json!({ "name": "Development", "configs": 1, "checkSyntax": true }),
    );
    node.run("namespace delete dev").await.exited(4, "dev has 1 config");
    node.run("namespace delete dev --force").await.ok();
    node.run("namespace delete dev").await.exited(4, "only because it holds configs");
    node.run("delete G/a.toml -n dev").await.ok();
    node.run("namespace delete dev").await.exited(3, "no namespace dev");
}
