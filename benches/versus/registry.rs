//! A large registry: what it takes, and how soon all its connections hear of one registration.

use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::sleep;

use crate::System;
use crate::cluster::Cluster;
use crate::connections::CALLS_AT_ONCE;
use crate::naming::{App, wait_until_listed};
use crate::report::{Report, median};

pub const CONNECTIONS: usize = 10_000;

/// Each connection has an instance in so many services, and each service so many instances.
const INSTANCES_EACH: usize = 10;
const SUBSCRIBED: &str = "subscribed";
const PUSHES: usize = 5;
const SETTLE: Duration = Duration::from_secs(2);

pub async fn measure(
    system: &impl System,
    (column, connections): (&'static str, usize),
    report: &mut Report,
) -> anyhow::Result<()> {
    let mut add = |measure: &str, sample| report.add(measure, column, sample);
    let cluster = Cluster::start(system).await?;
    let idle = cluster.largest_mib("VmRSS")?;
    let newcomers = App::connect_many(&cluster.ports, PUSHES).await?;
    let apps = App::connect_many(&cluster.ports, connections).await?;
    let services = Vec::from_iter((0..connections).map(|number| format!("s{number}")));

    let start = Instant::now();
    let register = async |(number, app): (usize, &App)| {
        for service in &services[number - number % INSTANCES_EACH..][..INSTANCES_EACH] {
            app.register(service, number).await?;
        }
        anyhow::Ok(())
    };
    let registering = stream::iter(apps.iter().enumerate()).map(register);
    registering.buffer_unordered(CALLS_AT_ONCE).try_collect::<()>().await?;
    add("Registering all (s)", start.elapsed().as_secs_f64());
    let subscribing = stream::iter(&apps).map(|app| app.subscribe(SUBSCRIBED));
    subscribing.buffer_unordered(CALLS_AT_ONCE).try_collect::<()>().await?;
    wait_until_listed(&cluster.ports, &services, INSTANCES_EACH).await?;

    let mut times = Vec::new();
    for (number, newcomer) in newcomers.iter().enumerate() {
        // At random, or each registration would meet a node's timers in the same phase.
        sleep(SETTLE + Duration::from_millis(rand::random_range(0..500))).await;
        let (start, mut slowest) = (Instant::now(), Duration::ZERO);
        newcomer.register(SUBSCRIBED, connections + number).await?;
        for app in &apps {
            slowest = slowest.max(app.wait_for_push(number + 1).await? - start);
        }
        times.push(slowest.as_secs_f64() * 1e3);
    }
    times.sort_by(f64::total_cmp);
    add("From a registration to the last subscriber (ms)", median(&times));
    let memory = cluster.largest_mib("VmRSS")?;
    add("Memory, largest node (MiB)", memory);
    add("The same, less its idle memory (MiB)", memory - idle);
    cluster.stop().await
}
