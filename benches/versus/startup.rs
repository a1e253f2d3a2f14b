//! Ten thousand applications start at once. Each connects over gRPC, reads its configs one after
//! another, and then listens to them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tonic::{Code, Status};

use crate::cluster::Cluster;
use crate::connections::CALLS_AT_ONCE;
use crate::grpc::{self, Configs, Refusal};
use crate::load::{self, KEYS, Run, VALUE_BYTES};
use crate::quorate::md5;
use crate::report::Report;
use crate::wire::Wire;
use crate::{Client, System};

const APPLICATIONS: usize = 10_000;
const CONFIGS_EACH: usize = 20;

/// Between the configs of one application. It shares no factor with their number, so they differ.
const STRIDE: usize = 37;

/// The followers of r-nacos answer from their own copies, which have to catch up first.
const SETTLE: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_millis(100);
const TIME_MAX: Duration = Duration::from_secs(120);

struct Config {
    names: Value,
    content: String,
    /// Its entry in a listen.
    listened: Value,
}

/// What the applications share.
struct Fleet {
    configs: Vec<Config>,
    connecting: Semaphore,
    overloaded: AtomicU32,
    not_connected: AtomicU32,
}

pub async fn measure<S: System>(system: &S, report: &mut Report) -> anyhow::Result<()> {
    let mut add = |measure: &str, sample: f64| report.add(measure, S::NAME, sample);
    let cluster = Cluster::start(system).await?;
    let fleet = Arc::new(Fleet {
        configs: publish::<S::Client>(cluster.ports[0]).await?,
        connecting: Semaphore::new(CALLS_AT_ONCE),
        overloaded: AtomicU32::new(0),
        not_connected: AtomicU32::new(0),
    });
    sleep(SETTLE).await;

    let (cpu_before, start) = (cluster.cpu_time()?, Instant::now());
    let mut starting = JoinSet::new();
    for (number, &port) in cluster.ports.iter().cycle().take(APPLICATIONS).enumerate() {
        starting.spawn(Arc::clone(&fleet).start(number, port));
    }
    let started = timeout(TIME_MAX, starting.join_all()).await.context("some have not started")?;
    let (elapsed, cpu) = (start.elapsed(), cluster.cpu_time()? - cpu_before);
    let (mut connections, times): (Vec<Configs>, Vec<Duration>) =
        started.into_iter().collect::<anyhow::Result<_>>()?;
    ensure!(!connections.iter_mut().any(Configs::has_ended), "a connection has been closed");

    let p99 = Run::since(start, times).percentile_ms(99);
    add("Until all have started (s)", elapsed.as_secs_f64());
    add("One application's start, from its turn to connect: p99 (ms)", p99);
    add("CPU of all nodes (s)", cpu.as_secs_f64());
    add("Memory at the end, largest node (MiB)", cluster.largest_mib("VmRSS")?);
    add("Peak memory, largest node (MiB)", cluster.largest_mib("VmHWM")?);
    for (why, count) in [("overloaded", &fleet.overloaded), ("not connected", &fleet.not_connected)]
    {
        add(&format!("Retries after a refusal as {why}"), f64::from(count.load(Ordering::Relaxed)));
    }
    cluster.stop().await
}

async fn publish<C: Client>(port: u16) -> anyhow::Result<Vec<Config>> {
    let (text, mut configs) = (load::text(), Vec::new());
    let mut client = C::connect(port).await?;
    for (number, value) in text.chunks(VALUE_BYTES).take(KEYS).enumerate() {
        let key = format!("key-{number}");
        client.put(&key, text.slice_ref(value)).await?;
        let (names, content) = (grpc::names(&key), String::from_utf8(value.to_vec())?);
        let mut listened = names.clone();
        listened["md5"] = md5(value).into();
        configs.push(Config { names, content, listened });
    }
    Ok(configs)
}

impl Fleet {
    /// Returns the application's connection, and how long it took from its turn to connect.
    async fn start(
        self: Arc<Self>,
        number: usize,
        port: u16,
    ) -> anyhow::Result<(Configs, Duration)> {
        let turn = self.connecting.acquire().await?;
        let start = Instant::now();
        let connection = loop {
            match Configs::open(port).await {
                Ok(connection) => break connection,
                Err(error) => self.pause_after(error).await?,
            }
        };
        drop(turn);

        let (wire, mut listened) = (&connection.wire, Vec::new());
        for place in 0..CONFIGS_EACH {
            let config = &self.configs[(number + place * STRIDE) % KEYS];
            let answer = self.call(wire, "ConfigQueryRequest", &config.names).await?;
            ensure!(answer["content"] == config.content, "{} has another content", config.names);
            listened.push(&config.listened);
        }
        let listen = json!({"listen": true, "configListenContexts": listened});
        let answer = self.call(wire, "ConfigBatchListenRequest", &listen).await?;
        ensure!(answer["changedConfigs"] == json!([]), "a listen was answered with {answer}");
        Ok((connection, start.elapsed()))
    }

    async fn call(&self, wire: &Wire, kind: &str, fields: &Value) -> anyhow::Result<Value> {
        loop {
            match grpc::call(wire, kind, fields).await {
                Ok(answer) => return Ok(answer),
                Err(error) => self.pause_after(error).await?,
            }
        }
    }

    /// Fails with `error`, unless a client would try again after it.
    async fn pause_after(&self, error: anyhow::Error) -> anyhow::Result<()> {
        let code = error.downcast_ref::<Refusal>().and_then(|it| it.answer["errorCode"].as_u64());
        let status = error.downcast_ref::<Status>().map(Status::code);
        let count = match (code, status) {
            (Some(503), _) | (_, Some(Code::Unavailable)) => &self.overloaded,
            // As when a call overtakes the setup of its connection.
            (Some(301), _) => &self.not_connected,
            _ => return Err(error),
        };
        count.fetch_add(1, Ordering::Relaxed);
        sleep(RETRY_AFTER).await;
        Ok(())
    }
}
