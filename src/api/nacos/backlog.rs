//! Bounds the memory of the answers that clients have asked for and not yet read.

use axum::http::Method;
use axum::http::header::CONTENT_TYPE;
use axum::response::Response;
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use tokio::sync::OwnedSemaphorePermit;

use super::{Answer, JSON};
use crate::api::{ANSWER_BYTES_AT_ONCE, Api, State};
use crate::metrics::Limit;
use crate::runtime::sized;
use crate::service::{Error, Unavailable};

/// An answer of this size goes straight into the socket's buffer.
const UNCOUNTED_BYTES: usize = 64 << 10;

/// Gives its room back once the last byte has been written.
struct Counted {
    bytes: Bytes,
    _room: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Makes an answer from `bytes` of content, unless too much is being made or is waiting already.
pub fn build(api: &Api, bytes: usize, answer: impl FnOnce() -> Answer) -> Answer {
    let _room = (bytes > UNCOUNTED_BYTES).then(|| take_room(api, bytes)).transpose()?;
    sized(bytes, answer)
}

fn take_room(api: &Api, bytes: usize) -> Result<OwnedSemaphorePermit, Error> {
    let room =
        api.answer_bytes.clone().try_acquire_many_owned(bytes.min(ANSWER_BYTES_AT_ONCE) as u32);
    room.map_err(|_| Unavailable::overloaded(Limit::Answers).into())
}

/// Only JSON is made anew for each client: a plain content is shared with the cache. And only a
/// read can still be refused at this point.
pub async fn count(api: State, method: Method, response: Response) -> Answer {
    let size = response.body().size_hint().lower() as usize;
    if size <= UNCOUNTED_BYTES
        || method != Method::GET
        || response.headers().get(CONTENT_TYPE) != Some(&JSON)
    {
        return Ok(response);
    }
    let _room = take_room(&api, size)?;
    let (head, body) = response.into_parts();
    let bytes = body.collect().await.expect("a body of a known size is in memory").to_bytes();
    Ok(Response::from_parts(head, Bytes::from_owner(Counted { bytes, _room }).into()))
}
