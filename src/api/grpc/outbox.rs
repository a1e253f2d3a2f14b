//! What a connection has yet to be told, and what it has yet to confirm.
//!
//! It holds topics, not messages. A push is made when the socket can take it, so a client that
//! reads or acks slowly costs one entry for each of its topics, however often they change.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::envelope::Push;
use crate::metrics::METRICS;

const ACK_TIME_MAX: Duration = Duration::from_secs(3);

/// Before the first reminder. Each further one waits twice as long.
const REMINDER_DELAY: Duration = Duration::from_millis(500);

/// After this many attempts a push is dropped, and its topic may close the connection.
const ATTEMPTS_MAX: u8 = 8;

/// Something that a client is kept informed of. Dropping it withdraws its pushes.
pub trait Topic: Send + Sync {
    /// What the client should be told now, if anything. Asked again for each attempt.
    fn push(&self) -> Option<Push>;

    /// The client has acked the last push, or there was nothing to tell.
    fn confirm(&self) -> Next {
        Next::Nothing
    }

    /// The last attempt has gone without an ack.
    fn abandon(&self) {}
}

#[derive(PartialEq)]
pub enum Next {
    Nothing,
    More,
    /// The client has acked the push but not acted on it, and may have lost it.
    Reminder,
}

impl Topic for Push {
    fn push(&self) -> Option<Push> {
        Some(self.clone())
    }
}

pub struct Outbox(Mutex<State>);

/// The address of a topic. The weak pointer in its entry keeps any other from having it.
type TopicId = usize;

#[derive(Default)]
struct State {
    entries: HashMap<TopicId, Entry>,
    /// An entry is here, or among the `unconfirmed` with one push at a time, or awaits a reminder.
    due: VecDeque<TopicId>,
    /// Oldest first.
    unconfirmed: VecDeque<Sent>,
    next_request_id: u64,
    closed_for: Option<String>,
    reader: Option<Waker>,
}

struct Entry {
    topic: Weak<dyn Topic>,
    /// Whether there is news that no push has gone out for, and when the first of it was committed.
    has_news: bool,
    changed_at: Option<Instant>,
    attempts: u8,
    remind_at: Option<Instant>,
}

struct Sent {
    request_id: u64,
    topic: TopicId,
    at: Instant,
}

pub enum Outgoing {
    Push { push: Push, request_id: u64, changed_at: Option<Instant> },
    End(String),
}

impl Outbox {
    pub fn new() -> Self {
        // A client that is changing nodes may send an ack to the wrong one.
        let next_request_id = rand::random::<u32>().into();
        Self(Mutex::new(State { next_request_id, ..State::default() }))
    }

    /// There is news of `topic`. If a change is the cause, `changed_at` is when. Never waits.
    pub fn post(&self, topic: &Arc<impl Topic + 'static>, changed_at: Option<Instant>) {
        let (id, mut state) = (Arc::as_ptr(topic).addr(), self.0.lock());
        if let Some(entry) = state.entries.get_mut(&id) {
            entry.has_news = true;
            entry.changed_at = entry.changed_at.or(changed_at);
            if entry.remind_at.take().is_some() {
                state.make_due(id);
            }
        } else {
            let topic = Arc::downgrade(topic);
            state.entries.insert(
                id,
                Entry { topic, has_news: true, changed_at, attempts: 0, remind_at: None },
            );
            state.make_due(id);
        }
    }

    pub fn poll_next(&self, context: &Context<'_>) -> Poll<Outgoing> {
        loop {
            let mut state = self.0.lock();
            if let Some(reason) = &state.closed_for {
                return Poll::Ready(Outgoing::End(reason.clone()));
            }
            let Some(id) = state.due.pop_front() else {
                state.reader = Some(context.waker().clone());
                return Poll::Pending;
            };
            let request_id = state.next_request_id;
            state.next_request_id += 1;
            state.unconfirmed.push_back(Sent { request_id, topic: id, at: Instant::now() });
            let entry = state.entry(id);
            let changed_at = entry.changed_at.take();
            entry.attempts =
                if std::mem::take(&mut entry.has_news) { 1 } else { entry.attempts + 1 };
            let topic = entry.topic.clone();
            drop(state);

            match topic.upgrade().and_then(|topic| topic.push()) {
                Some(push) => return Poll::Ready(Outgoing::Push { push, request_id, changed_at }),
                None => self.confirm(request_id),
            }
        }
    }

    /// An id that is unknown, or has been given up on, is ignored.
    pub fn confirm(&self, request_id: u64) {
        let mut state = self.0.lock();
        let place = state.unconfirmed.binary_search_by_key(&request_id, |sent| sent.request_id);
        let Some(sent) = place.ok().and_then(|place| state.unconfirmed.remove(place)) else {
            return;
        };
        let topic = state.entry(sent.topic).topic.clone();
        drop(state);

        let next = topic.upgrade().map_or(Next::Nothing, |topic| topic.confirm());
        let mut state = self.0.lock();
        let entry = state.entry(sent.topic);
        if next == Next::Reminder && !entry.has_news && entry.attempts < ATTEMPTS_MAX {
            entry.remind_at = Some(sent.at + REMINDER_DELAY * (1 << (entry.attempts - 1)));
        } else {
            entry.attempts = 0;
            state.go_on(sent.topic, next == Next::More);
        }
    }

    pub fn repeat_overdue(&self, now: Instant) {
        let (mut state, mut abandoned) = (self.0.lock(), Vec::new());
        state.drop_withdrawn();
        while let Some(sent) = state.unconfirmed.pop_front_if(|sent| sent.at + ACK_TIME_MAX <= now)
        {
            let entry = state.entry(sent.topic);
            let may_repeat = entry.attempts < ATTEMPTS_MAX;
            if may_repeat { &METRICS.pushes_unconfirmed } else { &METRICS.pushes_dropped }.inc();
            abandoned.extend((!may_repeat).then(|| entry.topic.clone()));
            state.go_on(sent.topic, may_repeat);
        }
        let to_remind = state
            .entries
            .iter_mut()
            .filter_map(|(id, entry)| entry.remind_at.take_if(|at| *at <= now).map(|_| *id));
        to_remind.collect::<Vec<_>>().into_iter().for_each(|id| state.make_due(id));
        drop(state);
        abandoned.iter().filter_map(Weak::upgrade).for_each(|topic| topic.abandon());
    }

    /// Ends the stream. The first reason counts.
    pub fn close(&self, reason: &str) {
        let mut state = self.0.lock();
        state.closed_for.get_or_insert_with(|| reason.into());
        state.reader.take().into_iter().for_each(Waker::wake);
    }
}

impl State {
    fn entry(&mut self, id: TopicId) -> &mut Entry {
        self.entries.get_mut(&id).expect("an entry stays until its last push is settled")
    }

    fn make_due(&mut self, id: TopicId) {
        self.due.push_back(id);
        self.reader.take().into_iter().for_each(Waker::wake);
    }

    fn go_on(&mut self, id: TopicId, has_more: bool) {
        if has_more || self.entry(id).has_news {
            self.make_due(id);
        } else {
            self.entries.remove(&id);
        }
    }

    /// A client that does not read would otherwise collect entries by listening and unlistening.
    fn drop_withdrawn(&mut self) {
        let Self { entries, due, .. } = self;
        due.retain(|id| entries[id].topic.strong_count() > 0 || entries.remove(id).is_none());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn topic(kind: &'static str) -> Arc<Push> {
        Arc::new(Push::new(kind, "test", serde_json::json!({})))
    }

    fn drain(outbox: &Outbox) -> Vec<(&'static str, u64)> {
        let next = || match outbox.poll_next(&Context::from_waker(Waker::noop())) {
            Poll::Ready(Outgoing::Push { push, request_id, .. }) => Some((push.kind, request_id)),
            Poll::Ready(Outgoing::End(_)) | Poll::Pending => None,
        };
        std::iter::from_fn(next).collect()
    }

    fn kinds(outbox: &Outbox) -> Vec<&'static str> {
        drain(outbox).into_iter().map(|(kind, _)| kind).collect()
    }

    #[test]
    fn news_of_one_topic_coalesces_and_holds_up_no_other() {
        let (outbox, a, b) = (Outbox::new(), topic("a"), topic("b"));
        (0..100).for_each(|_| outbox.post(&a, None));
        let [("a", first)] = drain(&outbox)[..] else { panic!("one push") };

        (0..100).for_each(|_| outbox.post(&a, None));
        outbox.post(&b, None);
        assert_eq!(kinds(&outbox), ["b"]);

        outbox.confirm(first);
        let [("a", second)] = drain(&outbox)[..] else { panic!("one more push") };
        outbox.confirm(second);
        assert!(drain(&outbox).is_empty());
        assert_eq!(outbox.0.lock().entries.len(), 1, "only b is unconfirmed");
    }

    #[test]
    fn an_unconfirmed_push_is_sent_eight_times_and_later_news_again() {
        let (outbox, a) = (Outbox::new(), topic("a"));
        for _ in 0..2 {
            outbox.post(&a, None);
            let mut ids = Vec::new();
            for _ in 0..10 {
                ids.extend(drain(&outbox).into_iter().map(|(_, id)| id));
                outbox.repeat_overdue(Instant::now() - ACK_TIME_MAX);
                assert!(drain(&outbox).is_empty(), "not before its time");
                outbox.repeat_overdue(Instant::now() + ACK_TIME_MAX);
            }
            ids.dedup();
            assert_eq!(ids.len(), 8);
            assert!(outbox.0.lock().entries.is_empty());
        }
    }

    #[test]
    fn reminders_come_ever_more_rarely_and_end_and_never_hold_up_news() {
        struct Ignored;

        impl Topic for Ignored {
            fn push(&self) -> Option<Push> {
                topic("a").push()
            }

            fn confirm(&self) -> Next {
                Next::Reminder
            }
        }
        let (outbox, a) = (Outbox::new(), Arc::new(Ignored));
        let ack_all = || drain(&outbox).into_iter().map(|(_, id)| outbox.confirm(id)).count();
        for _ in 0..2 {
            outbox.post(&a, None);
            assert_eq!(ack_all(), 1);
        }
        for doubling in 0..7 {
            let sent_at = Instant::now();
            let remind_at = outbox.0.lock().entries.values().next().unwrap().remind_at.unwrap();
            assert!(remind_at <= sent_at + REMINDER_DELAY * (1 << doubling));
            outbox.repeat_overdue(remind_at - Duration::from_millis(1));
            assert_eq!(ack_all(), 0);
            outbox.repeat_overdue(remind_at);
            assert_eq!(ack_all(), 1);
        }
        assert!(outbox.0.lock().entries.is_empty());
    }

    #[test]
    fn a_dropped_topic_is_not_pushed_and_leaves_nothing_behind() {
        let outbox = Outbox::new();
        (0..1000).for_each(|_| outbox.post(&topic("gone"), None));
        outbox.repeat_overdue(Instant::now());
        assert!(outbox.0.lock().entries.is_empty());

        outbox.post(&topic("gone"), None);
        assert!(drain(&outbox).is_empty());
        assert!(outbox.0.lock().entries.is_empty());
    }
}
