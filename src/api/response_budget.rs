//! Bounds the memory of the answers that clients have asked for and not yet read.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use axum::response::Response;
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::metrics::Limit;
use crate::model::{ChangeId, Error, Md5, Unavailable, Version};

/// For the large answers that clients have yet to read, all together.
const ANSWER_BYTES_AT_ONCE: usize = 128 << 20;

/// An answer of this size goes straight into the socket's buffer.
const UNCOUNTED_BYTES: usize = 64 << 10;

/// The limit for one gRPC connection, so that its waiting answers cannot take the whole budget.
const SHARE_BYTES_MAX: usize = ANSWER_BYTES_AT_ONCE / 4;

pub struct Reservation {
    permit: OwnedSemaphorePermit,
    share: Option<Arc<Share>>,
}

/// How many bytes one connection has reserved, and since when it has released none.
#[derive(Default)]
pub struct Share(Mutex<Option<(usize, Instant)>>);

impl Share {
    pub fn unread_for(&self) -> Duration {
        self.0.lock().map_or(Duration::ZERO, |(_, since)| since.elapsed())
    }
}

pub struct ResponseBudget {
    bytes: Arc<Semaphore>,
    /// The large contents that are being sent as they are. Their readers share one reservation.
    contents: Mutex<HashMap<(ChangeId, Md5), Weak<Bytes>>>,
}

impl ResponseBudget {
    pub fn new() -> Self {
        Self { bytes: Semaphore::new(ANSWER_BYTES_AT_ONCE).into(), contents: Mutex::default() }
    }

    /// `None` for a small answer.
    pub fn reserve(
        &self,
        bytes: usize,
        share: Option<&Arc<Share>>,
    ) -> Result<Option<Reservation>, Error> {
        if bytes <= UNCOUNTED_BYTES {
            return Ok(None);
        }
        let (bytes, full) =
            (bytes.min(ANSWER_BYTES_AT_ONCE), || Unavailable::overloaded(Limit::Answers));
        let permit = self.bytes.clone().try_acquire_many_owned(bytes as u32).map_err(|_| full())?;
        if let Some(mut share) = share.map(|share| share.0.lock()) {
            let (held, since) = share.unwrap_or((0, Instant::now()));
            if held > 0 && held + bytes > SHARE_BYTES_MAX {
                return Err(full().into());
            }
            *share = Some((held + bytes, since));
        }
        Ok(Some(Reservation { permit, share: share.cloned() }))
    }

    /// Reserves memory for a response until it is sent. A streamed response needs none.
    pub async fn count(&self, response: Response) -> Result<Response, Error> {
        let size = response.body().size_hint().lower() as usize;
        let Some(reserved) = self.reserve(size, None)? else { return Ok(response) };
        let (head, body) = response.into_parts();
        let bytes = body.collect().await.expect("a body of a known size is in memory").to_bytes();
        Ok(Response::from_parts(head, Arc::new(reserved).until_sent(bytes).into()))
    }

    pub fn for_content(&self, Version { config, content }: Version) -> Result<Bytes, Error> {
        struct Shared(Arc<Bytes>);
        impl AsRef<[u8]> for Shared {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }

        if content.len() <= UNCOUNTED_BYTES {
            return Ok(content);
        }
        let mut all = self.contents.lock();
        if let Some(shared) = all.get(&(config.change, config.md5)).and_then(Weak::upgrade) {
            return Ok(Bytes::from_owner(Shared(shared)));
        }
        let shared = Arc::new(self.counted(content)?);
        all.retain(|_, it| it.strong_count() > 0);
        all.insert((config.change, config.md5), Arc::downgrade(&shared));
        Ok(Bytes::from_owner(Shared(shared)))
    }

    /// The same bytes, counted against the budget until they are sent.
    pub fn counted(&self, bytes: Bytes) -> Result<Bytes, Error> {
        Ok(match self.reserve(bytes.len(), None)? {
            Some(reserved) => Arc::new(reserved).until_sent(bytes),
            None => bytes,
        })
    }
}

impl Reservation {
    /// The same bytes, which hold this reservation until the last of them has been written.
    pub fn until_sent(self: Arc<Self>, bytes: Bytes) -> Bytes {
        struct Counted {
            bytes: Bytes,
            _reserved: Arc<Reservation>,
        }

        impl AsRef<[u8]> for Counted {
            fn as_ref(&self) -> &[u8] {
                &self.bytes
            }
        }
        Bytes::from_owner(Counted { bytes, _reserved: self })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some(mut share) = self.share.as_ref().map(|share| share.0.lock()) {
            let left = share.map_or(0, |(held, _)| held - self.permit.num_permits());
            *share = (left > 0).then(|| (left, Instant::now()));
        }
    }
}
