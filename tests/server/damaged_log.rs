//! A torn write is dropped. Any other damage to the log is never served.

use std::fs;
use std::path::PathBuf;

use rustix::process::Signal;

use crate::harness::{Answer, Client, Cluster, LogFile, Node, Outcome, PAGE, quorate, until};

const CONFIGS: usize = 40;

fn content(number: usize) -> String {
    format!("content {number}: {}", "x".repeat(500))
}

async fn publish_all(node: &Client) {
    for number in 0..CONFIGS {
        node.publish(&format!("c{number}"), &content(number)).await;
    }
}

async fn missing_from(node: &Client) -> Vec<usize> {
    let mut missing = Vec::new();
    for number in 0..CONFIGS {
        match node.get(&format!("c{number}")).await {
            Some(found) => assert_eq!(found, content(number)),
            None => missing.push(number),
        }
    }
    missing
}

async fn killed_with_configs() -> Node {
    let mut node = Node::alone(&[]).await;
    publish_all(&node).await;
    node.kill();
    node
}

#[tokio::test]
async fn after_a_power_cut_a_node_without_a_quorum_still_has_what_its_log_shows_committed() {
    let mut cluster = Cluster::start(&[]).await;
    let [leader, ..] = cluster.roles().await;
    publish_all(&cluster[leader]).await;
    cluster.iter_mut().for_each(Node::kill);
    let node = &mut cluster[leader];
    fs::remove_file(node.data_dir().join("log/PROGRESS")).unwrap();

    node.start();
    node.wait_until_alive().await;
    let stale = node.reading("c30").query(&[("consistency", "stale")]);
    assert_eq!(Answer::to(stale).await.ok(), content(30));
}

/// Of the frame that holds the twentieth config, which then seems to reach beyond the file's end.
fn flip_a_length(node: &Node) {
    let log = LogFile::of(&node.data_dir()).unwrap();
    log.flip(log.header_before("content 20:") + 6, 7);
}

async fn recover(node: &Node, flags: &[&str]) -> Outcome {
    quorate(&[&["recover", "--data-dir", node.data_dir().to_str().unwrap()], flags].concat()).await
}

async fn assert_refuses_to_start(node: &mut Node, cause: &str) {
    node.start();
    assert_eq!(node.exit().await.code(), Some(1));
    let log = node.log();
    let last_words = log.lines().last().unwrap();
    assert!(last_words.contains(cause) && last_words.contains("recover --force"), "{last_words}");
}

fn set_aside(node: &Node) -> Vec<PathBuf> {
    let paths = fs::read_dir(node.data_dir()).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.to_str().unwrap().contains("set-aside-")).collect()
}

#[tokio::test]
async fn a_torn_last_record_is_dropped_on_one_node_of_one_and_on_all_three() {
    for mut cluster in [Cluster(vec![Node::new(&[])]), Cluster::new(&[])] {
        cluster.start_all().await;
        publish_all(&cluster[0]).await;
        cluster[0].publish("torn", &format!("the last: {}", "x".repeat(3 * PAGE))).await;
        for node in cluster.iter() {
            assert!(node.get("torn").await.is_some());
        }
        // Frozen first, or two could hold an election, and write their votes behind the record.
        let [leader, ..] = cluster.roles().await;
        cluster.rotate_left(leader);
        cluster.iter().rev().for_each(|node| node.signal(Signal::STOP));
        cluster.iter_mut().for_each(Node::kill);
        // A node that had applied it may not have written it yet.
        for log in cluster.iter().filter_map(|node| LogFile::of(&node.data_dir())) {
            if let Some(start) = memchr::memmem::find(&log.bytes, b"the last:") {
                log.blank(start.next_multiple_of(PAGE)..start.next_multiple_of(PAGE) + PAGE);
            }
        }

        cluster.start_all().await;
        for node in cluster.iter() {
            assert_eq!((missing_from(node).await, node.get("torn").await), (vec![], None));
        }
        assert!(cluster.iter().any(|node| node.log().contains("dropping an unfinished write")));
        cluster[0].publish("torn", "again").await;
    }
}

#[tokio::test]
async fn a_lone_node_refuses_a_flipped_length_and_recover_salvages_the_rest() {
    let mut node = killed_with_configs().await;
    flip_a_length(&node);
    let damaged = LogFile::of(&node.data_dir()).unwrap().bytes;
    assert_refuses_to_start(&mut node, "cannot be read at byte").await;
    recover(&node, &[]).await.failed("recover --force");
    assert!(LogFile::of(&node.data_dir()).unwrap().bytes == damaged);

    let report = recover(&node, &["--force"]).await.ok();
    node.start();
    node.wait_until_ready().await;
    assert_eq!(missing_from(&node).await, [20]);
    let before = node.look("config?group=G&dataId=c19").await.json()["revision"].as_u64().unwrap();
    assert!(report.contains(&format!("missing: revision {}\n", before + 1)), "{report}");
    assert!(report.contains(set_aside(&node)[0].to_str().unwrap()), "{report}");
}

#[tokio::test]
async fn a_lone_node_refuses_each_blank_page_of_its_log() {
    let mut node = killed_with_configs().await;
    let log = LogFile::of(&node.data_dir()).unwrap();
    for start in (0..log.header_before("content 39:")).step_by(PAGE) {
        log.blank(start..start + PAGE);
        assert_refuses_to_start(&mut node, "is damaged").await;
        log.write(0, &log.bytes);
    }
    node.start();
    node.wait_until_ready().await;
    assert!(missing_from(&node).await.is_empty());
}

#[tokio::test]
async fn a_damaged_member_is_refilled_unaided() {
    let mut cluster = Cluster::start(&[]).await;
    let [leader, other, _] = cluster.roles().await;
    publish_all(&cluster[leader]).await;
    cluster[leader].kill();
    flip_a_length(&cluster[leader]);

    cluster.start_all().await;
    cluster.wait_until_all_vote().await;
    assert!(missing_from(&cluster[leader]).await.is_empty());
    assert_eq!(set_aside(&cluster[leader]).len(), 1);
    assert_eq!(cluster[other].command(&["verify"]).await.ok().matches("agrees").count(), 3);
}

#[tokio::test]
async fn members_that_are_all_damaged_keep_their_data_and_found_no_empty_cluster() {
    let mut cluster = Cluster::start(&[]).await;
    let [leader, ..] = cluster.roles().await;
    publish_all(&cluster[leader]).await;
    for node in cluster.iter() {
        assert!(missing_from(node).await.is_empty());
    }
    for node in cluster.iter_mut() {
        node.stop().await;
        flip_a_length(node);
    }
    cluster.iter_mut().for_each(Node::start);
    for node in cluster.iter() {
        node.wait_for_log("waiting for a majority of the cluster").await;
        assert!(!node.is_ready().await);
    }
    for node in cluster.iter_mut() {
        node.stop().await;
        assert!(set_aside(node).is_empty());
    }

    // Each had flushed its state as it stopped, so nothing is lost.
    assert!(!recover(&cluster[0], &["--force"]).await.ok().contains("missing: revision"));
    cluster[1..].iter().for_each(Node::wipe);
    cluster.start_all().await;
    assert!(missing_from(&cluster[2]).await.is_empty());
}

#[tokio::test]
async fn a_damaged_database_is_made_again_from_a_log_that_is_whole() {
    let mut node = Node::alone(&[]).await;
    publish_all(&node).await;
    node.publish("large", &"x".repeat(2 << 20)).await;
    node.stop().await;
    fs::write(node.data_dir().join("db/CURRENT"), "MANIFEST-999999\n").unwrap();
    assert_refuses_to_start(&mut node, "MANIFEST-999999").await;

    assert!(!recover(&node, &["--force"]).await.ok().contains("missing: revision"));
    node.start();
    node.wait_until_ready().await;
    assert!(missing_from(&node).await.is_empty());
}

#[tokio::test]
async fn what_a_purge_removes_is_flushed_first_and_its_loss_is_noticed() {
    let mut node = Node::alone(&["--raft-log-size=4KiB"]).await;
    publish_all(&node).await;
    let is_purged = || async { node.status().await["first_log_index"].as_u64() > Some(20) };
    until("the log is purged", is_purged).await;
    node.kill();
    node.start();
    node.wait_until_ready().await;
    assert!(missing_from(&node).await.is_empty());

    node.kill();
    fs::remove_dir_all(node.data_dir().join("db")).unwrap();
    assert_refuses_to_start(&mut node, "no longer in the log").await;
    let report = recover(&node, &["--force"]).await.ok();
    assert!(report.contains("missing: revisions 0 to "), "{report}");
    node.start();
    node.wait_until_ready().await;
    let missing = missing_from(&node).await;
    assert!(missing.contains(&0) && !missing.contains(&(CONFIGS - 1)), "{missing:?}");
}

/// Its log is purged, so only its database has the first configs. Each has its file in `cache/`.
async fn stopped_after_a_purge() -> Node {
    let mut node = Node::alone(&["--raft-log-size=4KiB"]).await;
    node.publish("large", &"x".repeat(2 << 20)).await;
    publish_all(&node).await;
    let is_purged = || async { node.status().await["first_log_index"].as_u64() > Some(30) };
    until("the log is purged", is_purged).await;
    let files = || fs::read_dir(node.data_dir().join("cache/public/G")).map_or(0, Iterator::count);
    until("all files are written", || async { files() == CONFIGS + 1 }).await;
    node.stop().await;
    node
}

#[tokio::test]
async fn a_database_that_does_not_open_is_put_together_from_its_files() {
    let mut node = stopped_after_a_purge().await;
    fs::write(node.data_dir().join("db/CURRENT"), "MANIFEST-999999\n").unwrap();
    let report = recover(&node, &["--force"]).await.ok();
    assert!(report.contains("missing: a part of db/") && !report.contains("check:"), "{report}");
    node.start();
    node.wait_until_ready().await;
    assert!(missing_from(&node).await.is_empty());
    assert_eq!(node.get("large").await.unwrap().len(), 2 << 20);
}

#[tokio::test]
async fn a_bad_first_block_of_the_newest_file_hides_no_other_and_what_went_back_is_named() {
    let mut node = stopped_after_a_purge().await;
    node.flags.clear();
    node.start();
    node.wait_until_ready().await;
    node.publish("c7", "newer").await;
    let files = || fs::read_dir(node.data_dir().join("cache/public/G")).unwrap().flatten();
    let is_written = || files().any(|it| fs::read(it.path()).is_ok_and(|bytes| bytes == b"newer"));
    until("its file is written", || async { is_written() }).await;
    node.stop().await;
    fs::remove_dir_all(node.data_dir().join("log")).unwrap();
    let paths = fs::read_dir(node.data_dir().join("db")).unwrap().map(|it| it.unwrap().path());
    let newest = paths.filter(|it| it.extension().is_some_and(|it| it == "sst")).max().unwrap();
    let mut bytes = fs::read(&newest).unwrap();
    bytes[20] ^= 1;
    fs::write(newest, bytes).unwrap();

    let report = recover(&node, &["--force"]).await.ok();
    node.start();
    node.wait_until_ready().await;
    assert!(missing_from(&node).await.is_empty(), "{report}");
    let named = Vec::from_iter(report.lines().filter(|line| line.starts_with("check:")));
    assert!(matches!(named[..], [line] if line.contains("public/G/c7~")), "{report}");
}

#[tokio::test]
async fn a_bad_block_loses_only_its_rows_and_each_lost_config_is_named() {
    let mut node = stopped_after_a_purge().await;
    fs::remove_dir_all(node.data_dir().join("cache")).unwrap();
    {
        let (db, families) = node.open_database();
        let state = db.cf_handle(families.last().unwrap()).unwrap();
        db.set_options_cf(&state, &[("compression", "kNoCompression")]).unwrap();
        let mut whole = rocksdb::CompactOptions::default();
        whole.set_bottommost_level_compaction(rocksdb::BottommostLevelCompaction::Force);
        db.compact_range_cf_opt(&state, None::<&[u8]>, None::<&[u8]>, &whole);
    }
    for file in fs::read_dir(node.data_dir().join("db")).unwrap().map(|it| it.unwrap().path()) {
        let mut bytes = fs::read(&file).unwrap();
        if let Some(start) = memchr::memmem::find(&bytes, b"content 20:") {
            bytes[start] ^= 1;
            fs::write(file, bytes).unwrap();
        }
    }

    recover(&node, &[]).await.failed("recover --force");
    let report = recover(&node, &["--force"]).await.ok();
    node.start();
    node.wait_until_ready().await;
    let missing = missing_from(&node).await;
    assert!(missing.contains(&20) && missing.len() <= 9, "{missing:?}");
    let is_named = |number: &usize| report.contains(&format!("the config public/G/c{number}\n"));
    assert_eq!(Vec::from_iter((0..CONFIGS).filter(is_named)), missing, "{report}");
}
