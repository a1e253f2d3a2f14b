//! An admin who tries to change the guarded config without a review, in one way after another.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Shared;
use super::asking::{answer_to, call_from};
use super::reviews::{CONFIG, NAMESPACE};
use crate::harness::wire::Payload;
use crate::harness::{Client, named, put, remove};
use crate::pace::think;
use crate::workload::requests::TESTER;
use rand::RngExt;
use rand::rngs::StdRng;
use reqwest::RequestBuilder;
use serde_json::json;

const INTERVAL: Duration = Duration::from_millis(150);

/// In every refusal, so that a request that is merely malformed does not pass for one.
const REASON: &str = "review";

impl Shared {
    /// What becomes of a write without an answer shows in the config's history.
    pub(super) async fn trespass(self: Arc<Self>, mut random: StdRng) {
        while !self.stop_writing.is_cancelled() {
            let content = format!("smuggled {}", self.next_value.fetch_add(1, Relaxed));
            let node = self.any_node(&mut random);
            let way: u8 = random.random_range(0..10);
            let words = match way {
                0 => over_grpc(node, "ConfigPublishRequest", &content).await,
                1 => over_grpc(node, "ConfigRemoveRequest", &content).await,
                _ => answer_to(over_http(node, way, &content)).await.map(|answer| answer.body),
            };
            if let Some(words) = words.filter(|words| !words.contains(REASON)) {
                self.violation(format!("a write of kind {way} needed no review: {words}"));
            }
            think(INTERVAL).await;
        }
    }
}

async fn over_grpc(node: &Client, kind: &str, content: &str) -> Option<String> {
    let fields = named(CONFIG, json!({"tenant": NAMESPACE, "content": content}));
    let answer = call_from("", node, Payload::new(kind, &fields)).await?;
    Some(answer.json.to_string())
}

fn over_http(node: &Client, way: u8, content: &str) -> RequestBuilder {
    let tenant = [("tenant", NAMESPACE)];
    let publish = node.publishing(CONFIG, content).query(&tenant);
    let mut release = json!({"namespace": NAMESPACE, "changes": [put(CONFIG, content)]});
    match way {
        2 => return publish,
        3 => return publish.header("betaIps", TESTER),
        4 => return publish.query(&[("tag", "blue")]),
        5 => return node.deleting(CONFIG).query(&tenant),
        6 => release["changes"][0] = remove(CONFIG),
        7 => release["changes"][0]["gray"] = json!({"percent": 100}),
        8 => release["rollout"] = json!({"steps": [{"percent": 100, "bake": "1s"}]}),
        _ => {}
    }
    node.posting("releases", &release)
}
