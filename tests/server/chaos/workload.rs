//! The clients of a chaos run, and their record of what they were told.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use porcupine_rs::Operation;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use reqwest::RequestBuilder;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::model::{Action, Configs, Value};
use crate::harness::{Answer, Client, Cluster, entry, md5, until};

const KEYS: usize = 4;
const WORKERS: usize = 6;
const LISTENERS_PER_KEY: usize = 2;

/// After a failure, so that clients do not starve the nodes that are starting.
const PAUSE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Record {
    pub history: Vec<Operation<Configs>>,
    /// Keys that were published once, each with its own name as its content.
    pub acknowledged: Vec<String>,
    pub false_wake_ups: usize,
}

pub struct Workload {
    shared: Arc<Shared>,
    workers: JoinSet<()>,
    listeners: JoinSet<()>,
}

struct Shared {
    nodes: Vec<Client>,
    consistency: &'static str,
    start: Instant,
    record: Mutex<Record>,
    /// What each listener holds. Listener `n` listens to key `n % KEYS`.
    held: Mutex<[Value; KEYS * LISTENERS_PER_KEY]>,
    next_value: AtomicU64,
    writes: AtomicU64,
    read_answers: AtomicU64,
    stop_writing: CancellationToken,
}

impl Workload {
    pub fn start(nodes: Vec<Client>, consistency: &'static str, seed: u64) -> Self {
        let shared = Arc::new(Shared {
            nodes,
            consistency,
            start: Instant::now(),
            record: Mutex::default(),
            held: Mutex::default(),
            next_value: AtomicU64::new(1),
            writes: AtomicU64::new(0),
            read_answers: AtomicU64::new(0),
            stop_writing: CancellationToken::new(),
        });
        let mut seeds = StdRng::seed_from_u64(seed);
        let mut random = || StdRng::seed_from_u64(seeds.random());
        let workers = (0..WORKERS).map(|_| shared.clone().work(random())).collect();
        let listeners =
            (0..KEYS * LISTENERS_PER_KEY).map(|n| shared.clone().listen(n, random())).collect();
        Self { shared, workers, listeners }
    }

    pub async fn wait_for_writes(&self, count: u64) {
        let goal = self.shared.writes.load(Relaxed) + count;
        until("writes go through", || async { self.shared.writes.load(Relaxed) >= goal }).await;
    }

    /// How many reads have had an answer of any kind.
    pub fn read_answers(&self) -> u64 {
        self.shared.read_answers.load(Relaxed)
    }

    pub async fn assert_listeners_converge(&mut self, cluster: &Cluster) {
        self.stop_workers().await;
        for key in 0..KEYS {
            let last = cluster[key % 3].get(&name(key)).await.map(|text| text.parse().unwrap());
            until(&format!("the listeners of {} hold {last:?}", name(key)), || async {
                self.shared.held.lock().iter().skip(key).step_by(KEYS).all(|held| *held == last)
            })
            .await;
        }
    }

    pub async fn finish(mut self) -> Record {
        self.stop_workers().await;
        assert!(self.listeners.try_join_next().is_none(), "a listener has failed");
        self.listeners.shutdown().await;
        std::mem::take(&mut self.shared.record.lock())
    }

    /// Between operations, so that each one that was begun is in the record.
    async fn stop_workers(&mut self) {
        self.shared.stop_writing.cancel();
        std::mem::take(&mut self.workers).join_all().await;
    }
}

fn name(key: usize) -> String {
    format!("key{key}")
}

impl Shared {
    async fn work(self: Arc<Self>, mut random: StdRng) {
        let mut last_seen = [0; KEYS];
        while !self.stop_writing.is_cancelled() {
            let node = self.nodes.choose(&mut random).unwrap();
            let key = random.random_range(0..KEYS);
            let to = self.next_value.fetch_add(1, Relaxed);
            let publish = || node.publishing(&name(key), &to.to_string());
            match random.random_range(0..100) {
                0..40 => {
                    last_seen[key] = self.read(node, key).await.flatten().unwrap_or_default();
                }
                40..60 => self.write(key, publish(), |_| Action::Write(Some(to))).await,
                60..85 => {
                    let from = last_seen[key];
                    let request = publish().header("casMd5", md5(&from.to_string()));
                    self.write(key, request, |won| Action::Swap { from, to, won }).await;
                    last_seen[key] = to;
                }
                85..88 => self.write(key, node.deleting(&name(key)), |_| Action::Write(None)).await,
                _ => self.publish_once(node, format!("lone{to}")).await,
            }
        }
    }

    /// As the official clients do it: poll, and read what the answer names.
    async fn listen(self: Arc<Self>, listener: usize, mut random: StdRng) {
        let key = listener % KEYS;
        loop {
            let node = self.nodes.choose(&mut random).unwrap();
            let held = self.held.lock()[listener];
            let entry = entry(&name(key), held.map(|value| value.to_string()).as_deref());
            match Answer::try_to(node.polling(&entry)).await {
                Ok(answer) if answer.status == 200 && answer.body.is_empty() => {}
                Ok(answer) if answer.status == 200 => {
                    let Some(value) = self.read(node, key).await else { continue };
                    // A value never returns, though absence does.
                    if value.is_some() && value == held {
                        self.record.lock().false_wake_ups += 1;
                    }
                    self.held.lock()[listener] = value;
                }
                failure => refused(failure).await,
            }
        }
    }

    /// `None` if the node would not say.
    async fn read(&self, node: &Client, key: usize) -> Option<Value> {
        let request = node.reading(&name(key)).query(&[("consistency", self.consistency)]);
        let called = self.now();
        let result = Answer::try_to(request).await;
        self.read_answers.fetch_add(result.is_ok().into(), Relaxed);
        let value = match result {
            Ok(answer) if answer.status == 200 => Some(answer.body.parse().unwrap()),
            Ok(answer) if answer.status == 404 => None,
            failure => {
                refused(failure).await;
                return None;
            }
        };
        self.note(called, self.now(), key, Action::Read(value));
        Some(value)
    }

    async fn write(
        &self,
        key: usize,
        request: RequestBuilder,
        action: impl Fn(Option<bool>) -> Action,
    ) {
        let called = self.now();
        match Answer::try_to(request).await {
            Ok(answer) if answer.body == "true" || answer.body.contains("Cas publish fail") => {
                self.note(called, self.now(), key, action(Some(answer.status == 200)));
                self.writes.fetch_add(1, Relaxed);
            }
            failure => {
                // A write that is said not to have happened stays out of the history. If it did
                // happen, the checker finds reads that nothing explains.
                let may_happen = match &failure {
                    Ok(answer) => answer.header("Quorate-Outcome") != Some("not-applied"),
                    Err(error) => !error.is_connect(),
                };
                if may_happen {
                    self.note(called, i64::MAX, key, action(None));
                }
                refused(failure).await;
            }
        }
    }

    async fn publish_once(&self, node: &Client, key: String) {
        match Answer::try_to(node.publishing(&key, &key)).await {
            Ok(answer) if answer.body == "true" => self.record.lock().acknowledged.push(key),
            failure => refused(failure).await,
        }
    }

    fn now(&self) -> i64 {
        self.start.elapsed().as_nanos() as i64
    }

    fn note(&self, call_time: i64, return_time: i64, key: usize, action: Action) {
        let operation = Operation {
            client_id: None,
            call_time,
            return_time,
            op: (key, action),
            metadata: None,
        };
        self.record.lock().history.push(operation);
    }
}

/// A node that is alive has one way to refuse.
async fn refused(failure: reqwest::Result<Answer>) {
    if let Ok(answer) = failure {
        answer.assert_refused(503, "caused: ");
    }
    tokio::time::sleep(PAUSE).await;
}
