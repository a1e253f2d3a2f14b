//! quorate against itself: what ten times as many configs cost.

use std::io::Cursor;
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::ensure;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::cluster::Cluster;
use crate::load::{KEYS, Keys, Work};
use crate::quorate::{Http, Quorate};
use crate::report::Report;
use crate::{Client, Options};

pub const FEW: (&str, usize) = ("10,000 configs", 10_000);
pub const MANY: (&str, usize) = ("100,000 configs", 100_000);

const VERSIONS: usize = 10;
const PAGES_TIMED: usize = 1000;
const PAGE_SIZE: usize = 100;
const TURNS: u32 = 10;

pub async fn measure(
    (column, configs): (&'static str, usize),
    options: &Options,
    report: &mut Report,
) -> anyhow::Result<()> {
    let mut add = |measure: &str, sample| report.add(measure, column, sample);
    // The clients stay connected while the cluster comes to rest after a load.
    let quorate = Quorate { flags: &["--client-timeout=1h"], ..Quorate::PLAIN };
    let mut cluster = Cluster::start(&quorate).await?;
    let mut keys = Keys::<Http>::connect(&cluster.ports, options.clients.into(), configs).await?;
    for _ in 0..VERSIONS {
        keys.publish_all().await?;
    }
    cluster.wait_until_idle().await?;

    let mut client = Http::connect(cluster.ports[0]).await?;
    let listing = |config: usize| {
        let page = 1 + config / PAGE_SIZE;
        format!("configs?search=accurate&pageNo={page}&pageSize={PAGE_SIZE}")
    };
    let history = |config| format!("history?search=accurate&group=G&dataId=key-{config}");
    // The first time, a page may have to come from the disk rather than the kernel's cache.
    for time in ["first", "second"] {
        let cost = time_pages(&mut client, configs, listing, [PAGE_SIZE, configs + 1]).await?;
        add(&format!("A page of a listing, the {time} time, p50 (µs)"), cost);
        let cost = time_pages(&mut client, configs, history, [VERSIONS; 2]).await?;
        add(&format!("A page of a history, the {time} time, p50 (µs)"), cost);
    }

    let length = Duration::from_secs(options.seconds);
    for (name, work) in [("Reads", Work::Read), ("Publishes", Work::Publish)] {
        for beside in [None, Some(Chore::Search), Some(Chore::Export)] {
            let (run, mut done) = (keys.run(work, length), Vec::new());
            let run = match beside {
                None => run.await?,
                Some(chore) => chore.repeat_during(run, &mut client, configs, &mut done).await?,
            };
            let setting = beside.map_or("alone".into(), |it| format!("beside {}", it.name()));
            add(&format!("{name} {setting}, a second"), run.per_second());
            add(&format!("{name} {setting}, p99 (ms)"), run.percentile_ms(99));
            add(&format!("{name} {setting}, the slowest (ms)"), run.percentile_ms(100));
            if let (Some(chore), Work::Read) = (beside, work) {
                let mean = done.iter().sum::<Duration>() / done.len() as u32;
                add(&format!("One of those {} (ms)", chore.name()), mean.as_secs_f64() * 1e3);
            }
        }
        if matches!(work, Work::Read) {
            let [all, few] = read_in_turns(&mut keys, &cluster, length).await?;
            add("Reads in turns, over all configs, a second", all);
            add("Reads in turns, over 1,000 of them, a second", few);
            add("Reads in turns, the ratio of all to 1,000", all / few);
        }
    }
    add("Peak memory, largest node (MiB)", cluster.largest_mib("VmHWM")?);

    let killed_at = Instant::now();
    cluster.restart(0).await?;
    let read = async || Http::connect(cluster.ports[0]).await?.get("key-0").await;
    while read().await.is_err() {
        ensure!(killed_at.elapsed() < Duration::from_secs(60), "the node has not come back");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    add("From SIGKILL to serving again (ms)", killed_at.elapsed().as_secs_f64() * 1e3);
    cluster.stop().await
}

/// Reads a second over all the keys, and over 1,000 of them. Each gets `length` in short turns, and
/// goes first in every other one, so that both meet the same drift of the machine.
async fn read_in_turns(
    all: &mut Keys<Http>,
    cluster: &Cluster,
    length: Duration,
) -> anyhow::Result<[f64; 2]> {
    let mut few = all.sample(&cluster.ports, KEYS).await?;
    cluster.wait_until_idle().await?;
    let (sets, mut rates) = ([all, &mut few], [0.0; 2]);
    for turn in 0..TURNS {
        let order: [usize; 2] = if turn.is_multiple_of(2) { [0, 1] } else { [1, 0] };
        for set in order {
            let run = sets[set].run(Work::Read, length / TURNS).await?;
            rates[set] += run.per_second() / f64::from(TURNS);
        }
    }
    Ok(rates)
}

/// The median microseconds for the page of a random config, which must have the `expected` number
/// of items and total.
async fn time_pages(
    client: &mut Http,
    configs: usize,
    path: impl Fn(usize) -> String,
    expected: [usize; 2],
) -> anyhow::Result<f64> {
    let (mut random, mut times) = (StdRng::seed_from_u64(0), Vec::new());
    for _ in 0..PAGES_TIMED {
        let (path, start) = (path(random.random_range(0..configs)), Instant::now());
        let page = client.fetch(&path).await?;
        times.push(start.elapsed());
        check_page(&page, expected)?;
    }
    times.sort();
    Ok(times[PAGES_TIMED / 2].as_secs_f64() * 1e6)
}

pub fn check_page(page: &[u8], [items, total]: [usize; 2]) -> anyhow::Result<()> {
    let page: Value = serde_json::from_slice(page)?;
    let found = page["pageItems"].as_array().map(Vec::len);
    ensure!(found == Some(items) && page["totalCount"] == total, "a page is not as it should be");
    Ok(())
}

/// Work that reads every config.
#[derive(Clone, Copy)]
enum Chore {
    Search,
    Export,
}

impl Chore {
    fn name(self) -> &'static str {
        match self {
            Self::Search => "searches",
            Self::Export => "exports",
        }
    }

    /// Without a pause, until `other` has ended. Notes in `times` how long each one took.
    async fn repeat_during<T>(
        self,
        other: impl Future<Output = anyhow::Result<T>>,
        client: &mut Http,
        configs: usize,
        times: &mut Vec<Duration>,
    ) -> anyhow::Result<T> {
        let path = match self {
            // No value has a space in it, so every content is read to its end.
            Self::Search => "configs?search=blur&config_detail=*no+such+text*",
            Self::Export => "configs?exportV2=true&group=G",
        };
        let mut other = pin!(futures::future::maybe_done(other));
        loop {
            let start = Instant::now();
            let mut fetch = pin!(client.fetch(path));
            let answer = tokio::select! {
                answer = &mut fetch => answer?,
                () = &mut other => fetch.await?,
            };
            times.push(start.elapsed());
            // Off this thread, where it would count as the server's delay.
            tokio::task::spawn_blocking(move || self.check(&answer, configs)).await??;
            if let Some(result) = other.as_mut().take_output() {
                return result;
            }
        }
    }

    fn check(self, answer: &[u8], configs: usize) -> anyhow::Result<()> {
        match self {
            Self::Search => check_page(answer, [0, 0]),
            Self::Export => {
                let entries = zip::ZipArchive::new(Cursor::new(answer))?.len();
                // One is the cluster's probe, and one the metadata.
                ensure!(entries == configs + 2, "an export has {entries} entries");
                Ok(())
            }
        }
    }
}
