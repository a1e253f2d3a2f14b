//! `import` of MySQL dumps. The mysqldump of MySQL 9.6 wrote both files, from made-up tables that have
//! the columns which are carried: one with `--databases`, and one with `--compact --hex-blob
//! --complete-insert --skip-extended-insert --no-create-info --replace`.

use std::fs::File;

use serde_json::{Value, json};

use super::counts;
use crate::command_line::folder;
use crate::harness::{AUTH, Client, Node, Outcome, assert_has, column};

const FULL: &[u8] = include_bytes!("mysqldump.sql");
const COMPACT: &str = include_str!("mysqldump-compact.sql");
const ODD: &str = "\u{feff}name: 'it''s' \"名\" 😀\r\npath: C:\\new\\a%_;\n-- /* \0\u{1a}\t#\n";
const ALL_NEW: [&str; 3] = ["dev 1 0 0", "never-made 1 0 0", "public 3 0 0"];

pub(super) async fn import(to: &Client, flags: &str, dump: &str) -> Outcome {
    Outcome::of(&mut to.prepare(format!("import - --json {flags}").trim_end()), dump).await
}

#[tokio::test]
async fn a_dump_arrives_whole_and_another_of_the_same_tables_changes_nothing() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    let (_dir, path) = folder(&[("nacos.sql", FULL)]);
    let line = format!("import {path}/nacos.sql");

    assert_eq!(counts(&admin.run(&format!("{line} --dry-run --json")).await.json()), ALL_NEW);
    assert_eq!(admin.get("odd").await, None);
    assert_eq!(node.log_in("shop", "shop-secret").await.status, 403);

    let outcome = admin.run(&line).await;
    assert_eq!(outcome.errors, "");
    let report = outcome.ok();
    for expected in [
        "users copied: shop\nadmins copied: ops\nroles copied: readers\n",
        "left out: the user demo: its password is a well-known one",
        "left out: the user guest: its password is a well-known one",
        "left out: the user gone: it is disabled",
    ] {
        assert!(report.contains(expected) && !report.contains("$2a$"), "{report}");
    }
    assert_has(
        &admin.run("get G/odd --json").await.json(),
        &json!({
            "content": ODD, "type": "yaml", "description": "why", "appName": "shop", "tags": "x,y",
            "use": "u", "effect": "e", "schema": "s",
        }),
    );
    assert_has(
        &admin.look("config?group=G&dataId=odd&variant=beta").await.json(),
        &json!({ "content": "for a beta", "betaIps": ["10.0.0.1", "10.0.0.2"] }),
    );
    let tagged = admin.look("config?group=G&dataId=odd&variant=tag+blue").await.json();
    assert_eq!(tagged["content"], "for a tag");
    assert_eq!(admin.run("get G/cipher-db -n dev --json").await.json()["encryptedDataKey"], "key");
    assert_has(
        &admin.look("namespaces").await.json()[1],
        &json!({ "id": "dev", "name": "开发", "description": "for trying" }),
    );

    let users = admin.run("user list --json").await.json();
    assert_eq!(column(&users, "name"), ["nacos", "ops", "shop"]);
    assert_eq!(node.log_in("ops", "ops-secret").await.json()["globalAdmin"], true);
    let shop = node.as_user("shop", "shop-secret").await;
    assert_eq!(shop.get("odd").await.unwrap(), ODD);
    shop.run("put G/odd --content a:1").await.exited(6, "may not write");

    let again = import(&admin, "", COMPACT).await.json();
    assert_eq!(counts(&again), ["dev 0 1 0", "never-made 0 1 0", "public 0 3 0"]);
    assert_has(&again["accounts"], &json!({ "users": [], "existing": ["shop", "ops"] }));
}

#[tokio::test]
async fn a_config_that_differs_stops_the_import_unless_it_is_skipped_or_overwritten() {
    let node = Node::alone(&[]).await;
    node.publish("odd", "ours").await;
    import(&node, "", COMPACT).await.exited(4, "these exist and differ: public/G/odd;");
    assert_eq!(column(&node.look("namespaces").await.json(), "id"), ["public"]);

    let skipped = import(&node, "--on-conflict skip", COMPACT).await.json();
    assert_eq!(skipped["namespaces"][2]["skipped"], json!(["public/G/odd"]));
    assert_eq!(node.get("odd").await.unwrap(), "ours");
    let left_out = skipped["accounts"]["leftOut"].to_string();
    assert!(left_out.contains("ops: no admin can be made while logins are off"), "{left_out}");

    import(&node, "--on-conflict overwrite", COMPACT).await.ok();
    assert_eq!(node.get("odd").await.unwrap(), ODD);
}

#[tokio::test]
async fn a_namespace_selects_a_part_and_a_bad_dump_changes_nothing() {
    let node = Node::alone(&[]).await;
    let changed = format!("{COMPACT}UPDATE config_info SET content = '';\n");
    import(&node, "", &changed).await.exited(5, "line 18 of the dump: this statement may change");
    import(&node, "-n dve", COMPACT).await.exited(3, "no namespace dve, but dev, never-made");
    assert_eq!(counts(&import(&node, "-n dev", COMPACT).await.json()), ["dev 1 0 0"]);
    assert_eq!(node.get("odd").await, None);

    let more = format!(
        "{COMPACT}INSERT INTO config_info (data_id, group_id, content) VALUES ('a b', 'G', '1');\n"
    );
    let outcome = import(&node, "-n dev --all-namespaces --no-accounts", &more).await;
    let report: Value = serde_json::from_str(&outcome.exited(9, "1 item")).unwrap();
    assert!(
        report["notCarried"][0].as_str().unwrap().starts_with("a b on line 18: invalid dataId")
    );
    assert_eq!(node.get("odd").await.unwrap(), ODD);
    assert_eq!(node.run("user list --json").await.json(), json!([]));
}

#[tokio::test]
async fn a_zip_goes_through_standard_output_and_input() {
    let node = Node::alone(&[]).await;
    node.publish("a", "1").await;
    node.create_namespace("dev").await;
    let zip = node.prepare("export -").output().await.unwrap().stdout;
    let (_dir, path) = folder(&[("exported", zip.as_slice())]);

    node.run(&format!("import {path}/exported -n dev --dry-run")).await.exited(5, "this is a zip");
    let mut command = node.prepare("import - -n dev --json");
    command.stdin(File::open(format!("{path}/exported")).unwrap());
    assert_eq!(Outcome::of(&mut command, "").await.json()["imported"], 1);
}
