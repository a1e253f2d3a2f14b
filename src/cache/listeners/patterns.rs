//! Fuzzy watches: listeners for the creation and deletion of keys that match a pattern.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::{Notifier, Ticket};
use crate::cache::memory::LocalDataChangeEvent;
use crate::model::{KeyPattern, limits};

#[derive(Clone, Default)]
pub struct Patterns(Arc<Mutex<Registry>>);

#[derive(Default)]
struct Registry {
    watches: HashMap<KeyPattern, HashMap<Ticket, Arc<dyn Notifier>>>,
    next_ticket: Ticket,
}

impl Patterns {
    pub fn raise(&self, events: &[LocalDataChangeEvent], committed_at: Instant) {
        for (pattern, watches) in &self.0.lock().watches {
            for event in events.iter().filter(|it| it.came_or_went && pattern.matches(&it.key)) {
                watches
                    .values()
                    .for_each(|notifier| notifier.clone().notify(&event.key, committed_at));
            }
        }
    }

    /// `None` if that would be one pattern too many.
    pub fn watch(&self, pattern: &KeyPattern, notifier: Arc<dyn Notifier>) -> Option<PatternWatch> {
        let Registry { watches, next_ticket } = &mut *self.0.lock();
        if watches.len() >= limits::WATCHED_PATTERNS_MAX && !watches.contains_key(pattern) {
            return None;
        }
        *next_ticket += 1;
        watches.entry(pattern.clone()).or_default().insert(*next_ticket, notifier);
        Some(PatternWatch {
            patterns: self.clone(),
            pattern: pattern.clone(),
            ticket: *next_ticket,
        })
    }
}

/// The watch lasts until this is dropped.
pub struct PatternWatch {
    patterns: Patterns,
    pattern: KeyPattern,
    ticket: Ticket,
}

impl Drop for PatternWatch {
    fn drop(&mut self) {
        let all = &mut self.patterns.0.lock().watches;
        if let Some(watches) = all.get_mut(&self.pattern) {
            watches.remove(&self.ticket);
            if watches.is_empty() {
                all.remove(&self.pattern);
            }
        }
    }
}
