//! The long poll.

use std::time::{Duration, Instant};

use reqwest::Method;

use crate::harness::{Answer, Cluster, LISTENER, Node, entry, in_time, md5, until};

#[tokio::test]
async fn a_key_that_does_not_exist_yet_wakes_on_creation_and_on_deletion() {
    let cluster = Cluster::start(&[]).await;
    let poll = cluster[0].hold(&entry("a.yml", None)).await;
    cluster[1].publish("a.yml", "here").await;
    let woken = in_time("creation", poll).await.unwrap();
    assert_eq!(woken.header("Cache-Control"), Some("no-cache,no-store"));
    assert_eq!(woken.ok(), "a.yml%02G%01\n");

    let poll = cluster[0].hold(&entry("a.yml", Some("here"))).await;
    cluster[2].delete("a.yml").await;
    assert_eq!(in_time("deletion", poll).await.unwrap().ok(), "a.yml%02G%01\n");

    cluster[0].hold(&entry("a.yml", None)).await.abort();
}

#[tokio::test]
async fn an_outdated_poll_is_answered_at_once_with_every_key_that_differs() {
    let node = Node::alone(&[]).await;
    for key in ["stale", "current", "unseen", "a:b"] {
        node.publish(key, "new").await;
    }
    let entries = [
        entry("stale", Some("old")),
        entry("current", Some("new")),
        entry("unseen", None),
        entry("gone", Some("old")),
        entry("never", None),
        format!("a:b\x02G\x02{}\x01", md5("new").to_uppercase()),
    ];
    let answer = in_time("an answer", Answer::to(node.polling(&entries.concat()))).await;
    assert_eq!(answer.ok(), "stale%02G%01unseen%02G%01gone%02G%01a%3Ab%02G%01\n");
}

#[tokio::test]
async fn each_spelling_of_the_default_namespace_is_answered_in_kind() {
    let node = Node::alone(&[]).await;
    let cases = [
        ("a\x02G\x02\x01", "a%02G%01\n"),
        ("a\x02G\x02\x02\x01", "a%02G%01\n"),
        ("a\x02G\x02\x02public\x01", "a%02G%02public%01\n"),
        ("a\x02G\x02\x01a\x02G\x02\x02public\x01", "a%02G%01a%02G%02public%01\n"),
    ];
    let mut polls = Vec::new();
    for (entries, _) in cases {
        polls.push(node.hold(entries).await);
    }
    let elsewhere = node.hold("a\x02G\x02\x02dev\x01").await;

    node.publish("a", "1").await;
    for (poll, (_, expected)) in polls.into_iter().zip(cases) {
        assert_eq!(in_time(expected, poll).await.unwrap().ok(), expected);
    }
    Answer::to(node.publishing("a", "1").query(&[("tenant", "dev")])).await.ok();
    assert_eq!(in_time("dev", elsewhere).await.unwrap().ok(), "a%02G%02dev%01\n");
}

#[tokio::test]
async fn nothing_but_a_change_of_content_wakes_a_poll() {
    let node = Node::alone(&[]).await;
    node.publish("a", "same").await;
    let poll = node
        .hold(&[entry("a", Some("same")), entry("absent", None), entry("last", None)].concat())
        .await;

    node.publish("a", "same").await;
    Answer::to(node.publishing("a", "same").query(&[("desc", "new")])).await.ok();
    Answer::to(node.publishing("a", "lost").header("casMd5", md5("other")))
        .await
        .assert_refused(500, "Cas");
    node.publish("A", "another config").await;
    node.delete("absent").await;

    node.publish("last", "wakes it").await;
    assert_eq!(in_time("the real change", poll).await.unwrap().ok(), "last%02G%01\n");
}

#[tokio::test]
async fn an_unchanged_poll_is_held_for_its_time_and_answered_with_nothing() {
    let node = Node::alone(&[]).await;
    let held = async |timeout, at_least| {
        let start = Instant::now();
        let answer = Answer::to(node.polling_for(timeout, &entry("a", None))).await;
        assert!(start.elapsed() >= Duration::from_millis(at_least));
        assert_eq!(answer.header("Content-Length"), Some("0"));
        assert_eq!(answer.ok(), "");
    };
    tokio::join!(held("30000", 29_500), held("1000", 10_000));
    assert_eq!(node.listeners().await, 0);
}

#[tokio::test]
async fn a_poll_that_asks_not_to_be_held_is_not() {
    let node = Node::alone(&[]).await;
    node.publish("a", "new").await;
    for (held, expected) in [("new", ""), ("old", "a%02G%01\n")] {
        let poll = node.polling(&entry("a", Some(held)));
        let answer = Answer::to(poll.header("Long-Pulling-Timeout-No-Hangup", "TRUE"));
        assert_eq!(in_time("an answer", answer).await.ok(), expected);
    }

    let short =
        node.request(Method::POST, LISTENER).form(&[("Listening-Configs", entry("a", None))]);
    let answer = Answer::to(short).await;
    assert_eq!(answer.header("Probe-Modify-Response"), Some("a:G;"));
    assert_eq!(answer.header("Probe-Modify-Response-New"), Some("a%02G%01"));
    assert_eq!(answer.ok(), "");
}

#[tokio::test]
async fn one_change_among_3000_keys_is_reported_alone() {
    let node = Node::alone(&[]).await;
    let entries: String = (0..3000).map(|key| entry(&format!("service-{key}.yml"), None)).collect();
    let poll = node.hold(&entries).await;
    node.publish("service-2999.yml", "1").await;
    assert_eq!(in_time("the change", poll).await.unwrap().ok(), "service-2999.yml%02G%01\n");
}

#[tokio::test]
async fn a_closed_socket_frees_its_waiter() {
    let node = Node::alone(&[]).await;
    let polls: Vec<_> =
        (0..200).map(|_| tokio::spawn(node.polling(&entry("a", None)).send())).collect();
    until("all are held", || async { node.listeners().await == 200 }).await;
    polls.iter().for_each(|poll| poll.abort());
    until("all are freed", || async { node.listeners().await == 0 }).await;
}
