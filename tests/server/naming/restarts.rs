//! What outlasts a restart (D2), a snapshot and a backup.

use futures::future::join_all;
use serde_json::json;

use super::client::{App, host, instance, list, listed, patch, ports, register, wait_until_listed};
use super::target::Target;
use crate::harness::{Client, Cluster, Node, assert_has, quorate, until};

#[tokio::test]
async fn no_list_lacks_a_live_provider_while_each_node_in_turn_is_restarted() {
    let mut cluster = Cluster::start(&["--discovery-grace=10m", "--rebalance-interval=0s"]).await;
    let mut providers = Vec::new();
    for (node, port) in cluster.iter().zip(1..) {
        providers.push(App::providing(node, "shop", port).await);
    }
    for (position, port) in (0..3).zip(1..) {
        let subscriber = App::subscribed(&cluster[(position + 1) % 3], "shop").await;
        if position == 1 {
            cluster[position].kill();
        } else {
            cluster[position].stop().await;
        }
        cluster.start_all().await;
        // The provider is slow to return, as Python's client is.
        let early = App::subscribed(&cluster[position], "shop").await;
        providers[position] = App::providing(&cluster[position], "shop", port).await;
        patch(&cluster[position], "shop", port, "weight=2").await;

        for app in [subscriber, early] {
            app.wait_for("shop", |list| host(list, port)["weight"] == 2.0).await;
            for list in app.pushed("shop") {
                assert_eq!(ports(&list["hosts"]), [1, 2, 3]);
            }
            app.assert_versions_rose("shop");
        }
    }
}

#[tokio::test]
async fn what_is_registered_again_after_a_restart_of_all_nodes_outlasts_the_old_owners() {
    let mut cluster = Cluster::start(&["--discovery-grace=2s", "--rebalance-interval=0s"]).await;
    let services = Vec::from_iter((0..20).map(|number| format!("s{number}")));
    let provide = async |node: &Client, port: u16| {
        let app = App::on(node).await;
        for answer in join_all(services.iter().map(|it| app.register(it, instance(port)))).await {
            answer.ok();
        }
        app
    };
    let _old = join_all((1..=9).map(|port| provide(&cluster[usize::from(port) % 3], port))).await;

    cluster.iter_mut().for_each(Node::kill);
    cluster.start_all().await;
    // One provider of each node stays away, and the others change nodes.
    let _new =
        join_all((1..=6).map(|port| provide(&cluster[usize::from(port + 1) % 3], port))).await;
    for service in &services {
        until("those that stayed away have gone", || async {
            let listed = listed(&cluster[0], service).await;
            assert!(listed.starts_with(&[1, 2, 3, 4, 5, 6]), "{listed:?}");
            listed.len() == 6
        })
        .await;
    }
    cluster[1].command(&["verify"]).await.ok();
}

/// Gives the service `db` settings, a checker, and a persistent instance with an override.
pub async fn set_up_db(node: &Client, target: &Target) {
    let create = "POST /v1/ns/service?protectThreshold=0.5&metadata=team=data";
    for service in ["db", "empty"] {
        node.ask(create, &[("serviceName", service)]).await.ok();
    }
    let cluster =
        "PUT /v1/ns/cluster?serviceName=db&clusterName=DEFAULT&useInstancePort4Check=true";
    let checker = r#"{"type":"HTTP","path":"/up"}"#;
    let port = target.port.to_string();
    node.ask(cluster, &[("healthChecker", checker), ("checkPort", &port)]).await.ok();
    register(node, "db", target.port, "ephemeral=false&metadata=role=primary").await;
    patch(node, "db", target.port, "weight=7&ephemeral=false").await;
}

pub async fn assert_has_db(node: &Client, target: &Target) {
    let expected = json!({"ephemeral": false, "weight": 7.0, "metadata": {"role": "primary"}});
    assert_has(&host(&list(node, "db").await, target.port), &expected);
    let settings = async |name| node.ask("GET /v1/ns/service", &[("serviceName", name)]).await;
    let (db, empty) = (settings("db").await.json(), settings("empty").await.json());
    for service in [&db, &empty] {
        assert_has(service, &json!({"protectThreshold": 0.5, "metadata": {"team": "data"}}));
    }
    assert_has(&db["clusters"][0]["healthChecker"], &json!({"type": "HTTP", "path": "/up"}));
}

#[tokio::test]
async fn persistent_instances_and_settings_outlast_a_snapshot_a_restart_and_the_clean_up() {
    let flags = ["--raft-log-size=4KiB", "--discovery-grace=1s"];
    let (mut cluster, target) = (Cluster::start(&flags).await, Target::listening());
    let [leader, behind, _] = cluster.roles().await;
    cluster[behind].kill();
    set_up_db(&cluster[leader], &target).await;
    let _lost = App::providing(&cluster[leader], "db", 1).await;
    for number in 0..30 {
        cluster[leader].publish("filler", &number.to_string().repeat(1000)).await;
    }
    cluster.start_all().await;
    cluster[behind].wait_for_log("caught up from a snapshot").await;
    assert_has_db(&cluster[behind], &target).await;
    assert_eq!(listed(&cluster[behind], "db").await, [1, target.port]);

    cluster.iter_mut().for_each(Node::kill);
    cluster.start_all().await;
    for node in cluster.iter() {
        wait_until_listed(node, "db", &[target.port]).await;
        assert_has_db(node, &target).await;
    }
}

#[tokio::test]
async fn a_backup_carries_persistent_instances_and_settings_and_leaves_no_ghost() {
    let (old, target) = (Node::alone(&[]).await, Target::listening());
    set_up_db(&old, &target).await;
    let _of_the_old_cluster = App::providing(&old, "db", 1).await;
    let file = old.dir.path().join("backup").to_str().unwrap().to_owned();
    old.command(&["backup", &file]).await.ok();

    let mut new = Node::new(&["--discovery-grace=1s"]);
    quorate(&["restore", &file, "--data-dir", new.data_dir().to_str().unwrap()]).await.ok();
    new.start();
    new.wait_until_ready().await;
    assert_has_db(&new, &target).await;
    wait_until_listed(&new, "db", &[target.port]).await;
}
