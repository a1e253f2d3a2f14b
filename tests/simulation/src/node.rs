//! A machine that runs a server, or has run one.

use std::net::IpAddr;
use std::path::PathBuf;

use futures::future::LocalBoxFuture;
use quorate::simulation::{Ending, serve};
use tokio_util::sync::CancellationToken;

use crate::Millis;
use crate::history::{SPEAKER, note};
use crate::machine::{Disk, MACHINES, Network, PORT, Process, own_ip};

const NAMES: [&str; MACHINES - 1] = ["n0", "n1", "n2", "n3", "n4", "n5", "n6"];

pub struct Node {
    pub number: usize,
    /// What it advertises.
    pub ip: IpAddr,
    pub disk: Disk,
    /// How many processes it has had.
    pub starts: u32,
    /// Of its clock: the microseconds in a true millisecond, and the seconds that the date is off.
    clock: (u64, i64),
    pub is_paused: bool,
    server: Option<Server>,
}

struct Server {
    process: Process,
    main: LocalBoxFuture<'static, anyhow::Result<Ending>>,
    sigterm: CancellationToken,
}

impl Node {
    pub fn new(number: usize, ip: IpAddr) -> Self {
        let (disk, clock) = (Disk::default(), (1000, 0));
        Self { number, ip, disk, starts: 0, clock, is_paused: false, server: None }
    }

    pub fn address(&self) -> String {
        format!("{}:{PORT}", self.ip)
    }

    /// In the run's own directory, whose name thus stays out of the history.
    pub fn data_dir(&self) -> PathBuf {
        NAMES[self.number].into()
    }

    pub fn is_running(&self) -> bool {
        self.server.is_some()
    }

    pub fn is_stopping(&self) -> bool {
        self.server.as_ref().is_some_and(|server| server.sigterm.is_cancelled())
    }

    /// Up to when it has run, if it may run on.
    pub fn ran_until(&self) -> Option<Millis> {
        self.server.as_ref().filter(|_| !self.is_paused).map(|it| it.process.ran_until())
    }

    pub fn start(&mut self, mut flags: Vec<String>, network: &mut Network, now: Millis) {
        assert!(self.server.is_none());
        flags.extend([
            format!("--bind={}", network.next_ip(self.number)),
            format!("--advertise={}", self.address()),
            format!("--data-dir={}", self.data_dir().display()),
        ]);
        let (mut process, sigterm) = (Process::start(now), CancellationToken::new());
        process.rate = self.clock.0;
        process.shift_date(self.clock.1);
        let main = serve(flags, sigterm.clone());
        self.server = Some(Server { process, main, sigterm });
        self.starts += 1;
        note!(
            "{} starts as {}, and is {} to the clients",
            NAMES[self.number],
            self.ip,
            own_ip(self.number)
        );
        network.is_off[self.number] = false;
    }

    pub fn set_clock(&mut self, rate: u64, seconds_off: i64) {
        if let Some(Server { process, .. }) = &mut self.server {
            process.rate = rate;
            process.shift_date(seconds_off - self.clock.1);
        }
        self.clock = (rate, seconds_off);
        note!("its clock is {seconds_off} s off, and counts {rate} ms in a second");
    }

    /// Returns how the server has ended, if it has.
    pub fn run(&mut self, until: Millis, network: &Network) -> Option<anyhow::Result<Ending>> {
        self.ran_until().filter(|&so_far| so_far < until)?;
        let Server { process, main, .. } = self.server.as_mut()?;
        network.select(self.number);
        let former = SPEAKER.replace((until, NAMES[self.number]));
        let ending = self.disk.during(|| process.run(until, main));
        SPEAKER.set(former);
        ending.inspect(|_| self.kill(network))
    }

    pub fn resume(&mut self, now: Millis) {
        if let Some(server) = self.server.as_mut().filter(|_| self.is_paused) {
            server.process.skip(now.max(server.process.ran_until()));
        }
        self.is_paused = false;
    }

    pub fn terminate(&self) {
        self.server.iter().for_each(|server| server.sigterm.cancel());
    }

    pub fn kill(&mut self, network: &Network) {
        let Some(Server { process, main, .. }) = self.server.take() else { return };
        network.select(self.number);
        self.disk.during(|| process.kill(main));
        self.is_paused = false;
        note!("{} is down", NAMES[self.number]);
    }

    pub fn cut_power(&mut self, network: &mut Network, now: Millis) {
        network.cut_power(self.number, now);
        self.kill(network);
        self.disk.cut_power();
    }

    pub fn wipe(&mut self) {
        note!("{} loses its data", NAMES[self.number]);
        self.disk.settle();
        std::fs::remove_dir_all(self.data_dir()).ok();
    }
}
