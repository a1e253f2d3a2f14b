//! Tables that are small enough to be kept in memory whole.

use std::sync::Arc;

use tokio::sync::watch;

/// Such tables, as applied. A change makes a new value, so a request sees one state throughout.
pub struct Mirror<T>(watch::Sender<Arc<T>>);

impl<T> Mirror<T> {
    pub fn new(value: T) -> Arc<Self> {
        Arc::new(Self(watch::Sender::new(value.into())))
    }

    pub fn get(&self) -> Arc<T> {
        self.0.borrow().clone()
    }

    /// Only the state machine calls this, once the store has the change.
    pub fn set(&self, value: Arc<T>) {
        self.0.send_if_modified(|old| !Arc::ptr_eq(&std::mem::replace(old, value), old));
    }

    pub fn changes(&self) -> watch::Receiver<Arc<T>> {
        self.0.subscribe()
    }
}
