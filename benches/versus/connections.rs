//! Ten thousand gRPC connections that listen to one key: what they cost, and how soon all of them
//! hear of a publish.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::cluster::Cluster;
use crate::grpc::{call, connect, names};
use crate::quorate::md5;
use crate::report::{Report, median};
use crate::wire::{Pushes, Wire};
use crate::{Client, System};

const CONNECTIONS: usize = 10_000;

/// Enough traffic for every buffer of a connection to have been used.
const PUBLISHES: usize = 21;

pub const CALLS_AT_ONCE: usize = 64;
const KEY: &str = "listened";
const SETTLE: Duration = Duration::from_millis(500);
const PUSH_TIME_MAX: Duration = Duration::from_secs(30);

pub async fn measure<S: System>(system: &S, report: &mut Report) -> anyhow::Result<()> {
    let cluster = Cluster::start(system).await?;
    let content = |number: usize| format!("{number:01024}");
    let publish = async |content: String| {
        S::Client::connect(cluster.ports[0]).await?.put(KEY, content.into()).await
    };
    publish(content(0)).await?;
    sleep(4 * SETTLE).await;
    let idle = cluster.total_mib("VmRSS")?;

    let (hearing, mut heard) = mpsc::unbounded_channel();
    let connecting = (0..CONNECTIONS)
        .map(|number| connect(cluster.ports[number % cluster.ports.len()], "config"));
    let connected: Vec<_> =
        stream::iter(connecting).buffer_unordered(CALLS_AT_ONCE).try_collect().await?;
    let (wires, streams): (Vec<_>, Vec<_>) = connected.into_iter().unzip();
    let _readers: JoinSet<_> =
        streams.into_iter().map(|it| acknowledge(it, hearing.clone())).collect();

    let (mut to_the_middle, mut to_the_last) = (Vec::new(), Vec::new());
    for number in 0..PUBLISHES {
        let held = content(number);
        let calls = stream::iter(&wires).map(|wire| read_and_listen(wire, &held));
        calls.buffer_unordered(CALLS_AT_ONCE).try_collect::<()>().await?;
        sleep(SETTLE).await;
        ensure!(heard.is_empty(), "there was a push without a change");

        let (start, mut times) = (Instant::now(), Vec::new());
        publish(content(number + 1)).await?;
        while times.len() < CONNECTIONS {
            let at = timeout(PUSH_TIME_MAX, heard.recv()).await.context("a push is missing")?;
            times.extend(at.map(|at| (at - start).as_secs_f64() * 1e3));
        }
        to_the_middle.push(times[CONNECTIONS / 2]);
        to_the_last.push(times[CONNECTIONS - 1]);
    }

    let each = (cluster.total_mib("VmRSS")? - idle) * 1024.0 / CONNECTIONS as f64;
    report.add("Memory for each connection (KiB)", S::NAME, each);
    report.add("Memory, largest node (MiB)", S::NAME, cluster.largest_mib("VmRSS")?);
    for (whom, mut times) in [("half", to_the_middle), ("all", to_the_last)] {
        times.sort_by(f64::total_cmp);
        report.add(
            &format!("From a publish until {whom} have its push (ms)"),
            S::NAME,
            median(&times),
        );
    }
    cluster.stop().await
}

/// Acks every push, and tells when those of a change came.
async fn acknowledge(mut pushes: Pushes, hearing: mpsc::UnboundedSender<Instant>) {
    while let Ok(push) = pushes.next().await {
        if push.kind == "ConfigChangeNotifyRequest" && push.json["dataId"] == KEY {
            hearing.send(Instant::now()).ok();
        }
        pushes.ack(&push);
    }
}

/// What a client does after a push. It is left out of the time, and checks that the push was true.
async fn read_and_listen(wire: &Wire, content: &str) -> anyhow::Result<()> {
    let mut key = names(KEY);
    ensure!(call(wire, "ConfigQueryRequest", &key).await?["content"] == content, "an old content");
    key["md5"] = md5(content.as_bytes()).into();
    let listen = json!({"listen": true, "configListenContexts": [key]});
    let answer = call(wire, "ConfigBatchListenRequest", &listen).await?;
    ensure!(answer["changedConfigs"] == json!([]), "a listen was answered with {answer}");
    Ok(())
}
