//! A process is a runtime whose clock moves only when the process is run.

use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::time::{Instant, advance, sleep_until};

use super::clock::Clock;
use crate::Millis;

/// When every run begins, since 1970.
const FIRST_DATE: Duration = Duration::from_secs(1_800_000_000);

pub struct Process {
    runtime: Runtime,
    clock: Clock,
    /// How many microseconds its clock counts in a true millisecond.
    pub rate: u64,
    /// The true time up to which it has run, and what its own clock counted in that time.
    ran_until: Millis,
    counted: Duration,
}

impl Process {
    pub fn start(now: Millis) -> Self {
        let mut clock = Clock { started: None, date: FIRST_DATE + Duration::from_millis(now) };
        let build = || Builder::new_current_thread().enable_time().start_paused(true).build();
        let runtime = clock.during(build).unwrap();
        clock.started = Some(clock.during(Instant::now));
        Self { runtime, clock, rate: 1000, ran_until: now, counted: Duration::ZERO }
    }

    /// Sets the wall clock forward or back.
    pub fn shift_date(&mut self, seconds: i64) {
        let shift = Duration::from_secs(seconds.unsigned_abs());
        self.clock.date =
            if seconds < 0 { self.clock.date - shift } else { self.clock.date + shift };
    }

    pub fn ran_until(&self) -> Millis {
        self.ran_until
    }

    /// What its clock is to read at the true time `until`.
    fn count(&mut self, until: Millis) -> Instant {
        self.counted += Duration::from_micros(self.rate * (until - self.ran_until));
        self.ran_until = until;
        self.clock.started.unwrap() + self.counted
    }

    /// Runs its tasks and `main` up to that time, or until `main` has ended.
    pub fn run<T>(&mut self, until: Millis, main: impl Future<Output = T>) -> Option<T> {
        let end = self.count(until);
        let running = async {
            tokio::select! {
                biased;
                result = main => Some(result),
                () = sleep_until(end) => None,
            }
        };
        self.clock.during(|| self.runtime.block_on(running))
    }

    /// Lets the time up to `until` pass, without running anything.
    pub fn skip(&mut self, until: Millis) {
        let end = self.count(until);
        self.enter(|| futures::FutureExt::now_or_never(advance(end - Instant::now())));
    }

    pub fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        let _entered = self.runtime.enter();
        self.clock.during(work)
    }

    /// Drops `main` and all tasks, which closes their files and sockets.
    pub fn kill(self, main: impl Sized) {
        self.enter(|| drop(main));
        self.clock.during(|| drop(self.runtime));
    }
}
