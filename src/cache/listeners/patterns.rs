//! Who wants to know when keys of some pattern come and go.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::{Bell, LocalDataChangeEvent, Ticket};
use crate::model::{KeyPattern, limits};

#[derive(Clone, Default)]
pub struct Patterns(Arc<Mutex<Registry>>);

#[derive(Default)]
struct Registry {
    bells: HashMap<KeyPattern, HashMap<Ticket, Arc<dyn Bell>>>,
    next_ticket: Ticket,
}

impl Patterns {
    pub fn raise(&self, events: &[LocalDataChangeEvent], committed_at: Instant) {
        for (pattern, bells) in &self.0.lock().bells {
            for event in events.iter().filter(|it| it.came_or_went && pattern.matches(&it.key)) {
                bells.values().for_each(|bell| bell.clone().ring(&event.key, committed_at));
            }
        }
    }

    /// `None` if that would be one pattern too many.
    pub fn watch(&self, pattern: &KeyPattern, bell: Arc<dyn Bell>) -> Option<Watch> {
        let Registry { bells, next_ticket } = &mut *self.0.lock();
        if bells.len() >= limits::WATCHED_PATTERNS_MAX && !bells.contains_key(pattern) {
            return None;
        }
        *next_ticket += 1;
        bells.entry(pattern.clone()).or_default().insert(*next_ticket, bell);
        Some(Watch { patterns: self.clone(), pattern: pattern.clone(), ticket: *next_ticket })
    }
}

/// Stands until it is dropped.
pub struct Watch {
    patterns: Patterns,
    pattern: KeyPattern,
    ticket: Ticket,
}

impl Drop for Watch {
    fn drop(&mut self) {
        let all = &mut self.patterns.0.lock().bells;
        if let Some(bells) = all.get_mut(&self.pattern) {
            bells.remove(&self.ticket);
            if bells.is_empty() {
                all.remove(&self.pattern);
            }
        }
    }
}
