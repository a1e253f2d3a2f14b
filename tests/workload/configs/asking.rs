//! Requests of clients that go to any node, and do not wait for one that is stuck.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::Shared;
use crate::harness::wire::{Message, Payload};
use crate::harness::{Answer, Client, Sdk};
use crate::pace::PAUSE;
use crate::workload::requests::with_login;

/// A node that is frozen holds a request for as long as that lasts.
pub const PATIENCE: Duration = Duration::from_secs(3);

/// `None` if a fault got in the way.
pub async fn answer_to(request: RequestBuilder) -> Option<Answer> {
    let answer = Answer::try_to(request.timeout(PATIENCE)).await.ok().filter(|it| it.status != 503);
    if answer.is_none() {
        sleep(PAUSE).await;
    }
    answer
}

/// Likewise, on a new gRPC connection that claims to be at `address`.
pub async fn call_from(address: &str, node: &Client, payload: Payload) -> Option<Message> {
    let call = async {
        let client = Sdk::connect(node, address, json!({})).await.ok()?;
        client.wire.call(with_login(node, payload)).await.ok()
    };
    let answer = timeout(PATIENCE, call).await.ok()??;
    let is_fault = matches!(answer.json["errorCode"].as_u64(), Some(301 | 503))
        || answer.json.to_string().contains("the outcome is unknown");
    (!is_fault).then_some(answer)
}

impl Shared {
    pub(super) fn any_node(&self, random: &mut StdRng) -> &Client {
        self.nodes.choose(random).unwrap()
    }

    /// Repeats it with an idempotency key until it has an answer, which must be a success.
    pub(super) async fn post(&self, path: &str, body: &Value, random: &mut StdRng) -> Value {
        let key = format!("post{}", self.next_value.fetch_add(1, Relaxed));
        loop {
            let request = self.any_node(random).posting(path, body).header("Idempotency-Key", &key);
            if let Some(answer) = answer_to(request).await {
                return answer.json();
            }
        }
    }

    /// Likewise. `path` is under `/quorate/v1/`.
    pub(super) async fn look(&self, path: &str, random: &mut StdRng) -> Value {
        let path = format!("/quorate/v1/{path}");
        loop {
            let request = self.any_node(random).request(Method::GET, &path);
            if let Some(answer) = answer_to(request).await {
                return answer.json();
            }
        }
    }
}
