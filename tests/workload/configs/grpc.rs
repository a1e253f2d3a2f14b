//! The clients that speak gRPC. They share the history with those that use HTTP.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::json;
use tokio::time::sleep;

use super::{Shared, role};
use crate::harness::wire::{Message, Payload};
use crate::harness::{Sdk, md5, named};
use crate::pace::{KEYS, PAUSE, think};
use crate::workload::model::{Action, Value, Write};
use crate::workload::requests::{TESTER, name, with_login};

/// The node has gone or refuses, and the client connects anew.
struct Lost;

impl From<tonic::Status> for Lost {
    fn from(_: tonic::Status) -> Self {
        Self
    }
}

impl Shared {
    pub(super) async fn work_over_grpc(self: Arc<Self>, home: usize, mut random: StdRng) {
        while self.work_until_lost(home, &mut random).await.is_err() {
            sleep(PAUSE).await;
        }
    }

    async fn work_until_lost(&self, home: usize, random: &mut StdRng) -> Result<(), Lost> {
        let (mut client, mut last_seen) = (None, [0; KEYS]);
        while !self.stop_writing.is_cancelled() {
            let client = match &client {
                Some(client) => client,
                None => client.insert(Sdk::connect(&self.nodes[home], "", json!({})).await?),
            };
            let key = random.random_range(0..KEYS);
            let write = |kind| self.write_over_grpc(client, key, kind);
            match random.random_range(0..100) {
                0..55 => last_seen[key] = self.query(client, key, false).await?.unwrap_or(0),
                55..70 => write(Write::Publish).await?,
                70..95 => write(Write::Swap { from: last_seen[key] }).await?,
                _ => write(Write::StartBeta).await?,
            }
            think(Duration::ZERO).await;
        }
        Ok(())
    }

    pub(super) async fn listen_over_grpc(self: Arc<Self>, listener: usize, mut random: StdRng) {
        loop {
            let Err(Lost) =
                self.listen_until_lost(listener, random.random_range(0..self.nodes.len())).await;
            sleep(PAUSE).await;
        }
    }

    /// Listens once for each connection, and from then on relies on the pushes alone.
    async fn listen_until_lost(&self, listener: usize, node: usize) -> Result<Infallible, Lost> {
        let (key, is_tester) = role(listener);
        let address = if is_tester { TESTER } else { "" };
        let mut client = Sdk::connect(&self.nodes[node], address, json!({})).await?;
        let held = self.held.lock()[listener];
        let listen = Sdk::listening(&[(&name(key), held.map(|it| it.to_string()).as_deref())]);
        let answer = succeeded(self.call(&client, listen).await?)?;
        if answer.json["changedConfigs"] != json!([]) {
            self.take_in(listener, self.query(&client, key, is_tester).await?, true);
        }
        loop {
            let push = client.pushes.next().await?;
            client.pushes.ack(&push);
            match push.kind.as_str() {
                // The read for one push may already have found what the next is about.
                "ConfigChangeNotifyRequest" => {
                    self.take_in(listener, self.query(&client, key, is_tester).await?, false);
                }
                "ConnectResetRequest" => return Err(Lost),
                other => assert_eq!(other, "ClientDetectionRequest"),
            }
        }
    }

    async fn call(&self, client: &Sdk, payload: Payload) -> Result<Message, tonic::Status> {
        client.wire.call(with_login(&self.nodes[0], payload)).await
    }

    async fn query(&self, client: &Sdk, key: usize, by_tester: bool) -> Result<Value, Lost> {
        let (called, query) = (self.now(), named(&name(key), json!({})));
        let answer = self.call(client, Payload::new("ConfigQueryRequest", &query)).await?;
        let seen = match answer.kind == "ConfigQueryResponse" && answer.json["errorCode"] == 300 {
            true => None,
            false => Some(succeeded(answer)?.json["content"].as_str().unwrap().parse().unwrap()),
        };
        self.note(called, self.now(), key, Action::Read { by_tester, seen });
        self.record.lock().over_grpc += 1;
        Ok(seen)
    }

    /// No deletes, since over gRPC they have no author, by which the history is checked.
    async fn write_over_grpc(&self, client: &Sdk, key: usize, kind: Write) -> Result<(), Lost> {
        let number = self.next_value.fetch_add(1, Relaxed);
        let beta = matches!(kind, Write::StartBeta).then_some(TESTER);
        let publish = json!({
            "content": number.to_string(),
            "casMd5": if let Write::Swap { from } = kind { md5(&from.to_string()) } else { "".into() },
            "additionMap": {"src_user": number.to_string(), "betaIps": beta},
        });
        let (called, action) = (self.now(), |won| Action::Write { number, kind, won });
        let publish = Payload::new("ConfigPublishRequest", &named(&name(key), publish));
        let result = self.call(client, publish).await;
        let says = |words| result.as_ref().is_ok_and(|it| it.json.to_string().contains(words));
        if says("\"success\":true") || says("Cas publish fail") {
            self.note(called, self.now(), key, action(Some(says("\"success\":true"))));
            self.record.lock().over_grpc += 1;
            return Ok(());
        }
        if result.is_err() || says("the outcome is unknown") {
            self.note(called, i64::MAX, key, action(None));
            return Err(Lost);
        }
        succeeded(result?).map(drop)
    }
}

/// A node that is alive has two ways to refuse, and both promise that nothing has happened.
fn succeeded(answer: Message) -> Result<Message, Lost> {
    match answer.json["errorCode"].as_u64() {
        Some(0) => Ok(answer),
        Some(301 | 503) => Err(Lost),
        _ => panic!("{answer:?}"),
    }
}
