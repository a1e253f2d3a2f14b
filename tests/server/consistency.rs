//! What any node says after another has acknowledged.

use futures::future::join_all;

use crate::harness::{Answer, Cluster, column, entry, in_time, md5, until};

#[tokio::test]
async fn a_publish_is_readable_at_once_on_the_other_nodes() {
    let cluster = Cluster::start(&[]).await;
    for round in 0..200 {
        let value = format!("value {round}");
        cluster[round % 3].publish("a", &value).await;
        let reads = join_all([1, 2].map(|step| cluster[(round + step) % 3].get("a"))).await;
        assert_eq!(reads, [Some(value.clone()), Some(value)]);
    }
}

#[tokio::test]
async fn one_of_twenty_compare_and_sets_wins() {
    let cluster = Cluster::start(&[]).await;
    let mut current = "start".to_owned();
    cluster[0].publish("a", &current).await;
    for round in 0..10 {
        let values: Vec<_> = (0..20).map(|client| format!("{round} by {client}")).collect();
        let attempts = values.iter().zip(cluster.iter().cycle()).map(|(value, node)| {
            Answer::to(node.publishing("a", value).header("casMd5", md5(&current)))
        });
        let answers = join_all(attempts).await;
        let (won, lost): (Vec<_>, Vec<_>) =
            values.iter().zip(answers).partition(|(_, answer)| answer.status == 200);
        assert_eq!(won.len(), 1);
        lost.iter().for_each(|(_, answer)| answer.assert_refused(500, "Cas publish fail"));
        current = won[0].0.clone();
        for node in cluster.iter() {
            assert_eq!(node.get("a").await.unwrap(), current);
        }
    }
}

#[tokio::test]
async fn a_poll_that_races_a_publish_is_answered() {
    let cluster = Cluster::start(&[]).await;
    cluster[0].publish("a", "0").await;
    for round in 0..300 {
        let (writer, listener) = (&cluster[round % 3], &cluster[round / 3 % 3]);
        let poll = async {
            // Each of these is a round trip, which slides the poll across the publish.
            for _ in 0..round / 9 % 8 {
                listener.status().await;
            }
            Answer::to(listener.polling(&entry("a", Some(&round.to_string())))).await
        };
        let next = (round + 1).to_string();
        let (answer, ()) = tokio::join!(in_time("a wake-up", poll), writer.publish("a", &next));
        assert_eq!(answer.ok(), "a%02G%01\n");
    }
}

#[tokio::test]
async fn a_client_that_is_ahead_of_a_node_is_not_sent_backwards() {
    let cluster = Cluster::start(&[]).await;
    for round in 0..200 {
        let value = round.to_string();
        cluster[round % 3].publish("a", &value).await;
        let poll = cluster[(round + 1) % 3].polling(&entry("a", Some(&value)));
        assert_eq!(
            Answer::to(poll.header("Long-Pulling-Timeout-No-Hangup", "true")).await.ok(),
            ""
        );
    }
}

#[tokio::test]
async fn the_last_publish_wins_whatever_the_clocks_say() {
    let mut cluster = Cluster::new(&[]);
    cluster[0].set_clock("+1h");
    cluster[1].set_clock("-1h");
    cluster.start_all().await;

    let (mut times, mut revisions) = (Vec::new(), Vec::new());
    for writer in [0, 2, 1] {
        let value = format!("through {writer}");
        cluster[writer].publish("a", &value).await;
        for node in cluster.iter() {
            assert_eq!(node.get("a").await.unwrap(), value);
        }
        times.push(cluster[0].show_all("a").await["modifyTime"].as_i64().unwrap());
        revisions.push(cluster[0].status().await["applied_index"].as_u64().unwrap());
    }
    assert!(times.is_sorted_by(|a, b| a - b > 3_000_000), "the clocks are not skewed: {times:?}");
    assert!(revisions.is_sorted_by(|a, b| a < b));

    let history = serde_json::Value::from(cluster[2].history("a").await);
    assert_eq!(column(&history, "content"), ["through 2", "through 0", "through 0"]);
    assert_eq!(column(&history, "opType"), ["U", "U", "I"]);
}

#[tokio::test]
async fn a_follower_that_was_away_catches_up_from_a_snapshot_and_tells_its_listeners() {
    let mut cluster = Cluster::start(&["--raft-log-size=16KiB"]).await;
    let [leader, away, _] = cluster.roles().await;
    for key in ["changed", "deleted", "same"] {
        cluster[leader].publish(key, "before").await;
    }
    let mut polls = Vec::new();
    for (key, held) in [("changed", Some("before")), ("deleted", Some("before")), ("created", None)]
    {
        polls.push((key, cluster[away].hold(&entry(key, held)).await));
    }
    let unchanged = cluster[away].hold(&entry("same", Some("before"))).await;

    // Stopped rather than killed, so that its listeners stay attached. The large contents fill its
    // socket, which keeps later entries from reaching it that way.
    cluster[away].signal(rustix::process::Signal::STOP);
    let filler = "x".repeat(2 << 20);
    for _ in 0..8 {
        cluster[leader].publish("filler", &filler).await;
    }
    cluster[leader].publish("changed", "after").await;
    cluster[leader].delete("deleted").await;
    cluster[leader].publish("created", "after").await;
    let last_change = cluster[leader].status().await["applied_index"].as_u64().unwrap();
    until("the leader has compacted the changes away", || async {
        cluster[leader].publish("nudge", &filler[..8192]).await;
        cluster[leader].status().await["first_log_index"].as_u64().unwrap() > last_change
    })
    .await;
    cluster[away].signal(rustix::process::Signal::CONT);

    for (key, poll) in polls {
        assert_eq!(in_time(key, poll).await.unwrap().ok(), format!("{key}%02G%01\n"));
    }
    cluster[away].wait_for_log("caught up from a snapshot").await;
    assert_eq!(cluster[away].listeners().await, 1);
    unchanged.abort();

    for restarted in [false, true] {
        cluster[away].wait_until_ready().await;
        assert_eq!(cluster[away].get("changed").await.unwrap(), "after");
        assert_eq!(cluster[away].get("deleted").await, None);
        assert!(cluster[away].get("filler").await.unwrap() == filler);
        if !restarted {
            cluster[away].kill();
            cluster[away].start();
        }
    }
}
