use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Client, Cluster, entry, md5, until};

async fn query(node: &Client, path: &str) -> (Value, Value) {
    let mut answer = node.ask(&format!("GET /v1/cs{path}"), &[]).await.json();
    assert_eq!(answer["collectStatus"], 200);
    (answer["lisentersGroupkeyStatus"].take(), answer["unreachable"].take())
}

#[tokio::test]
async fn listeners_are_gathered_from_all_nodes_and_a_silent_one_is_named() {
    const TO_A: &str = "/configs/listener?dataId=a&group=G";
    let mut cluster = Cluster::start(&[]).await;
    cluster[0].publish("a", "main").await;
    cluster[0].publish_beta("a", "beta", "192.0.2.2").await;
    let mut polls = Vec::new();
    for (node, address, entries) in [
        (0, "192.0.2.1", entry("a", Some("main"))),
        (1, "192.0.2.1", entry("absent", None) + "a\x02G\x02\x02dev\x01"),
        (2, "192.0.2.2", entry("a", Some("beta"))),
    ] {
        let poll = cluster[node].polling(&entries).header("X-Forwarded-For", address);
        polls.push(cluster[node].hold_request(poll).await);
    }

    let (main, beta) = (md5("main"), md5("beta"));
    for node in cluster.iter() {
        for (path, found) in [
            (TO_A, json!({"192.0.2.1": main, "192.0.2.2": beta})),
            ("/listener?ip=192.0.2.1", json!({"a+G": main, "absent+G": ""})),
            ("/listener?ip=192.0.2.1&tenant=dev", json!({"a+G+dev": ""})),
            (
                "/listener?ip=192.0.2.1&all=true",
                json!({"a+G": main, "absent+G": "", "a+G+dev": ""}),
            ),
            ("/listener?ip=192.0.2.3&all=true", json!({})),
        ] {
            assert_eq!(query(node, path).await, (found, json!([])), "{path}");
        }
    }
    cluster[0].ask("GET /v1/cs/listener?ip=host", &[]).await.assert_refused(400, "ip");

    let without_the_third = (json!({"192.0.2.1": main}), json!([cluster[2].address]));
    cluster[2].signal(Signal::STOP);
    assert_eq!(query(&cluster[1], TO_A).await, without_the_third);
    polls[2].abort();
    cluster[2].kill();
    assert_eq!(query(&cluster[1], TO_A).await, without_the_third);

    polls[0].abort();
    until("a closed poll is gone", || async { query(&cluster[1], TO_A).await.0 == json!({}) })
        .await;
}
