//! `deploy/nginx.conf`, run by a real nginx.

use std::net::IpAddr;
use std::{env, fs};

use reqwest::RequestBuilder;
use tokio::process::{Child, Command};

use crate::harness::{ADMIN_PASSWORD, AUTH, Answer, Client, Cluster, Node, entry, in_time, until};

const SHIPPED: &str = include_str!("../../deploy/nginx.conf");

struct Nginx {
    _process: Child,
    /// Never started. It lends its port, its directory and its client.
    front: Node,
}

#[track_caller]
fn replaced(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "{old:?} is not in deploy/nginx.conf");
    text.replace(old, new)
}

impl Nginx {
    /// With that configuration, but for its ports.
    async fn before(nodes: [&Node; 3], configuration: &str) -> Self {
        let front = Node::new(&[]);
        let mut text = replaced(configuration, "127.0.0.1:8080", &front.address);
        for (port, node) in (8848..).zip(nodes) {
            text = replaced(&text, &format!("127.0.0.1:{port}"), &node.address);
        }
        let file = front.dir.path().join("nginx.conf");
        fs::write(&file, text).unwrap();

        let mut command = Command::new("nginx");
        command.env("PATH", format!("{}:/usr/sbin", env::var("PATH").unwrap())).kill_on_drop(true);
        command.arg("-p").arg(front.dir.path()).arg("-c").arg(file);
        // As one process, so that no worker outlives the test.
        command.args(["-g", "daemon off; master_process off;"]);
        let process = command.spawn().expect("scripts/test installs nginx");
        front.wait_until_ready().await;
        Self { _process: process, front }
    }

    /// As the console does over plain HTTP, where a browser sends no `Sec-Fetch-Site`.
    async fn log_in_from_a_page(&self) -> Answer {
        let form = [("username", "nacos"), ("password", ADMIN_PASSWORD)];
        let login = self.front.asking("POST /v1/auth/login", &[]).form(&form);
        Answer::to(login.header("Origin", format!("http://{}", self.front.address))).await
    }
}

#[tokio::test]
async fn the_console_logs_in_and_is_told_which_header_to_fix_if_the_port_is_dropped() {
    let node = Node::alone(&AUTH).await;
    let shipped = Nginx::before([&node; 3], SHIPPED).await;
    shipped.log_in_from_a_page().await.ok();

    let mistaken = replaced(SHIPPED, "Host $http_host;", "Host $host;");
    let answer = Nginx::before([&node; 3], &mistaken).await.log_in_from_a_page().await;
    answer.assert_refused(403, "proxy_set_header Host $http_host");
}

#[tokio::test]
async fn large_bodies_polls_and_watches_pass_through() {
    let node = Node::alone(&[]).await;
    let nginx = Nginx::before([&node; 3], SHIPPED).await;
    let front = &nginx.front;
    let (mut watch, poll) = (front.watch("").await, front.hold(&entry("a", None)).await);

    let large = "x".repeat(3 << 20);
    front.publish("a", &large).await;
    assert_eq!(in_time("the change", poll).await.unwrap().ok(), "a%02G%01\n");
    assert_eq!(watch.release().await["changes"][0]["dataId"], "a");
    assert!(front.get("a").await.unwrap() == large);

    let long = "y".repeat(60_000);
    front.ask("POST /v1/cs/configs?dataId=b&group=G", &[("content", &long)]).await.ok();
    assert!(node.get("b").await.unwrap() == long);
}

#[tokio::test]
async fn a_node_learns_the_clients_true_address_and_the_log_has_no_query() {
    let node = Node::alone(&[]).await;
    let nginx = Nginx::before([&node; 3], SHIPPED).await;
    let http = Client::builder().local_address(IpAddr::from([127, 0, 0, 6])).build().unwrap();
    let publish = nginx.front.publishing("a", "1").query(&[("accessToken", "a-secret")]);
    let publish = publish.header("X-Forwarded-For", "192.0.2.7").build().unwrap();
    Answer::to(RequestBuilder::from_parts(http, publish)).await.ok();
    assert_eq!(node.history("a").await[0]["srcIp"], "127.0.0.6");

    let log = || fs::read_to_string(nginx.front.dir.path().join("access.log")).unwrap();
    until("the publish is logged", || async { log().contains("POST /nacos/v1/cs/configs") }).await;
    assert!(!log().contains("a-secret"));
}

#[tokio::test]
async fn requests_of_every_method_go_past_a_dead_node() {
    let mut cluster = Cluster::start(&[]).await;
    let [leader, follower, dead] = cluster.roles().await;
    cluster[dead].kill();
    // Each method has a new nginx, which has yet to find out. Its second request goes to the dead node.
    let nodes = [leader, dead, follower].map(|node| &cluster[node]);
    Nginx::before(nodes, SHIPPED).await.front.publish("a", "1").await;
    assert_eq!(Nginx::before(nodes, SHIPPED).await.front.get("a").await.unwrap(), "1");
    Nginx::before(nodes, SHIPPED).await.front.delete("a").await;
    assert_eq!(cluster[leader].get("a").await, None);
}
