//! Bounds the size of a request's body, and the memory of all bodies together.
//!
//! Some clients put their token into the body, so it is read before they are authenticated. Such
//! bodies share a small part of the budget, in which a stalled upload gives way to any other.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep};

use crate::metrics::Limit;
use crate::model::{Error, Invalid, Unavailable, WriteError, limits};

/// For the bodies of all requests together. Decoding one briefly takes twice as much again.
const BYTES_AT_ONCE: usize = 128 << 20;

/// The part of that which large bodies leave to the others.
const BYTES_LEFT_TO_SMALL_ONES: usize = 8 << 20;

/// The part of that for unauthenticated callers. One body of the largest size fits.
const UNAUTHENTICATED_BYTES_AT_ONCE: usize = limits::BODY_BYTES_MAX;

/// This much of each body is not counted, so that large ones cannot crowd out ordinary polls.
/// The limit on connections bounds it.
pub const UNCOUNTED_BYTES: usize = 4 << 10;

/// An upload has stalled if this many bytes take longer than this time.
const PROGRESS: (usize, Duration) = (64 << 10, Duration::from_millis(500));

/// How often an unauthenticated request tries to reserve memory, and the pause between tries.
const RESERVE_TRIES: (u32, Duration) = (20, Duration::from_millis(50));

#[derive(Debug, thiserror::Error)]
pub enum Unread {
    #[error("the request body is over {} bytes long", limits::BODY_BYTES_MAX)]
    TooLarge,
    #[error("the request body did not arrive within --client-timeout")]
    TooSlow,
    #[error(transparent)]
    Service(#[from] Error),
}

pub struct BodyBudget {
    all: Arc<Semaphore>,
    unauthenticated: Arc<Semaphore>,
    /// Notified when an unauthenticated request fails to reserve memory.
    crowded: Notify,
}

/// One body's share of the [`BodyBudget`].
#[derive(Default)]
pub struct BodyReservation {
    of_all: Option<OwnedSemaphorePermit>,
    of_unauthenticated: Option<OwnedSemaphorePermit>,
}

impl BodyBudget {
    pub fn new() -> Self {
        let [all, unauthenticated] = [BYTES_AT_ONCE, UNAUTHENTICATED_BYTES_AT_ONCE]
            .map(|bytes| Semaphore::new(bytes).into());
        Self { all, unauthenticated, crowded: Notify::new() }
    }

    async fn enlarge(
        &self,
        reserved: &mut BodyReservation,
        bytes: usize,
        is_unauthenticated: bool,
    ) -> Result<(), Unread> {
        let mut tries = 1..RESERVE_TRIES.0;
        while is_unauthenticated
            && !take(&self.unauthenticated, &mut reserved.of_unauthenticated, bytes)
        {
            tries.next().ok_or_else(full)?;
            self.crowded.notify_waiters();
            sleep(RESERVE_TRIES.1).await;
        }
        let is_crowding = || {
            bytes > limits::BATCH_BYTES && self.all.available_permits() < BYTES_LEFT_TO_SMALL_ONES
        };
        let has_room = take(&self.all, &mut reserved.of_all, bytes) && !is_crowding();
        has_room.then_some(()).ok_or_else(full)
    }

    /// Returns once another request needs memory while this upload has stalled.
    async fn displaces(&self, progressed_at: Instant) {
        self.crowded.notified().await;
        while progressed_at.elapsed() < PROGRESS.1 {
            self.crowded.notified().await;
        }
    }
}

/// Whether `held` could be brought up to `bytes`.
fn take(from: &Arc<Semaphore>, held: &mut Option<OwnedSemaphorePermit>, bytes: usize) -> bool {
    let lacking = bytes - held.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
    let Ok(more) = from.clone().try_acquire_many_owned(lacking as u32) else { return false };
    match held {
        Some(held) => held.merge(more),
        None => *held = Some(more),
    }
    true
}

fn full() -> Unread {
    Error::from(WriteError::NotApplied(Unavailable::overloaded(Limit::Bodies))).into()
}

pub async fn gather(
    budget: &BodyBudget,
    body: &mut Body,
    is_unauthenticated: bool,
) -> Result<(Vec<u8>, BodyReservation), Unread> {
    let (mut bytes, mut reserved, mut progress) =
        (Vec::new(), BodyReservation::default(), (0, Instant::now()));
    loop {
        if body.size_hint().lower().saturating_add(bytes.len() as u64)
            > limits::BODY_BYTES_MAX as u64
        {
            return Err(Unread::TooLarge);
        }
        let frame = tokio::select! {
            biased;
            frame = body.frame() => frame,
            () = budget.displaces(progress.1), if reserved.of_unauthenticated.is_some() => return Err(full()),
        };
        let Some(frame) = frame else { return Ok((bytes, reserved)) };
        let frame = frame
            .map_err(|_| Error::from(Invalid::new("request body", "it did not arrive whole")))?;
        bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        // By what has arrived, not by what was announced, which costs a client nothing.
        if bytes.len() > UNCOUNTED_BYTES {
            budget
                .enlarge(&mut reserved, bytes.len() - UNCOUNTED_BYTES, is_unauthenticated)
                .await?;
        }
        if bytes.len() >= progress.0 + PROGRESS.0 {
            progress = (bytes.len(), Instant::now());
        }
    }
}
