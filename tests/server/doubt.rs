//! A node that has committed changes which the rest of its cluster has forgotten.
//!
//! A follower is put back to an older copy of its directory, beside a node that lags. Those two
//! elect a leader and go on. Then the old leader comes back.

use std::fs;
use std::process::Command;

use crate::harness::{Answer, Cluster, Node, quorate, until};

const CAUSE: &str = "the leader contradicts changes that this node has committed";

/// How many configs only the old leader has.
const LOST: usize = 20;

/// Also returns the positions of the old leader, which is down, and of the two that have gone on.
async fn forget_changes(flags: &[&str]) -> (Cluster, [usize; 3]) {
    let mut cluster = Cluster::start(flags).await;
    let [old, reverted, lagging] = cluster.roles().await;
    cluster[old].publish("shared", "known to all").await;
    let (data, copy) = (cluster[reverted].data_dir(), cluster[reverted].dir.path().join("copy"));
    cluster[reverted].stop().await;
    assert!(Command::new("cp").arg("-R").args([&data, &copy]).status().unwrap().success());
    cluster.start_all().await;

    cluster[lagging].stop().await;
    for number in 0..LOST {
        cluster[old].publish(&format!("lost{number}"), "acknowledged").await;
    }
    cluster[reverted].kill();
    cluster[old].kill();
    fs::remove_dir_all(&data).unwrap();
    fs::rename(copy, data).unwrap();

    cluster[reverted].start();
    cluster[lagging].start();
    for node in cluster.running() {
        node.wait_until_ready().await;
    }
    assert_eq!(cluster[reverted].get("lost0").await, None);
    cluster[reverted].publish("later", "news to the old leader").await;
    (cluster, [old, reverted, lagging])
}

/// Fails if it answers a read before it has noticed.
async fn start_and_wait_for_alarm(old: &mut Node) {
    old.start();
    old.wait_until_alive().await;
    until("it sees the contradiction", || async {
        let answer = Answer::to(old.reading("lost0")).await;
        assert_eq!(answer.status, 503, "{answer:?}");
        answer.body.contains(CAUSE)
    })
    .await;
}

async fn assert_refuses_everything(old: &Node) {
    let stale = old.reading("lost0").query(&[("consistency", "stale")]);
    for request in [old.reading("shared"), stale, old.publishing("shared", "refused")] {
        Answer::to(request).await.assert_refused(503, CAUSE);
    }
    assert!(!old.is_ready().await);
    assert_eq!(old.status().await["alarm"], true);
    assert_eq!(old.metric("quorate_verify_alarm").await, 1.0);
}

/// Has the `old` leader take the data of the node to `keep`, by a command to the node `asked`.
async fn resolve(cluster: &Cluster, old: usize, keep: usize, asked: usize) {
    until("the node reaches all members", || async {
        let status = cluster[asked].status().await;
        status["members"].as_array().unwrap().iter().all(|member| member["reachable"] == true)
    })
    .await;
    let table = cluster[asked].command(&["resolve", "--keep", &cluster[keep].address]).await.ok();
    let replaced: Vec<_> = table.lines().filter(|row| row.contains("takes the data")).collect();
    assert!(replaced.len() == 1 && replaced[0].starts_with(&cluster[old].address), "{table}");

    cluster[old].wait_until_ready().await;
    cluster.wait_until_all_vote().await;
    assert_eq!(cluster[old].get("later").await.unwrap(), "news to the old leader");
    assert_eq!(cluster[old].get("lost0").await, None);
    assert_eq!(cluster[old].metric("quorate_verify_alarm").await, 0.0);
    assert_eq!(cluster[keep].command(&["verify"]).await.ok().matches("agrees").count(), 3);
}

async fn assert_the_lost_configs_were_set_aside(old: &Node) {
    let mut entries = fs::read_dir(old.data_dir()).unwrap().map(Result::unwrap);
    let aside = entries.find(|it| it.file_name().to_string_lossy().starts_with("set-aside-"));
    let mut rescuer = Node::new(&[]);
    fs::rename(aside.expect("its data is set aside").path(), rescuer.data_dir()).unwrap();
    quorate(&["recover", "--data-dir", rescuer.data_dir().to_str().unwrap()]).await.ok();
    rescuer.start();
    rescuer.wait_until_ready().await;
    for number in 0..LOST {
        assert_eq!(rescuer.get(&format!("lost{number}")).await.unwrap(), "acknowledged");
    }
    assert_eq!(rescuer.get("later").await, None);
}

#[tokio::test]
async fn a_contradicted_node_refuses_and_keeps_its_data_until_it_is_told_whose_is_right() {
    let (mut cluster, [old, reverted, lagging]) = forget_changes(&[]).await;
    start_and_wait_for_alarm(&mut cluster[old]).await;
    assert_refuses_everything(&cluster[old]).await;
    let table = cluster[reverted].command(&["status"]).await.output;
    let alarms: Vec<_> = table.lines().filter(|row| row.contains("ALARM")).collect();
    assert!(alarms.len() == 1 && alarms[0].starts_with(&cluster[old].address), "{table}");
    cluster[lagging].publish("shared", "the others go on").await;

    // It is started alone, so that nobody can remind it.
    for node in cluster.iter_mut() {
        node.stop().await;
    }
    cluster[old].start();
    cluster[old].wait_until_alive().await;
    assert_refuses_everything(&cluster[old]).await;
    cluster[reverted].start();
    cluster[lagging].start();
    for other in [reverted, lagging] {
        cluster[other].wait_until_ready().await;
    }

    let keep_its_own = ["resolve", "--keep", cluster[old].address.as_str()];
    cluster[old].command(&keep_its_own).await.failed("run `quorate recover` on this one");
    cluster[reverted].command(&keep_its_own).await.failed("no node has given up its data");
    assert_refuses_everything(&cluster[old]).await;

    resolve(&cluster, old, reverted, lagging).await;
    assert_the_lost_configs_were_set_aside(&cluster[old]).await;
}

#[tokio::test]
async fn a_contradicted_node_gives_a_backup_of_its_own_copy() {
    let (mut cluster, [old, ..]) = forget_changes(&[]).await;
    start_and_wait_for_alarm(&mut cluster[old]).await;

    let mut rescuer = Node::new(&[]);
    let path = rescuer.dir.path().join("backup");
    let file = path.to_str().unwrap();
    cluster[old].command(&["backup", file]).await.failed(CAUSE);
    cluster[old].command(&["backup", "--stale", file]).await.ok();
    quorate(&["restore", file, "--data-dir", rescuer.data_dir().to_str().unwrap()]).await.ok();
    rescuer.start();
    rescuer.wait_until_ready().await;
    assert_eq!(rescuer.get("lost0").await.unwrap(), "acknowledged");
    assert_eq!(rescuer.get("later").await, None);
}

/// No entry is left that could contradict one of its own, so it has to look into the snapshot.
#[tokio::test]
async fn a_snapshot_from_nodes_that_are_far_ahead_does_not_replace_what_they_have_lost() {
    let (mut cluster, [old, reverted, lagging]) = forget_changes(&["--raft-log-size=16KiB"]).await;
    let beyond_its_log =
        cluster[reverted].status().await["applied_index"].as_u64().unwrap() + 2 * LOST as u64;
    let filler = "x".repeat(8192);
    for other in [reverted, lagging] {
        until("the log is compacted", || async {
            cluster[other].publish("filler", &filler).await;
            cluster[other].status().await["first_log_index"].as_u64().unwrap() > beyond_its_log
        })
        .await;
    }

    start_and_wait_for_alarm(&mut cluster[old]).await;
    cluster[old].wait_for_log("cannot receive a snapshot").await;
    assert_refuses_everything(&cluster[old]).await;

    resolve(&cluster, old, reverted, old).await;
    assert_the_lost_configs_were_set_aside(&cluster[old]).await;
}
