use std::pin::pin;
use std::task::{Context, Poll, Wake, Waker};

use super::*;
use crate::cache::Catalog;
use crate::node::samples::{audience, key, published};

#[derive(Default)]
struct WakeCount(Mutex<usize>);

impl Wake for WakeCount {
    fn wake(self: Arc<Self>) {
        *self.0.lock() += 1;
    }
}

fn holding(content: &str) -> Vec<Interest> {
    vec![Interest { key: key("a"), md5: ClientMd5::Is(Md5::of(content.as_bytes())) }]
}

fn memory_with(content: &str) -> Memory {
    let memory = Memory::new(Catalog::default(), 0);
    memory.update(&published(&[("a", content)], 1), || {});
    memory
}

/// A publish takes two steps, update and raise. So does a poll: register and compare.
#[test]
fn no_interleaving_of_a_publish_and_a_poll_loses_the_change() {
    for order in ["PPLL", "PLPL", "PLLP", "LPPL", "LPLP", "LLPP"] {
        let (listeners, memory) = (Listeners::default(), memory_with("old"));
        let wakes = Arc::new(WakeCount::default());
        let waker = Waker::from(wakes.clone());
        let subscription = std::cell::OnceCell::new();
        let mut changed = pin!(async { Subscription::changed(subscription.get().unwrap()).await });
        let mut poll = || changed.as_mut().poll(&mut Context::from_waker(&waker));

        let (mut events, mut answer) = (None, Poll::Pending);
        for step in order.chars() {
            match (step, &events) {
                ('P', None) => events = Some(memory.update(&published(&[("a", "new")], 2), || {})),
                ('P', Some(events)) => listeners.raise(events, Instant::now()),
                _ if subscription.get().is_some() => answer = poll(),
                _ => {
                    let register =
                        || Subscription::new(&listeners, &memory, audience(), 0, holding("old"));
                    subscription.get_or_init(register);
                }
            }
        }
        if answer.is_pending() && *wakes.0.lock() > 0 {
            answer = poll();
        }
        assert_eq!(answer, Poll::Ready(vec![0]), "{order}");
    }
}

#[test]
fn a_listener_that_is_right_is_not_answered() {
    let (listeners, memory) = (Listeners::default(), memory_with("same"));
    let wakes = Arc::new(WakeCount::default());
    let waker = Waker::from(wakes.clone());
    let subscription = Subscription::new(&listeners, &memory, audience(), 0, holding("same"));
    let mut changed = pin!(subscription.changed());
    let mut poll = || changed.as_mut().poll(&mut Context::from_waker(&waker));
    assert!(poll().is_pending());

    listeners.raise(
        &memory.update(&published(&[("a", "same"), ("b", "other")], 2), || {}),
        Instant::now(),
    );
    assert_eq!(*wakes.0.lock(), 0);

    listeners.raise(&memory.update(&published(&[("a", "there")], 4), || {}), Instant::now());
    listeners.raise(&memory.update(&published(&[("a", "same")], 5), || {}), Instant::now());
    assert!(poll().is_pending());
}

#[test]
fn a_dropped_subscription_leaves_nothing_behind() {
    let (listeners, memory) = (Listeners::default(), memory_with("x"));
    drop(Subscription::new(
        &listeners,
        &memory,
        audience(),
        0,
        [holding("x"), holding("y")].concat(),
    ));
    assert_eq!(listeners.counts(), ListenerCounts::default());
    assert!(listeners.0.lock().waiters.is_empty());
}

impl Notifier for WakeCount {
    fn notify(self: Arc<Self>, _: &ConfigKey, _: Instant) {
        self.wake();
    }
}

#[test]
fn a_standing_listener_hears_of_a_change_once_however_it_meets_the_publish() {
    for order in ["LPP", "PLP", "PPL"] {
        let (listeners, memory) = (Listeners::default(), memory_with("old"));
        let (wakes, mut events, mut followed) = (Arc::new(WakeCount::default()), None, None);
        for step in order.chars() {
            match (step, &events) {
                ('P', None) => events = Some(memory.update(&published(&[("a", "new")], 2), || {})),
                ('P', Some(events)) => listeners.raise(events, Instant::now()),
                _ => {
                    let interest = holding("old").remove(0);
                    followed = Some(listeners.follow(&memory, audience(), interest, wakes.clone()));
                }
            }
        }
        assert_eq!(*wakes.0.lock() + usize::from(followed.unwrap().1), 1, "{order}");
    }
}

#[test]
fn a_standing_listener_hears_of_a_change_back_to_what_it_said_it_had() {
    let (listeners, memory) = (Listeners::default(), memory_with("there"));
    let wakes = Arc::new(WakeCount::default());
    let (_place, is_outdated) =
        listeners.follow(&memory, audience(), holding("here").remove(0), wakes.clone());
    assert!(is_outdated);
    for (index, (content, expected)) in
        (2..).zip([("there", 0), ("here", 1), ("there", 2), ("here", 3), ("here", 3)])
    {
        listeners
            .raise(&memory.update(&published(&[("a", content)], index), || {}), Instant::now());
        assert_eq!(*wakes.0.lock(), expected);
    }
}
