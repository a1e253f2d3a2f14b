//! quorate against itself: small reads and publishes while twelve clients publish 10 MiB each.

use std::time::{Duration, Instant};

use anyhow::ensure;
use futures::future::try_join_all;
use tokio::time::sleep;

use crate::cluster::Cluster;
use crate::load::{self, Run};
use crate::quorate::{Http, Quorate};
use crate::report::Report;
use crate::soak::term;
use crate::{Client, Options};

const PUBLISHERS: usize = 12;
const BYTES: usize = 10 << 20;

/// Between the small publishes through one node.
const INTERVAL: Duration = Duration::from_millis(20);

/// What a refusal asks for.
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// Fails on an election, or if any small request does.
pub async fn measure(options: &Options, report: &mut Report) -> anyhow::Result<()> {
    let cluster = Cluster::start(&Quorate::PLAIN).await?;
    let (ports, length) = (&cluster.ports, Duration::from_secs(options.seconds));
    let term_before = term(&cluster).await?;
    let small = async || {
        let runs = try_join_all(ports.iter().map(|&port| small_requests(port, length))).await?;
        let (publishes, reads): (Vec<_>, Vec<_>) = runs.into_iter().unzip();
        let run = |times: Vec<Vec<_>>| Run::since(Instant::now(), times.concat());
        anyhow::Ok([("publishes", run(publishes)), ("reads", run(reads))])
    };
    let alone = small().await?;

    let (text, end) = (load::text(), Instant::now() + length);
    let publish = async |number: usize| {
        let (key, mut made) = (format!("large-{number}"), 0);
        while Instant::now() < end {
            let mut client = Http::connect(ports[number % ports.len()]).await?;
            match client.put(&key, text.slice(made..made + BYTES)).await {
                Ok(()) => made += 1,
                Err(error) if error.to_string().starts_with("503") => sleep(RETRY_AFTER).await,
                Err(error) => return Err(error),
            }
        }
        Ok(made)
    };
    let (beside, made) = tokio::try_join!(small(), try_join_all((0..PUBLISHERS).map(publish)))?;
    ensure!(term(&cluster).await? == term_before, "there was an election");
    let made: usize = made.iter().sum();
    ensure!(made >= PUBLISHERS, "only {made} large publishes were made");
    eprintln!("  {made} large publishes were made");

    for (column, runs) in [("beside large ones", beside), ("alone", alone)] {
        for (name, run) in runs {
            report.add(&format!("Small {name}: median (ms)"), column, run.percentile_ms(50));
            report.add(&format!("Small {name}: p99 (ms)"), column, run.percentile_ms(99));
            report.add(&format!("Small {name}: slowest (ms)"), column, run.percentile_ms(100));
        }
    }
    cluster.stop().await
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
