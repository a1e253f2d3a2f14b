//! Runs the same work on three nodes of quorate and three of etcd, and prints the ratios. Then
//! does the same for listeners against r-nacos, and for quorate with many configs and with few.

mod cluster;
mod etcd;
mod listeners;
mod load;
mod quorate;
mod report;
mod rnacos;
mod scale;
#[path = "../../tests/harness/wire.rs"]
#[expect(dead_code, reason = "the tests use more of it")]
mod wire;

use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use clap::{Parser, ValueEnum};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::process::Command;

use self::cluster::Cluster;
use self::load::Keys;
use self::report::Report;

#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
struct Options {
    /// Only this part
    #[arg(long)]
    only: Option<Part>,
    /// How often each system is measured, each time on a fresh cluster
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=100))]
    rounds: u32,
    /// The length of one measurement
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..=600))]
    seconds: u64,
    /// Clients at work at once, each with a connection of its own
    #[arg(long, default_value_t = 64, value_parser = clap::value_parser!(u16).range(1..=1000))]
    clients: u16,
    #[arg(long, hide = true)]
    etcd: PathBuf,
    #[arg(long, hide = true)]
    rnacos: PathBuf,
    /// Passed by cargo.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Publishes and reads, against etcd
    Speed,
    /// Publishes and reads with a token, against those with logins off
    Logins,
    /// 10,000 gRPC connections that listen, against r-nacos
    Listeners,
    /// 100,000 configs against 10,000, with ten versions each
    Scale,
}

/// A server that is being measured.
trait System {
    type Client: Client;
    const NAME: &str;

    /// How to start node `number` of those with the client ports `ports`. Each also has its port
    /// minus 1000 and plus 1000.
    fn node(&self, number: usize, ports: &[u16], data_dir: &std::path::Path) -> Command;
}

/// One connection to one node. Each method fails unless the answer is a well-formed success.
trait Client: Sized + Send + 'static {
    fn connect(port: u16) -> impl Future<Output = anyhow::Result<Self>> + Send;
    /// Returns once the value is durable on a majority.
    fn put(&mut self, key: &str, value: Bytes) -> impl Future<Output = anyhow::Result<()>> + Send;
    /// A linearizable read.
    fn get(&mut self, key: &str) -> impl Future<Output = anyhow::Result<Bytes>> + Send;
}

// One thread, so that the generator takes at most one core from the servers.
#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    let rounds = || (1..=options.rounds).inspect(|round| eprintln!("round {round}"));
    let is_wanted = |part| options.only.is_none_or(|only| only == part);
    // The nodes inherit this.
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;

    if is_wanted(Part::Speed) {
        let mut report = Report::default();
        for _ in rounds() {
            measure(&quorate::Quorate, &options, &mut report).await?;
            measure(&etcd::Etcd(options.etcd.clone()), &options, &mut report).await?;
        }
        report.print(quorate::Quorate::NAME, etcd::Etcd::NAME);
    }
    if is_wanted(Part::Logins) {
        let mut report = Report::default();
        for _ in rounds() {
            measure(&quorate::WithLogins, &options, &mut report).await?;
            measure(&quorate::Quorate, &options, &mut report).await?;
        }
        report.print(quorate::WithLogins::NAME, quorate::Quorate::NAME);
    }
    if is_wanted(Part::Listeners) {
        let mut report = Report::default();
        for _ in rounds() {
            listeners::measure(&quorate::Quorate, &mut report).await?;
            listeners::measure(&rnacos::RNacos(options.rnacos.clone()), &mut report).await?;
        }
        report.print(quorate::Quorate::NAME, rnacos::RNacos::NAME);
    }
    if is_wanted(Part::Scale) {
        let mut report = Report::default();
        for _ in rounds() {
            scale::measure(scale::MANY, &options, &mut report).await?;
            scale::measure(scale::FEW, &options, &mut report).await?;
        }
        report.print(scale::MANY.0, scale::FEW.0);
    }
    Ok(())
}

async fn measure<S: System>(
    system: &S,
    options: &Options,
    report: &mut Report,
) -> anyhow::Result<()> {
    const KEYS: usize = 1000;
    const SETTLE: Duration = Duration::from_secs(2);
    let cluster = Cluster::start(system).await?;
    tokio::time::sleep(SETTLE).await;
    report.add("Idle memory, largest node (MiB)", S::NAME, cluster.largest_mib("VmRSS")?);
    report.add("Of which not mapped files (MiB)", S::NAME, cluster.largest_mib("RssAnon")?);

    let mut keys = Keys::<S::Client>::connect(&cluster.ports, options.clients.into(), KEYS).await?;
    keys.publish_all().await?;
    let length = Duration::from_secs(options.seconds);
    for (name, work) in
        [("Durable publishes", load::Work::Publish), ("Linearizable reads", load::Work::Read)]
    {
        let cpu_before = cluster.cpu_time()?;
        let run = keys.run(work, length).await?;
        let cpu = (cluster.cpu_time()? - cpu_before).as_secs_f64() / run.latencies.len() as f64;
        report.add(&format!("{name} a second"), S::NAME, run.per_second());
        report.add(&format!("{name}, p50 (ms)"), S::NAME, run.percentile_ms(50));
        report.add(&format!("{name}, p99 (ms)"), S::NAME, run.percentile_ms(99));
        report.add(&format!("{name}, CPU of all nodes for each (µs)"), S::NAME, cpu * 1e6);
        tokio::time::sleep(SETTLE).await;
    }
    cluster.stop().await
}
