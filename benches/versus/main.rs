//! Runs the same work on three nodes of quorate, of etcd and of r-nacos, and prints the ratios.
//! Some parts hold quorate against itself instead.

mod cluster;
mod connections;
mod etcd;
mod failover;
mod listeners;
mod load;
mod quorate;
mod report;
mod rnacos;
mod scale;
mod speed;
#[path = "../../tests/harness/wire.rs"]
#[expect(dead_code, reason = "the tests use more of it")]
mod wire;

use std::path::PathBuf;

use bytes::Bytes;
use clap::{Parser, ValueEnum};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::process::Command;

use self::etcd::Etcd;
use self::quorate::{Quorate, WithLogins};
use self::report::Report;
use self::rnacos::RNacos;

#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
struct Options {
    /// Only these parts
    #[arg(long, value_delimiter = ',', default_values = ["speed", "listeners", "failover", "connections", "logins", "scale"], hide_default_value = true)]
    only: Vec<Part>,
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
    /// Publishes and reads, by many clients and by one
    Speed,
    /// From a publish to the last of 3 listeners, and of 10,000
    Listeners,
    /// From SIGKILL of the leader to the next publish
    Failover,
    /// 10,000 gRPC connections that listen, against r-nacos
    Connections,
    /// Publishes and reads with a token, against those with logins off
    Logins,
    /// 100,000 configs against 10,000, with ten versions each
    Scale,
}

/// A server that is being measured.
trait System {
    type Client: Client;
    const NAME: &str;
    /// Whether each node has to be serving before the next is started.
    const GROWS_ONE_BY_ONE: bool = false;

    /// How to start node `number` of those with the client ports `ports`. Each also has its port
    /// minus 1000 and plus 1000.
    fn node(&self, number: usize, ports: &[u16], data_dir: &std::path::Path) -> Command;

    /// Whether the node with this client port believes that it leads.
    async fn leads(port: u16) -> anyhow::Result<bool>;
}

/// One connection to one node. Each method fails unless the answer is a well-formed success.
trait Client: Sized + Send + 'static {
    fn connect(port: u16) -> impl Future<Output = anyhow::Result<Self>> + Send;
    /// In quorate and etcd, it returns once the value is durable on a majority.
    fn put(&mut self, key: &str, value: Bytes) -> impl Future<Output = anyhow::Result<()>> + Send;
    /// In quorate and etcd, it is linearizable.
    fn get(&mut self, key: &str) -> impl Future<Output = anyhow::Result<Bytes>> + Send;
    /// Returns when the server says that the value is no longer `held`.
    fn wait_for_change(
        &mut self,
        key: &str,
        held: &[u8],
    ) -> impl Future<Output = anyhow::Result<()>> + Send;
}

// One thread, so that the generator takes at most one core from the servers.
#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    // The nodes inherit this.
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;

    for &part in &options.only {
        let mut report = Report::default();
        for round in 1..=options.rounds {
            eprintln!("round {round}");
            measure_round(part, &options, &mut report).await?;
        }
        report.print();
    }
    Ok(())
}

/// Each system in turn, so that all meet the same drift of the machine.
async fn measure_round(part: Part, options: &Options, report: &mut Report) -> anyhow::Result<()> {
    let (etcd, rnacos) = (Etcd(options.etcd.clone()), RNacos(options.rnacos.clone()));
    match part {
        Part::Speed => {
            speed::measure(&Quorate, options, report).await?;
            speed::measure(&etcd, options, report).await?;
            speed::measure(&rnacos, options, report).await
        }
        Part::Listeners => {
            listeners::measure(&Quorate, report).await?;
            listeners::measure(&etcd, report).await?;
            listeners::measure(&rnacos, report).await
        }
        Part::Failover => {
            failover::measure(&Quorate, report).await?;
            failover::measure(&etcd, report).await?;
            failover::measure(&rnacos, report).await
        }
        Part::Connections => {
            connections::measure(&Quorate, report).await?;
            connections::measure(&rnacos, report).await
        }
        Part::Logins => {
            speed::measure(&WithLogins, options, report).await?;
            speed::measure(&Quorate, options, report).await
        }
        Part::Scale => {
            scale::measure(scale::MANY, options, report).await?;
            scale::measure(scale::FEW, options, report).await
        }
    }
}
