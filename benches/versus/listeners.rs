//! How soon the last listener hears of a publish: long polls for Nacos's API, and watches for etcd.

use std::time::{Duration, Instant};

use anyhow::Context;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::cluster::Cluster;
use crate::report::{Report, median};
use crate::{Client, System};

const KEY: &str = "listened";
const CONNECTING_AT_ONCE: usize = 64;
const HEARING_TIME_MAX: Duration = Duration::from_secs(20);
const IDLE_TIME: Duration = Duration::from_secs(10);

/// How many listeners, how many publishes, and how long the listeners get to settle before each.
const CROWDS: [(usize, usize, Duration); 2] =
    [(3, 101, Duration::from_millis(20)), (10_000, 5, Duration::from_secs(3))];

pub async fn measure<S: System>(system: &S, report: &mut Report) -> anyhow::Result<()> {
    let cluster = Cluster::start(system).await?;
    let leader = cluster.ports[cluster.leader::<S>().await?];
    let mut values = (0..).map(|number| Bytes::from(format!("{number:01024}")));
    let mut held = values.next().expect("they are endless");
    S::Client::connect(leader).await?.put(KEY, held.clone()).await?;
    sleep(Duration::from_secs(1)).await;

    for (count, publishes, settling) in CROWDS {
        let connecting = (0..count)
            .map(|number| S::Client::connect(cluster.ports[number % cluster.ports.len()]));
        let mut clients: Vec<_> =
            stream::iter(connecting).buffer_unordered(CONNECTING_AT_ONCE).try_collect().await?;
        let mut times = Vec::new();
        for (number, value) in values.by_ref().take(publishes).enumerate() {
            let listen = |mut client: S::Client| {
                let held = held.clone();
                async move {
                    client.wait_for_change(KEY, &held).await.map(|()| (client, Instant::now()))
                }
            };
            let listening: JoinSet<_> = clients.into_iter().map(listen).collect();
            sleep(settling).await;
            if count > 3 && number == 0 {
                // etcd is still making its watches. One that never rests is measured all the same.
                timeout(IDLE_TIME, cluster.wait_until_idle()).await.ok().transpose()?;
            } else if count > 3 && number == publishes - 1 {
                measure_waiting::<S>(&cluster, report).await?;
            }

            // Anew, since r-nacos closes an idle connection. The read finishes any handshake.
            let mut publisher = S::Client::connect(leader).await?;
            publisher.get(KEY).await?;
            let start = Instant::now();
            publisher.put(KEY, value.clone()).await?;
            let heard = timeout(HEARING_TIME_MAX, listening.join_all())
                .await
                .context("a listener has not heard")?;
            let heard_at: Vec<_>;
            (clients, heard_at) =
                heard.into_iter().collect::<anyhow::Result<(Vec<_>, Vec<_>)>>()?;
            anyhow::ensure!(
                heard_at.iter().all(|at| *at > start),
                "a listener was woken before the publish"
            );
            times.extend(heard_at.into_iter().max().map(|last| (last - start).as_secs_f64() * 1e3));
            held = value;
        }
        times.sort_by(f64::total_cmp);
        report.add(
            &format!("From a publish to the last of {count} listeners (ms)"),
            S::NAME,
            median(&times),
        );
    }
    cluster.stop().await
}

async fn measure_waiting<S: System>(cluster: &Cluster, report: &mut Report) -> anyhow::Result<()> {
    let before = cluster.cpu_times()?;
    sleep(IDLE_TIME).await;
    let used = cluster.cpu_times()?.into_iter().zip(before).map(|(after, before)| after - before);
    let share = used.max().unwrap_or_default().div_duration_f64(IDLE_TIME);
    report.add(
        "While 10000 listeners wait: CPU, busiest node (% of a core)",
        S::NAME,
        share * 100.0,
    );
    report.add(
        "While 10000 listeners wait: memory, largest node (MiB)",
        S::NAME,
        cluster.largest_mib("VmRSS")?,
    );
    Ok(())
}
