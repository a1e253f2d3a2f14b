//! One release of 1,000 configs, against 50 publishes one after another.

use std::time::{Duration, Instant};

use anyhow::ensure;
use serde_json::json;
use tokio::time::sleep;

use crate::Client;
use crate::cluster::Cluster;
use crate::load;
use crate::quorate::{Http, Quorate};
use crate::report::{Report, median};

const CONFIGS: usize = 1000;
const PUBLISHES: usize = 50;
const VALUE_BYTES: usize = 1024;
const REPEATS: usize = 21;

/// Lets the followers finish, so that neither way pays for the other.
const SETTLE: Duration = Duration::from_millis(200);

pub async fn measure(report: &mut Report) -> anyhow::Result<()> {
    let (cluster, text) = (Cluster::start(&Quorate::PLAIN).await?, load::text());
    let mut client = Http::connect(cluster.ports[cluster.leader::<Quorate>().await?]).await?;
    let value =
        || text.slice(rand::random_range(0..text.len() - VALUE_BYTES)..).split_to(VALUE_BYTES);
    let (mut releases, mut publishes) = (Vec::new(), Vec::new());
    for _ in 0..REPEATS {
        let values: Vec<_> = (0..CONFIGS).map(|_| value()).collect();
        let change = |(number, value): (usize, &bytes::Bytes)| {
            let content = String::from_utf8_lossy(value);
            json!({ "group": "G", "dataId": format!("key-{number}"), "content": content })
        };
        let body =
            json!({ "changes": Vec::from_iter(values.iter().enumerate().map(change)) }).to_string();
        let start = Instant::now();
        client.release(body).await?;
        releases.push(start.elapsed().as_secs_f64() * 1e3);
        for number in [0, CONFIGS - 1] {
            ensure!(
                client.get(&format!("key-{number}")).await? == values[number],
                "it is not applied"
            );
        }
        sleep(SETTLE).await;

        let start = Instant::now();
        for number in 0..PUBLISHES {
            client.put(&format!("key-{number}"), value()).await?;
        }
        publishes.push(start.elapsed().as_secs_f64() * 1e3);
        sleep(SETTLE).await;
    }
    for (way, mut times) in [("a release of 1000", releases), ("50 publishes", publishes)] {
        times.sort_by(f64::total_cmp);
        report.add("Time (ms)", way, median(&times));
    }
    cluster.stop().await
}
