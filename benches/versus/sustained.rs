//! Publishes without a pause, for so long that quorate has to expire its history and etcd has to
//! compact its own. It fails if either has not.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::cluster::Cluster;
use crate::etcd::{Etcd, Kv};
use crate::load::{KEYS, Keys, Run, Work};
use crate::quorate::{Http, Quorate};
use crate::report::Report;
use crate::{Client, Options, System};

const MINUTE: Duration = Duration::from_secs(60);

/// Once a minute, etcd drops what is older than a minute. Its quota of 2 GiB therefore has to hold
/// a little over two minutes of publishes.
const COMPACTION: &[&str] = &["--auto-compaction-mode=periodic", "--auto-compaction-retention=1m"];

/// No revision of this age is left in etcd.
const COMPACTED_AFTER_MINUTES: usize = 3;

pub async fn measure(options: &Options, report: &mut Report) -> anyhow::Result<()> {
    let minutes = options.minutes.unwrap_or(10) as usize;
    ensure!(
        minutes >= COMPACTED_AFTER_MINUTES,
        "sustained takes at least {COMPACTED_AFTER_MINUTES} minutes"
    );

    let cluster = Cluster::start(&Quorate::PLAIN).await?;
    let counts = publish::<Quorate>(&cluster, minutes, options, report).await?;
    let made = KEYS + counts.iter().sum::<usize>();
    let kept = count_history(cluster.ports[0]).await?;
    eprintln!("  the history has {kept} of {made} changes");
    ensure!(kept < made, "none of the history of quorate has expired");
    cluster.stop().await?;
    if options.alone {
        return Ok(());
    }

    let etcd = Etcd { program: options.peers.join("etcd-3.5"), flags: COMPACTION };
    let cluster = Cluster::start(&etcd).await?;
    let counts = publish::<Etcd>(&cluster, minutes, options, report).await?;
    // Each publish has made one revision.
    let old = KEYS + counts[..minutes - COMPACTED_AFTER_MINUTES].iter().sum::<usize>();
    for &port in &cluster.ports {
        let is_compacted = Kv::connect(port).await?.has_compacted(old as i64).await?;
        ensure!(is_compacted, "etcd has not compacted revision {old}");
    }
    cluster.stop().await
}

/// Returns how many publishes were made in each minute. One for each key comes before those.
async fn publish<S: System>(
    cluster: &Cluster,
    minutes: usize,
    options: &Options,
    report: &mut Report,
) -> anyhow::Result<Vec<usize>> {
    let mut add = |measure: &str, sample: f64| report.add(measure, S::NAME, sample);
    let mut keys = Keys::<S::Client>::connect(&cluster.ports, options.clients.into(), KEYS).await?;
    keys.publish_all().await?;

    let (start, mut last_rate) = (Instant::now(), 0.0);
    let (mut counts, mut latencies) = (Vec::new(), Vec::new());
    for minute in 1..=minutes {
        let run = keys.run(Work::Publish, MINUTE).await?;
        last_rate = run.per_second();
        eprintln!("  {}: minute {minute}: {last_rate:.0} publishes a second", S::NAME);
        counts.push(run.latencies.len());
        latencies.extend(run.latencies);
    }
    let whole = Run::since(start, latencies);
    add("Publishes a second, over the whole run", whole.per_second());
    add("Publishes a second, in the last minute", last_rate);
    add("A publish: p99 (ms)", whole.percentile_ms(99));
    add("A publish: the slowest (ms)", whole.percentile_ms(100));
    add("Memory at the end, largest node (MiB)", cluster.largest_mib("VmRSS")?);
    add("Disk at the end, largest node (MiB)", cluster.largest_disk_mib().await?);

    // The current values have to outlive the history.
    keys.run(Work::Read, Duration::from_secs(2)).await?;
    Ok(counts)
}

/// The rows of all keys.
async fn count_history(port: u16) -> anyhow::Result<usize> {
    let (mut client, mut rows) = (Http::connect(port).await?, 0);
    for key in 0..KEYS {
        let path = format!("history?search=accurate&group=G&pageSize=1&dataId=key-{key}");
        let page: Value = serde_json::from_slice(&client.fetch(&path).await?)?;
        let total = page["totalCount"].as_u64().context("a history has no total")?;
        ensure!(total > 0, "key-{key} has no history");
        rows += total as usize;
    }
    Ok(rows)
}
