//! The polls that a change has answered. Without them, a release would seem to have reached all its
//! listeners at the very moment when none is there.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::model::{ClientMd5, Config, ConfigKey, Interest};

/// A client that stays away for longer has stopped listening.
const PATIENCE: Duration = Duration::from_secs(60);

/// In one [`PATIENCE`]. Unlike held polls, those that are answered at once have no other bound.
const LATECOMERS_MAX: usize = 100_000;

#[derive(Default)]
pub struct Absentees {
    /// Only those of the last change, so there are no more than there have been polls at once.
    by_key: HashMap<ConfigKey, HashMap<IpAddr, Told>>,
    swept_at: Option<Instant>,
    latecomers: usize,
}

pub struct Told {
    pub of: Option<Arc<Config>>,
    pub had: ClientMd5,
    pub count: u32,
    pub one_is_back: bool,
    at: Instant,
}

impl Absentees {
    /// `at` is the same for all polls that one change answers.
    pub fn leave(
        &mut self,
        key: &ConfigKey,
        address: IpAddr,
        had: ClientMd5,
        of: Option<&Arc<Config>>,
        at: Instant,
    ) {
        let by_address = self.by_key.entry(key.clone()).or_default();
        match by_address.get_mut(&address).filter(|told| told.at == at) {
            Some(told) => told.count += 1,
            None => {
                _ = by_address.insert(
                    address,
                    Told { of: of.cloned(), had, count: 1, one_is_back: false, at },
                );
            }
        }
    }

    /// For a poll that was out of date when it came. It may be one that has been told before.
    pub fn turn_away(&mut self, address: IpAddr, interest: &Interest, of: &Arc<Config>) {
        let now = Instant::now();
        self.sweep(now);
        let told = self.by_key.get(&interest.key).and_then(|all| all.get(&address));
        let is_known = told.is_some_and(|told| {
            now - told.at < PATIENCE && told.of.as_ref().is_some_and(|it| it.change == of.change)
        });
        if !is_known && self.latecomers < LATECOMERS_MAX {
            self.latecomers += 1;
            self.leave(&interest.key, address, interest.md5, Some(of), now);
        }
    }

    pub fn come_back(&mut self, address: IpAddr, Interest { key, md5 }: &Interest) {
        if let Some(told) = self.by_key.get_mut(key).and_then(|all| all.get_mut(&address)) {
            told.one_is_back |= md5.matches(told.of.as_ref().map(|config| config.md5));
        }
    }

    pub fn of(&self, key: &ConfigKey) -> impl Iterator<Item = (&IpAddr, &Told)> {
        let now = Instant::now();
        self.by_key.get(key).into_iter().flatten().filter(move |(_, told)| now - told.at < PATIENCE)
    }

    pub fn sweep(&mut self, now: Instant) {
        if now - *self.swept_at.get_or_insert(now) > PATIENCE {
            (self.swept_at, self.latecomers) = (Some(now), 0);
            self.by_key.retain(|_, all| {
                all.retain(|_, told| now - told.at < PATIENCE);
                !all.is_empty()
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::samples::{author, key};

    #[test]
    fn only_the_last_change_counts_and_only_for_a_while() {
        let (mut all, start) = (Absentees::default(), Instant::now());
        all.sweep(start);
        for (name, seconds) in [("a", 0), ("b", 0), ("b", 30), ("b", 30)] {
            let at = start + Duration::from_secs(seconds);
            all.leave(&key(name), author().address, ClientMd5::Absent, None, at);
        }
        let counts = |all: &Absentees| {
            ["a", "b"].map(|it| all.of(&key(it)).map(|it| it.1.count).sum::<u32>())
        };
        assert_eq!(counts(&all), [1, 2]);
        all.sweep(start + PATIENCE + Duration::from_secs(1));
        assert_eq!(counts(&all), [0, 2]);
    }
}
