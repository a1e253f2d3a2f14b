//! Full load for a long time, with the largest publishes and listeners mixed in. It follows
//! memory and disk, and fails if they keep growing, if any request fails or if there is an election.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use anyhow::ensure;
use bytes::Bytes;
use futures::future::try_join_all;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::cluster::Cluster;
use crate::load::{self, Keys, Work};
use crate::quorate::{Http, Quorate};
use crate::report::Report;
use crate::{Client, Options, System};

const LARGE_BYTES: usize = 10 << 20;
const LARGE_INTERVAL: Duration = Duration::from_secs(3);
const LISTENERS: usize = 300;
const LISTENED: &str = "listened";

/// Together they are a minute.
const TURNS: [(Work, Duration); 2] =
    [(Work::Publish, Duration::from_secs(50)), (Work::Read, Duration::from_secs(10))];
const MINUTES_PER_ROW: u64 = 5;

/// The history and the audit trail are full by then.
const FILLING_MINUTES: u64 = 10;
/// Of the last row's mean over that of the first row after the filling.
const GROWTH_MAX: f64 = 1.15;

pub async fn measure(
    cluster: Cluster,
    minutes: u64,
    options: &Options,
    report: &mut Report,
) -> anyhow::Result<()> {
    let mut add = |measure: &str, sample| report.add(measure, Quorate::NAME, sample);
    let mut keys =
        Keys::<Http>::connect(&cluster.ports, options.clients.into(), load::KEYS).await?;
    keys.publish_all().await?;
    Http::connect(cluster.ports[0]).await?.put(LISTENED, "first".into()).await?;
    let (text, first_term) = (load::text(), term(&cluster).await?);

    let ports = cluster.ports.iter().copied().cycle();
    let mut beside: JoinSet<_> = ports.take(LISTENERS).map(listen).collect();
    beside.spawn(publish_large(cluster.ports.clone(), text));

    let (mut slowest, mut filled) = (0_f64, Vec::new());
    for first in (0..minutes).step_by(MINUTES_PER_ROW as usize) {
        let last = minutes.min(first + MINUTES_PER_ROW);
        let (mut rates, mut usage) = (Vec::new(), Usage::default());
        for (work, length) in (first..last).flat_map(|_| TURNS) {
            let run = tokio::select! {
                run = keys.run(work, length) => run?,
                Err(error) = usage.follow(&cluster) => return Err(error),
                Some(ended) = beside.join_next() => match ended?? {},
            };
            slowest = slowest.max(run.percentile_ms(100));
            rates.extend(matches!(work, Work::Publish).then(|| run.per_second()));
        }
        let (span, rate) = (format!("Minutes {first} to {last}"), rates.iter().sum::<f64>());
        add(&format!("{span}: publishes a second"), rate / rates.len() as f64);
        let means = [("memory", usage.memory), ("disk", usage.disk)].map(|(what, samples)| {
            let mean = samples.iter().sum::<f64>() / samples.len() as f64;
            let most = samples.into_iter().fold(0.0, f64::max);
            add(&format!("{span}: mean {what} of the largest node (MiB)"), mean);
            add(&format!("{span}: most {what} of a node (MiB)"), most);
            (what, mean)
        });
        filled.extend((first >= FILLING_MINUTES).then_some(means));
    }
    add("The slowest request of 1 KiB (ms)", slowest);
    let terms = term(&cluster).await? - first_term;
    ensure!(terms == 0, "there were elections: the term has risen by {terms}");
    if let [first, .., last] = filled[..] {
        for ((what, early), (_, late)) in first.into_iter().zip(last) {
            ensure!(
                late <= early * GROWTH_MAX,
                "{what} has grown from {early:.0} to {late:.0} MiB"
            );
        }
    }
    drop(beside);
    cluster.stop().await
}

#[derive(Default)]
struct Usage {
    memory: Vec<f64>,
    disk: Vec<f64>,
}

impl Usage {
    async fn follow(&mut self, cluster: &Cluster) -> anyhow::Result<Infallible> {
        loop {
            self.memory.push(cluster.largest_mib("VmRSS")?);
            self.disk.push(cluster.largest_disk_mib().await?);
            sleep(Duration::from_secs(2)).await;
        }
    }
}

/// The highest that any node has reached.
pub async fn term(cluster: &Cluster) -> anyhow::Result<u64> {
    let statuses = cluster.ports.iter().map(|&port| Http::json(port, "/quorate/v1/status"));
    let terms = try_join_all(statuses).await?.into_iter().filter_map(|it| it["term"].as_u64());
    terms.max().ok_or_else(|| anyhow::anyhow!("no node has a term"))
}

async fn listen(port: u16) -> anyhow::Result<Infallible> {
    let mut client = Http::connect(port).await?;
    loop {
        let held = client.get(LISTENED).await?;
        client.wait_for_change(LISTENED, &held).await?;
    }
}

/// Through each node in turn. Each is followed by a change for the listeners.
async fn publish_large(ports: Vec<u16>, text: Bytes) -> anyhow::Result<Infallible> {
    let start = Instant::now();
    loop {
        for &port in &ports {
            let mut client = Http::connect(port).await?;
            let offset = rand::random_range(0..text.len() - LARGE_BYTES);
            client.put("large", text.slice(offset..offset + LARGE_BYTES)).await?;
            client.put(LISTENED, start.elapsed().as_millis().to_string().into()).await?;
            sleep(LARGE_INTERVAL).await;
        }
    }
}
