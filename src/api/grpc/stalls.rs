//! Detects pauses of this process, so that a write is not proposed after its client has given up.
//!
//! The Java client gives up and retries without telling the server, so only the clock can tell. A
//! call has no timestamp, and after a pause it may have been in the socket all along.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Beats are a second apart, so one that is later than this has been held up.
const STALL_FROM: Duration = Duration::from_secs(2);
/// This long after a stall, whatever waited in the sockets has been read.
const AFTERMATH: Duration = Duration::from_millis(500);

pub struct StallDetector(Mutex<Beats>);

struct Beats {
    last: Instant,
    /// When the last stall began and ended.
    stall: Option<(Instant, Instant)>,
}

impl StallDetector {
    pub fn new() -> Self {
        Self(Mutex::new(Beats { last: Instant::now(), stall: None }))
    }

    /// Returns the earliest time at which a call that is read `now` may have been sent.
    pub fn beat(&self, now: Instant) -> Instant {
        let mut beats = self.0.lock();
        if now - beats.last > STALL_FROM {
            beats.stall = Some((beats.last, now));
        }
        beats.last = now;
        beats.stall.filter(|&(_, ended)| now - ended < AFTERMATH).map_or(now, |(began, _)| began)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_that_is_read_just_after_a_stall_counts_as_sent_before_it() {
        let (stalls, start) = (StallDetector::new(), Instant::now());
        stalls.0.lock().last = start;
        let at = |millis| start + Duration::from_millis(millis);
        assert_eq!(
            [1000, 6000, 6400, 6600].map(|now| stalls.beat(at(now))),
            [1000, 1000, 1000, 6600].map(at)
        );
    }
}
