//! Who has done what: `audit` and `watch`.

use tokio::io::{AsyncBufReadExt, BufReader};

use crate::harness::{AUTH, Node, column, in_time, put};

#[tokio::test]
async fn the_audit_trail_is_filtered_and_read_past_one_page() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    let ann = admin.create_user("ann", &[("public:*:*", "rw")]).await;
    ann.release(&Vec::from_iter((0..1100).map(|number| put(&format!("c{number}"), "1")))).await;

    let hers = admin.run("audit --user ANN -i --limit 2000 --json").await.json();
    let ids = column(&hers, "id");
    assert_eq!(ids.len(), 1100);
    let older = format!("audit --user ann --before {} --limit 2 --json", ids[999]);
    assert_eq!(column(&admin.run(&older).await.json(), "id"), ids[1000..1002]);
    assert!(admin.run("audit --limit 1").await.errors.contains(&format!("--before {}", ids[0])));

    let table = admin.run("audit --action grant.*").await.ok();
    let row = Vec::from_iter(table.lines().nth(1).unwrap().split_whitespace());
    assert_eq!(row[2..6], ["nacos", "127.0.0.1", "grant.add", "ann"]);
    assert_eq!(table.lines().count(), 2);
    ann.run("audit").await.exited(6, "for admins");
}

#[tokio::test]
async fn a_watch_names_the_author_and_the_message() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    admin.run("put G/a --content 1 -m \x1b[2Jwhy\nand-more").await.ok();
    admin.run("delete G/a").await.ok();

    let mut watch = admin.prepare("watch --after 0").spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    for ending in ["publish G/a  nacos  \\u{1b}[2Jwhy", "delete G/a  nacos"] {
        let line = in_time("a line", lines.next_line()).await.unwrap().unwrap();
        assert!(line.ends_with(ending), "{line}");
    }
}
