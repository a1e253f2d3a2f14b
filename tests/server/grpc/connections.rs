//! Handshakes, dead clients, and messages that are wrong.

use http_body_util::Full;
use serde_json::json;
use tonic::body::Body;
use tonic::{Code, Status};

use crate::harness::wire::{CALL, Payload, Wire};
use crate::harness::{Node, Sdk, assert_has, in_time, named, until};

fn empty(kind: &str) -> Payload {
    Payload::new(kind, &json!({}))
}

/// A call whose answer, once its head has come, is left unread.
async fn post(wire: &Wire, path: &str, bytes: Vec<u8>) -> hyper::Response<hyper::body::Incoming> {
    let request = hyper::Request::post(format!("http://node{path}"));
    let body = Body::new(Full::new(bytes::Bytes::from(bytes)));
    wire.sender.clone().send_request(request.body(body).unwrap()).await.unwrap()
}

fn framed(message: &[u8]) -> Vec<u8> {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat()
}

#[tokio::test]
async fn only_a_client_that_names_its_abilities_is_told_the_servers() {
    let node = Node::alone(&[]).await;
    for (setup, is_told) in [
        (json!({"abilityTable": {}}), true),
        (json!({"abilityTable": null, "abilities": {"remoteAbility": {}}, "labels": null}), false),
    ] {
        let wire = node.wire().await;
        let mut pushes =
            wire.open_stream(Payload::new("ConnectionSetupRequest", &setup)).await.unwrap();
        wire.call(Sdk::listening(&[(&is_told.to_string(), None)])).await.unwrap().ok();
        node.publish(&is_told.to_string(), "1").await;

        let first = pushes.next().await.unwrap();
        if is_told {
            assert_eq!(first.kind, "SetupAckRequest");
            assert_has(
                &first.json,
                &json!({"abilityTable": {"fuzzyWatch": true, "supportPersistentInstanceByGrpc": true}, "headers": {}}),
            );
        } else {
            assert_eq!(first.kind, "ConfigChangeNotifyRequest");
        }
        let second = wire.open_stream(empty("ConnectionSetupRequest")).await.err().unwrap();
        assert_eq!(second.code(), Code::FailedPrecondition);
        wire.call(empty("HealthCheckRequest")).await.unwrap().ok();
    }
}

#[tokio::test]
async fn a_call_may_overtake_its_setup_but_cannot_do_without_one() {
    let node = Node::alone(&[]).await;
    let wire = node.wire().await;
    let query = || wire.call(Payload::new("ConfigQueryRequest", &named("a", json!({}))));
    let (health, read) = tokio::join!(wire.call(empty("HealthCheckRequest")), query());
    health.unwrap().assert_refused("ErrorResponse", 500, "has not been set up");
    read.unwrap().assert_refused("ErrorResponse", 301, "has not been set up");

    let (read, _pushes) =
        tokio::join!(biased; query(), wire.open_stream(empty("ConnectionSetupRequest")));
    read.unwrap().assert_refused("ConfigQueryResponse", 300, "not exist");
}

#[tokio::test]
async fn a_silent_client_is_probed_and_dropped_and_one_that_answers_stays() {
    let node = Node::alone(&["--client-timeout=9s"]).await;
    let (mut alive, mut dead, never_set_up) =
        (node.sdk().await, node.sdk().await, node.wire().await);
    dead.listen(&[("a", None)]).await;
    let answering = async {
        loop {
            let probe = alive.pushes.next().await.unwrap();
            assert_eq!(probe.kind, "ClientDetectionRequest");
            alive.pushes.ack(&probe);
        }
    };
    let dying = async {
        assert_eq!(dead.push().await.kind, "ClientDetectionRequest");
        assert!(dead.end().await.message().contains("silent"));
        let are_closed =
            || async { never_set_up.sender.is_closed() && dead.wire.sender.is_closed() };
        until("both sockets are closed", are_closed).await;
        // With a new client, since the node is closing the idle HTTP connection about now.
        let node = crate::harness::Client::new(node.address.clone());
        until("its key is forgotten", || async { node.grpc_counts().await == [1, 0] }).await;
        alive.wire.call(empty("HealthCheckRequest")).await.unwrap().ok();
    };
    tokio::select! {
        _ = answering => {}
        () = dying => {}
    }
}

#[tokio::test]
async fn a_wrong_message_gets_an_error_and_nobody_else_notices() {
    let node = Node::alone(&[]).await;
    let (mut bystander, client) = (node.sdk().await, node.sdk().await);
    bystander.listen(&[("a", None)]).await;

    let with_body = |bytes: &[u8]| {
        let mut payload = empty("ConfigPublishRequest");
        payload.body.value = bytes.into();
        payload
    };
    let mut long_headers = empty("HealthCheckRequest");
    long_headers.metadata.headers.insert("x".into(), "x".repeat(20_000));
    for (payload, code, cause) in [
        (empty("InstanceRequest"), 400, "serviceName"),
        (empty("LockOperationRequest"), 302, "LockOperationRequest is not supported"),
        (with_body(b"{\"dataId\": "), 502, "EOF while parsing"),
        (with_body(b"{\"dataId\": 7}"), 502, "expected a string"),
        (with_body(b"{\"content\": \"\xff\"}"), 502, "invalid unicode"),
        (with_body(&b"[".repeat(100_000)), 502, "malformed message"),
        (long_headers, 502, "its metadata is over"),
    ] {
        client.wire.call(payload).await.unwrap().assert_refused("ErrorResponse", code, cause);
    }

    for (path, bytes, code) in [
        (CALL, framed(b"\xff\xff not protobuf"), Code::Internal),
        (CALL, framed(b"cut short")[..8].to_vec(), Code::Internal),
        (CALL, framed(&vec![0; 33 << 20]), Code::ResourceExhausted),
        ("/RequestStream/requestStream", framed(b""), Code::Unimplemented),
    ] {
        let answer = post(&client.wire, path, bytes).await;
        assert_eq!(Status::from_header_map(answer.headers()).unwrap().code(), code);
    }

    let huge_setup = json!({"labels": {"x": "x".repeat(20_000)}});
    for (first, code) in [
        (empty("HealthCheckRequest"), Code::InvalidArgument),
        (Payload::new("ConnectionSetupRequest", &json!({"labels": 1})), Code::InvalidArgument),
        (Payload::new("ConnectionSetupRequest", &huge_setup), Code::OutOfRange),
    ] {
        let wire = node.wire().await;
        assert_eq!(wire.open_stream(first).await.unwrap().next().await.unwrap_err().code(), code);
    }

    client.publish("a", "1").await.ok();
    assert_eq!(bystander.change().await, "a");
    assert_eq!(node.grpc_counts().await, [2, 1]);
}

#[tokio::test]
async fn a_client_that_leaves_large_answers_unread_has_only_its_share_of_the_room() {
    let node = Node::alone(&[]).await;
    let (hoarder, other) = (node.sdk().await, node.sdk().await);
    other.publish("a", &"x".repeat(10 << 20)).await.ok();
    let query = Payload::new("ConfigQueryRequest", &named("a", json!({})));
    let mut unread = Vec::new();
    for _ in 0..20 {
        unread
            .push(post(&hoarder.wire, CALL, framed(&prost::Message::encode_to_vec(&query))).await);
    }
    hoarder.query("a").await.assert_refused("ErrorResponse", 503, "too many large answers");
    assert_eq!(other.get("a").await.unwrap().len(), 10 << 20);

    drop(unread);
    until("its room is free", || async { hoarder.query("a").await.json["success"] == true }).await;
}

#[tokio::test]
async fn connections_and_keys_count_against_the_nodes_limits() {
    let node = Node::alone(&["--max-connections=4", "--max-listeners=1"]).await;
    let (first, second) = (node.sdk().await, node.sdk().await);
    let names: Vec<_> = (0..10_000).map(|n| n.to_string()).collect();
    let keys: Vec<_> = names.iter().map(|name| (name.as_str(), None)).collect();
    for _ in 0..2 {
        assert!(first.listen(&keys).await.is_empty());
    }
    let refused = first.wire.call(Sdk::listening(&[("more", None)])).await.unwrap();
    refused.assert_refused("ConfigChangeBatchListenResponse", 400, "at most 10000 keys");
    let refused = second.wire.call(Sdk::listening(&[("a", None); 10_005])).await.unwrap();
    refused.assert_refused("ConfigChangeBatchListenResponse", 400, "at most 10000 keys");
    let refused = second.wire.call(Sdk::listening(&keys)).await.unwrap();
    refused.assert_refused("ConfigChangeBatchListenResponse", 503, "overloaded");

    let mut others = Vec::new();
    while let Ok(client) = in_time("an answer", Sdk::connect(&node, "", json!({}))).await {
        others.push(client);
        assert!(others.len() <= 2);
    }
    drop(first);
    until("there is room again", || async { Sdk::connect(&node, "", json!({})).await.is_ok() })
        .await;
    let listens =
        || async { second.wire.call(Sdk::listening(&keys)).await.unwrap().json["success"] == true };
    until("the keys are given back", listens).await;
}
