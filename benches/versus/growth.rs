//! quorate against itself: what ten times the value size, the keys of a poll and the history cost.

use std::time::{Duration, Instant};

use anyhow::ensure;
use bytes::Bytes;
use futures::future::try_join_all;
use tokio::task::JoinSet;

use crate::cluster::Cluster;
use crate::load::{self, Keys};
use crate::quorate::{Http, Quorate, md5};
use crate::report::{Report, median};
use crate::{Client, scale};

pub const ONCE: (&str, usize) = ("once", 1);
pub const TENFOLD: (&str, usize) = ("ten times", 10);

const TIMED: usize = 50;
const POLLS: usize = 100;
const HISTORIES: usize = 100;

pub async fn measure(
    (column, factor): (&'static str, usize),
    report: &mut Report,
) -> anyhow::Result<()> {
    let mut add = |measure: &str, sample| report.add(measure, column, sample);
    values(factor * (100 << 10), &mut add).await?;
    polls(factor * 300, &mut add).await?;
    histories(factor * 100, &mut add).await
}

async fn values(bytes: usize, add: &mut impl FnMut(&str, f64)) -> anyhow::Result<()> {
    let cluster = Cluster::start(&Quorate::PLAIN).await?;
    let (idle, text) = (cluster.largest_mib("VmRSS")?, load::text());
    let mut client = Http::connect(cluster.ports[cluster.leader::<Quorate>().await?]).await?;
    let value = |number: usize| text.slice(number..number + bytes);
    let publish = async |number| client.put(&format!("key-{number}"), value(number)).await;
    add("Values of 100 KiB: a publish (ms)", median_ms(publish).await?);
    let read = async |number| {
        ensure!(client.get(&format!("key-{number}")).await? == value(number), "a value is wrong");
        Ok(())
    };
    add("Values of 100 KiB: a read (ms)", median_ms(read).await?);
    add("Values of 100 KiB: memory for 50 (MiB)", cluster.largest_mib("VmHWM")? - idle);
    cluster.stop().await
}

async fn polls(keys: usize, add: &mut impl FnMut(&str, f64)) -> anyhow::Result<()> {
    let cluster = Cluster::start(&Quorate::PLAIN).await?;
    let port = cluster.ports[0];
    let absent: String = (1..keys).map(|number| format!("absent-{number}%02G%02%01")).collect();
    let entries = |held: &str| format!("{absent}last%02G%02{}%01", md5(held.as_bytes()));
    let mut client = Http::connect(port).await?;
    client.put("last", "1".into()).await?;

    let outdated = entries("0");
    let poll = async |_| {
        ensure!(client.poll(&outdated).await? == "last%02G%01\n", "a poll names other keys");
        Ok(())
    };
    add("Polls of 300 keys: an answer at once (ms)", median_ms(poll).await?);

    let idle = cluster.largest_mib("VmRSS")?;
    let hold = |mut client: Http| {
        let current = entries("1");
        async move { client.poll(&current).await }
    };
    let clients = try_join_all((0..POLLS).map(|_| Http::connect(port))).await?;
    let held: JoinSet<_> = clients.into_iter().map(hold).collect();
    cluster.wait_until_idle().await?;
    add("Polls of 300 keys: memory for 100 (MiB)", cluster.largest_mib("VmRSS")? - idle);
    let start = Instant::now();
    client.put("last", "2".into()).await?;
    let answers: Vec<Bytes> = held.join_all().await.into_iter().collect::<Result<_, _>>()?;
    add("Polls of 300 keys: waking 100 (ms)", ms(start.elapsed()));
    ensure!(answers.iter().all(|answer| answer == "last%02G%01\n"), "a poll names other keys");
    cluster.stop().await
}

async fn histories(changes: usize, add: &mut impl FnMut(&str, f64)) -> anyhow::Result<()> {
    let quorate = Quorate { flags: &["--history-changes=1000"], ..Quorate::PLAIN };
    let cluster = Cluster::start(&quorate).await?;
    let idle = cluster.largest_mib("VmRSS")?;
    let mut keys = Keys::<Http>::connect(&cluster.ports, HISTORIES, HISTORIES).await?;
    for _ in 0..changes {
        keys.publish_all().await?;
    }
    cluster.wait_until_idle().await?;

    let mut client = Http::connect(cluster.ports[cluster.leader::<Quorate>().await?]).await?;
    let page = async |number| {
        let path = format!("history?search=accurate&group=G&pageSize=10&dataId=key-{number}");
        scale::check_page(&client.fetch(&path).await?, [10, changes])
    };
    add("Histories of 100 changes: a page (ms)", median_ms(page).await?);
    let publish = async |number| client.put(&format!("key-{number}"), "new".into()).await;
    add("Histories of 100 changes: a publish (ms)", median_ms(publish).await?);
    add("Histories of 100 changes: memory for 100 (MiB)", cluster.largest_mib("VmRSS")? - idle);
    add("Histories of 100 changes: disk for 100 (MiB)", cluster.largest_disk_mib().await?);
    cluster.stop().await
}

async fn median_ms(mut work: impl AsyncFnMut(usize) -> anyhow::Result<()>) -> anyhow::Result<f64> {
    let mut times = Vec::new();
    for number in 0..TIMED {
        let start = Instant::now();
        work(number).await?;
        times.push(ms(start.elapsed()));
    }
    times.sort_by(f64::total_cmp);
    Ok(median(&times))
}

fn ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
