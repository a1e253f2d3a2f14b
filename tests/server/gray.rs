//! Betas and tags. Clients get their addresses from `X-Forwarded-For`, which loopback may set.

use serde_json::json;
use tokio::task::JoinHandle;

use crate::harness::{Answer, Client, Cluster, Node, assert_has, entry, in_time, md5};

const STOP_BETA: &str = "DELETE /v1/cs/configs?beta=true&dataId=a&group=G";
const SHOW_BETA: &str = "GET /v1/cs/configs?beta=true&dataId=a&group=G";

async fn read_as(node: &Client, address: &str, header_tag: &str, tag: &str) -> Answer {
    let request = node.reading("a").header("X-Forwarded-For", address);
    Answer::to(request.header("Vipserver-Tag", header_tag).query(&[("tag", tag)])).await
}

/// Behaves as the official clients do, and holds a poll between steps.
struct Listener {
    node: Client,
    address: &'static str,
    tag: &'static str,
    content: Option<String>,
    poll: Option<JoinHandle<Answer>>,
}

impl Listener {
    async fn read_and_poll(&mut self) {
        let answer = read_as(&self.node, self.address, self.tag, "").await;
        self.content = (answer.status != 404).then(|| answer.ok());
        let poll = self.node.polling(&entry("a", self.content.as_deref()));
        let poll = poll.header("X-Forwarded-For", self.address).header("Vipserver-Tag", self.tag);
        self.poll = Some(self.node.hold_request(poll).await);
    }
}

/// Those whose content is to change must be woken, and the others must still be held.
async fn expect(listeners: &mut [Listener], contents: [Option<&str>; 3]) {
    for (listener, content) in listeners.iter_mut().zip(contents) {
        if listener.content.as_deref() == content {
            // The read passes the barrier, so the node has applied the change by the count.
            read_as(&listener.node, listener.address, listener.tag, "").await;
            assert_eq!(listener.node.listeners().await, 1, "{} was woken", listener.address);
            assert!(!listener.poll.as_ref().unwrap().is_finished());
        } else {
            let answer = in_time("the poll ends", listener.poll.take().unwrap()).await.unwrap();
            assert_eq!(answer.ok(), "a%02G%01\n");
            listener.read_and_poll().await;
            assert_eq!(listener.content.as_deref(), content, "{}", listener.address);
        }
    }
}

#[tokio::test]
async fn each_step_of_a_gray_release_wakes_exactly_those_whose_content_changes() {
    let cluster = Cluster::start(&[]).await;
    let node = &cluster[0];
    node.publish("a", "main").await;
    let mut listeners = Vec::new();
    let clients = [("192.0.2.1", ""), ("2001:db8::2", ""), ("192.0.2.3", "blue")];
    for (node, (address, tag)) in cluster.clients().into_iter().zip(clients) {
        let mut listener = Listener { node, address, tag, content: None, poll: None };
        listener.read_and_poll().await;
        listeners.push(listener);
    }
    let [main, beta, blue, next] = ["main", "beta", "blue", "next"].map(Some);

    node.publish_beta("a", "main", "192.0.2.1").await;
    expect(&mut listeners, [main, main, main]).await;
    node.publish_beta("a", "beta", "192.0.2.1").await;
    expect(&mut listeners, [beta, main, main]).await;
    node.publish_beta("a", "beta", "192.0.2.1, 2001:DB8:0::2").await;
    expect(&mut listeners, [beta, beta, main]).await;
    node.publish_with("a", "blue", &[("tag", "blue")]).await;
    expect(&mut listeners, [beta, beta, blue]).await;
    node.publish_beta("a", "beta", "2001:db8::2,192.0.2.3").await;
    expect(&mut listeners, [main, beta, beta]).await;
    node.publish("a", "next").await;
    expect(&mut listeners, [next, beta, beta]).await;
    node.ask(STOP_BETA, &[]).await.ok();
    expect(&mut listeners, [next, next, blue]).await;
    node.publish("a", "main").await;
    expect(&mut listeners, [main, main, blue]).await;
    Answer::to(node.deleting("a").query(&[("tag", "blue")])).await.ok();
    expect(&mut listeners, [main, main, main]).await;

    node.publish_beta("a", "beta", "192.0.2.1").await;
    expect(&mut listeners, [beta, main, main]).await;
    node.delete("a").await;
    expect(&mut listeners, [None, None, None]).await;
    node.publish_beta("a", "beta", "192.0.2.1").await;
    expect(&mut listeners, [beta, None, None]).await;
}

#[tokio::test]
async fn a_read_gets_the_first_variant_that_applies_also_after_a_restart() {
    let mut node = Node::alone(&[]).await;
    node.publish_with("a", "beta", &[("betaIps", "192.0.2.1")]).await;
    node.publish_with("a", "main", &[("type", "yaml")]).await;
    node.publish_with("a", "blue", &[("tag", "blue")]).await;
    node.publish_with("a", "绿", &[("tag", "绿")]).await;
    node.stop().await;
    node.start();
    node.wait_until_ready().await;

    for (address, header_tag, tag, content, shown_tag) in [
        ("192.0.2.1", "blue", "绿", "beta", None),
        ("192.0.2.2", "blue", "绿", "绿", Some("%E7%BB%BF")),
        ("192.0.2.2", "blue", "", "blue", Some("blue")),
        ("192.0.2.2", "red", "", "main", None),
        ("192.0.2.2", "not a tag", "", "main", None),
    ] {
        let answer = read_as(&node, address, header_tag, tag).await;
        assert_eq!(answer.header("Content-MD5"), Some(md5(content).as_str()));
        assert_eq!(answer.header("Config-Type"), Some("yaml"));
        assert_eq!(answer.header("isBeta"), (content == "beta").then_some("true"));
        assert_eq!(answer.header("Vipserver-Tag"), shown_tag);
        assert_eq!(answer.ok(), content);
    }
    assert_eq!(read_as(&node, "192.0.2.2", "blue", "red").await.status, 404);
    assert_eq!(node.show_all("a").await["content"], "main");

    let shown = node.ask(SHOW_BETA, &[]).await.json();
    assert_has(&shown["data"], &json!({"content": "beta", "betaIps": "192.0.2.1", "tenant": ""}));
    for _ in 0..2 {
        let stopped = node.ask(STOP_BETA, &[]).await.json();
        assert_eq!(stopped, json!({"code": 200, "message": "stop beta ok", "data": true}));
    }
    assert_eq!(node.ask(SHOW_BETA, &[]).await.json()["data"], json!(null));
    assert_eq!(read_as(&node, "192.0.2.1", "", "").await.ok(), "main");
}

#[tokio::test]
async fn variants_have_their_own_md5_and_a_limit() {
    let node = Node::alone(&[]).await;
    node.publish("a", "main").await;
    node.publish_beta("a", "beta", "192.0.2.1").await;
    let swap = |from| {
        node.publishing("a", "new").header("betaIps", "192.0.2.1").header("casMd5", md5(from))
    };
    Answer::to(swap("main")).await.assert_refused(500, "Cas publish fail");

    for tag in 1..10 {
        node.publish_with("a", "tagged", &[("tag", &tag.to_string())]).await;
    }
    let one_more = node.publishing("a", "tagged").query(&[("tag", "10")]);
    Answer::to(one_more).await.assert_refused(400, "10 gray variants");
    Answer::to(swap("beta")).await.ok();
    node.publish("a", "still possible").await;
}
