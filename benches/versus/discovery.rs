//! Registrations and lists by many clients, and how soon a subscriber hears of a registration.

use std::time::{Duration, Instant};

use anyhow::ensure;
use futures::future::try_join_all;
use tokio::time::sleep;

use crate::cluster::Cluster;
use crate::load::Run;
use crate::naming::{App, wait_until_listed};
use crate::quorate::Http;
use crate::report::{Report, median};
use crate::{Client, Options, System};

const INSTANCES_PER_SERVICE: usize = 10;
const LISTED_SERVICES: usize = 100;
const PUSHES: usize = 11;

/// Each measure has a cluster of its own, so that none pays for expiring the instances of another.
pub async fn measure<S: System>(
    system: &S,
    options: &Options,
    report: &mut Report,
) -> anyhow::Result<()> {
    let mut add = |measure: &str, sample| report.add(measure, S::NAME, sample);
    registrations(Cluster::start(system).await?, options, &mut add).await?;
    lists(Cluster::start(system).await?, options, &mut add).await?;
    pushes(Cluster::start(system).await?, &mut add).await
}

/// Every registration is of a new instance.
async fn registrations(
    cluster: Cluster,
    options: &Options,
    add: &mut impl FnMut(&str, f64),
) -> anyhow::Result<()> {
    let service = |client, request| format!("s{client}-{}", request / INSTANCES_PER_SERVICE);
    let register = async |http: &mut Http, client: usize, request: usize| {
        let number = client * INSTANCES_PER_SERVICE + request % INSTANCES_PER_SERVICE;
        http.register(&service(client, request), number).await
    };
    keep_busy(&cluster, options, "Registrations", register, add).await?;
    cluster.stop().await
}

async fn lists(
    cluster: Cluster,
    options: &Options,
    add: &mut impl FnMut(&str, f64),
) -> anyhow::Result<()> {
    let services = Vec::from_iter((0..LISTED_SERVICES).map(|number| format!("s{number}")));
    let providers = App::connect_many(&cluster.ports, INSTANCES_PER_SERVICE).await?;
    for service in &services {
        let registering = providers.iter().enumerate().map(|(n, app)| app.register(service, n));
        try_join_all(registering).await?;
    }
    wait_until_listed(&cluster.ports, &services, INSTANCES_PER_SERVICE).await?;

    let list = async |http: &mut Http, client: usize, request: usize| {
        let count = http.count_instances(&services[(client + request) % services.len()]).await?;
        ensure!(count == INSTANCES_PER_SERVICE, "a list has {count} instances");
        Ok(())
    };
    keep_busy(&cluster, options, "Lists of ten instances", list, add).await?;
    cluster.stop().await
}

/// The provider and the subscriber are on different nodes, and each node gets its turn.
async fn pushes(cluster: Cluster, add: &mut impl FnMut(&str, f64)) -> anyhow::Result<()> {
    let apps = App::connect_many(&cluster.ports, 2 * PUSHES).await?;
    let mut times = Vec::new();
    for (number, [provider, subscriber]) in apps.as_chunks().0.iter().enumerate() {
        let service = format!("s{number}");
        subscriber.subscribe(&service).await?;
        // Until the push that follows a subscription is out of the way. At random, or each
        // registration would meet a node's timers in the same phase.
        sleep(Duration::from_millis(rand::random_range(1100..1600))).await;
        let start = Instant::now();
        provider.register(&service, number).await?;
        times.push((subscriber.wait_for_push(1).await? - start).as_secs_f64() * 1e3);
    }
    times.sort_by(f64::total_cmp);
    add("From a registration to a subscriber on another node (ms)", median(&times));
    cluster.stop().await
}

/// `work` gets the number of its client, and how many requests that client has made.
async fn keep_busy(
    cluster: &Cluster,
    options: &Options,
    name: &str,
    work: impl AsyncFn(&mut Http, usize, usize) -> anyhow::Result<()>,
    add: &mut impl FnMut(&str, f64),
) -> anyhow::Result<()> {
    let ports = cluster.ports.iter().cycle().take(options.clients.into());
    let clients = try_join_all(ports.map(|&port| Http::connect(port))).await?;
    let (cpu_before, start) = (cluster.cpu_time()?, Instant::now());
    let run_client = async |(number, mut http)| {
        let mut latencies = Vec::new();
        while start.elapsed().as_secs() < options.seconds {
            let sent_at = Instant::now();
            work(&mut http, number, latencies.len()).await?;
            latencies.push(sent_at.elapsed());
        }
        anyhow::Ok(latencies)
    };
    let latencies = try_join_all(clients.into_iter().enumerate().map(run_client)).await?;
    let run = Run::since(start, latencies.concat());
    let cpu = (cluster.cpu_time()? - cpu_before).as_secs_f64() / run.latencies.len() as f64;
    let name = format!("{name}, {} at once", options.clients);
    add(&format!("{name}: a second"), run.per_second());
    add(&format!("{name}: p99 (ms)"), run.percentile_ms(99));
    add(&format!("{name}: CPU of all nodes for each (µs)"), cpu * 1e6);
    Ok(())
}
