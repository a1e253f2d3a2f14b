//! Getting clients off a node that cannot serve them, that is stopping, or that has too many.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures::future::join_all;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tonic::Code;

use crate::harness::wire::Payload;
use crate::harness::{
    Answer, Client, Cluster, Sdk, Switchboard, assert_has, named, until, until_some,
};

#[tokio::test]
async fn a_node_that_is_cut_off_says_nothing_of_configs_and_sends_its_clients_away() {
    let mut cluster = Cluster::new(&[]);
    let switchboard = Switchboard::between(&mut cluster).await;
    cluster.start_all().await;
    let [leader, other, _] = cluster.roles().await;
    let (mut listener, caller) = (cluster[leader].sdk().await, cluster[leader].sdk().await);
    listener.listen(&[("a", None)]).await;

    switchboard.cut_off(&cluster[leader]);
    let (read, listen, write, ()) = tokio::join!(
        caller.query("a"),
        caller.wire.call(Sdk::listening(&[("a", Some("newer"))])),
        caller.publish("b", "lost"),
        until("the others take a publish", || async {
            Answer::to(cluster[other].publishing("a", "newer")).await.status == 200
        }),
    );
    // They were made before the node knew. After that, they would be told to move on.
    assert_eq!(read.kind, "ErrorResponse", "{read:?}");
    assert_eq!(listen.unwrap().json["success"], false);
    write.assert_refused("ConfigPublishResponse", 500, "the outcome is unknown");

    let end = listener.end().await;
    assert_eq!(end.code(), Code::Unavailable);
    // Again if the node closes the connection first, as it does with all of them once a second.
    let call = async |kind| cluster[leader].wire().await.call(Payload::new(kind, &json!({}))).await;
    until("a server check is refused", || async {
        let refusal = call("ServerCheckRequest").await.unwrap_err();
        refusal.code() == Code::Unavailable && std::error::Error::source(&refusal).is_none()
    })
    .await;
    let health = until_some("a health check is answered", || async {
        call("HealthCheckRequest").await.ok()
    })
    .await;
    assert_has(&health.json, &json!({"resultCode": 500, "errorCode": 500}));
    assert_eq!(cluster[other].sdk().await.listen(&[("a", None)]).await, ["a"]);
}

#[tokio::test]
async fn with_stale_reads_a_client_can_start_without_a_quorum_and_is_then_sent_on() {
    let mut cluster = Cluster::start(&["--stale-reads-without-quorum"]).await;
    cluster[0].publish("a", "1").await;
    cluster[1].kill();
    cluster[2].kill();
    cluster[0].wait_until_refusing().await;

    let mut client = cluster[0].sdk().await;
    let read = client.query("a").await;
    assert_eq!(read.headers["Quorate-Consistency"], "stale");
    assert_eq!(read.ok()["content"], "1");
    client.query("b").await.assert_refused("ErrorResponse", 503, "may be stale");
    client.publish("a", "2").await.assert_refused("ConfigPublishResponse", 503, "was not made");
    let listen = client.wire.call(Sdk::listening(&[("a", None)])).await.unwrap();
    listen.assert_refused("ConfigChangeBatchListenResponse", 503, "no quorum");
    assert!(client.end().await.message().contains("no quorum"));
}

#[tokio::test]
async fn a_stopping_node_asks_its_clients_to_move_and_then_ends_the_streams_of_the_rest() {
    let mut cluster = Cluster::start(&[]).await;
    let mut java = cluster[0].sdk().await;
    let setup = json!({"clientVersion": "Nacos-Python-Client:v3.2.0"});
    let mut python = Sdk::connect(&cluster[0], "", setup).await.unwrap();
    cluster[0].signal(Signal::TERM);

    assert_eq!(java.push().await.kind, "ConnectResetRequest");
    drop(java);
    let end = python.pushes.next().await.unwrap_err();
    assert_eq!((end.code(), end.message()), (Code::Unavailable, "this node is shutting down"));
    assert!(cluster[0].exit().await.success());
}

/// Clients that follow a reset as Java does, and otherwise take the next node of their list.
struct Crowd {
    moves: Arc<AtomicUsize>,
    _clients: JoinSet<()>,
}

impl Crowd {
    fn new(nodes: &[Client], starts: impl Iterator<Item = usize>) -> Self {
        let moves = Arc::new(AtomicUsize::new(0));
        let clients = starts.map(|start| roam(nodes.to_vec(), start, moves.clone()));
        Self { _clients: clients.collect(), moves }
    }
}

async fn roam(nodes: Vec<Client>, mut at: usize, moves: Arc<AtomicUsize>) {
    let mut _former = None;
    loop {
        let mut target = None;
        if let Ok(mut client) = Sdk::connect(&nodes[at], "", json!({})).await {
            _former = None;
            while let Ok(push) = client.pushes.next().await {
                client.pushes.ack(&push);
                if push.kind == "ConnectResetRequest" {
                    moves.fetch_add(1, Relaxed);
                    let host = push.json["serverIp"].as_str().map(|host| format!("{host}:"));
                    target = host
                        .and_then(|host| nodes.iter().position(|it| it.address.starts_with(&host)));
                    break;
                }
            }
            _former = Some(client);
        }
        at = target.unwrap_or((at + 1) % nodes.len());
    }
}

async fn counts(cluster: &Cluster) -> Vec<u64> {
    join_all(cluster.iter().map(async |node| node.grpc_counts().await[0])).await
}

async fn wait_until_within(percent: u64, cluster: &Cluster, total: u64) {
    let is_even = |count: &u64| 100 * (3 * count).abs_diff(total) <= percent * total;
    until("the connections are even", || async {
        let counts = counts(cluster).await;
        counts.iter().sum::<u64>() == total && counts.iter().all(is_even)
    })
    .await;
}

#[tokio::test]
async fn after_a_rolling_restart_300_connections_even_out_and_then_stay() {
    let mut cluster = Cluster::spread(&["--rebalance-interval=300ms"]);
    cluster.start_all().await;
    let crowd = Crowd::new(&cluster.clients(), (0..300).map(|n| n % 3));
    wait_until_within(10, &cluster, 300).await;
    for node in 0..3 {
        cluster[node].stop().await;
        cluster.start_all().await;
    }
    let after_the_restart = crowd.moves.load(Relaxed);
    wait_until_within(10, &cluster, 300).await;
    println!("settled at {:?}", counts(&cluster).await);

    // That nothing more happens can only be watched for a while: here, for ten rounds.
    let until_then = std::time::Instant::now() + std::time::Duration::from_secs(3);
    while std::time::Instant::now() < until_then {
        let counts = counts(&cluster).await;
        assert!(counts.iter().all(|count| (85..=115).contains(count)), "{counts:?}");
    }
    let moves = crowd.moves.load(Relaxed) - after_the_restart;
    assert!(moves <= 260, "{moves} moves, where 200 would do from the worst start");
}

#[tokio::test]
async fn the_loader_routes_list_and_move_clients() {
    let mut cluster = Cluster::spread(&["--rebalance-interval=0s"]);
    cluster.start_all().await;
    let setup = json!({"clientVersion": "Nacos-Rust-Client:0.8.3", "tenant": "dev", "labels": {"AppName": "shop"}});
    let mut rust = Sdk::connect(&cluster[0], "192.0.2.7", setup).await.unwrap();
    let _crowd = Crowd::new(&cluster.clients(), std::iter::repeat_n(0, 29));
    let wait_for = async |expected: [u64; 3]| {
        until(&format!("{expected:?}"), || async { counts(&cluster).await == expected }).await;
    };
    wait_for([30, 0, 0]).await;

    let v2 = cluster[0].ask("GET /v2/core/loader/current", &[]).await.json();
    let v3 = cluster[0].ask("GET /v3/admin/core/loader/current", &[]).await.json();
    for listed in [&v2, &v3["data"]] {
        assert_eq!(listed.as_object().unwrap().len(), 30);
        let expected = json!({"clientIp": "192.0.2.7", "appName": "shop", "namespaceId": "dev"});
        assert_has(&listed[&rust.id]["metaInfo"], &expected);
    }
    let v2 = cluster[1].ask("GET /v2/core/loader/cluster", &[]).await.json();
    let v3 = cluster[2].ask("GET /v3/admin/core/loader/cluster", &[]).await.json();
    for loads in [&v2, &v3["data"]] {
        assert_has(loads, &json!({"max": 30, "min": 0, "avg": 10, "total": 30, "completed": true}));
    }
    assert_eq!(v2["detail"][0]["metric"]["sdkConCount"], "30");
    assert_has(
        &v3["data"]["detail"][0],
        &json!({"address": cluster[0].address, "sdkConCount": 30}),
    );

    let to_the_last = ("redirectAddress", cluster[2].address.as_str());
    let reload = "GET /v2/core/loader/reloadCurrent?count=25";
    assert_eq!(cluster[0].ask(reload, &[to_the_last]).await.ok(), "success");
    wait_for([25, 0, 5]).await;
    let smart = cluster[1].ask("POST /v3/admin/core/loader/smartReloadCluster", &[]).await.json();
    assert_has(&smart, &json!({"code": 0, "data": Value::Null}));
    wait_for([10, 10, 10]).await;

    let reload = "POST /v3/admin/core/loader/reloadClient";
    cluster[0].ask(reload, &[("connectionId", &rust.id), to_the_last]).await.ok();
    let port = cluster[2].port.to_string();
    assert_has(&rust.push().await.json, &json!({"serverIp": "127.0.0.13", "serverPort": port}));
    rust.call("ConfigQueryRequest", named("a", json!({}))).await.assert_refused(
        "ConfigQueryResponse",
        300,
        "",
    );

    cluster[1]
        .ask(reload, &[("connectionId", &rust.id)])
        .await
        .assert_refused(404, "no connection");
    let wrong =
        cluster[0].ask("GET /v2/core/loader/smartReloadCluster?loaderFactor=much", &[]).await;
    wrong.assert_refused(400, "loaderFactor");
}
