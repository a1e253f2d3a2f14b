//! Keeps the reason for a failed write from being lost.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io;

use parking_lot::{Mutex, RwLock};

/// Once a write has failed, RocksDB refuses others with a bare "Seen error". One of those may well
/// return before the write that found the disk full, and be the only error that the node logs.
#[derive(Default)]
pub struct Writes {
    under_way: RwLock<()>,
    failures: Mutex<BTreeSet<String>>,
}

impl Writes {
    /// If `write` fails, waits for those that run beside it, and names every failure so far.
    pub fn run<E: Display>(&self, write: impl FnOnce() -> Result<(), E>) -> io::Result<()> {
        let under_way = self.under_way.read();
        let Err(failure) = write() else { return Ok(()) };
        self.failures.lock().insert(failure.to_string());
        drop(under_way);
        let _all_have_ended = self.under_way.write();
        Err(io::Error::other(Vec::from_iter(self.failures.lock().clone()).join("; ")))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::thread;

    use super::*;

    #[test]
    fn a_refusal_names_the_cause_that_a_slower_write_has_met() {
        let (writes, begun) = (Writes::default(), Barrier::new(2));
        let slow = || {
            begun.wait();
            while writes.failures.lock().is_empty() {
                thread::yield_now();
            }
            Err("No space left")
        };
        let refusal = thread::scope(|scope| {
            scope.spawn(|| writes.run(slow));
            begun.wait();
            writes.run(|| Err("Seen error")).unwrap_err()
        });
        assert_eq!(refusal.to_string(), "No space left; Seen error");
    }
}
