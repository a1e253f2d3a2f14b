//! A write that nobody waits for any more must not land on top of a later one.
//!
//! In each test, `v1` is held up somewhere. Its client gives up, sends it again through another
//! node, and goes on to `v2`. Then the first `v1` is set free.

use std::time::Duration;

use futures::StreamExt;
use prost::Message;
use rustix::process::Signal;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::harness::wire::{CALL, Payload};
use crate::harness::{
    Answer, CONFIGS, Client, Cluster, Node, Switchboard, in_time, md5, named, until,
};

/// How long Java's client waits for a call. It does not tell the server when it gives up.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(3);

/// Far larger than anything else that a follower sends, so that it can be told on a link.
fn large_v1() -> String {
    "v1".repeat(10_000)
}

/// Returns once the request is in the node's socket. The content must need no escaping.
async fn send_publish(node: &Client, content: &str) -> TcpStream {
    let body = format!("dataId=a&group=G&content={content}");
    let request = format!(
        "POST {CONFIGS} HTTP/1.1\r\nHost: {}\r\nContent-Length: {}\r\n\
         Content-Type: application/x-www-form-urlencoded\r\n\r\n{body}",
        node.address,
        body.len()
    );
    let mut socket = TcpStream::connect(&node.address).await.unwrap();
    socket.write_all(request.as_bytes()).await.unwrap();
    socket
}

async fn retry_and_go_on(other: &Client, v1: &str) {
    other.publish("a", v1).await;
    other.publish("a", "v2").await;
}

/// A write through the `delayed` node takes the same way as the abandoned one, and comes after it.
async fn assert_v2_stayed(delayed: &Node) {
    delayed.wait_until_ready().await;
    let swap = delayed.publishing("a", "v3").header("casMd5", md5("v2"));
    assert_eq!(Answer::to(swap).await.ok(), "true");
    assert_eq!(delayed.get("a").await.unwrap(), "v3");
    assert_eq!(delayed.history("a").await.len(), 4, "v0 to v3 are written once each");
}

/// Also returns the positions of the follower whose link is held, and of the other follower.
async fn with_a_held_link() -> (Cluster, Switchboard, [usize; 2]) {
    let mut cluster = Cluster::new(&[]);
    let switchboard = Switchboard::between(&mut cluster).await;
    cluster.start_all().await;
    let [leader, delayed, other] = cluster.roles().await;
    cluster[delayed].publish("a", "v0").await;
    switchboard.hold_back(&cluster[delayed], &cluster[leader]);
    (cluster, switchboard, [delayed, other])
}

#[tokio::test]
async fn a_write_that_a_follower_has_given_up_overtakes_nothing() {
    let (cluster, switchboard, [delayed, other]) = with_a_held_link().await;
    let v1 = large_v1();
    let answer = Answer::to(cluster[delayed].publishing("a", &v1)).await;
    answer.assert_refused(503, "the outcome is unknown");
    assert!(switchboard.bytes_held() > v1.len());

    retry_and_go_on(&cluster[other], &v1).await;
    switchboard.let_through();
    assert_v2_stayed(&cluster[delayed]).await;
}

#[tokio::test]
async fn nor_does_one_whose_client_has_hung_up() {
    let (cluster, switchboard, [delayed, other]) = with_a_held_link().await;
    let v1 = large_v1();
    let socket = send_publish(&cluster[delayed], &v1).await;
    until("it is forwarded", || async { switchboard.bytes_held() > v1.len() }).await;
    drop(socket);

    retry_and_go_on(&cluster[other], &v1).await;
    switchboard.let_through();
    assert_v2_stayed(&cluster[delayed]).await;
}

#[tokio::test]
async fn nor_does_an_http_write_in_the_socket_of_a_frozen_follower() {
    http_write_to_a_frozen_node(1).await;
}

#[tokio::test]
async fn nor_does_an_http_write_in_the_socket_of_a_frozen_leader() {
    http_write_to_a_frozen_node(0).await;
}

async fn http_write_to_a_frozen_node(role: usize) {
    let cluster = Cluster::start(&[]).await;
    let roles = cluster.roles().await;
    let (frozen, other) = (&cluster[roles[role]], &cluster[roles[2]]);
    frozen.publish("a", "v0").await;

    frozen.signal(Signal::STOP);
    // Several, since the node races between reading a request and seeing the end of its connection.
    let mut sockets = Vec::new();
    for _ in 0..20 {
        let mut socket = send_publish(frozen, "v1").await;
        // The node cannot tell this from a close, and the test can still see when it is done.
        socket.shutdown().await.unwrap();
        sockets.push(socket);
    }
    retry_and_go_on(other, "v1").await;
    frozen.signal(Signal::CONT);

    for mut socket in sockets {
        let mut answer = String::new();
        in_time("the node closes the connection", socket.read_to_string(&mut answer)).await.ok();
        assert!(answer.is_empty() || answer.starts_with("HTTP/1.1 503"), "{answer}");
    }
    assert_v2_stayed(frozen).await;
}

#[tokio::test]
async fn nor_does_a_grpc_write_in_the_socket_of_a_frozen_follower() {
    grpc_write_to_a_frozen_node(1).await;
}

#[tokio::test]
async fn nor_does_a_grpc_write_in_the_socket_of_a_frozen_leader() {
    grpc_write_to_a_frozen_node(0).await;
}

async fn grpc_write_to_a_frozen_node(role: usize) {
    let cluster = Cluster::start(&[]).await;
    let roles = cluster.roles().await;
    let (frozen, other) = (&cluster[roles[role]], &cluster[roles[2]]);
    let sdk = frozen.sdk().await;
    sdk.publish("a", "v0").await.ok();

    frozen.signal(Signal::STOP);
    let (answer, ()) = tokio::join!(sdk.publish("a", "v1"), async {
        tokio::time::sleep(CLIENT_TIMEOUT).await;
        retry_and_go_on(other, "v1").await;
        frozen.signal(Signal::CONT);
    });
    answer.assert_refused("ConfigPublishResponse", 503, "the change was not made");
    assert_v2_stayed(frozen).await;
}

#[tokio::test]
async fn nor_does_a_grpc_write_whose_body_was_held_up() {
    let node = Node::alone(&[]).await;
    let mut sdk = node.sdk().await;
    let message = Payload::new("ConfigPublishRequest", &named("a", json!({ "content": "v1" })))
        .encode_to_vec();
    let frame = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
    let (send, mut parts) = tokio::sync::mpsc::unbounded_channel::<Vec<u8>>();
    let parts = futures::stream::poll_fn(move |context| parts.poll_recv(context));
    let body = axum::body::Body::from_stream(parts.map(Ok::<_, std::convert::Infallible>));
    let call = hyper::Request::post(format!("http://node{CALL}"))
        .header("content-type", "application/grpc");
    let answer = sdk.wire.sender.send_request(call.body(tonic::body::Body::new(body)).unwrap());
    send.send(frame[..10].into()).unwrap();
    // Java's client waits this long, and then goes on without a word.
    tokio::time::sleep(Duration::from_secs(3)).await;
    node.publish("a", "v2").await;
    send.send(frame[10..].into()).unwrap();
    drop(send);
    assert_eq!(in_time("an answer", answer).await.unwrap().status(), 200);
    assert_eq!(node.get("a").await.unwrap(), "v2");
}
