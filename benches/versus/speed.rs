//! Publishes and reads by many clients and by one, and what an idle node takes.

use std::time::Duration;

use tokio::time::sleep;

use crate::cluster::Cluster;
use crate::load::{KEYS, Keys, Work};
use crate::report::Report;
use crate::{Options, System};

const SETTLE: Duration = Duration::from_secs(2);

pub async fn measure<S: System>(
    system: &S,
    options: &Options,
    report: &mut Report,
) -> anyhow::Result<()> {
    let cluster = Cluster::start(system).await?;
    sleep(SETTLE).await;
    report.add("Idle memory, largest node (MiB)", S::NAME, cluster.largest_mib("VmRSS")?);

    let length = Duration::from_secs(options.seconds);
    let leader = [cluster.ports[cluster.leader::<S>().await?]];
    for (ports, clients, length) in
        [(&cluster.ports[..], options.clients.into(), length), (&leader, 1, length / 2)]
    {
        let mut keys = Keys::<S::Client>::connect(ports, clients, KEYS).await?;
        keys.publish_all().await?;
        for (name, work) in [("Publishes", Work::Publish), ("Reads", Work::Read)] {
            let cpu_before = cluster.cpu_time()?;
            let run = keys.run(work, length).await?;
            let cpu = (cluster.cpu_time()? - cpu_before).as_secs_f64() / run.latencies.len() as f64;
            let name = format!("{name}, {clients} at once");
            report.add(&format!("{name}: a second"), S::NAME, run.per_second());
            report.add(&format!("{name}: p99 (ms)"), S::NAME, run.percentile_ms(99));
            report.add(&format!("{name}: CPU of all nodes for each (µs)"), S::NAME, cpu * 1e6);
            sleep(SETTLE).await;
        }
    }
    cluster.stop().await
}
