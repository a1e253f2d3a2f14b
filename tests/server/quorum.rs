//! Losing nodes: one is survived, and two are admitted to.

use std::time::Duration;

use futures::future::join_all;
use reqwest::Method;
use rustix::process::Signal;

use crate::harness::{Answer, Cluster, Node, READINESS, Switchboard, entry, in_time, md5, until};

/// What Java's and Python's clients allow a request.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(3);

#[tokio::test]
async fn requests_wait_out_an_election_and_polls_stay_held() {
    let mut cluster = Cluster::start(&[]).await;
    let [leader, first, second] = cluster.roles().await;
    cluster[leader].publish("a", "before").await;
    let poll = cluster[second].hold(&entry("b", None)).await;

    cluster[leader].kill();
    let (read, ()) = tokio::join!(cluster[second].get("a"), cluster[first].publish("b", "after"));
    assert_eq!(read.unwrap(), "before");
    assert_eq!(in_time("the change", poll).await.unwrap().ok(), "b%02G%01\n");
}

/// The followers' clocks run so slowly that their election timeouts outlast the test's patience.
#[tokio::test]
async fn a_leader_whose_process_is_gone_is_replaced_without_a_timeout() {
    let mut cluster = Cluster::start(&[]).await;
    let [leader, first, second] = cluster.roles().await;
    for follower in [first, second] {
        cluster[follower].stop().await;
        cluster[follower].set_clock("+0 x0.03");
        cluster.start_all().await;
    }
    let term = cluster[leader].status().await["term"].as_u64();

    cluster[leader].kill();
    until("the next term", || async { cluster[first].status().await["term"].as_u64() > term })
        .await;
    cluster[first].publish("a", "after").await;
    cluster[second].wait_for_log("the leader refuses connections").await;
}

#[tokio::test]
async fn one_follower_that_is_refused_cannot_depose_the_leader() {
    let mut cluster = Cluster::new(&[]);
    let switchboard = Switchboard::between(&mut cluster).await;
    cluster.start_all().await;
    let [leader, refused, other] = cluster.roles().await;
    let term = cluster[leader].status().await["term"].clone();

    // So that it has all its connections before new ones are refused.
    cluster[other].publish("a", "0").await;
    switchboard.turn_away(&cluster[refused], &cluster[leader]);
    cluster[refused].wait_for_log("the leader refuses connections").await;
    // This comes long after its last try at an election.
    cluster[refused].wait_until_refusing().await;
    cluster[other].publish("a", "1").await;
    for node in cluster.iter() {
        assert_eq!(node.status().await["term"], term);
    }
}

/// The write is in the frozen leader's socket, and is sent again to its successor. Applied twice,
/// it would undo the later publish.
#[tokio::test]
async fn a_write_that_a_frozen_leader_swallowed_is_applied_exactly_once() {
    let cluster = Cluster::start(&[]).await;
    let [leader, follower, _] = cluster.roles().await;
    cluster[follower].publish("a", "0").await;

    cluster[leader].signal(Signal::STOP);
    let swap = cluster[follower].publishing("a", "1").header("casMd5", md5("0"));
    assert_eq!(Answer::to(swap).await.ok(), "true");
    cluster[follower].publish("a", "0").await;
    cluster[follower].publish("b", "news to the old leader").await;
    let read_from_the_deposed = tokio::spawn(Answer::to(cluster[leader].reading("b")));
    cluster[leader].signal(Signal::CONT);

    let read = read_from_the_deposed.await.unwrap();
    assert!(read.status == 503 || read.body == "news to the old leader", "{read:?}");
    cluster[leader].wait_until_ready().await;
    for node in cluster.iter() {
        assert_eq!(node.get("a").await.unwrap(), "0");
    }
}

#[tokio::test]
async fn a_leader_left_alone_refuses() {
    left_alone(0).await;
}

#[tokio::test]
async fn a_follower_left_alone_refuses() {
    left_alone(1).await;
}

async fn left_alone(role: usize) {
    let mut cluster = Cluster::start(&[]).await;
    let survivor = cluster.roles().await[role];
    let node = cluster.clients().remove(survivor);
    node.publish("a", "last known").await;
    let held = node.hold(&entry("a", Some("last known"))).await;
    for other in [1, 2] {
        cluster[(survivor + other) % 3].kill();
    }

    let requests = || {
        [
            node.reading("a"),
            node.reading("missing"),
            node.polling(&entry("a", None)),
            node.request(Method::GET, READINESS),
            node.deleting("missing"),
        ]
        .map(|request| Answer::to(request.timeout(CLIENT_TIMEOUT)))
    };
    let mut refusals = join_all(requests()).await;
    assert!(refusals[4].header("Quorate-Outcome").is_some());
    refusals.push(in_time("the held poll is released", held).await.unwrap());
    refusals.extend(join_all(requests()).await);
    for refusal in &refusals {
        refusal.assert_refused(503, "no quorum: this node cannot reach 127.0.0.1:");
        assert_eq!(refusal.header("Retry-After"), Some("1"));
    }
    let write = Answer::to(node.publishing("a", "refused")).await;
    write.assert_refused(503, "the change was not made");
    assert_eq!(write.header("Quorate-Outcome"), Some("not-applied"));

    let stale = |key| Answer::to(node.reading(key).query(&[("consistency", "stale")]));
    let local_copy = stale("a").await;
    assert_eq!(local_copy.header("Quorate-Consistency"), Some("stale"));
    assert_eq!(local_copy.ok(), "last known");
    stale("missing").await.assert_refused(503, "may be stale");
    assert_eq!(node.fetch("/nacos/v1/console/health/liveness").await.ok(), "OK");
    assert!(node.fetch("/nacos/v1/cs/health").await.ok().starts_with("DOWN:"));
    assert_eq!(node.status().await["serving"], false);

    cluster.start_all().await;
    assert_eq!(node.get("a").await.unwrap(), "last known");
}

#[tokio::test]
async fn a_node_may_be_told_to_serve_marked_stale_reads_without_a_quorum() {
    let mut cluster = Cluster::start(&["--stale-reads-without-quorum"]).await;
    cluster[0].publish("a", "last known").await;
    assert_eq!(Answer::to(cluster[0].reading("a")).await.header("Quorate-Consistency"), None);
    cluster[0].stop().await;
    cluster[1..].iter_mut().for_each(Node::kill);
    cluster[0].start();
    cluster[0].wait_until_alive().await;

    let node = &cluster[0];
    let read = Answer::to(node.reading("a").timeout(CLIENT_TIMEOUT)).await;
    assert_eq!(read.header("Quorate-Consistency"), Some("stale"));
    assert_eq!(read.ok(), "last known");
    Answer::to(node.reading("missing")).await.assert_refused(503, "may be stale");
    Answer::to(node.polling(&entry("a", None))).await.assert_refused(503, "no quorum");
    Answer::to(node.publishing("a", "new")).await.assert_refused(503, "no quorum");
}

#[tokio::test]
async fn a_restarting_node_gives_the_current_value_or_503() {
    let mut cluster = Cluster::start(&[]).await;
    for round in 0..4 {
        let restarting = cluster.roles().await[round % 2];
        cluster[restarting].kill();
        let (key, witness) = (format!("new{round}"), &cluster[(restarting + 1) % 3]);
        for _ in 0..50 {
            witness.publish("filler", &"x".repeat(50_000)).await;
        }
        witness.publish(&key, "current").await;

        cluster[restarting].start();
        until("the node serves", || async {
            match Answer::try_to(cluster[restarting].reading(&key)).await {
                Ok(answer) if answer.status != 503 => {
                    assert_eq!(answer.ok(), "current");
                    true
                }
                _ => false,
            }
        })
        .await;
    }
}

#[tokio::test]
async fn a_leader_that_is_told_to_stop_hands_over_and_fails_no_request() {
    let mut cluster = Cluster::start(&[]).await;
    let [leader, follower, _] = cluster.roles().await;
    let poll = cluster[leader].hold(&entry("unchanging", None)).await;
    let (client, stopped) = (cluster.clients().remove(follower), std::cell::Cell::new(false));

    let load = async {
        for value in (0..).map(|number: u32| number.to_string()).take_while(|_| !stopped.get()) {
            client.publish("a", &value).await;
            assert_eq!(client.get("a").await, Some(value));
        }
    };
    tokio::join!(load, async {
        cluster[leader].stop().await;
        stopped.set(true);
    });

    poll.await.unwrap().assert_refused(503, "shutting down");
    let log = cluster[leader].log();
    let (_, last_words) = log.split_once("stopping").unwrap();
    assert!(last_words.contains("the cluster has a leader"), "it saw no successor");
}
