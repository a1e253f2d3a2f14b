//! Runs the same work on three nodes of quorate, of etcd and of r-nacos, and prints the ratios.
//! Some parts hold quorate against itself instead.

mod canaries;
mod chart;
mod cluster;
mod connections;
mod discovery;
mod distance;
mod encryption;
mod etcd;
mod failover;
mod floor;
mod growth;
mod grpc;
mod large;
mod listeners;
mod load;
mod naming;
mod quorate;
mod redeployment;
mod registry;
mod releases;
mod report;
mod rnacos;
mod scale;
mod soak;
mod speed;
mod startup;
mod sustained;
#[path = "../../tests/harness/transport.rs"]
#[expect(dead_code, reason = "the tests use more of it")]
mod transport;
#[path = "../../tests/harness/wire.rs"]
#[expect(dead_code, reason = "the tests use more of it")]
mod wire;

use std::path::PathBuf;

use bytes::Bytes;
use clap::{Parser, ValueEnum};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::process::Command;

use self::cluster::Cluster;
use self::etcd::Etcd;
use self::grpc::OverGrpc;
use self::quorate::{Quorate, WithLogins};
use self::report::Report;
use self::rnacos::RNacos;

const PEER_TRIES: usize = 4;

#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
struct Options {
    /// Only these parts [default: all but sustained, soak and distance]
    #[arg(long, value_delimiter = ',', hide_default_value = true)]
    #[arg(
        default_value = "speed,listeners,failover,floor,grpc,connections,startup,logins,releases,\
                         canaries,encryption,growth,scale,large,discovery,registry,\
                         registry-growth,redeployment"
    )]
    only: Vec<Part>,
    /// Leave out etcd and r-nacos
    #[arg(long)]
    alone: bool,
    /// Also draw the figures of speed, listeners and failover into this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Measure nothing, and draw the chart from the tables in this file
    #[arg(long, value_name = "FILE", requires = "chart")]
    figures: Option<PathBuf>,
    /// How often each system is measured, each time on a fresh cluster
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=100))]
    rounds: u32,
    /// The length of one measurement
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..=600))]
    seconds: u64,
    /// Clients at work at once, each with a connection of its own
    #[arg(long, default_value_t = 64, value_parser = clap::value_parser!(u16).range(1..=1000))]
    clients: u16,
    /// The length of sustained [default: 10], soak [30] and distance [3], which run once
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..=600))]
    minutes: Option<u64>,
    /// Holds the programs etcd-3.5 and rnacos.
    #[arg(long, hide = true, default_value = ".")]
    peers: PathBuf,
    /// Makes this process the server of the floor.
    #[arg(long, hide = true)]
    serve_bare: Option<u16>,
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
    /// A bare axum handler and a bare synced append
    Floor,
    /// Publishes and reads over gRPC, against r-nacos
    Grpc,
    /// 10,000 gRPC connections that listen, against r-nacos
    Connections,
    /// 10,000 applications that each read and listen to 20 configs, against r-nacos
    Startup,
    /// Publishes and reads with a token, against those with logins off
    Logins,
    /// A release of 1,000 configs, against 50 publishes
    Releases,
    /// Reads of configs that have a percentage rule, against those of configs without
    Canaries,
    /// Publishes and reads with encryption at rest, against those without
    Encryption,
    /// 100,000 configs against 10,000, with ten versions each
    Scale,
    /// Ten times the value size, the keys of a poll and the history
    Growth,
    /// Small reads and publishes beside twelve clients that publish 10 MiB each
    Large,
    /// Registrations, lists and pushes, against r-nacos
    Discovery,
    /// 100,000 instances on 10,000 gRPC connections, against r-nacos
    Registry,
    /// The same, against a tenth of both
    RegistryGrowth,
    /// Config reads while 1,000 providers of one service restart, against reads alone
    Redeployment,
    /// Minutes of publishes while the history expires, against etcd with compaction
    Sustained,
    /// Elections, memory and disk under a long full load with publishes of 10 MiB
    Soak,
    /// The same, with 50 ms between the nodes
    Distance,
}

/// A server that is being measured.
trait System {
    type Client: Client;
    const NAME: &str;
    const NODES: usize = 3;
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
    if let Some(port) = options.serve_bare {
        return floor::serve(port).await;
    }
    // The nodes inherit this.
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;

    let mut tables = options.figures.as_ref().map_or(Ok(String::new()), std::fs::read_to_string)?;
    for &part in options.only.iter().filter(|_| options.figures.is_none()) {
        let mut report = Report::default();
        let runs_once = matches!(part, Part::Sustained | Part::Soak | Part::Distance);
        let rounds = if runs_once { 1 } else { options.rounds };
        for round in 1..=rounds {
            eprintln!("round {round}");
            measure_round(part, &options, &mut report).await?;
        }
        println!("{}", report.table());
        tables += &report.table();
    }
    if let Some(path) = &options.chart {
        std::fs::write(path, chart::draw(&tables))?;
    }
    Ok(())
}

/// Each system in turn, so that all meet the same drift of the machine.
async fn measure_round(part: Part, options: &Options, report: &mut Report) -> anyhow::Result<()> {
    let rnacos = RNacos(options.peers.join("rnacos"));
    match part {
        Part::Speed | Part::Listeners | Part::Failover => {
            compete(&Quorate::PLAIN, part, options, report).await?;
            if !options.alone {
                let etcd = Etcd { program: options.peers.join("etcd-3.5"), flags: &[] };
                compete_patiently(&etcd, part, options, report).await?;
                compete_patiently(&rnacos, part, options, report).await?;
            }
            Ok(())
        }
        Part::Floor => floor::measure(options, report).await,
        Part::Grpc => {
            compete(&OverGrpc(Quorate::PLAIN), part, options, report).await?;
            if options.alone {
                return Ok(());
            }
            compete_patiently(&OverGrpc(rnacos), part, options, report).await
        }
        Part::Connections => {
            connections::measure(&Quorate::PLAIN, report).await?;
            if options.alone { Ok(()) } else { connections::measure(&rnacos, report).await }
        }
        Part::Startup => {
            compete(&Quorate::PLAIN, part, options, report).await?;
            if options.alone {
                return Ok(());
            }
            compete_patiently(&rnacos, part, options, report).await
        }
        Part::Logins => {
            speed::measure(&WithLogins, options, report).await?;
            speed::measure(&Quorate::PLAIN, options, report).await
        }
        Part::Releases => releases::measure(report).await,
        Part::Canaries => canaries::measure(options, report).await,
        Part::Encryption => encryption::measure(options, report).await,
        Part::Scale => {
            scale::measure(scale::MANY, options, report).await?;
            scale::measure(scale::FEW, options, report).await
        }
        Part::Growth => {
            growth::measure(growth::TENFOLD, report).await?;
            growth::measure(growth::ONCE, report).await
        }
        Part::Large => large::measure(options, report).await,
        Part::Discovery => {
            discovery::measure(&Quorate::PLAIN, options, report).await?;
            if options.alone { Ok(()) } else { discovery::measure(&rnacos, options, report).await }
        }
        Part::Registry => {
            let size = registry::CONNECTIONS;
            registry::measure(&Quorate::PLAIN, (Quorate::NAME, size), report).await?;
            if options.alone {
                return Ok(());
            }
            registry::measure(&rnacos, (RNacos::NAME, size), report).await
        }
        Part::RegistryGrowth => {
            let size = registry::CONNECTIONS;
            registry::measure(&Quorate::PLAIN, ("ten times", size), report).await?;
            registry::measure(&Quorate::PLAIN, ("once", size / 10), report).await
        }
        Part::Redeployment => redeployment::measure(options, report).await,
        Part::Sustained => sustained::measure(options, report).await,
        Part::Soak => {
            let cluster = Cluster::start(&Quorate::PLAIN).await?;
            soak::measure(cluster, options.minutes.unwrap_or(30), options, report).await
        }
        Part::Distance => distance::measure(options, report).await,
    }
}

/// A peer may fail a round, as etcd does when 10,000 watches cost it its leader. quorate may not.
async fn compete_patiently<S: System>(
    peer: &S,
    part: Part,
    options: &Options,
    report: &mut Report,
) -> anyhow::Result<()> {
    for _ in 1..PEER_TRIES {
        match compete(peer, part, options, report).await {
            Ok(()) => return Ok(()),
            Err(error) => eprintln!("  {} has failed, and gets another try: {error:#}", S::NAME),
        }
    }
    compete(peer, part, options, report).await
}

/// One of the parts in which a peer gets several tries.
async fn compete(
    system: &impl System,
    part: Part,
    options: &Options,
    report: &mut Report,
) -> anyhow::Result<()> {
    match part {
        Part::Listeners => listeners::measure(system, report).await,
        Part::Failover => failover::measure(system, report).await,
        Part::Startup => startup::measure(system, report).await,
        _ => speed::measure(system, options, report).await,
    }
}
