//! One order of changes, on every node and for every subscriber (D1 and D4).

use std::time::{SystemTime, UNIX_EPOCH};

use futures::future::join_all;
use serde_json::json;

use super::client::{
    App, about, ask, beat, connect, host, instance, list, listed, patch, ports, register, version,
};
use super::target::Target;
use crate::harness::{Cluster, Node, until};

#[tokio::test]
async fn an_acknowledged_change_is_in_the_next_list_on_every_node() {
    let cluster = Cluster::start(&[]).await;
    let apps = join_all(cluster.iter().map(|node| App::on(node))).await;
    let assert_all_list = async |expected: &[u16]| {
        let lists = cluster.iter().zip(&apps).map(async |(node, app)| {
            let (http, grpc) = tokio::join!(listed(node, "shop"), app.listed("shop"));
            assert!(http == expected && grpc == expected, "{http:?}, {grpc:?}, {expected:?}");
        });
        join_all(lists).await;
    };
    for round in 0..15 {
        let (node, app) = (&cluster[round % 3], &apps[round % 3]);
        app.register("shop", instance(1)).await.ok();
        assert_all_list(&[1]).await;
        register(node, "shop", 2, "").await;
        assert_all_list(&[1, 2]).await;
        app.deregister("shop", 1).await.ok();
        assert_all_list(&[2]).await;
        ask(&cluster[(round + 1) % 3], "DELETE /v1/ns/instance", "shop", 2).await.ok();
        assert_all_list(&[]).await;
    }
}

#[tokio::test]
async fn thousands_of_services_registered_through_one_node_are_on_all() {
    let cluster = Cluster::start(&[]).await;
    let provide = async |port: u16| {
        let app = App::on(&cluster[0]).await;
        for number in 0..40 {
            app.register(&format!("s-{port}-{number}"), instance(port)).await.ok();
        }
        app
    };
    let _apps = join_all((1..=50).map(provide)).await;

    let all = "GET /v1/ns/catalog/services?withInstances=true&pageNo=1&pageSize=5000";
    for node in cluster.iter() {
        let services = node.ask(all, &[]).await.json();
        assert_eq!(services.as_array().unwrap().len(), 2000);
        for service in services.as_array().unwrap() {
            let port = service["serviceName"].as_str().unwrap().split('-').nth(1).unwrap();
            let hosts = &service["clusterMap"]["DEFAULT"]["hosts"];
            assert_eq!(ports(hosts), [port.parse::<u16>().unwrap()], "{service}");
        }
    }
    cluster[1].command(&["verify"]).await.ok();
}

#[tokio::test]
async fn a_subscriber_hears_of_what_is_done_on_the_other_nodes() {
    let cluster = Cluster::start(&[]).await;
    let subscriber = App::subscribed(&cluster[0], "shop").await;
    let _provider = App::providing(&cluster[1], "shop", 1).await;
    subscriber.wait_for_ports("shop", &[1]).await;
    patch(&cluster[2], "shop", 1, "metadata=zone=east").await;
    let pushed = subscriber.wait_for("shop", |it| host(it, 1)["metadata"]["zone"] == "east").await;

    for node in cluster.iter() {
        let list = list(node, "shop").await;
        assert_eq!((&list["hosts"], version(&list)), (&pushed["hosts"], version(&pushed)));
    }
    subscriber.assert_versions_rose("shop");
}

#[tokio::test]
async fn a_subscriber_that_stops_reading_delays_nobody_and_ends_on_the_latest_list() {
    const CHANGES: u16 = 100;
    let node = Node::alone(&[]).await;
    let (large, changing) = (App::on(&node).await, App::on(&node).await);
    large.register_batch("shop", &Vec::from_iter(1000..1200)).await.ok();
    let (prompt, mut slow) = (App::subscribed(&node, "shop").await, connect(&node).await);
    slow.call("SubscribeServiceRequest", about("shop", json!({"subscribe": true}))).await.ok();

    for port in 1..=CHANGES {
        changing.register("shop", instance(port)).await.ok();
    }
    let latest = prompt.wait_for("shop", |list| ports(&list["hosts"])[0] == CHANGES).await;
    prompt.assert_versions_rose("shop");

    let mut versions = Vec::new();
    while versions.last() != Some(&version(&latest)) {
        let push = slow.push().await;
        slow.pushes.ack(&push);
        if push.kind == "NotifySubscriberRequest" {
            versions.push(version(&push.json["serviceInfo"]));
        }
    }
    assert!(versions.is_sorted(), "{versions:?}");
    assert!(versions.len() < 10, "the node queued {} lists", versions.len());
}

#[tokio::test]
async fn a_subscriber_that_moves_to_a_node_with_a_slow_clock_gets_newer_lists() {
    let mut cluster = Cluster::new(&[]);
    cluster[0].set_clock("+60");
    cluster[2].set_clock("-60");
    cluster.start_all().await;
    let _first = App::providing(&cluster[0], "shop", 1).await;
    let before = App::subscribed(&cluster[0], "shop").await.wait_for_ports("shop", &[1]).await;

    let moved = App::subscribed(&cluster[2], "shop").await;
    let _second = App::providing(&cluster[2], "shop", 2).await;
    let after = moved.wait_for_ports("shop", &[1, 2]).await;
    assert!(version(&after) > version(&before), "{before} {after}");
    moved.assert_versions_rose("shop");
}

#[tokio::test]
async fn last_ref_time_is_in_milliseconds_and_rises_through_an_empty_list_and_a_restart() {
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64;
    let mut cluster = Cluster::start(&[]).await;
    let mut versions = Vec::new();
    for round in 0..6 {
        let (writer, reader) = (&cluster[round % 3], &cluster[(round + 1) % 3]);
        for method in ["POST", "DELETE"] {
            ask(writer, &format!("{method} /v1/ns/instance"), "shop", 1).await.ok();
            versions.push(version(&list(reader, "shop").await));
        }
        if round == 2 {
            cluster.iter_mut().for_each(Node::kill);
            cluster.start_all().await;
        }
    }
    assert!(versions.is_sorted_by(|earlier, later| earlier < later), "{versions:?}");
    assert!(versions.iter().all(|it| it.abs_diff(now()) < 3_600_000), "{versions:?}");
}

#[tokio::test]
async fn beats_repeats_lists_and_subscriptions_write_nothing_to_the_log() {
    let cluster = Cluster::start(&[]).await;
    let provider = App::providing(&cluster[0], "shop", 1).await;
    register(&cluster[1], "shop", 2, "").await;
    let target = Target::listening();
    register(&cluster[2], "db", target.port, "ephemeral=false").await;
    let leader = &cluster[cluster.roles().await[0]];
    let before = leader.status().await["applied_index"].take();

    // The probes are the clock: two of them span several of the node's own rounds.
    until("the persistent instance has been probed twice", || async {
        for node in cluster.iter() {
            assert_eq!(beat(node, "shop", 2).await, 10200);
            App::subscribed(node, "shop").await.wait_for_ports("shop", &[1, 2]).await;
        }
        provider.register("shop", instance(1)).await.ok();
        register(&cluster[1], "shop", 2, "").await;
        target.requests().len() >= 2
    })
    .await;
    assert_eq!(leader.status().await["applied_index"], before);
}
