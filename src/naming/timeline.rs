//! What came, went or sickened lately, and why. Each node keeps it in memory, from the log that it applies.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::instance::InstanceId;
use crate::model::{ServiceKey, Timestamp};

/// Of all services together.
const EVENTS_KEPT: usize = 20_000;

#[derive(Clone)]
pub struct InstanceEvent {
    pub at: Timestamp,
    pub service: ServiceKey,
    pub instance: InstanceId,
    pub transition: Transition,
    pub reason: Arc<str>,
}

#[derive(Clone, Copy)]
pub enum Transition {
    Registered,
    Updated,
    Removed,
    Healthy,
    Unhealthy,
    Overridden,
}

#[derive(Default)]
pub struct Timeline {
    events: Mutex<VecDeque<InstanceEvent>>,
    added: AtomicUsize,
}

impl Timeline {
    pub fn add(&self, event: InstanceEvent) {
        let mut events = self.events.lock();
        if events.len() == EVENTS_KEPT {
            events.pop_front();
        }
        events.push_back(event);
        self.added.fetch_add(1, Relaxed);
    }

    /// How many events there have been.
    pub fn position(&self) -> usize {
        self.added.load(Relaxed)
    }

    /// Whether the instance has been removed since that position, as far as is remembered.
    pub fn has_removed(&self, service: &ServiceKey, instance: &InstanceId, since: usize) -> bool {
        let events = self.events.lock();
        let mut later = events.iter().rev().take(self.position() - since);
        later.any(|it| {
            matches!(it.transition, Transition::Removed)
                && it.instance == *instance
                && it.service == *service
        })
    }

    /// Newest first.
    pub fn of(&self, service: &ServiceKey, most: usize) -> Vec<InstanceEvent> {
        self.events
            .lock()
            .iter()
            .rev()
            .filter(|it| it.service == *service)
            .take(most)
            .cloned()
            .collect()
    }
}
