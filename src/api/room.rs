//! Bounds the memory of the answers that clients have asked for and not yet read.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::response::Response;
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use parking_lot::Mutex;
use tokio::sync::OwnedSemaphorePermit;

use super::{ANSWER_BYTES_AT_ONCE, Api};
use crate::metrics::Limit;
use crate::service::{Error, Unavailable};

/// An answer of this size goes straight into the socket's buffer.
const UNCOUNTED_BYTES: usize = 64 << 10;

/// For a connection that can have many answers waiting, so that it cannot take the room of all.
const SHARE_BYTES_MAX: usize = ANSWER_BYTES_AT_ONCE / 4;

pub struct AnswerRoom {
    room: OwnedSemaphorePermit,
    share: Option<Arc<Share>>,
}

/// The room that one connection has: how much, and since when none of it has been given back.
#[derive(Default)]
pub struct Share(Mutex<Option<(usize, Instant)>>);

impl Share {
    pub fn unread_for(&self) -> Duration {
        self.0.lock().map_or(Duration::ZERO, |(_, since)| since.elapsed())
    }
}

/// `None` for a small answer.
pub fn for_answer(
    api: &Api,
    bytes: usize,
    share: Option<&Arc<Share>>,
) -> Result<Option<AnswerRoom>, Error> {
    if bytes <= UNCOUNTED_BYTES {
        return Ok(None);
    }
    let (bytes, full) =
        (bytes.min(ANSWER_BYTES_AT_ONCE), || Unavailable::overloaded(Limit::Answers));
    let room = api.answer_bytes.clone().try_acquire_many_owned(bytes as u32).map_err(|_| full())?;
    if let Some(mut share) = share.map(|share| share.0.lock()) {
        let (held, since) = share.unwrap_or((0, Instant::now()));
        if held > 0 && held + bytes > SHARE_BYTES_MAX {
            return Err(full().into());
        }
        *share = Some((held + bytes, since));
    }
    Ok(Some(AnswerRoom { room, share: share.cloned() }))
}

/// Has an answer that is in memory keep its room until it is sent. A stream takes none.
pub async fn count(api: &Api, response: Response) -> Result<Response, Error> {
    let size = response.body().size_hint().lower() as usize;
    let Some(room) = for_answer(api, size, None)? else { return Ok(response) };
    let (head, body) = response.into_parts();
    let bytes = body.collect().await.expect("a body of a known size is in memory").to_bytes();
    Ok(Response::from_parts(head, Arc::new(room).until_sent(bytes).into()))
}

impl AnswerRoom {
    /// The same bytes, which keep this room until the last of them has been written.
    pub fn until_sent(self: Arc<Self>, bytes: Bytes) -> Bytes {
        struct Counted {
            bytes: Bytes,
            _room: Arc<AnswerRoom>,
        }

        impl AsRef<[u8]> for Counted {
            fn as_ref(&self) -> &[u8] {
                &self.bytes
            }
        }
        Bytes::from_owner(Counted { bytes, _room: self })
    }
}

impl Drop for AnswerRoom {
    fn drop(&mut self) {
        if let Some(mut share) = self.share.as_ref().map(|share| share.0.lock()) {
            let left = share.map_or(0, |(held, _)| held - self.room.num_permits());
            *share = (left > 0).then(|| (left, Instant::now()));
        }
    }
}
