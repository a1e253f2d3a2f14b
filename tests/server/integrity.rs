//! Replicas that differ, and databases that are damaged.

use std::fs;
use std::process::Command;

use rocksdb::DB;

use crate::harness::{
    ADMIN_PASSWORD, AUTH, Answer, Client, Cluster, Load, Node, entry, in_time, password_of, until,
};

/// Changes the database of a stopped node behind its back, and leaves it all in table files.
fn tamper(node: &Node, edit: impl Fn(&DB, &rocksdb::ColumnFamily)) {
    let (db, names) = node.open_database();
    let state = db.cf_handle(names.iter().find(|name| name.starts_with("state-")).unwrap());
    edit(&db, state.unwrap());
    db.flush_cf(state.unwrap()).unwrap();
}

fn lose(node: &Node, data_id: &str) {
    tamper(node, |db, state| db.delete_cf(state, format!("mpublic/G/{data_id}")).unwrap());
}

async fn stopped_with_two_configs(flags: &[&str]) -> Cluster {
    let mut cluster = Cluster::start(flags).await;
    cluster[0].publish("a", "1").await;
    cluster[0].publish("b", "2").await;
    let agreement = cluster[1].command(&["verify"]).await.ok();
    assert_eq!(agreement.matches("agrees").count(), 3);
    for node in cluster.iter_mut() {
        node.stop().await;
    }
    cluster
}

#[tokio::test]
async fn a_leader_that_differs_stops_serving_and_is_rebuilt_under_load() {
    let mut cluster = stopped_with_two_configs(&[]).await;
    lose(&cluster[0], "a");
    cluster.start_all().await;
    let (wrong, id) = (&cluster[0], cluster[0].id().await);
    wrong.command(&["member", "transfer-leader", &id]).await.ok();
    assert_eq!(wrong.get("a").await, None);
    let misled = wrong.hold(&entry("a", None)).await;

    let load = Load::on(&cluster[1..]).await;
    let table = cluster[1].command(&["verify"]).await.failed("not every replica");
    assert!(table.lines().any(|row| row.contains(&wrong.address) && row.contains("differs")));
    until("it serves again", || async {
        let answer = Answer::to(wrong.reading("a")).await;
        if answer.status == 503 {
            answer.assert_refused(503, "differs from the majority");
        }
        answer.status != 503 && answer.ok() == "1"
    })
    .await;
    load.finish().await;

    let answer = in_time("the poll ends", misled).await.unwrap();
    assert!(answer.status == 503 || answer.body == "a%02G%01\n", "{answer:?}");
    assert!(wrong.log().contains("this replica differs from the majority"));
    assert_eq!(wrong.metric("quorate_rebuilds_total").await, 1.0);
    assert!(wrong.voters().await.contains(&id));
    wrong.command(&["verify"]).await.ok();
}

#[tokio::test]
async fn altered_content_is_never_served_and_is_mended_in_the_background() {
    let mut cluster = stopped_with_two_configs(&[]).await;
    tamper(&cluster[2], |db, state| {
        let (first_content, _) = db.prefix_iterator_cf(state, "c").next().unwrap().unwrap();
        db.put_cf(state, first_content, "forged").unwrap();
    });
    fs::remove_dir_all(cluster[2].data_dir().join("cache")).ok();
    cluster.iter_mut().for_each(|node| node.set("QUORATE_VERIFY_INTERVAL", "500ms"));
    cluster.start_all().await;
    until("it is mended", || async {
        let answer = Answer::to(cluster[2].reading("a")).await;
        answer.status != 503 && answer.ok() == "1"
    })
    .await;
    assert!(cluster[2].log().contains("rebuilt the state"));
}

#[tokio::test]
async fn without_an_agreeing_majority_all_refuse_until_told_which_is_right() {
    const CAUSE: &str = "say which is right with `quorate resolve --keep NODE`";
    let mut cluster = stopped_with_two_configs(&[]).await;
    lose(&cluster[0], "a");
    lose(&cluster[1], "b");
    cluster.start_all().await;

    for _ in 0..2 {
        let table = cluster[2].command(&["verify"]).await.failed("quorate resolve --keep");
        assert_eq!(table.matches("no majority").count(), 3);
    }
    for (node, configs) in cluster.iter().zip([1, 1, 2]) {
        let stale = node.reading("a").query(&[("consistency", "stale")]);
        for request in [node.reading("a"), stale, node.publishing("c", "refused")] {
            Answer::to(request).await.assert_refused(503, CAUSE);
        }
        assert!(!node.is_ready().await);
        assert_eq!(node.metric("quorate_verify_alarm").await, 1.0);
        assert_eq!(node.log().matches("no majority agrees").count(), 1);
        assert_eq!(node.status().await["configs"], configs);
    }
    assert_eq!(cluster[0].command(&["status"]).await.failed(CAUSE).matches("ALARM").count(), 3);

    cluster[1].kill();
    cluster[1].start();
    cluster[1].wait_until_alive().await;
    Answer::to(cluster[1].reading("a")).await.assert_refused(503, CAUSE);

    wait_until_in_touch(&cluster[0]).await;
    let table = cluster[0].command(&["resolve", "--keep", &cluster[2].address]).await.ok();
    assert_eq!(table.matches("takes the data of").count(), 2, "{table}");
    for node in cluster.iter() {
        assert_serves_the_two_configs(node).await;
        assert_eq!(node.metric("quorate_verify_alarm").await, 0.0);
    }
    cluster[2].command(&["verify"]).await.ok();
}

/// Nobody can log in meanwhile, so the password has to be checked against a node's own copy.
#[tokio::test]
async fn with_logins_on_it_takes_an_admin_to_say_which_is_right() {
    let mut cluster = Cluster::start(&AUTH).await;
    let admin = cluster[0].as_admin().await;
    admin.publish("a", "1").await;
    admin.publish("b", "2").await;
    admin.create_user("app", &[(":*:*", "rw")]).await;
    let verify = ["verify", "--password", ADMIN_PASSWORD];
    cluster[1].command(&verify).await.ok();
    for node in cluster.iter_mut() {
        node.stop().await;
    }
    lose(&cluster[0], "a");
    lose(&cluster[1], "b");
    cluster.start_all().await;

    cluster[2].command(&verify).await.failed("no majority agrees");
    wait_until_in_touch(&admin.at(&cluster[0])).await;
    let resolve = async |login: &[&str]| {
        let words = ["resolve", "--keep", cluster[2].address.as_str()];
        cluster[0].command(&[&words[..], login].concat()).await
    };
    resolve(&[]).await.failed("needs a login");
    resolve(&["--password", "a wrong one"]).await.failed("the password is wrong");
    resolve(&["--username", "app", "--password", &password_of("app")]).await.failed("admin");
    for node in cluster.iter() {
        Answer::to(admin.at(node).reading("a")).await.assert_refused(503, "no majority agrees");
    }

    resolve(&["--password", ADMIN_PASSWORD]).await.ok();
    for node in cluster.iter() {
        assert_serves_the_two_configs(&admin.at(node)).await;
    }
    cluster[2].command(&verify).await.ok();
}

async fn wait_until_in_touch(node: &Client) {
    until("it reaches all members", || async {
        let status = node.status().await;
        status["members"].as_array().unwrap().iter().all(|member| member["reachable"] == true)
    })
    .await;
}

async fn assert_serves_the_two_configs(node: &Client) {
    node.wait_until_ready().await;
    assert_eq!(node.get("a").await.unwrap(), "1");
    assert_eq!(node.get("b").await.unwrap(), "2");
    assert_eq!(node.get("c").await, None);
}

#[tokio::test]
async fn a_corrupt_file_takes_one_node_out_until_it_is_refilled() {
    corrupt_and_refill("sst", 20_000).await;
}

#[tokio::test]
async fn so_does_the_corrupt_file_of_a_large_content() {
    corrupt_and_refill("blob", 40_000).await;
}

/// A content of so many `digests` is kept in a file with that `extension`.
async fn corrupt_and_refill(extension: &str, digests: usize) {
    let mut cluster = Cluster::start(&[]).await;
    let noise: String =
        (0..digests).map(|number| crate::harness::md5(&number.to_string())).collect();
    // It keeps the damage out of the block that a start reads, which would have it refilled unaided.
    cluster[0].publish("earlier", &noise[..10_000]).await;
    cluster[0].publish("a", &noise).await;
    cluster[0].stop().await;
    fs::remove_dir_all(cluster[0].data_dir().join("cache")).ok();
    for file in fs::read_dir(cluster[0].data_dir().join("db")).unwrap() {
        let path = file.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        if path.extension() == Some(extension.as_ref()) && bytes.len() > 100_000 {
            bytes[50_000] ^= 1;
            fs::write(path, bytes).unwrap();
        }
    }

    cluster[0].start();
    assert_eq!(cluster[0].exit().await.code(), Some(1));
    let log = cluster[0].log();
    let last_words = log.lines().last().unwrap();
    assert!(last_words.contains("Corruption") && last_words.contains("an empty --data-dir"));
    cluster[1].publish("b", "the others go on").await;

    cluster[0].wipe();
    cluster.start_all().await;
    assert!(cluster[0].get("a").await.unwrap() == noise);
}

#[tokio::test]
async fn a_node_that_is_put_back_to_an_older_copy_stops_and_the_leader_goes_on() {
    let mut cluster = Cluster::start(&[]).await;
    let [leader, reverted, _] = cluster.roles().await;
    let (data, copy) = (cluster[reverted].data_dir(), cluster[reverted].dir.path().join("copy"));
    cluster[reverted].stop().await;
    assert!(Command::new("cp").arg("-R").args([&data, &copy]).status().unwrap().success());
    cluster.start_all().await;
    cluster[reverted].publish("a", "confirmed, and then forgotten").await;
    let lag = format!("quorate_replication_lag_entries{{peer=\"{}\"}}", cluster[reverted].address);
    until("it has confirmed", || async { cluster[leader].metric(&lag).await == 0.0 }).await;
    cluster[reverted].stop().await;
    fs::remove_dir_all(&data).unwrap();
    fs::rename(copy, data).unwrap();

    let load = Load::on(&cluster[leader..=leader]).await;
    cluster[reverted].start();
    assert_eq!(cluster[reverted].exit().await.code(), Some(1));
    assert!(cluster[reverted].log().contains("it is an older copy of itself"));
    load.finish().await;

    cluster[leader].kill();
    cluster[reverted].start();
    assert_eq!(cluster[reverted].exit().await.code(), Some(1));
    assert!(cluster[reverted].log().contains("this data directory cannot be used"));
}
