//! What callers without a login can take up, and what they can claim.

use std::net::IpAddr;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use reqwest::RequestBuilder;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::harness::{AUTH, Answer, CONFIGS, Client, Node, in_time, until};

/// Sends most of a publish, and returns the status that it gets without the rest.
async fn stall(node: &Client, bytes: usize) -> String {
    let head =
        format!("POST {CONFIGS} HTTP/1.1\r\nHost: x\r\nContent-Length: {}\r\n\r\n", bytes + 1);
    let mut socket = TcpStream::connect(&node.address).await.unwrap();
    // The node may hang up on one that it has refused.
    socket.write_all((head + &"x".repeat(bytes)).as_bytes()).await.ok();
    let mut start = [0; 12];
    socket.read_exact(&mut start).await.unwrap();
    String::from_utf8_lossy(&start[9..]).into_owned()
}

#[tokio::test]
async fn stalled_uploads_without_a_login_keep_no_user_from_publishing() {
    let node = Node::alone(&[AUTH[0], AUTH[1], "--client-timeout=5m"]).await;
    let token = node.as_admin().await.token.unwrap();
    // The first 4 KiB of a body are free, so these would fill the room of all bodies to the byte.
    // That of strangers holds 16 of them.
    let mut uploads: FuturesUnordered<_> =
        (0..64).map(|_| stall(&node, (2 << 20) + (4 << 10))).collect();
    for _ in 16..64 {
        assert_eq!(in_time("an upload is refused", uploads.next()).await.unwrap(), "503");
    }

    let admin = Client::new(node.address.clone()).with_token(&token);
    for bytes in [8 << 10, 5 << 20] {
        admin.publish("a", &"x".repeat(bytes)).await;
    }
    // This one is a stranger too, until its body has been read.
    let content = "y".repeat(8 << 10);
    let form = [("dataId", "a"), ("group", "G"), ("content", &content), ("accessToken", &token)];
    until("a stalled upload gives way", || async {
        let publish = Client::new(node.address.clone()).asking("POST /v1/cs/configs", &[]);
        Answer::to(publish.form(&form)).await.status == 200
    })
    .await;
    assert_eq!(admin.get("a").await.unwrap(), content);
}

/// The address that a publish is recorded under, if it comes from `source` and claims 192.0.2.7.
async fn believed(node: &Client, source: &str, header: &str) -> String {
    let http = Client::builder().local_address(source.parse::<IpAddr>().unwrap()).build().unwrap();
    let name = format!("{source}-{header}");
    let publish = node.publishing(&name, "1").header(header, "192.0.2.7").build().unwrap();
    Answer::to(RequestBuilder::from_parts(http, publish)).await.ok();
    node.history(&name).await[0]["srcIp"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn a_sidecar_on_another_loopback_address_is_trusted_only_if_it_is_named() {
    let (usual, told) =
        (Node::alone(&[]).await, Node::alone(&["--trusted-proxies=127.0.0.6"]).await);
    for header in ["X-Forwarded-For", "X-Real-IP"] {
        assert_eq!(believed(&usual, "127.0.0.1", header).await, "192.0.2.7");
        assert_eq!(believed(&usual, "127.0.0.6", header).await, "127.0.0.6");
        assert_eq!(believed(&told, "127.0.0.6", header).await, "192.0.2.7");
    }
}
