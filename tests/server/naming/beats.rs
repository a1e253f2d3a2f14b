//! Instances that HTTP clients keep alive.

use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};

use super::client::{
    App, IP, ask, beat, data, host, instance, list, listed, ports, register, timeouts,
    wait_until_listed, with,
};
use crate::harness::{Answer, Client, Cluster, Node, assert_has, until};

/// In the form body, as Java sends it.
async fn full_beat(node: &Client, port: u16, weight: f64) -> Value {
    let beat = json!({
        "serviceName": "DEFAULT_GROUP@@shop", "ip": IP, "port": port, "cluster": "east",
        "weight": weight, "metadata": {"v": "1"}, "scheduled": false, "period": 5000, "stopped": false,
    });
    let request = node.asking("PUT /v1/ns/instance/beat?serviceName=DEFAULT_GROUP@@shop", &[]);
    Answer::to(request.form(&[("beat", beat.to_string())])).await.json()
}

#[tokio::test]
async fn a_full_beat_registers_an_unknown_instance_and_changes_no_known_one() {
    let node = Node::alone(&[]).await;
    for weight in [2.0, 3.0] {
        let expected = json!({"clientBeatInterval": 5000, "code": 10200, "lightBeatEnabled": true});
        assert_eq!(full_beat(&node, 1, weight).await, expected);
        assert_has(
            &host(&list(&node, "shop").await, 1),
            &json!({"weight": 2.0, "clusterName": "east", "metadata": {"v": "1"}, "ephemeral": true}),
        );
    }
}

#[tokio::test]
async fn an_empty_server_tells_a_light_beat_to_register_again() {
    let mut node = Node::alone(&[]).await;
    let v3 = async |node: &Client| {
        ask(node, "POST /v3/client/ns/instance?heartBeat=true", "shop", 1).await.json()["code"]
            .take()
    };
    register(&node, "shop", 1, "").await;
    node.kill();
    node.wipe();
    node.start();
    node.wait_until_ready().await;

    for line in ["PUT /v1/ns/instance/beat", "PUT /v2/ns/instance/beat?beat="] {
        let answer = ask(&node, line, "shop", 1).await.json();
        assert_has(&answer, &json!({"code": 20404, "clientBeatInterval": 5000}));
    }
    assert_eq!(v3(&node).await, 21003);
    assert!(listed(&node, "shop").await.is_empty());

    register(&node, "shop", 1, "").await;
    assert_eq!(beat(&node, "shop", 1).await, 10200);
    assert_eq!(v3(&node).await, 0);
    assert_eq!(ports(&data(&node, "GET /v3/client/ns/instance/list?serviceName=shop").await), [1]);
}

#[tokio::test]
async fn silence_makes_an_instance_unhealthy_and_then_removes_it() {
    let cluster = Cluster::start(&[]).await;
    let over_grpc = App::on(&cluster[0]).await;
    let ignored = json!({"metadata": {"preserved.heart.beat.interval": "100", "preserved.ip.delete.timeout": "100"}});
    over_grpc.register("shop", with(instance(9), ignored)).await.ok();
    register(&cluster[0], "shop", 1, &timeouts(1000, 600_000)).await;
    let subscriber = App::subscribed(&cluster[1], "shop").await;
    register(&cluster[0], "shop", 2, &timeouts(500, 1500)).await;

    subscriber.wait_for("shop", |list| host(list, 1)["healthy"] == false).await;
    wait_until_listed(&cluster[2], "shop", &[1, 9]).await;
    assert_eq!(beat(&cluster[2], "shop", 2).await, 20404);
    let timeline = cluster[2].look("service/timeline?service=shop").await.json();
    let last = timeline.as_array().unwrap().iter().find(|event| event["port"] == 2);
    assert_has(last.unwrap(), &json!({"event": "removed", "reason": "its beats have stopped"}));

    for node in cluster.iter() {
        subscriber.wait_for("shop", |list| host(list, 1)["healthy"] == false).await;
        until("a beat revives it", || async {
            let answer = ask(node, "PUT /v1/ns/instance/beat", "shop", 1).await.json();
            assert_eq!(answer["code"], 10200);
            host(subscriber.pushed("shop").last().unwrap(), 1)["healthy"] == true
        })
        .await;
    }
}

#[tokio::test]
async fn the_metadata_sets_the_interval_which_may_not_exceed_a_timeout() {
    let node = Node::alone(&[]).await;
    register(&node, "shop", 1, &timeouts(60_000, 90_000)).await;
    let answer = ask(&node, "PUT /v1/ns/instance/beat", "shop", 1).await.json();
    assert_eq!(answer["clientBeatInterval"], 100);
    let expected = json!({
        "instanceHeartBeatInterval": 100, "instanceHeartBeatTimeOut": 60_000, "ipDeleteTimeout": 90_000,
    });
    assert_has(&host(&list(&node, "shop").await, 1), &expected);

    let line = format!("POST /v1/ns/instance?{}", timeouts(50, 90_000));
    ask(&node, &line, "shop", 2).await.assert_refused(400, "interval");
}

#[tokio::test]
async fn no_beating_instance_sickens_while_nodes_stop_start_and_join() {
    const TIMEOUT: u32 = 5000;
    let mut cluster = Cluster::start(&["--rebalance-interval=0s"]).await;
    let [leader, follower, _] = cluster.roles().await;
    let mut added = Node::new(&[]).joining(&cluster[follower]);
    for port in 1..=5 {
        register(&cluster[0], "shop", port, &timeouts(TIMEOUT, TIMEOUT)).await;
    }
    let subscriber = App::subscribed(&cluster[follower], "shop").await;

    let nodes = [cluster.clients(), vec![Client::clone(&added)]].concat();
    let beat_everywhere = async |port: u16| {
        let line = format!("PUT /v1/ns/instance/beat?serviceName=shop&ip={IP}&port={port}");
        for node in nodes.iter().cycle().skip(port.into()) {
            let request = node.asking(&line, &[]).timeout(Duration::from_secs(1));
            if let Ok(answer @ Answer { status: 200, .. }) = Answer::try_to(request).await {
                assert_eq!(answer.json()["code"], 10200);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let beating = join_all((1..=5).map(beat_everywhere));
    let changing = async {
        cluster[leader].stop().await;
        cluster.start_all().await;
        added.start();
        added.wait_until_ready().await;
        // Once this one has gone, the others would have too if their beats did not count.
        register(&added, "shop", 6, &timeouts(TIMEOUT, TIMEOUT)).await;
        subscriber.wait_for("shop", |list| ports(&list["hosts"]).contains(&6)).await;
        subscriber.wait_for("shop", |list| !ports(&list["hosts"]).contains(&6)).await;
    };
    tokio::select! {
        _ = beating => unreachable!(),
        () = changing => {}
    }
    for list in subscriber.pushed("shop") {
        assert!((1..=5).all(|port| host(&list, port)["healthy"] == true), "{list}");
    }
}
