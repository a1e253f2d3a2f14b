//! How long publishes stop when the leader's process is killed.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use tokio::task::JoinSet;
use tokio::time::{interval, sleep, timeout};

use crate::cluster::Cluster;
use crate::report::Report;
use crate::{Client, System};

/// A new try starts this often, so that none that is stuck hides the recovery.
const TRY_INTERVAL: Duration = Duration::from_millis(10);
const TIME_MAX: Duration = Duration::from_secs(30);

pub async fn measure<S: System>(system: &S, report: &mut Report) -> anyhow::Result<()> {
    let mut cluster = Cluster::start(system).await?;
    sleep(Duration::from_secs(2)).await;
    let leader = cluster.leader::<S>().await?;
    let survivors = [1, 2].map(|after| cluster.ports[(leader + after) % 3]);

    let killed_at = Instant::now();
    cluster.kill(leader).await?;
    let (mut tries, mut ticks) = (JoinSet::new(), interval(TRY_INTERVAL));
    let first_success = async {
        loop {
            tokio::select! {
                _ = ticks.tick() => drop(tries.spawn(publish::<S::Client>(survivors))),
                Some(Ok(Ok(acknowledged_at))) = tries.join_next() => return acknowledged_at,
            }
        }
    };
    let acknowledged_at = timeout(TIME_MAX, first_success).await.context("it has not recovered")?;
    let millis = (acknowledged_at - killed_at).as_secs_f64() * 1e3;
    report.add("From SIGKILL of the leader to a publish (ms)", S::NAME, millis);
    cluster.stop().await
}

/// When it was acknowledged. r-nacos also acknowledges what it has failed to write, so a publish
/// counts only if the other survivor has it too.
async fn publish<C: Client>(mut ports: [u16; 2]) -> anyhow::Result<Instant> {
    const SPREADING_TIME: Duration = Duration::from_millis(500);
    let key = format!("after-{}", rand::random::<u64>());
    ports.rotate_left(rand::random_range(0..2));
    C::connect(ports[0]).await?.put(&key, "1".into()).await?;
    let acknowledged_at = Instant::now();
    sleep(SPREADING_TIME).await;
    ensure!(C::connect(ports[1]).await?.get(&key).await? == "1", "it is lost");
    Ok(acknowledged_at)
}
