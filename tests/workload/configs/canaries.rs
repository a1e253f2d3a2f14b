//! Canaries that widen and are promoted, one generation after another, and their readers.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::Shared;
use super::asking::{answer_to, call_from};
use crate::harness::wire::Payload;
use crate::harness::{Client, GIVE_UP, named, put};
use crate::workload::change_control::Read;

const BY_HAND: &str = "widened-by-hand";
const STAGED: &str = "widened-by-rollout";
pub const CANARY_CONFIGS: [&str; 2] = [BY_HAND, STAGED];

const STEP_TIME: Duration = Duration::from_millis(400);
const READ_INTERVAL: Duration = Duration::from_millis(50);

/// Short, so that a reader goes on with the other nodes during a fault.
const READ_PATIENCE: Duration = Duration::from_millis(500);

/// A reader takes turns among a few addresses, so that each reads on both sides of a step, and then
/// moves on to others.
const ADDRESSES_AT_ONCE: u8 = 4;
const TURNS: u8 = 6;

impl Shared {
    pub(super) async fn run_canaries(self: Arc<Self>, config: &'static str, mut random: StdRng) {
        self.post("releases", &json!({"changes": [put(config, "1")]}), &mut random).await;
        let mut generation = 1_u64;
        while !self.stop_writing.is_cancelled() {
            generation += 1;
            let change = put(config, &generation.to_string());
            match config {
                BY_HAND => self.widen_by_hand(change, &mut random).await,
                _ => self.roll_out(change, &mut random).await,
            }
            self.record.lock().canaries += 1;
        }
    }

    async fn widen_by_hand(&self, mut change: Value, random: &mut StdRng) {
        for percent in [20, 45, 70] {
            change["gray"] = json!({"percent": percent});
            self.post("releases", &json!({"changes": [change]}), random).await;
            sleep(STEP_TIME).await;
        }
        self.post("config/promote", &json!({"group": "G", "dataId": BY_HAND}), random).await;
    }

    /// It has no check, and its clients have no instances, so no fault is a reason to roll back.
    async fn roll_out(&self, change: Value, random: &mut StdRng) {
        let steps = [25, 60, 100].map(|percent| json!({"percent": percent, "bake": "1s"}));
        let release = json!({"changes": [change], "rollout": {"steps": steps}});
        let started = self.post("releases", &release, random).await;
        let path = format!("rollouts/{}", started["rollout"]);
        let mut last_fault = Instant::now();
        loop {
            sleep(STEP_TIME).await;
            let rollout = self.look(&path, random).await;
            if rollout["state"] == "completed" {
                return;
            }
            if !self.stop_writing.is_cancelled() {
                last_fault = Instant::now();
            }
            assert_eq!(rollout["state"], "running", "VIOLATION: a rollout has stopped: {rollout}");
            assert!(last_fault.elapsed() < GIVE_UP, "VIOLATION: a rollout is stuck: {rollout}");
        }
    }

    pub(super) async fn read_canaries(self: Arc<Self>, config: &'static str, mut random: StdRng) {
        loop {
            let first_host: u8 = random.random_range(1..250);
            for turn in 0..ADDRESSES_AT_ONCE * TURNS {
                let address = Ipv4Addr::new(203, 0, 113, first_host + turn % ADDRESSES_AT_ONCE);
                let node = random.random_range(0..self.nodes.len());
                let reading = read(&self.nodes[node], config, address, random.random_ratio(1, 8));
                if let Ok(Some(generation)) = timeout(READ_PATIENCE, reading).await {
                    let got = Read { config, address, node, generation };
                    self.record.lock().change_control.reads.push(got);
                }
                sleep(READ_INTERVAL).await;
            }
        }
    }
}

/// The generation, which is 0 if there is no config.
async fn read(node: &Client, config: &str, address: Ipv4Addr, over_grpc: bool) -> Option<u64> {
    let address = address.to_string();
    let content = if over_grpc {
        let query = Payload::new("ConfigQueryRequest", &named(config, json!({})));
        let answer = call_from(&address, node, query).await?;
        let exists = answer.json["errorCode"] != 300;
        exists.then(|| answer.ok()["content"].as_str().unwrap().to_owned())
    } else {
        let answer = answer_to(node.reading(config).header("X-Forwarded-For", &address)).await?;
        (answer.status != 404).then(|| answer.ok())
    };
    Some(content.map_or(0, |content| content.parse().unwrap()))
}
