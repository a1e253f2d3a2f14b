//! Backups, and getting a cluster back from one or from a survivor.

use std::fs;
use std::process::Command;

use crate::harness::{Cluster, Load, Node, Outcome, quorate, until};

fn file_in(node: &Node) -> String {
    node.dir.path().join("a backup").to_str().unwrap().to_owned()
}

async fn restore(file: &str, to: &Node) -> Outcome {
    quorate(&["restore", file, "--data-dir", to.data_dir().to_str().unwrap()]).await
}

#[tokio::test]
async fn a_backup_of_a_busy_cluster_founds_another() {
    let old = Cluster::start(&[]).await;
    let large = "\u{feff}配\r\n".repeat(300_000);
    for key in ["large1", "large2"] {
        old[0].publish(key, &large).await;
    }
    let (before, file) = (old[0].show_all("large1").await, file_in(&old[0]));
    let load = Load::on(&old[..1]).await;
    assert!(old[1].command(&["backup", &file]).await.ok().contains("saved 3 configs"));
    load.finish().await;
    old[0].publish("late", "after the backup").await;

    let mut new = Cluster::new(&[]);
    assert!(restore(&file, &new[1]).await.ok().contains("restored 3 configs"));
    new.start_all().await;
    new.wait_until_all_vote().await;
    for node in new.iter() {
        assert!(node.show_all("large1").await == before);
        assert_eq!(node.get("late").await, None);
    }
    new[0].publish("large1", "and life goes on").await;
    new[2].command(&["verify"]).await.ok();
    assert_ne!(new[0].status().await["cluster"], old[0].status().await["cluster"]);
}

#[tokio::test]
async fn restore_refuses_what_is_not_a_whole_backup_and_leaves_nothing() {
    let mut node = Node::alone(&[]).await;
    node.publish("a", "the only content").await;
    let file = file_in(&node);
    node.command(&["backup", &file]).await.ok();
    let whole = fs::read(&file).unwrap();

    node.stop().await;
    node.command(&["backup", &file]).await.failed("cannot reach");
    assert_eq!(fs::read(&file).unwrap(), whole);
    restore(&file, &node).await.failed("new or empty --data-dir");

    let mut altered = whole.clone();
    altered[whole.windows(4).position(|bytes| bytes == b"only").unwrap()] = b'O';
    let mut fresh = Node::new(&[]);
    for (bytes, cause) in [
        (&whole[..whole.len() - 1], "truncated"),
        (&altered, "altered"),
        (b"", "not a quorate backup"),
    ] {
        fs::write(&file, bytes).unwrap();
        restore(&file, &fresh).await.failed(cause);
        assert!(!fresh.data_dir().exists());
    }

    fs::write(&file, whole).unwrap();
    restore(&file, &fresh).await.ok();
    fresh.start();
    fresh.wait_until_ready().await;
    assert_eq!(fresh.get("a").await.unwrap(), "the only content");
}

#[tokio::test]
async fn one_command_recovers_from_the_loss_of_a_majority() {
    let mut cluster = Cluster::start(&[]).await;
    cluster[0].publish("a", "survives").await;
    cluster[1..].iter_mut().for_each(Node::kill);
    let (file, data_dir) = (file_in(&cluster[0]), cluster[0].data_dir());
    let recover = ["recover", "--data-dir", data_dir.to_str().unwrap()];
    cluster[0].command(&["backup", &file]).await.failed("no quorum");
    assert!(cluster[0].command(&["backup", "--stale", &file]).await.ok().contains("1 config"));
    cluster[0].wait_until_refusing().await;
    let status = cluster[0].status().await;
    let log = format!(" {}:{} ", status["last_log_term"], status["last_log_index"]);
    assert!(status["last_log_index"].as_u64() >= status["applied_index"].as_u64());
    assert!(cluster[0].command(&["status"]).await.failed("not serving").contains(&log));
    quorate(&recover).await.failed("locked by another quorate");

    cluster[0].kill();
    quorate(&recover).await.ok();
    cluster[1..].iter().for_each(Node::wipe);
    cluster.start_all().await;
    cluster.wait_until_all_vote().await;
    assert_eq!(cluster[2].get("a").await.unwrap(), "survives");
    cluster[2].command(&["verify"]).await.ok();
}

#[tokio::test]
async fn a_node_without_data_does_not_replace_a_backup() {
    let mut cluster = Cluster::new(&[]);
    cluster[0].start();
    cluster[0].wait_until_alive().await;
    let file = file_in(&cluster[0]);
    fs::write(&file, "yesterday's").unwrap();
    cluster[0].command(&["backup", "--stale", &file]).await.failed("no data yet");
    assert_eq!(fs::read_to_string(file).unwrap(), "yesterday's");
}

#[tokio::test]
async fn a_restore_that_was_cut_short_does_not_start_as_an_empty_cluster() {
    let old = Node::alone(&[]).await;
    old.publish("a", "1").await;
    old.command(&["backup", &file_in(&old)]).await.ok();
    let whole = fs::read(file_in(&old)).unwrap();

    // Through a pipe, the file is whole when it is checked and cut short when it is copied.
    let mut new = Node::new(&[]);
    let (pipe, marker) = (file_in(&new), new.data_dir().join("FORMAT"));
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let send = async |bytes: &[u8]| {
        let (pipe, bytes) = (pipe.clone(), bytes.to_vec());
        tokio::task::spawn_blocking(|| fs::write(pipe, bytes)).await.unwrap().unwrap();
    };
    let feed = async {
        send(&whole).await;
        until("the copying begins", || async { marker.exists() }).await;
        send(&whole[..whole.len() - 1]).await;
    };
    tokio::join!(restore(&pipe, &new), feed).0.failed("truncated");

    new.start();
    assert_eq!(new.exit().await.code(), Some(1));
    assert!(new.log().contains("empty it, and restore again"));
}
