//! The clients that use configs, and their record of what they were told.

mod asking;
mod canaries;
mod grpc;
mod releases;
mod retries;
mod reviews;
mod trespasses;

use std::collections::BTreeMap;
use std::mem::replace;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use porcupine_rs::Operation;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use self::canaries::CANARY_CONFIGS;
use self::retries::FIRST_VALUE;
use crate::harness::{Answer, Client, entry, transport, until, until_some};
use crate::pace::{KEYS, PAUSE, WORKERS_PER_NODE, think};
use crate::workload::change_control;
use crate::workload::model::{Action, Configs, Value, Write};
use crate::workload::races::{Race, race};
use crate::workload::requests::{last_author, name, recalling, sent_by, writing};

/// Each key has three. Two poll, of which the second is a tester, and the third uses gRPC.
const POLLERS: usize = 2 * KEYS;
const LISTENERS: usize = POLLERS + KEYS;

const RACE_INTERVAL: Duration = Duration::from_millis(40);

/// Which clients there are, besides those that read, write and retry over HTTP. Reviews take
/// place if the nodes have logins.
#[derive(Clone, Copy, Debug)]
pub struct Mix {
    pub grpc: bool,
    pub listeners: bool,
    pub races: bool,
    pub releases: bool,
    pub canaries: bool,
    /// Read with `consistency=stale`.
    pub stale: bool,
}

impl Mix {
    pub const ALL: Self = Self {
        grpc: true,
        listeners: true,
        races: true,
        releases: true,
        canaries: true,
        stale: false,
    };
}

#[derive(Clone, Default)]
pub struct Record {
    pub history: Vec<Operation<Configs>>,
    /// Keys that were published once, each with its own name as its content.
    pub acknowledged: Vec<String>,
    /// Keys that were given [`FIRST_VALUE`], and then their own name.
    pub published_twice: Vec<String>,
    /// How many of those needed a retry.
    pub retried: usize,
    pub races: usize,
    pub releases: usize,
    /// How many of the operations that were answered used gRPC.
    pub over_grpc: usize,
    pub change_control: change_control::History,
    /// The version in which each change request was published, by its id.
    pub reviewed: BTreeMap<u64, u64>,
    /// How many were promoted.
    pub canaries: usize,
    violations: Vec<String>,
}

impl Record {
    /// Fails unless every key that was published once or twice has its last value.
    pub async fn read_back(&self, nodes: &[Client]) {
        let keys = self.acknowledged.iter().chain(&self.published_twice);
        let read = async |(key, node): (&String, &Client)| {
            let answer = until_some("an answer", || async {
                Some(Answer::to(node.reading(key)).await).filter(|answer| answer.status != 503)
            });
            let content = answer.await.body;
            assert!(
                content != FIRST_VALUE,
                "VIOLATION: {key} is back at its first value, though a later one was acknowledged"
            );
            assert_eq!(&content, key, "VIOLATION: an acknowledged publish is lost");
        };
        stream::iter(keys.zip(nodes.iter().cycle())).for_each_concurrent(16, read).await;
    }
}

pub struct Workload {
    shared: Arc<Shared>,
    workers: JoinSet<()>,
    listeners: JoinSet<()>,
    /// Unlike the others, these end by themselves.
    latecomers: JoinSet<()>,
    history_file: PathBuf,
}

struct Shared {
    nodes: Vec<Client>,
    mix: Mix,
    start: Instant,
    record: Mutex<Record>,
    /// What each listener holds.
    held: Mutex<[Value; LISTENERS]>,
    next_value: AtomicU64,
    writes: AtomicU64,
    /// How many releases have been acknowledged, and how many the watch has had.
    released: AtomicU64,
    watched: AtomicU64,
    read_answers: Vec<AtomicU64>,
    is_retrying: AtomicBool,
    /// How many keys the retrying clients have finished, by the node that they began with.
    published_twice: Vec<AtomicU64>,
    stop_writing: CancellationToken,
}

impl Workload {
    /// A run that fails leaves its history in `history_file`.
    pub async fn start(nodes: &[Client], mix: Mix, seed: u64, history_file: PathBuf) -> Self {
        let shared = Arc::new(Shared {
            nodes: nodes.to_vec(),
            mix,
            start: Instant::now(),
            record: Mutex::default(),
            held: Mutex::default(),
            next_value: AtomicU64::new(1),
            writes: AtomicU64::new(0),
            released: AtomicU64::new(0),
            watched: AtomicU64::new(0),
            read_answers: nodes.iter().map(|_| AtomicU64::new(0)).collect(),
            is_retrying: AtomicBool::new(false),
            published_twice: nodes.iter().map(|_| AtomicU64::new(0)).collect(),
            stop_writing: CancellationToken::new(),
        });
        let reviewers =
            if shared.has_logins() { Some(reviews::guard(&nodes[0]).await) } else { None };
        let mut seeds = StdRng::seed_from_u64(seed);
        let mut random = || StdRng::seed_from_u64(seeds.random());
        let mut workers: JoinSet<_> = (0..nodes.len() * WORKERS_PER_NODE)
            .map(|worker| shared.clone().work(worker % nodes.len(), random()))
            .collect();
        workers.extend((0..nodes.len()).map(|node| shared.clone().work_with_retries(node)));
        let mut listeners = JoinSet::new();
        if mix.races {
            workers.spawn(shared.clone().run_races(random()));
        }
        if mix.grpc {
            workers.extend((0..nodes.len()).map(|n| shared.clone().work_over_grpc(n, random())));
        }
        if mix.listeners {
            listeners.extend((0..POLLERS).map(|n| shared.clone().listen(n, random())));
            listeners
                .extend((POLLERS..LISTENERS).map(|n| shared.clone().listen_over_grpc(n, random())));
        }
        if mix.releases {
            workers.spawn(shared.clone().make_releases(random()));
            workers.spawn(shared.clone().read_releases(random()));
            workers.spawn(shared.clone().poll_releases(random()));
            listeners.spawn(shared.clone().watch_releases(random()));
        }
        for config in CANARY_CONFIGS.into_iter().filter(|_| mix.canaries) {
            workers.spawn(shared.clone().run_canaries(config, random()));
            listeners.spawn(shared.clone().read_canaries(config, random()));
        }
        if let Some(tokens) = reviewers {
            workers.spawn(shared.clone().review(tokens, random()));
            workers.spawn(shared.clone().trespass(random()));
        }
        Self { shared, workers, listeners, latecomers: JoinSet::new(), history_file }
    }

    /// Gives up only if they stall, since their rate depends on the machine.
    pub async fn wait_for_writes(&self, count: u64) {
        let start = self.shared.writes.load(Relaxed);
        for goal in (1..=count.div_ceil(20)).map(|step| start + count.min(20 * step)) {
            until("VIOLATION: writes go through", || async {
                self.shared.writes.load(Relaxed) >= goal
            })
            .await;
        }
    }

    /// How many reads `node` has answered in any way.
    pub fn read_answers(&self, node: usize) -> u64 {
        self.shared.read_answers[node].load(Relaxed)
    }

    /// Fails if a client has already seen something wrong.
    pub fn assert_sound(&mut self) {
        let ended = self.workers.try_join_next().or(self.listeners.try_join_next());
        assert!(ended.is_none(), "VIOLATION: a client got an answer that no node may give");
        let record = self.shared.record.lock();
        let violation = record.violations.first().cloned();
        let violation = violation.or_else(|| record.change_control.unapproved_change());
        let violation = violation.or_else(|| record.change_control.step_back());
        assert_eq!(violation, None, "VIOLATION");
    }

    /// Stops between operations, so that each one that was begun is in the record, and waits for
    /// every listener to reach the last value.
    pub async fn finish(&mut self) -> Record {
        self.wait_for_change_control().await;
        self.shared.stop_writing.cancel();
        std::mem::take(&mut self.workers).join_all().await;
        std::mem::take(&mut self.latecomers).join_all().await;
        for listener in (0..LISTENERS).filter(|_| self.shared.mix.listeners) {
            let (node, (key, is_tester)) = (listener % self.shared.nodes.len(), role(listener));
            until(&format!("VIOLATION: a listener of {} lags", name(key)), || async {
                let last = until_some("a read", || self.shared.read(node, key, is_tester)).await;
                self.shared.held.lock()[listener] == last
            })
            .await;
        }
        let released = self.shared.released.load(Relaxed);
        until("VIOLATION: the watch lags", || async {
            self.shared.watched.load(Relaxed) >= released
        })
        .await;
        // The last may have been made without an answer.
        assert!(
            self.shared.watched.load(Relaxed) <= released + 1,
            "VIOLATION: a release was repeated"
        );
        self.assert_sound();
        self.listeners.shutdown().await;
        Record { releases: released as usize, ..self.shared.record.lock().clone() }
    }

    /// Without these, its checks could not fail. Only a very short run has to wait.
    async fn wait_for_change_control(&self) {
        let record = &self.shared.record;
        for config in CANARY_CONFIGS.into_iter().filter(|_| self.shared.mix.canaries) {
            let has_split = || async { record.lock().change_control.has_split(config) };
            until(&format!("a canary of {config} reaches only some clients"), has_split).await;
        }
        if self.shared.has_logins() {
            for version in [1, 2] {
                let has_one = || async { record.lock().reviewed.values().any(|&it| it == version) };
                until(&format!("a change request is published in version {version}"), has_one)
                    .await;
            }
        }
    }
}

impl Drop for Workload {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let line = |Operation { call_time, return_time, op: (key, action), .. }: &Operation<
                Configs,
            >| {
                format!("{call_time} {return_time} {} {action:?}\n", name(*key))
            };
            let lines: String = self.shared.record.lock().history.iter().map(line).collect();
            std::fs::write(&self.history_file, lines).unwrap();
            println!("--- the history is in {}", self.history_file.display());
        }
    }
}

/// A listener's key, and whether it is a tester.
fn role(listener: usize) -> (usize, bool) {
    (listener % KEYS, if listener < POLLERS { listener >= KEYS } else { listener % 2 == 1 })
}

impl Shared {
    async fn work(self: Arc<Self>, home: usize, mut random: StdRng) {
        let (node, mut last_seen) = (&self.nodes[home], [0; KEYS]);
        while !self.stop_writing.is_cancelled() {
            let key = random.random_range(0..KEYS);
            let number = self.next_value.fetch_add(1, Relaxed);
            let write = |kind| self.write(node, key, number, kind);
            match random.random_range(0..100) {
                0..30 => last_seen[key] = self.read(home, key, false).await.flatten().unwrap_or(0),
                30..38 => _ = self.read(home, key, true).await,
                // With logins, a write's author is its user and not its number.
                38..44 if self.has_logins() => _ = self.read(home, key, false).await,
                38..44 => self.recall(node, key).await,
                44..59 => write(Write::Publish).await,
                59..79 => write(Write::Swap { from: replace(&mut last_seen[key], number) }).await,
                79..82 => write(Write::Delete).await,
                82..87 => write(Write::StartBeta).await,
                87..90 => write(Write::StopBeta).await,
                _ => self.publish_once(node, format!("lone{number}")).await,
            }
            think(Duration::ZERO).await;
        }
    }

    async fn run_races(self: Arc<Self>, mut random: StdRng) {
        let mut races = JoinSet::new();
        while !self.stop_writing.is_cancelled() {
            let (node, shared) = (self.nodes.choose(&mut random).unwrap().clone(), self.clone());
            let key = format!("race{}", self.next_value.fetch_add(1, Relaxed));
            let delay = Duration::from_micros(random.random_range(0..8000));
            races.spawn(async move {
                match race(node, key.clone(), delay).await {
                    Race::Woken => shared.record.lock().races += 1,
                    Race::Void => {}
                    Race::Missed => shared.violation(format!("a poll missed the change of {key}")),
                }
            });
            think(RACE_INTERVAL).await;
        }
        races.join_all().await;
    }

    /// As the official clients do it: poll, and read what the answer names. Its reads are in the
    /// history, so the checker would see it step backwards.
    async fn listen(self: Arc<Self>, listener: usize, mut random: StdRng) {
        let (key, is_tester) = role(listener);
        loop {
            let node = random.random_range(0..self.nodes.len());
            let held = self.held.lock()[listener];
            let entry = entry(&name(key), held.map(|value| value.to_string()).as_deref());
            match Answer::try_to(sent_by(is_tester, self.nodes[node].polling(&entry))).await {
                Ok(answer) if answer.status == 200 && answer.body.is_empty() => {}
                Ok(answer) if answer.status == 200 => {
                    let Some(value) = self.read(node, key, is_tester).await else { continue };
                    self.take_in(listener, value, true);
                }
                failure => refused(failure).await,
            }
        }
    }

    /// `was_told_it_differs`: a node has compared the MD5 of what the listener held.
    fn take_in(&self, listener: usize, value: Value, was_told_it_differs: bool) {
        let held = replace(&mut self.held.lock()[listener], value);
        // Absence can return, and so can what a tester had before a beta.
        let could_return = value.is_none() || role(listener).1 || self.mix.stale;
        if was_told_it_differs && value == held && !could_return {
            self.violation(format!("a listener was woken for {held:?}, which it had"));
        }
    }

    /// `None` if the node would not say.
    async fn read(&self, node: usize, key: usize, by_tester: bool) -> Option<Value> {
        let consistency = if self.mix.stale { "stale" } else { "linearizable" };
        let request = self.nodes[node].reading(&name(key)).query(&[("consistency", consistency)]);
        let called = self.now();
        let result = Answer::try_to(sent_by(by_tester, request)).await;
        self.read_answers[node].fetch_add(result.is_ok().into(), Relaxed);
        let value = match result {
            Ok(answer) if answer.status == 200 => Some(answer.body.parse().unwrap()),
            // The second is how a stale read says it.
            Ok(answer)
                if answer.status == 404 || answer.body.contains("not in this node's copy") =>
            {
                None
            }
            failure => {
                refused(failure).await;
                return None;
            }
        };
        self.note(called, self.now(), key, Action::Read { by_tester, seen: value });
        Some(value)
    }

    async fn recall(&self, node: &Client, key: usize) {
        let called = self.now();
        match Answer::try_to(recalling(node, key)).await {
            Ok(answer) if answer.status == 200 => match last_author(&answer.json()) {
                Ok(author) => self.note(called, self.now(), key, Action::Recall(author)),
                Err(gap) => self.violation(gap),
            },
            failure => refused(failure).await,
        }
    }

    async fn write(&self, node: &Client, key: usize, number: u64, kind: Write) {
        let (called, action) = (self.now(), |won| Action::Write { number, kind, won });
        match Answer::try_to(writing(node, key, number, kind)).await {
            Ok(answer) if answer.status == 200 || answer.body.contains("Cas publish fail") => {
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

    fn has_logins(&self) -> bool {
        self.nodes[0].token.is_some()
    }

    fn violation(&self, what: String) {
        self.record.lock().violations.push(what);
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
async fn refused(failure: Result<Answer, transport::Error>) {
    if let Ok(answer) = failure {
        answer.assert_refused(503, "caused: ");
    }
    sleep(PAUSE).await;
}
