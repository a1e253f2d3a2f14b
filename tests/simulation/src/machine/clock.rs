//! The time that the kernel tells a process. It follows the paused clock of the process's runtime.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::Instant;

/// What the monotonic clock reads when a process starts.
const UPTIME: Duration = Duration::from_hours(24);

#[derive(Clone, Copy)]
pub struct Clock {
    /// `None` while the clock stands at its start.
    pub started: Option<Instant>,
    /// The time since 1970 at that start.
    pub date: Duration,
}

thread_local! {
    static CURRENT: Cell<Option<Clock>> = const { Cell::new(None) };
}

impl Clock {
    pub fn during<T>(self, work: impl FnOnce() -> T) -> T {
        let former = CURRENT.replace(Some(self));
        (work(), CURRENT.set(former)).0
    }
}

/// `None` if no simulated process is asking.
pub fn read(wants_date: bool) -> Option<Duration> {
    let clock = CURRENT.get()?;
    // Outside a runtime, tokio asks the kernel in turn.
    let elapsed = |started: Instant| Clock { started: None, ..clock }.during(|| started.elapsed());
    Some(
        if wants_date { clock.date } else { UPTIME }
            + clock.started.map_or(Duration::ZERO, elapsed),
    )
}
