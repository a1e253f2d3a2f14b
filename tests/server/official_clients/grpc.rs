//! The clients that speak gRPC.

use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};

use super::{Driver, build};
use crate::harness::{Answer, Cluster, GIVE_UP, Node, Switchboard, md5, until, until_some};

const AWKWARD: &str = "\u{feff}a: \"配置\" 😀\r\nb: a+b&c=100%25  \r\n";

/// After it has changed nodes, the Rust client listens again only at its next tick.
const RUST_TICK: Duration = Duration::from_secs(60);

async fn started(name: &str, mut cluster: Cluster) -> Cluster {
    // First, since a build would hold up the switchboard.
    build(name);
    cluster.start_all().await;
    cluster
}

/// For a write that may meet an election.
async fn insist(write: impl Fn() -> reqwest::RequestBuilder) {
    until("the write goes through", || async { Answer::to(write()).await.status == 200 }).await;
}

/// The node on which the client listens.
async fn node_in_use(cluster: &Cluster) -> usize {
    let listens = async |node: &Node| node.is_running() && node.grpc_counts().await[1] > 0;
    until_some("the client listens", || async {
        join_all(cluster.iter().map(listens)).await.iter().position(|&listens| listens)
    })
    .await
}

/// Has the client listen to `app.yml`, and sees it get a change. Returns the node that it is on.
async fn listen(name: &str, client: &mut Driver, cluster: &Cluster, namespace: &str) -> usize {
    let tenant = [("tenant", namespace)];
    // The Rust client passes over the creation of a key.
    if name == "rust" {
        cluster[0].publish_with("app.yml", "from the start", &tenant).await;
        client.patience = RUST_TICK + GIVE_UP;
    }
    assert_eq!(client.call("listen", "app.yml", None).await, true);
    let in_use = node_in_use(cluster).await;
    cluster[(in_use + 1) % 3].publish_with("app.yml", AWKWARD, &tenant).await;
    assert_eq!(client.next_change().await, AWKWARD);
    in_use
}

async fn works_through_a_killed_node(name: &str) {
    let mut cluster = started(name, Cluster::new(&[])).await;
    let mut client = Driver::start(name, &cluster, "", &[]);
    client.publish_in_the_end("a.yml", AWKWARD).await;
    assert_eq!(cluster[2].get("a.yml").await.unwrap(), AWKWARD);
    assert_eq!(client.call("get", "a.yml", None).await, AWKWARD);

    let swap = |content| json!({"op": "publish", "dataId": "a.yml", "group": "G", "content": content, "casMd5": md5(AWKWARD)});
    assert_eq!(client.succeed(swap("won")).await, true);
    assert_ne!(client.send(&swap("lost")).await["ok"], true);
    assert_eq!(cluster[1].get("a.yml").await.unwrap(), "won");
    assert_eq!(client.call("delete", "a.yml", None).await, true);
    assert_eq!(cluster[0].get("a.yml").await, None);
    assert_eq!(client.call("get", "a.yml", None).await, Value::Null);

    let in_use = listen(name, &mut client, &cluster, "").await;
    assert_eq!(client.call("publish", "app.yml", Some("its own")).await, true);
    assert_eq!(client.next_change().await, "its own");

    cluster[in_use].kill();
    let survivor = &cluster[(in_use + 1) % 3];
    for content in ["after the kill", "and again"] {
        insist(|| survivor.publishing("app.yml", content)).await;
        assert_eq!(client.next_change().await, content);
    }
    // The Rust client tells no listener of a deletion.
    if name != "rust" {
        survivor.delete("app.yml").await;
        assert_eq!(client.next_change().await, Value::Null);
    }
    client.finish().await;
}

async fn leaves_a_node_that_is_cut_off(name: &str) {
    let mut cluster = Cluster::new(&[]);
    let switchboard = Switchboard::between(&mut cluster).await;
    let cluster = started(name, cluster).await;
    let mut client = Driver::start(name, &cluster, "dev", &["app", "p+w&d"]);
    let in_use = listen(name, &mut client, &cluster, "dev").await;

    switchboard.cut_off(&cluster[in_use]);
    let other = &cluster[(in_use + 1) % 3];
    for content in ["after the cut", "and again"] {
        insist(|| other.publishing("app.yml", content).query(&[("tenant", "dev")])).await;
        assert_eq!(client.next_change().await, content, "never a deletion, nor an old value");
    }
    assert_eq!(client.call("publish", "b.yml", Some("1")).await, true);
    assert_eq!(client.call("get", "b.yml", None).await, "1");
    assert!(!cluster[in_use].is_ready().await);
    client.finish().await;
}

/// Pushes that come while the client is busy with an earlier one.
async fn misses_nothing_in_a_burst(name: &str) {
    let cluster = started(name, Cluster::new(&[])).await;
    let mut client = Driver::start(name, &cluster, "", &[]);
    let keys: Vec<_> = (0..10).map(|number| format!("key{number}")).collect();
    for key in &keys {
        cluster[0].publish(key, "first").await;
        client.call("listen", key, None).await;
    }
    let in_use = node_in_use(&cluster).await;
    until("it listens to all", || async { cluster[in_use].grpc_counts().await[1] == 10 }).await;

    for round in 0..5 {
        let last = |key| format!("{key} after round {round}");
        for key in &keys {
            cluster[0].publish(key, &format!("in round {round}")).await;
            cluster[0].publish(key, &last(key)).await;
        }
        let mut awaited: Vec<_> = keys.iter().map(last).collect();
        while !awaited.is_empty() {
            let content = client.next_change().await;
            awaited.retain(|last| content != **last);
        }
    }
    client.finish().await;
}

macro_rules! tests_of {
    ($($module:ident: $name:literal),*) => {$(
        mod $module {
            #[tokio::test]
            async fn misses_nothing_in_a_burst() {
                super::misses_nothing_in_a_burst($name).await;
            }

            #[tokio::test]
            async fn works_through_a_killed_node() {
                super::works_through_a_killed_node($name).await;
            }

            #[tokio::test]
            async fn leaves_a_node_that_is_cut_off() {
                super::leaves_a_node_that_is_cut_off($name).await;
            }
        }
    )*};
}

tests_of!(java_2_0: "java-2.0", java_2: "java-2", java_3: "java-3", go: "go-2", python: "python-3", rust: "rust");

#[tokio::test]
async fn java_and_go_move_where_they_are_asked_to_and_off_a_node_that_stops() {
    for name in ["java-2.0", "java-3", "go-2"] {
        let mut cluster = started(name, Cluster::spread(&[])).await;
        let mut client = Driver::start(name, &cluster, "", &[]);
        let from = listen(name, &mut client, &cluster, "").await;

        let to = (from + 2) % 3;
        let reload = "GET /v2/core/loader/reloadCurrent?count=0";
        cluster[from].ask(reload, &[("redirectAddress", &cluster[to].address)]).await.ok();
        until(&format!("{name} has moved"), || async {
            cluster[from].grpc_counts().await == [0, 0] && cluster[to].grpc_counts().await == [1, 1]
        })
        .await;

        // Without an address it takes its next node, which for Java may be the same again.
        let current = async || cluster[to].ask("GET /v2/core/loader/current", &[]).await.json();
        let id = current().await.as_object().unwrap().keys().next().unwrap().clone();
        cluster[to].ask(reload, &[]).await.ok();
        until(&format!("{name} has left"), || async { current().await.get(&id).is_none() }).await;
        cluster[from].publish("app.yml", "after the move").await;
        assert_eq!(client.next_change().await, "after the move");

        let in_use = node_in_use(&cluster).await;
        cluster[in_use].stop().await;
        insist(|| cluster[(in_use + 1) % 3].publishing("app.yml", "after the stop")).await;
        assert_eq!(client.next_change().await, "after the stop");
        client.finish().await;
    }
}

#[tokio::test]
async fn java_gets_the_variant_for_its_label_and_its_address_and_can_unlisten() {
    let cluster = started("java-2", Cluster::new(&[])).await;
    let options =
        "-Dnacos.app.conn.labels=Vipserver-Tag=blue -Dcom.alibaba.nacos.client.local.ip=192.0.2.7";
    let mut client =
        Driver::start_with(&[("JAVA_TOOL_OPTIONS", options)], "java-2", &cluster, "", &[]);
    let in_use = listen("java-2", &mut client, &cluster, "").await;

    cluster[0].publish_with("app.yml", "blue", &[("tag", "blue")]).await;
    assert_eq!(client.next_change().await, "blue");
    cluster[0].publish_beta("app.yml", "beta", "192.0.2.7").await;
    assert_eq!(client.next_change().await, "beta");

    assert_eq!(client.call("unlisten", "app.yml", None).await, true);
    // If it is still busy with the last change, it tells the server only after the next.
    until("it has unlistened", || async {
        cluster[0].publish_beta("app.yml", &rand::random::<u64>().to_string(), "192.0.2.7").await;
        cluster[in_use].grpc_counts().await == [1, 0]
    })
    .await;
    client.finish().await;
}

#[tokio::test]
async fn java_3_watches_a_pattern_through_a_killed_node() {
    let mut cluster = started("java-3", Cluster::new(&[])).await;
    for name in ["app.yml", "other.yml"] {
        cluster[0].publish(name, "1").await;
    }
    let mut client = Driver::start("java-3", &cluster, "", &[]);
    assert_eq!(client.call("fuzzyWatch", "app*", None).await, json!(["app.yml+G+public"]));
    assert_eq!(client.next_change().await, "ADD_CONFIG");
    cluster[1].publish("app-2.yml", "1").await;
    assert_eq!(client.next_change().await, "ADD_CONFIG");

    let counts = join_all(cluster.iter().map(|node| node.grpc_counts())).await;
    let in_use = counts.iter().position(|[connections, _]| *connections > 0).unwrap();
    cluster[in_use].kill();
    insist(|| cluster[(in_use + 1) % 3].deleting("app.yml")).await;
    assert_eq!(client.next_change().await, "DELETE_CONFIG");
    assert_eq!(client.call("fuzzyWatch", "app*", None).await, json!(["app-2.yml+G+public"]));
    client.finish().await;
}
