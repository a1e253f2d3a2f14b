//! quorate against itself: small reads and publishes while twelve clients publish 10 MiB each.

use std::time::{Duration, Instant};

use anyhow::ensure;
use bytes::Bytes;
use futures::future::try_join_all;
use tokio::time::sleep;

use crate::cluster::Cluster;
use crate::load::{self, Run};
use crate::quorate::{Http, Quorate, publish_form};
use crate::report::Report;
use crate::soak::term;
use crate::{Client, Options};

const PUBLISHERS: usize = 12;
const BYTES: usize = 10 << 20;

/// Between the small publishes through one node.
const INTERVAL: Duration = Duration::from_millis(20);

/// Of each column. It makes 4,500 samples of each kind, so that 45 lie beyond the p99.
const LENGTH_MIN: Duration = Duration::from_secs(30);

/// What a refusal asks for.
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// Fails on an election, or if any small request does.
pub async fn measure(options: &Options, report: &mut Report) -> anyhow::Result<()> {
    let cluster = Cluster::start(&Quorate::PLAIN).await?;
    let (ports, length) = (&cluster.ports, Duration::from_secs(options.seconds).max(LENGTH_MIN));
    let term_before = term(&cluster).await?;
    let small = async || {
        let runs = try_join_all(ports.iter().map(|&port| small_requests(port, length))).await?;
        let (publishes, reads): (Vec<_>, Vec<_>) = runs.into_iter().unzip();
        let run = |times: Vec<Vec<_>>| Run::since(Instant::now(), times.concat());
        anyhow::Ok([("publishes", run(publishes)), ("reads", run(reads))])
    };
    let alone = small().await?;

    let (text, end) = (load::text(), Instant::now() + length);
    let (beside, made) = tokio::try_join!(small(), publish_apart(ports.clone(), text, end))?;
    ensure!(term(&cluster).await? == term_before, "there was an election");
    ensure!(made >= PUBLISHERS, "only {made} large publishes were made");

    for (column, runs, made) in [("beside large ones", beside, made), ("alone", alone, 0)] {
        report.add("Large publishes: a second", column, made as f64 / length.as_secs_f64());
        for (name, run) in runs {
            report.add(&format!("Small {name}: median (ms)"), column, run.percentile_ms(50));
            report.add(&format!("Small {name}: p99 (ms)"), column, run.percentile_ms(99));
            report.add(&format!("Small {name}: slowest (ms)"), column, run.percentile_ms(100));
        }
    }
    cluster.stop().await
}

/// Runs the large publishers on a thread of their own, since on this one their work would count as
/// the server's delay. Returns how many publishes were acknowledged before `end`.
async fn publish_apart(ports: Vec<u16>, text: Bytes, end: Instant) -> anyhow::Result<usize> {
    let run = move || -> anyhow::Result<usize> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let publishers = (0..PUBLISHERS)
            .map(|number| publish_large(ports[number % ports.len()], number, &text, end));
        Ok(runtime.block_on(try_join_all(publishers))?.into_iter().sum())
    };
    tokio::task::spawn_blocking(run).await?
}

/// Each value differs from the last. One that is refused is sent again as it is.
async fn publish_large(
    port: u16,
    number: usize,
    text: &[u8],
    end: Instant,
) -> anyhow::Result<usize> {
    let key = format!("large-{number}");
    let form_at = |offset: usize| publish_form(&key, &text[offset..offset + BYTES]);
    let (mut form, mut made) = (form_at(0), 0);
    while Instant::now() < end {
        let mut client = Http::connect(port).await?;
        match client.publish(form.clone()).await {
            Ok(()) if Instant::now() < end => {
                made += 1;
                form = form_at(made);
            }
            Ok(()) => break,
            Err(error) if error.to_string().starts_with("503") => sleep(RETRY_AFTER).await,
            Err(error) => return Err(error),
        }
    }
    Ok(made)
}

/// Publishes a config and reads it back, on a fixed schedule, so that a stall counts for its length.
async fn small_requests(
    port: u16,
    length: Duration,
) -> anyhow::Result<(Vec<Duration>, Vec<Duration>)> {
    let round = async |number: u32| {
        sleep(INTERVAL * number).await;
        let (mut client, key) = (Http::connect(port).await?, format!("small-{port}-{number}"));
        let start = Instant::now();
        client.put(&key, "small".into()).await?;
        let published = start.elapsed();
        ensure!(client.get(&key).await? == "small", "{key} does not have its value");
        Ok((published, start.elapsed() - published))
    };
    let rounds = (0..length.div_duration_f64(INTERVAL) as u32).map(round);
    Ok(try_join_all(rounds).await?.into_iter().unzip())
}
