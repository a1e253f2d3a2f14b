//! Too many clients, and clients that are too slow.

use futures::future::join_all;
use rustix::process::Signal;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::harness::{
    Answer, CONFIGS, Client, Cluster, Node, Switchboard, entry, in_time, put, until, until_some,
};

#[track_caller]
fn assert_overloaded(answer: &Answer, cause: &str) {
    answer.assert_refused(503, cause);
    assert_eq!(answer.header("Retry-After"), Some("1"));
}

async fn having_sent(node: &Node, text: &str) -> TcpStream {
    let mut socket = TcpStream::connect(&node.address).await.unwrap();
    socket.write_all(text.as_bytes()).await.unwrap();
    socket
}

fn head_of_a_publish(length: usize) -> String {
    format!("POST {CONFIGS} HTTP/1.1\r\nHost: x\r\nContent-Length: {length}\r\n\r\n")
}

#[tokio::test]
async fn connections_past_the_limit_are_refused_until_there_is_room() {
    let node = Node::alone(&["--max-connections=5"]).await;
    let idle = join_all((0..5).map(|_| having_sent(&node, ""))).await;
    let newcomer = Client::new(node.address.clone());
    assert_overloaded(&Answer::to(newcomer.publishing("a", "1")).await, "--max-connections");
    assert_eq!(newcomer.fetch("/nacos/v1/console/health/liveness").await.ok(), "OK");
    assert_eq!(newcomer.metric("quorate_connections").await, 5.0);

    drop(idle);
    newcomer.wait_until_ready().await;
    assert_eq!(newcomer.get("a").await, None);
    assert!(newcomer.metric(r#"quorate_overload_refusals_total{limit="connections"}"#).await > 0.0);
}

#[tokio::test]
async fn polls_past_the_limit_are_refused_while_reads_and_writes_go_on() {
    let node = Node::alone(&["--max-listeners=2"]).await;
    let held = [node.hold(&entry("a", None)).await, node.hold(&entry("a", None)).await];
    assert_overloaded(&Answer::to(node.polling(&entry("a", None))).await, "as many polls");

    node.publish("a", "1").await;
    for poll in held {
        assert_eq!(in_time("the change", poll).await.unwrap().ok(), "a%02G%01\n");
    }
    Answer::to(node.polling(&entry("a", None))).await.ok();
}

#[tokio::test]
async fn changes_in_flight_are_bounded_while_nothing_commits() {
    let cluster = Cluster::start(&[]).await;
    let [leader, first, second] = cluster.roles().await;
    let content = "x".repeat(9 << 20);
    // Each stops a byte short, so that all of them are proposed at the same moment.
    let form = format!("dataId=a&group=G&content={content}");
    let almost = head_of_a_publish(form.len() + 1) + &form;
    let mut writers = join_all((0..8).map(|_| having_sent(&cluster[leader], &almost))).await;

    [first, second].iter().for_each(|&node| cluster[node].signal(Signal::STOP));
    for writer in &mut writers {
        writer.write_all(b"x").await.unwrap();
    }
    let refusals = join_all(writers.iter_mut().map(async |writer| {
        let mut answer = vec![0; 1000];
        let length = in_time("a refusal", writer.read(&mut answer)).await.unwrap();
        String::from_utf8_lossy(&answer[..length]).into_owned()
    }))
    .await;
    assert!(refusals.iter().all(|it| it.contains(" 503 ") && it.contains("Retry-After")));
    assert!(refusals.iter().any(|it| it.contains("Quorate-Outcome: not-applied")), "{refusals:?}");
}

/// The large one takes eight seconds to reach the followers.
#[tokio::test]
async fn small_publishes_pass_a_large_one_that_began_before_them() {
    let mut cluster = Cluster::new(&[]);
    let switchboard = Switchboard::between(&mut cluster).await;
    cluster.start_all().await;
    let [leader, follower, _] = cluster.roles().await.map(|node| &cluster[node]);
    let large = "x".repeat(8 << 20);

    switchboard.slow_down();
    let small = async {
        until("the large one is on its way", || async { switchboard.bytes_carried() > 1 << 20 })
            .await;
        let [a, b] = ["a", "b"].map(|data_id| [put(data_id, "small")]);
        let (one, other) = tokio::join!(leader.release(&a), follower.release(&b));
        one.max(other)
    };
    let (of_large, of_small) =
        tokio::join!(async { leader.release(&[put("large", &large)]).await }, small);
    assert!(of_small < of_large);
    assert!(follower.get("large").await.unwrap() == large);
}

#[tokio::test]
async fn a_large_publish_outlasts_the_leader_that_had_its_first_parts() {
    let mut cluster = Cluster::start(&["--raft-log-size=4KiB"]).await;
    let [leader, follower, _] = cluster.roles().await;
    let (client, large) = (Client::clone(&cluster[follower]), "0123456789".repeat(1 << 20));
    let log_index = async || client.status().await["applied_index"].as_u64().unwrap();
    let before = log_index().await;
    let kill = async {
        until("some parts are applied", || async { log_index().await > before + 3 }).await;
        cluster[leader].kill();
    };
    tokio::join!(client.publish("large", &large), kill);

    cluster.start_all().await;
    assert!(cluster[leader].get("large").await.unwrap() == large);
    assert_eq!(client.history("large").await.len(), 1);
    assert_eq!(client.command(&["verify"]).await.ok().matches("agrees").count(), 3);
}

#[tokio::test]
async fn unfinished_bodies_share_a_bounded_memory() {
    let node = Node::alone(&[]).await;
    let unfinished = head_of_a_publish(31 << 20) + &"x".repeat(29 << 20);
    let hogs = join_all((0..4).map(|_| having_sent(&node, &unfinished))).await;

    let large = "x".repeat(9 << 20);
    let refusal = until_some("a large publish is refused", || async {
        Some(Answer::to(node.publishing("a", &large)).await).filter(|it| it.status != 200)
    });
    assert_overloaded(&refusal.await, "too many large requests");
    node.publish("b", &"a small one still fits".repeat(10_000)).await;

    drop(hogs);
    until("there is room", || async {
        Answer::to(node.publishing("a", &large)).await.status == 200
    })
    .await;
}

#[tokio::test]
async fn unread_answers_share_a_bounded_memory() {
    let node = Node::alone(&[]).await;
    // In JSON, each of these takes six bytes.
    node.publish("large", &"\x01".repeat(8 << 20)).await;
    let show = format!("{CONFIGS}?dataId=large&group=G&show=all");
    let mut hogs = Vec::new();
    for _ in 0..2 {
        let mut hog = having_sent(&node, &format!("GET {show} HTTP/1.1\r\nHost: x\r\n\r\n")).await;
        in_time("the answer begins", hog.read_u8()).await.unwrap();
        hogs.push(hog);
    }
    assert_overloaded(&node.fetch(&show).await, "too many large answers");
    assert_eq!(node.get("large").await.unwrap().len(), 8 << 20);

    drop(hogs);
    until("there is room", || async { node.fetch(&show).await.status == 200 }).await;
}

#[tokio::test]
async fn a_slow_client_is_cut_off_but_a_held_poll_is_not() {
    let node = Node::alone(&["--client-timeout=1s"]).await;
    node.publish("large", &"x".repeat(10 << 20)).await;
    let poll = node.hold(&entry("a", None)).await;

    let read = format!("GET {CONFIGS}?dataId=large&group=G HTTP/1.1\r\nHost: x\r\n\r\n");
    let _never_reads = having_sent(&node, &read.repeat(3)).await;
    let stalled = [("", ""), ("GET /metr", ""), (&head_of_a_publish(9), "HTTP/1.1 408")];
    join_all(stalled.map(async |(sent, expected)| {
        let (mut socket, mut answer) = (having_sent(&node, sent).await, String::new());
        in_time("it is closed", socket.read_to_string(&mut answer)).await.unwrap();
        assert!(answer.starts_with(expected), "{answer}");
    }))
    .await;
    let client = Client::new(node.address.clone());
    until("only the poll and this client are left", || async {
        client.metric("quorate_connections").await == 2.0
    })
    .await;

    client.publish("a", "1").await;
    assert_eq!(in_time("the change", poll).await.unwrap().ok(), "a%02G%01\n");
}

#[tokio::test]
async fn the_open_file_limit_is_raised_and_a_low_one_is_warned_of() {
    let mut node = Node::new(&[]);
    node.prelude = "ulimit -S -n 300; ulimit -H -n 1000";
    node.start();
    node.wait_until_ready().await;
    assert!(node.log().contains("the open-file limit is low"));
    assert!(node.log().contains("limit=1000"));
    assert_eq!(node.metric("quorate_connections_max").await, 488.0);
}
