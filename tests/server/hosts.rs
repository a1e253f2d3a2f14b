//! Requests for a host name that somebody else may have pointed at the node.

use reqwest::{Method, RequestBuilder};

use crate::harness::{AUTH, Answer, Client, Node};

async fn for_host(host: &str, request: RequestBuilder) -> Answer {
    Answer::to(request.header("Host", host)).await
}

async fn assert_unknown(node: &Client, host: &str) {
    // A page can set its own.
    for agent in ["x", "Mozilla/5.0", "Nacos-Java-Client:v1.4.6"] {
        for request in [
            node.reading("a"),
            node.publishing("a", "by a page"),
            node.request(Method::GET, "/quorate/v1/snapshot"),
            node.request(Method::GET, "/quorate/v1/backup"),
        ] {
            let answer = for_host(host, request.header("User-Agent", agent)).await;
            answer.assert_refused(403, "--allowed-hosts");
        }
    }
}

#[tokio::test]
async fn without_logins_only_names_that_no_stranger_can_have_are_answered() {
    for flags in [&[][..], &["--allow-anonymous"]] {
        let node = Node::alone(flags).await;
        node.publish("a", "1").await;
        for host in [
            "rebound.example",
            "rebound.example:8848",
            "rebound.example.",
            "127.0.0.1.rebound.example",
            "localhost.rebound.example",
        ] {
            assert_unknown(&node, host).await;
        }
        for host in ["localhost", "a.localhost:1", "quorate-0", "[::1]:8848", "192.0.2.1"] {
            assert_eq!(for_host(host, node.reading("a")).await.ok(), "1", "{host}");
        }
    }
}

#[tokio::test]
async fn a_flag_names_the_hosts_of_a_proxy() {
    let node = Node::alone(&["--allowed-hosts=Config.Example,*.corp.example"]).await;
    node.publish("a", "1").await;
    for host in ["config.example", "CONFIG.example:443", "config.example.", "a.corp.example"] {
        assert_eq!(for_host(host, node.reading("a")).await.ok(), "1", "{host}");
    }
    for host in ["rebound.example", "config.example.rebound.example", "notcorp.example"] {
        assert_unknown(&node, host).await;
    }
}

#[tokio::test]
async fn with_logins_any_host_is_answered_and_has_to_log_in() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    admin.publish("a", "1").await;
    for_host("rebound.example", node.reading("a")).await.assert_refused(403, "needs a login");
    assert_eq!(for_host("rebound.example", admin.reading("a")).await.ok(), "1");
}

#[tokio::test]
async fn an_image_on_a_page_cannot_move_clients() {
    let node = Node::alone(&[]).await;
    for route in ["reloadCurrent?count=0", "reloadClient?connectionId=1", "smartReloadCluster"] {
        let request = node.asking(&format!("GET /v2/core/loader/{route}"), &[]);
        let answer = Answer::to(request.header("User-Agent", "Mozilla/5.0")).await;
        answer.assert_refused(400, "a browser cannot move clients");
    }
    node.ask("GET /v2/core/loader/reloadCurrent?count=0", &[]).await.ok();
}
