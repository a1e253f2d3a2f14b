//! The work. Each key has one writer, so the right answer to every read is known.

use std::time::{Duration, Instant};

use anyhow::ensure;
use bytes::Bytes;
use futures::future::try_join_all;
use rand::distr::{Alphanumeric, SampleString};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::Client;

pub const KEYS: usize = 1000;
pub const VALUE_BYTES: usize = 1024;

/// Values are windows into this much random text, so that making one costs the generator nothing.
/// It is far larger than any block that a server compresses.
const TEXT_BYTES: usize = 16 << 20;

pub fn text() -> Bytes {
    Alphanumeric.sample_string(&mut StdRng::seed_from_u64(0), TEXT_BYTES).into()
}

#[derive(Clone, Copy)]
pub enum Work {
    Publish,
    Read,
}

pub struct Keys<C> {
    workers: Vec<Worker<C>>,
}

struct Worker<C> {
    client: C,
    text: Bytes,
    random: StdRng,
    /// This worker's keys, with their current values.
    owned: Vec<(String, Bytes)>,
}

pub struct Run {
    /// Sorted.
    pub latencies: Vec<Duration>,
    elapsed: Duration,
}

impl<C: Client> Keys<C> {
    /// Connects `clients` clients, spread over the nodes, and shares out the keys among them.
    pub async fn connect(ports: &[u16], clients: usize, keys: usize) -> anyhow::Result<Self> {
        let text = text();
        let worker = async |number: usize| {
            let keys = (number..keys).step_by(clients);
            anyhow::Ok(Worker {
                client: C::connect(ports[number % ports.len()]).await?,
                text: text.clone(),
                random: StdRng::seed_from_u64(number as u64),
                owned: keys.map(|key| (format!("key-{key}"), Bytes::new())).collect(),
            })
        };
        Ok(Self { workers: try_join_all((0..clients).map(worker)).await? })
    }

    /// New clients for `count` of these keys, evenly spread. They are for reading, and only until
    /// the next publish.
    pub async fn sample(&self, ports: &[u16], count: usize) -> anyhow::Result<Self> {
        let all = Vec::from_iter(self.workers.iter().flat_map(|worker| &worker.owned));
        let clients = self.workers.len();
        let mut sample = Self::connect(ports, clients, 0).await?;
        for number in 0..count {
            sample.workers[number % clients].owned.push(all[number * all.len() / count].clone());
        }
        Ok(sample)
    }

    /// Gives every key a new value.
    pub async fn publish_all(&mut self) -> anyhow::Result<()> {
        let publish = async |worker: &mut Worker<C>| {
            for key in 0..worker.owned.len() {
                worker.publish(key).await?;
            }
            Ok(())
        };
        try_join_all(self.workers.iter_mut().map(publish)).await.map(drop)
    }

    /// Keeps every client busy for `length`, each with one request at a time.
    pub async fn run(&mut self, work: Work, length: Duration) -> anyhow::Result<Run> {
        // Each client takes over its neighbour's keys, so values are checked on another node than
        // the one that they were published through.
        let mut owned: Vec<_> = self.workers.iter().map(|worker| worker.owned.clone()).collect();
        owned.rotate_left(1);
        let start = Instant::now();
        let running = self.workers.drain(..).zip(owned).map(|(worker, owned)| {
            tokio::spawn(Worker { owned, ..worker }.run(work, start + length))
        });

        let mut latencies = Vec::new();
        for finished in try_join_all(running.collect::<Vec<_>>()).await? {
            let (worker, its_latencies) = finished?;
            self.workers.push(worker);
            latencies.extend(its_latencies);
        }
        Ok(Run::since(start, latencies))
    }
}

impl<C: Client> Worker<C> {
    async fn run(mut self, work: Work, end: Instant) -> anyhow::Result<(Self, Vec<Duration>)> {
        let mut latencies = Vec::new();
        for key in (0..self.owned.len()).cycle() {
            let start = Instant::now();
            if start >= end {
                break;
            }
            match work {
                Work::Publish => self.publish(key).await?,
                Work::Read => self.read(key).await?,
            }
            latencies.push(start.elapsed());
        }
        // The next run goes on from here, so that short runs also reach every key.
        let next = latencies.len() % self.owned.len().max(1);
        self.owned.rotate_left(next);
        Ok((self, latencies))
    }

    async fn publish(&mut self, key: usize) -> anyhow::Result<()> {
        let (name, value) = &mut self.owned[key];
        let old = value.clone();
        while *value == old {
            let offset = self.random.random_range(0..TEXT_BYTES - VALUE_BYTES);
            *value = self.text.slice(offset..offset + VALUE_BYTES);
        }
        self.client.put(name, value.clone()).await
    }

    async fn read(&mut self, key: usize) -> anyhow::Result<()> {
        let (name, value) = &self.owned[key];
        ensure!(self.client.get(name).await? == value, "{name} does not have its last value");
        Ok(())
    }
}

impl Run {
    pub fn since(start: Instant, mut latencies: Vec<Duration>) -> Self {
        let elapsed = start.elapsed();
        latencies.sort();
        Self { latencies, elapsed }
    }

    pub fn per_second(&self) -> f64 {
        self.latencies.len() as f64 / self.elapsed.as_secs_f64()
    }

    pub fn percentile_ms(&self, percent: usize) -> f64 {
        self.latencies[(self.latencies.len() - 1) * percent / 100].as_secs_f64() * 1e3
    }
}
