//! Service discovery. Every instance is on 127.0.0.1 in group `G`, so its port stands for it.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::{Driver, build};
use crate::harness::{AUTH, Client, Cluster, password_of, until};

/// The clients whose instances live by beats, and not by a connection.
const BEATING: [&str; 4] = ["java", "go", "python", "node"];

/// Three nodes with logins on, and an admin at each.
struct Registry {
    cluster: Cluster,
    admins: Vec<Client>,
    driver: &'static str,
}

impl Registry {
    async fn start(driver: &'static str, flags: &[&str]) -> Self {
        build(driver);
        let cluster = Cluster::start(&[&AUTH, flags].concat()).await;
        let admin = cluster[0].as_admin().await;
        admin.create_user("app", &[("public:G:naming/*", "rw")]).await;
        let admins = cluster.iter().map(|node| admin.at(node)).collect();
        Self { cluster, admins, driver }
    }

    fn client(&self) -> Driver {
        Driver::start(self.driver, &self.cluster, "", &["app", &password_of("app")])
    }

    async fn provider(&self, port: u16) -> Driver {
        let mut client = self.client();
        client.on_shop("register", port).await;
        client
    }

    /// Starts the nodes that were killed.
    async fn restart(&mut self) {
        self.cluster.start_all().await;
        // Pooled connections to a dead process would fail requests to its successor.
        self.admins = self.cluster.iter().map(|node| self.admins[0].at(node)).collect();
    }

    /// Registers an instance of `shop` with `POST`, or removes one with `DELETE`.
    async fn instance(&self, method: &str, node: usize, port: u16) {
        let line = format!("{method} /v1/ns/instance?serviceName=G@@shop&ip=127.0.0.1&port={port}");
        assert_eq!(self.admins[node].ask(&line, &[]).await.ok(), "ok");
    }

    /// What each node lists, healthy or not.
    async fn lists(&self, service: &str) -> Vec<Vec<u16>> {
        let query = [("serviceName", service), ("groupName", "G")];
        let mut lists = Vec::new();
        for admin in &self.admins {
            let list = admin.ask("GET /v1/ns/instance/list", &query).await.json();
            let port = |host: &Value| u16::try_from(host["port"].as_u64().unwrap()).unwrap();
            let mut ports: Vec<_> = list["hosts"].as_array().unwrap().iter().map(port).collect();
            ports.sort_unstable();
            lists.push(ports);
        }
        lists
    }

    async fn assert_lists(&self, service: &str, ports: &[u16]) {
        assert_eq!(self.lists(service).await, [ports; 3]);
    }

    async fn wait_until_it_lists(&self, service: &str, ports: &[u16]) {
        let agree = || async { self.lists(service).await == [ports; 3] };
        until(&format!("every node lists {ports:?} for {service}"), agree).await;
    }
}

impl Driver {
    async fn on_shop(&mut self, op: &str, port: u16) {
        let command = json!({"op": op, "dataId": "shop", "group": "G", "port": port});
        assert_eq!(self.succeed(command).await, true);
    }

    /// Waits for a callback with the list `new`. Until then, only `old` may be repeated.
    async fn hears(&mut self, old: &[u16], new: &[u16]) {
        loop {
            let list = self.next_change().await;
            if list == json!(new) {
                return;
            }
            assert_eq!(list, json!(old), "while waiting for {new:?}");
        }
    }
}

async fn registers_subscribes_and_deregisters(name: &'static str) {
    let registry = Registry::start(name, &[]).await;
    let mut client = registry.provider(8001).await;
    registry.assert_lists("shop", &[8001]).await;
    assert_eq!(client.call("subscribe", "shop", None).await, true);

    registry.instance("POST", 1, 8002).await;
    client.hears(&[8001], &[8001, 8002]).await;
    assert_eq!(client.call("instances", "shop", None).await, json!([8001, 8002]));
    registry.instance("DELETE", 2, 8002).await;
    client.hears(&[8001, 8002], &[8001]).await;

    // The next beat restores a lost instance. Then no beat is under way to undo the deregistration.
    if BEATING.contains(&name) {
        registry.instance("DELETE", 0, 8001).await;
        registry.wait_until_it_lists("shop", &[8001]).await;
    }
    client.on_shop("deregister", 8001).await;
    registry.assert_lists("shop", &[]).await;
    client.finish().await;
}

macro_rules! tests_of {
    ($($module:ident: $name:literal),*) => {$(
        mod $module {
            #[tokio::test]
            async fn registers_subscribes_and_deregisters() {
                super::registers_subscribes_and_deregisters($name).await;
            }
        }
    )*};
}

tests_of!(java_1: "java", go_1: "go", python_1: "python", node: "node");
tests_of!(java_2_0: "java-2.0", java_2: "java-2", java_3: "java-3", go_2: "go-2", python_3: "python-3", rust: "rust");

#[tokio::test]
async fn java_deregisters_one_of_a_batch_and_leaves_the_others() {
    let registry = Registry::start("java-2", &[]).await;
    let mut client = registry.client();
    let ports = [8001, 8002, 8003];
    client
        .succeed(json!({"op": "registerBatch", "dataId": "shop", "group": "G", "ports": ports}))
        .await;
    registry.assert_lists("shop", &ports).await;

    client.on_shop("deregister", 8002).await;
    registry.assert_lists("shop", &[8001, 8003]).await;
    client.finish().await;
}

#[tokio::test]
async fn a_persistent_instance_outlives_its_java_client() {
    let registry = Registry::start("java-2", &[]).await;
    // The nodes probe it.
    let database = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = database.local_addr().unwrap().port();
    let mut client = registry.provider(8001).await;
    let command =
        json!({"op": "register", "dataId": "db", "group": "G", "port": port, "persistent": true});
    client.succeed(command).await;
    registry.assert_lists("shop", &[8001]).await;

    client.finish().await;
    // The ephemeral instance shows when the end of the connection has been dealt with.
    registry.wait_until_it_lists("shop", &[]).await;
    registry.assert_lists("db", &[port]).await;
}

#[tokio::test]
async fn no_java_subscriber_lacks_a_live_provider_while_each_node_in_turn_is_killed() {
    // Java registers again within about 3 s of losing its node.
    let mut registry = Registry::start("java-2", &["--discovery-grace=9s"]).await;
    let (live, with_the_doomed) = ([8001, 8002], [8001, 8002, 8003]);
    let mut clients = [registry.provider(8001).await, registry.provider(8002).await];
    for client in &mut clients {
        client.call("subscribe", "shop", None).await;
    }

    for node in 0..3 {
        // This provider never reconnects, so it leaves the list when the grace is over.
        let _doomed = registry.admins[node].provider("shop", 8003).await;
        for client in &mut clients {
            client.hears(&live, &with_the_doomed).await;
        }
        registry.cluster[node].kill();
        for client in &mut clients {
            client.hears(&with_the_doomed, &live).await;
        }
        registry.restart().await;
        registry.assert_lists("shop", &live).await;
    }
    for client in clients {
        client.finish().await;
    }
}

#[tokio::test]
async fn a_java_provider_starts_on_a_node_without_a_quorum() {
    let mut registry = Registry::start("java-2", &[]).await;
    let earlier = registry.provider(8001).await;
    registry.assert_lists("shop", &[8001]).await;
    registry.cluster[1].kill();
    registry.cluster[2].kill();
    registry.cluster[0].wait_until_refusing().await;

    let mut client = registry.provider(8002).await;
    assert_eq!(client.call("instances", "shop", None).await, json!([8001, 8002]));
    client.call("subscribe", "shop", None).await;
    assert_eq!(client.next_change().await, json!([8001, 8002]));

    registry.restart().await;
    registry.wait_until_it_lists("shop", &[8001, 8002]).await;
    registry.instance("POST", 1, 8003).await;
    client.hears(&[8001, 8002], &[8001, 8002, 8003]).await;
    earlier.finish().await;
    client.finish().await;
}

#[tokio::test]
async fn java_3_watches_a_pattern_of_services() {
    let registry = Registry::start("java-3", &[]).await;
    let provider = async |node: usize, service| registry.admins[node].provider(service, 8001).await;
    let (shop, _other) = (provider(0, "shop").await, provider(1, "other").await);
    let mut client = registry.client();
    let matches = client.call("fuzzyWatchServices", "shop*", None).await;
    assert_eq!(matches, json!(["public@@G@@shop"]));
    assert_eq!(client.next_change().await, "ADD_SERVICE");

    let _later = (provider(2, "other-2").await, provider(2, "shop-2").await);
    assert_eq!(client.next_change().await, "ADD_SERVICE");
    drop(shop);
    assert_eq!(client.next_change().await, "DELETE_SERVICE");
    let matches = client.call("fuzzyWatchServices", "shop*", None).await;
    assert_eq!(matches, json!(["public@@G@@shop-2"]));
    client.finish().await;
}
