//! The polls that a change has answered. Without them, a release would seem to have reached all its
//! listeners at the very moment when none is there.
//!
//! A poll has no client id. Two that may or may not be from one client count as two clients: a
//! rollout then ends a minute late, and not early.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::model::{ClientFingerprint, ClientMd5, Config, ConfigKey, Interest};

/// A client that stays away for longer has stopped listening.
const RETURN_TIME_MAX: Duration = Duration::from_secs(60);
/// Late polls recorded per [`RETURN_TIME_MAX`]. Unlike held polls, they have no other bound.
const LATECOMERS_MAX: usize = 100_000;

/// The clients whose polls look alike.
pub type Poller = (IpAddr, ClientFingerprint);

#[derive(Default)]
pub struct NotifiedPolls {
    by_key: HashMap<ConfigKey, HashMap<Poller, Answers>>,
    swept_at: Option<Instant>,
    latecomers: usize,
}

struct Answers {
    last: Notified,
    /// The earlier change that answered the most polls. Those that are not back still count.
    earlier: Option<Notified>,
}

pub struct Notified {
    pub of: Option<Arc<Config>>,
    pub had: ClientMd5,
    pub count: u32,
    pub one_is_back: bool,
    /// The count includes a poll that was out of date when it came.
    has_latecomer: bool,
    at: Instant,
}

impl Notified {
    fn is_recent(&self, now: Instant) -> bool {
        now - self.at < RETURN_TIME_MAX
    }
}

impl NotifiedPolls {
    /// Records a poll that a change has answered. `at` is the same for all polls of one change.
    pub fn record(
        &mut self,
        key: &ConfigKey,
        poller: Poller,
        had: ClientMd5,
        of: Option<&Arc<Config>>,
        at: Instant,
    ) -> &mut Notified {
        let new = || Notified {
            of: of.cloned(),
            had,
            count: 0,
            one_is_back: false,
            has_latecomer: false,
            at,
        };
        let by_poller = self.by_key.entry(key.clone()).or_default();
        let Answers { last, earlier } =
            by_poller.entry(poller).or_insert_with(|| Answers { last: new(), earlier: None });
        if last.at != at {
            let candidates = earlier.take().into_iter().chain([std::mem::replace(last, new())]);
            *earlier = candidates.filter(|told| told.is_recent(at)).max_by_key(|told| told.count);
        }
        last.count += 1;
        last
    }

    /// Records a poll that was out of date on arrival. A client that keeps sending such polls
    /// counts once, for as long as it does.
    pub fn record_late(&mut self, poller: Poller, interest: &Interest, of: &Arc<Config>) {
        let now = Instant::now();
        self.sweep(now);
        let answers = self.by_key.get_mut(&interest.key).and_then(|all| all.get_mut(&poller));
        let is_current = |told: &&mut Notified| {
            told.is_recent(now) && told.of.as_ref().is_some_and(|it| it.change == of.change)
        };
        if let Some(told) = answers.map(|it| &mut it.last).filter(is_current) {
            told.count += u32::from(!told.has_latecomer);
            (told.has_latecomer, told.at) = (true, now);
        } else if self.latecomers < LATECOMERS_MAX {
            self.latecomers += 1;
            self.record(&interest.key, poller, interest.md5, Some(of), now).has_latecomer = true;
        }
    }

    pub fn record_return(&mut self, poller: Poller, Interest { key, md5 }: &Interest) {
        let answers = self.by_key.get_mut(key).and_then(|all| all.get_mut(&poller));
        if let Some(Answers { last, earlier }) = answers
            && md5.matches(last.of.as_ref().map(|config| config.md5))
        {
            earlier.iter_mut().chain([last]).for_each(|told| told.one_is_back = true);
        }
    }

    pub fn of(&self, key: &ConfigKey) -> impl Iterator<Item = (Poller, &Notified)> {
        let (now, all) = (Instant::now(), self.by_key.get(key).into_iter().flatten());
        all.flat_map(|(&poller, it)| {
            it.earlier.iter().chain([&it.last]).map(move |told| (poller, told))
        })
        .filter(move |(_, told)| told.is_recent(now))
    }

    pub fn sweep(&mut self, now: Instant) {
        if now - *self.swept_at.get_or_insert(now) > RETURN_TIME_MAX {
            (self.swept_at, self.latecomers) = (Some(now), 0);
            self.by_key.retain(|_, all| {
                all.retain(|_, answers| answers.last.is_recent(now));
                !all.is_empty()
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::node::samples::{author, key, published};

    fn counts(all: &NotifiedPolls, data_id: &str) -> Vec<u32> {
        all.of(&key(data_id)).map(|(_, told)| told.count).collect()
    }

    #[test]
    fn the_last_change_counts_and_the_fullest_before_it_but_only_for_a_while() {
        let (mut all, start) = (NotifiedPolls::default(), Instant::now());
        all.sweep(start);
        for (name, seconds) in [("a", 0), ("b", 10), ("b", 10), ("b", 20), ("b", 30)] {
            let at = start + Duration::from_secs(seconds);
            all.record(&key(name), (author().address, 0), ClientMd5::Absent, None, at);
        }
        assert_eq!((counts(&all, "a"), counts(&all, "b")), (vec![1], vec![2, 1]));
        all.sweep(start + RETURN_TIME_MAX + Duration::from_secs(1));
        assert_eq!((counts(&all, "a"), counts(&all, "b")), (vec![], vec![2, 1]));
    }

    #[test]
    fn a_latecomer_is_not_taken_for_a_client_that_was_told() {
        let (mut all, poller) = (NotifiedPolls::default(), (author().address, 0));
        let config = published(&[("a", "new")], 2).configs[&key("a")].main().cloned().unwrap();
        all.record(&key("a"), poller, ClientMd5::Absent, Some(&config), Instant::now());
        for _ in 0..3 {
            all.record_late(poller, &Interest { key: key("a"), md5: ClientMd5::Absent }, &config);
        }
        assert_eq!(counts(&all, "a"), [2]);
    }
}
