//! Releases of several keys, and every way in which half of one could show.
//!
//! Each release gives all keys its own number. One client makes them one after another, and repeats each
//! with its idempotency key until it has an answer. So the numbers only grow, and none may be skipped or
//! applied twice.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use futures::StreamExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use reqwest::{Body, Method};
use serde_json::{Value, json};
use sse_stream::SseStream;
use tokio::time::{sleep, timeout};

use super::Shared;
use super::asking::{PATIENCE, answer_to};
use crate::harness::{Answer, entry, md5, put, transport};
use crate::pace::{PAUSE, think};

const KEYS: [&str; 3] = ["part0", "part1", "part2"];

fn content(number: u64) -> Option<String> {
    (number > 0).then(|| number.to_string())
}

/// The answer if it is a success. The only refusal allowed is 503.
async fn ask(request: reqwest::RequestBuilder) -> Option<Answer> {
    let answer = answer_to(request).await?;
    assert!([200, 404].contains(&answer.status), "{answer:?}");
    Some(answer)
}

impl Shared {
    pub(super) async fn make_releases(self: Arc<Self>, mut random: StdRng) {
        while !self.stop_writing.is_cancelled() {
            let number = self.released.load(SeqCst) + 1;
            let mut changes = KEYS.map(|key| put(key, &number.to_string()));
            changes[0]["ifMd5"] = content(number - 1).map(|it| md5(&it)).unwrap_or_default().into();
            let request = self
                .nodes
                .choose(&mut random)
                .unwrap()
                .posting("releases", &json!({ "changes": changes }));
            if ask(request.header("Idempotency-Key", number)).await.is_some() {
                self.released.store(number, SeqCst);
                think(PAUSE).await;
            }
        }
    }

    /// Once a read has seen a part of a release, no later read of any part may be older.
    pub(super) async fn read_releases(self: Arc<Self>, mut random: StdRng) {
        let mut seen = 0;
        while !self.stop_writing.is_cancelled() {
            let (node, key) =
                (self.nodes.choose(&mut random).unwrap(), KEYS.choose(&mut random).unwrap());
            let least = seen.max(self.released.load(SeqCst));
            let Some(answer) = ask(node.reading(key)).await else { continue };
            seen = if answer.status == 200 { answer.body.parse().unwrap() } else { 0 };
            if seen < least {
                self.violation(format!(
                    "{key} was read as of release {seen}, after release {least}"
                ));
            }
            think(PAUSE / 10).await;
        }
    }

    /// A poll on all keys, with the MD5s of one release, is woken for all or none.
    pub(super) async fn poll_releases(self: Arc<Self>, mut random: StdRng) {
        while !self.stop_writing.is_cancelled() {
            let held = content(self.released.load(SeqCst));
            let entries = KEYS.map(|key| entry(key, held.as_deref())).concat();
            let Some(answer) = ask(self.nodes.choose(&mut random).unwrap().polling(&entries)).await
            else {
                continue;
            };
            if !KEYS.iter().all(|key| answer.body.contains(key)) {
                self.violation(format!("a poll was woken for half a release: {}", answer.body));
            }
            sleep(PAUSE).await;
        }
    }

    /// Resumes on one node after another.
    pub(super) async fn watch_releases(self: Arc<Self>, mut random: StdRng) {
        let mut after = "0".to_owned();
        loop {
            let request = self
                .nodes
                .choose(&mut random)
                .unwrap()
                .request(Method::GET, "/quorate/v1/watch?dataId=part*");
            let response =
                timeout(PATIENCE, transport::send(request.header("Last-Event-ID", &after))).await;
            let Ok(Ok(response)) = response else {
                sleep(PAUSE).await;
                continue;
            };
            assert!(
                [200, 503].contains(&response.status().as_u16()),
                "{:?}",
                response.text().await
            );
            let mut events = SseStream::new(Body::from(response));
            while let Ok(Some(Ok(event))) = timeout(PATIENCE, events.next()).await {
                if event.event.as_deref() == Some("release") {
                    self.take_in_release(&serde_json::from_str(&event.data.unwrap()).unwrap());
                }
                after = event.id.unwrap_or(after);
            }
            sleep(PAUSE).await;
        }
    }

    /// The history may have forgotten an MD5 by now.
    fn take_in_release(&self, release: &Value) {
        let number = self.watched.fetch_add(1, SeqCst) + 1;
        let changes = release["changes"].as_array().unwrap();
        let is_right = |it: &Value| it["md5"].is_null() || it["md5"] == md5(&number.to_string());
        if changes.len() != KEYS.len() || !changes.iter().all(is_right) {
            self.violation(format!("a watch got this for release {number}: {release}"));
        }
    }
}
