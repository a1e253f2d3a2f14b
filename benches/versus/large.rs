//! quorate against itself: small reads and publishes while twelve clients publish 10 MiB each.

use std::time::{Duration, Instant};

use anyhow::ensure;
use futures::future::try_join_all;
use tokio::time::sleep;

use crate::cluster::Cluster;
use crate::load::{self, Keys, Work};
use crate::quorate::{Http, Quorate};
use crate::report::Report;
use crate::soak::term;
use crate::{Client, Options};

const PUBLISHERS: usize = 12;
const BYTES: usize = 10 << 20;

/// What a refusal asks for.
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// Fails on an election, or if any small request does.
pub async fn measure(options: &Options, report: &mut Report) -> anyhow::Result<()> {
    let cluster = Cluster::start(&Quorate::PLAIN).await?;
    let (ports, length) = (&cluster.ports, Duration::from_secs(options.seconds));
    let term_before = term(&cluster).await?;
    let mut keys = Keys::<Http>::connect(ports, ports.len(), 30).await?;
    keys.publish_all().await?;
    let mut small = async || {
        let publishes = keys.run(Work::Publish, length).await?;
        anyhow::Ok([("publishes", publishes), ("reads", keys.run(Work::Read, length).await?)])
    };
    let alone = small().await?;

    let (text, end) = (load::text(), Instant::now() + 2 * length);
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
    eprintln!("  {} large publishes were made", made.iter().sum::<usize>());

    for (column, runs) in [("beside large ones", beside), ("alone", alone)] {
        for (name, run) in runs {
            report.add(&format!("Small {name}: median (ms)"), column, run.percentile_ms(50));
            report.add(&format!("Small {name}: p99 (ms)"), column, run.percentile_ms(99));
            report.add(&format!("Small {name}: slowest (ms)"), column, run.percentile_ms(100));
        }
    }
    cluster.stop().await
}
