//! quorate against itself: config reads while a thousand providers of one service restart.

use std::time::Duration;

use futures::future::try_join_all;
use tokio::time::sleep;

use crate::Options;
use crate::cluster::Cluster;
use crate::load::{KEYS, Keys, Work};
use crate::naming::{App, wait_until_listed};
use crate::quorate::{Http, Quorate};
use crate::report::Report;

const PROVIDERS: usize = 1000;
const SUBSCRIBERS: usize = 30;
const SERVICE: &str = "shop";

pub async fn measure(options: &Options, report: &mut Report) -> anyhow::Result<()> {
    let (cluster, length) =
        (Cluster::start(&Quorate::PLAIN).await?, Duration::from_secs(options.seconds));
    let mut keys = Keys::<Http>::connect(&cluster.ports, options.clients.into(), KEYS).await?;
    keys.publish_all().await?;
    let providers = App::connect_many(&cluster.ports, PROVIDERS).await?;
    try_join_all(providers.iter().enumerate().map(|(n, app)| app.register(SERVICE, n))).await?;
    let subscribers = App::connect_many(&cluster.ports, SUBSCRIBERS).await?;
    try_join_all(subscribers.iter().map(|app| app.subscribe(SERVICE))).await?;

    let alone = keys.run(Work::Read, length).await?;
    // Evenly over the measurement. Each comes back at another address, as a pod does.
    let restart = async |(number, old): (usize, App)| {
        sleep(length * number as u32 / PROVIDERS as u32).await;
        drop(old);
        let new = App::connect(cluster.ports[number % cluster.ports.len()]).await?;
        new.register(SERVICE, PROVIDERS + number).await.map(|()| new)
    };
    let restarts = try_join_all(providers.into_iter().enumerate().map(restart));
    let (beside, mut providers) = tokio::try_join!(keys.run(Work::Read, length), restarts)?;

    providers.truncate(PROVIDERS / 2);
    wait_until_listed(&cluster.ports, &[SERVICE.into()], providers.len()).await?;
    try_join_all(subscribers.iter().map(|app| app.wait_for_push(providers.len()))).await?;
    for (column, run) in [("beside the restarts", beside), ("alone", alone)] {
        report.add("Config reads a second", column, run.per_second());
        report.add("Config reads: p99 (ms)", column, run.percentile_ms(99));
    }
    cluster.stop().await
}
