//! Webhooks. Applying a log entry queues its events for each webhook that wants them, in the same
//! write. The leader delivers each queue in order, and commits how far it has got.
//!
//! | To see how | Read |
//! |---|---|
//! | webhooks and their queues are stored | `hook`, `queues` |
//! | an admin changes them | `service`, then `commands` |
//! | events are sent | `delivery` |
//! | a request looks and is signed | `payload`, `formats` |

mod commands;
mod delivery;
mod formats;
mod hook;
mod payload;
mod queues;
mod service;

#[cfg(test)]
pub use self::commands::HookChange;
pub use self::commands::{ChangeWebhook, NoteDelivery};
pub use self::delivery::deliver_all;
pub use self::hook::{Format, Hook, Topic};
pub use self::queues::{Queue, Queues, WebhookBatch};
pub use self::service::{HookRequest, Webhooks};

#[cfg(any(test, feature = "fuzzing"))]
pub mod for_fuzzing {
    pub use super::queues::{Cursor, Queued};
}
