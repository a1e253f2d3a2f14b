//! TLS for clients. `official_clients` has it on the gRPC port.

use std::fs;

use serde_json::json;

use crate::harness::{Answer, Authority, Client, Node, Sdk, entry, in_time, until};

fn node_with(authority: &Authority, more: &[&str]) -> Node {
    let mut node = Node::new(more);
    node.flags.extend(authority.flags());
    node
}

async fn started(node: &mut Node, builder: reqwest::ClientBuilder) -> Client {
    node.start();
    let client = node.over_tls(builder);
    client.wait_until_ready().await;
    client
}

#[tokio::test]
async fn both_ports_demand_it_unless_it_is_optional() {
    let authority = Authority::new("ours");
    let mut node = node_with(&authority, &[]);
    let client = started(&mut node, authority.trusted()).await;
    client.publish("a", "1").await;
    let old = node.over_tls(authority.trusted().tls_version_max(reqwest::tls::Version::TLS_1_2));
    assert_eq!(old.get("a").await.unwrap(), "1");
    Answer::to(node.reading("a")).await.assert_refused(400, "use https");
    assert!(Sdk::connect(&node, "", json!({})).await.is_err());

    let server = format!("--server=https://{}", node.address);
    crate::harness::quorate(&["status", &server, "--ca-cert", &authority.path("ca.pem")])
        .await
        .ok();
    node.command(&["status"]).await.failed("use https");

    node.stop().await;
    node.flags.push("--tls-optional".into());
    assert_eq!(started(&mut node, authority.trusted()).await.get("a").await.unwrap(), "1");
    assert_eq!(
        [node.get("a").await.unwrap(), node.sdk().await.get("a").await.unwrap()],
        ["1", "1"]
    );
}

#[tokio::test]
async fn with_a_client_authority_only_its_certificates_get_in() {
    let (ours, other) = (Authority::new("ours"), Authority::new("other"));
    let holding = |authority: &Authority| {
        let pem = authority.issue("client").map(|path| fs::read(path).unwrap()).concat();
        ours.trusted().identity(reqwest::Identity::from_pem(&pem).unwrap())
    };
    let mut node = node_with(&ours, &["--tls-client-ca", &ours.path("ca.pem")]);
    started(&mut node, holding(&ours)).await.publish("a", "1").await;
    for stranger in [ours.trusted(), holding(&other)] {
        assert!(node.over_tls(stranger).reading("a").send().await.is_err());
    }

    let [ca, certificate, key] = ["ca.pem", "client.pem", "client.key"].map(|file| ours.path(file));
    let server = format!("--server=https://{}", node.address);
    let words =
        ["verify", &server, "--ca-cert", &ca, "--client-cert", &certificate, "--client-key", &key];
    crate::harness::quorate(&words).await.ok();
}

#[tokio::test]
async fn a_new_certificate_is_taken_up_once_its_key_is_there_and_ends_no_connection() {
    let (old, new) = (Authority::new("old"), Authority::new("new"));
    let mut node = node_with(&old, &[]);
    let client = started(&mut node, old.trusted()).await;
    let poll = client.hold(&entry("a", None)).await;

    let [certificate, key] = new.issue("server").map(|path| fs::read_to_string(path).unwrap());
    // As a Windows editor saves it.
    let saved = |text: &str| format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    fs::write(old.path("server.pem"), saved(&certificate)).unwrap();
    node.wait_for_log("keeping the old TLS certificate").await;
    assert_eq!(node.over_tls(old.trusted()).metric("quorate_tls_reload_failing").await, 1.0);

    fs::write(old.path("server.key"), saved(&key)).unwrap();
    node.wait_for_log("reloaded the TLS certificate").await;
    let renewed = node.over_tls(new.trusted());
    renewed.publish("a", "1").await;
    assert_eq!(in_time("the change", poll).await.unwrap().ok(), "a%02G%01\n");
    assert!(node.over_tls(old.trusted()).reading("a").send().await.is_err());
    until("the alarm is off", || async {
        renewed.metric("quorate_tls_reload_failing").await == 0.0
    })
    .await;
}

#[tokio::test]
async fn files_that_are_wrong_are_named_at_the_start() {
    let authority = Authority::new("ours");
    let ([certificate, key], [_, other_key]) = (authority.issue("a"), authority.issue("b"));
    for (given, cause) in [
        ([&certificate, &other_key], "must be the key of the first certificate"),
        ([&key, &key], "holds no certificate"),
        ([&certificate, &certificate], "holds no private key"),
    ] {
        let mut node = Node::new(&["--tls-cert", given[0], "--tls-key", given[1]]);
        node.start();
        assert!(!node.exit().await.success());
        assert!(node.log().contains(cause), "{}", node.log());
    }
}
