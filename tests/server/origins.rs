//! Requests that a browser makes for a page.

use reqwest::Method;

use crate::harness::{AUTH, Answer, CONFIGS, Client, Node};

const BROWSER: (&str, &str) = ("User-Agent", "Mozilla/5.0");

async fn publish(client: &Client, headers: &[(&str, &str)]) -> Answer {
    let add = |request: reqwest::RequestBuilder, &(name, value): &(&str, &str)| {
        request.header(name, value)
    };
    Answer::to(headers.iter().fold(client.publishing("a", "1"), add)).await
}

#[tokio::test]
async fn other_origins_get_no_access_with_auth_on_or_off() {
    for flags in [&AUTH[..], &[]] {
        let node = Node::alone(flags).await;
        let (client, own) = (node.as_admin().await, format!("http://{}", node.address));
        for headers in [
            &[("Origin", "https://other.example")][..],
            &[("Origin", "null")],
            &[("Origin", "http://127.0.0.1:1")],
            &[("Sec-Fetch-Site", "cross-site")],
            &[("Sec-Fetch-Site", "same-site")],
        ] {
            let answer = publish(&client, headers).await;
            answer.assert_refused(403, "--allowed-origins");
            assert_eq!(answer.header("Access-Control-Allow-Origin"), None);
        }
        assert_eq!(client.get("a").await, None);

        for headers in [
            &[("Origin", own.as_str()), BROWSER][..],
            &[("Sec-Fetch-Site", "none"), BROWSER],
            &[("Origin", "https://proxy.example"), ("Sec-Fetch-Site", "same-origin")],
            &[("Host", "alias")],
        ] {
            publish(&client, headers).await.ok();
        }
        // A page whose own name has come to mean 127.0.0.1. A login keeps it out anyway.
        let rebound = Answer::to(
            node.reading("a").header("Host", "other.example").header(BROWSER.0, BROWSER.1),
        );
        assert_eq!(rebound.await.status, 403);
    }
}

#[tokio::test]
async fn an_allowed_origin_gets_cors_and_still_has_to_log_in() {
    let node =
        Node::alone(&[AUTH[0], AUTH[1], "--allowed-origins= HTTPS://Tools.Example:443/ ,http://b"])
            .await;
    let from = [("Origin", "https://tools.example"), ("Sec-Fetch-Site", "cross-site")];
    let preflight = node.request(Method::OPTIONS, CONFIGS).header(from[0].0, from[0].1);
    let preflight = preflight.header("Access-Control-Request-Method", "POST");
    let answer =
        Answer::to(preflight.header("Access-Control-Request-Headers", "authorization")).await;
    assert_eq!(answer.header("Access-Control-Allow-Headers"), Some("authorization"));

    publish(&node, &from).await.assert_refused(403, "needs a login");
    let answer = publish(&node.as_admin().await, &from).await;
    assert_eq!(answer.header("Access-Control-Allow-Origin"), Some("https://tools.example"));
    answer.ok();
    publish(&node, &[("Origin", "https://tools.example.net")])
        .await
        .assert_refused(403, "another origin");
}
