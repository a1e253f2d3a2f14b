//! Three processes on loopback, and what Linux says that they use.

use std::fs::{self, File};
use std::net::TcpListener;
use std::time::Duration;

use anyhow::Context;
use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::time::timeout;
use walkdir::WalkDir;

use crate::{Client, System};

const START_TIME_MAX: Duration = Duration::from_secs(60);

/// Beside the build rather than in /tmp, where a sync may never touch a disk. The logs of each
/// system's last cluster stay here, to explain a failure.
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

pub struct Cluster {
    pub ports: Vec<u16>,
    nodes: Vec<Child>,
    commands: Vec<Command>,
    dir: TempDir,
}

impl Cluster {
    /// Returns once every node takes writes.
    pub async fn start<S: System>(system: &S) -> anyhow::Result<Self> {
        Self::start_on(system, free_ports(S::NODES)).await
    }

    pub async fn start_on<S: System>(system: &S, ports: Vec<u16>) -> anyhow::Result<Self> {
        let dir = tempfile::tempdir_in(SCRATCH)?;

        let (mut nodes, mut commands) = (Vec::new(), Vec::new());
        for number in 0..ports.len() {
            let log = File::create(format!("{SCRATCH}/{}-{number}.log", S::NAME))?;
            let mut node = system.node(number, &ports, &dir.path().join(number.to_string()));
            node.stdout(log.try_clone()?).stderr(log).kill_on_drop(true);
            nodes.push(node.spawn().with_context(|| format!("cannot run {}", S::NAME))?);
            commands.push(node);
            let is_complete = number + 1 == ports.len();
            if (S::GROWS_ONE_BY_ONE || is_complete)
                && timeout(START_TIME_MAX, take_writes::<S>(&ports[..=number])).await.is_err()
            {
                anyhow::bail!("{} did not start; its logs are in {SCRATCH}", S::NAME);
            }
        }
        Ok(Self { ports, nodes, commands, dir })
    }

    /// Its position among the nodes.
    pub async fn leader<S: System>(&self) -> anyhow::Result<usize> {
        for (number, &port) in self.ports.iter().enumerate() {
            if S::leads(port).await? {
                return Ok(number);
            }
        }
        anyhow::bail!("no node of {} leads", S::NAME)
    }

    pub async fn kill(&mut self, number: usize) -> anyhow::Result<()> {
        Ok(self.nodes[number].kill().await?)
    }

    pub async fn stop(mut self) -> anyhow::Result<()> {
        for node in &mut self.nodes {
            node.kill().await?;
        }
        Ok(())
    }

    /// SIGKILL, and a new process on the same data.
    pub async fn restart(&mut self, number: usize) -> anyhow::Result<()> {
        self.kill(number).await?;
        self.nodes[number] = self.commands[number].spawn()?;
        Ok(())
    }

    /// Until the work that a load has left behind is done.
    pub async fn wait_until_idle(&self) -> anyhow::Result<()> {
        const SAMPLE: Duration = Duration::from_secs(1);
        for _ in 0..300 {
            let before = self.cpu_time()?;
            tokio::time::sleep(SAMPLE).await;
            if self.cpu_time()? - before < SAMPLE / 10 {
                return Ok(());
            }
        }
        anyhow::bail!("the cluster does not come to rest")
    }

    /// The largest of the nodes' values for a line of `/proc/PID/status`, such as `VmRSS`.
    pub fn largest_mib(&self, name: &str) -> anyhow::Result<f64> {
        Ok(self.mib(name)?.into_iter().fold(0.0, f64::max))
    }

    pub fn total_mib(&self, name: &str) -> anyhow::Result<f64> {
        Ok(self.mib(name)?.into_iter().sum())
    }

    /// What the files of the largest data directory add up to.
    pub async fn largest_disk_mib(&self) -> anyhow::Result<f64> {
        let (root, nodes) = (self.dir.path().to_owned(), self.nodes.len());
        let bytes = move |number: usize| {
            // Files come and go meanwhile.
            let entries = WalkDir::new(root.join(number.to_string())).into_iter().flatten();
            entries.filter_map(|entry| entry.metadata().ok()).map(|it| it.len()).sum::<u64>()
        };
        let most = tokio::task::spawn_blocking(move || (0..nodes).map(bytes).max()).await?;
        Ok(most.unwrap_or(0) as f64 / f64::from(1 << 20))
    }

    fn mib(&self, name: &str) -> anyhow::Result<Vec<f64>> {
        let kib = |node| {
            let status = proc_file(node, "status")?;
            let line = status.lines().find_map(|line| line.strip_prefix(name));
            let value = line.and_then(|line| line.split_whitespace().nth(1));
            anyhow::Ok(value.with_context(|| format!("no {name}"))?.parse::<f64>()?)
        };
        self.nodes.iter().map(|node| Ok(kib(node)? / 1024.0)).collect()
    }

    /// Of all nodes together, in the kernel and outside it.
    pub fn cpu_time(&self) -> anyhow::Result<Duration> {
        Ok(self.cpu_times()?.into_iter().sum())
    }

    /// The same for each node.
    pub fn cpu_times(&self) -> anyhow::Result<Vec<Duration>> {
        let tick = Duration::from_secs(1) / rustix::param::clock_ticks_per_second() as u32;
        let both = self.statistic(14)?.into_iter().zip(self.statistic(15)?);
        Ok(both.map(|(outside, inside)| tick * (outside + inside) as u32).collect())
    }

    /// A field of each node's `/proc/PID/stat`, by its number in proc(5).
    fn statistic(&self, field: usize) -> anyhow::Result<Vec<u64>> {
        let of = |node: &Child| {
            let stat = proc_file(node, "stat")?;
            let (_, from_third) = stat.rsplit_once(") ").context("no process name")?;
            Ok(from_third.split(' ').nth(field - 3).context("too few fields")?.parse()?)
        };
        self.nodes.iter().map(of).collect()
    }
}

pub fn free_ports(count: usize) -> Vec<u16> {
    let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
    let has_all = |&port: &u16| [port - 1000, port, port + 1000].into_iter().all(is_free);
    (24_000..25_000).filter(has_all).take(count).collect()
}

async fn take_writes<S: System>(ports: &[u16]) {
    for &port in ports {
        let write = || async { S::Client::connect(port).await?.put("ready", "1".into()).await };
        while write().await.is_err() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}

fn proc_file(node: &Child, name: &str) -> anyhow::Result<String> {
    Ok(fs::read_to_string(format!("/proc/{}/{name}", node.id().context("it has exited")?))?)
}
