//! Three processes on loopback, and what Linux says that they use.

use std::fs::{self, File};
use std::net::TcpListener;
use std::time::Duration;

use anyhow::Context;
use tempfile::TempDir;
use tokio::process::Child;

use crate::{Client, System};

const START_TIME_MAX: Duration = Duration::from_secs(60);

pub struct Cluster {
    pub ports: Vec<u16>,
    nodes: Vec<Child>,
    _dir: TempDir,
}

impl Cluster {
    /// Returns once every node takes writes.
    pub async fn start<S: System>(system: &S) -> anyhow::Result<Self> {
        let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
        let ports: Vec<_> = (24_000..25_000)
            .filter(|&port| is_free(port) && is_free(port - 1000))
            .take(3)
            .collect();
        // Beside the build rather than in /tmp, where a sync may never touch a disk.
        let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;

        let mut nodes = Vec::new();
        for number in 0..ports.len() {
            let log = File::create(dir.path().join(format!("{number}.log")))?;
            let mut node = system.node(number, &ports, &dir.path().join(number.to_string()));
            node.stdout(log.try_clone()?).stderr(log).kill_on_drop(true);
            nodes.push(node.spawn().with_context(|| format!("cannot run {}", S::NAME))?);
        }

        let all_ready = async {
            for &port in &ports {
                let write =
                    || async { S::Client::connect(port).await?.put("ready", "1".into()).await };
                while write().await.is_err() {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        };
        if tokio::time::timeout(START_TIME_MAX, all_ready).await.is_err() {
            anyhow::bail!("{} did not start; its logs are in {:?}", S::NAME, dir.keep());
        }
        Ok(Self { ports, nodes, _dir: dir })
    }

    pub async fn stop(mut self) -> anyhow::Result<()> {
        for node in &mut self.nodes {
            node.kill().await?;
        }
        Ok(())
    }

    pub fn largest_resident_mib(&self) -> anyhow::Result<f64> {
        let pages = self.statistic(24)?.into_iter().max().unwrap_or(0);
        Ok((pages * rustix::param::page_size() as u64) as f64 / f64::from(1 << 20))
    }

    /// Of all nodes together, in the kernel and outside it.
    pub fn cpu_time(&self) -> anyhow::Result<Duration> {
        let ticks: u64 = [self.statistic(14)?, self.statistic(15)?].concat().iter().sum();
        Ok(Duration::from_secs(ticks) / rustix::param::clock_ticks_per_second() as u32)
    }

    /// A field of each node's `/proc/PID/stat`, by its number in proc(5).
    fn statistic(&self, field: usize) -> anyhow::Result<Vec<u64>> {
        let of = |node: &Child| {
            let stat =
                fs::read_to_string(format!("/proc/{}/stat", node.id().context("it has exited")?))?;
            let (_, from_third) = stat.rsplit_once(") ").context("no process name")?;
            Ok(from_third.split(' ').nth(field - 3).context("too few fields")?.parse()?)
        };
        self.nodes.iter().map(of).collect()
    }
}
