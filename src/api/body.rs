//! Reads a request's body within the limits on its size, its time, and the memory of all bodies.

use std::time::Duration;

use axum::body::Body;
use axum::http::header::EXPECT;
use axum::http::request::Parts;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::Api;
use crate::metrics::Limit;
use crate::model::{Invalid, limits};
use crate::service::{Error, Unavailable, WriteError};

/// How long the rest of a refused body is read and thrown away.
const LINGER: Duration = Duration::from_secs(5);

/// This much of each body is not counted, so that large ones cannot crowd out ordinary polls.
/// The limit on connections bounds it.
const UNCOUNTED_BYTES: usize = 4 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Unread {
    #[error("the request body is over {} bytes long", limits::BODY_BYTES_MAX)]
    TooLarge,
    #[error("the request body did not arrive within --client-timeout")]
    TooSlow,
    #[error(transparent)]
    Service(#[from] Error),
}

pub async fn read(
    api: &Api,
    head: &Parts,
    mut body: Body,
) -> Result<(Vec<u8>, OwnedSemaphorePermit), Unread> {
    let result = timeout(api.limits.client_timeout, gather(api, &mut body)).await;
    let result = result.map_err(|_| Unread::TooSlow)?;
    // Most clients send the whole body before they read, and closing on them would hide the
    // answer. One that waits for permission to send will not be sending.
    if result.is_err() && !head.headers.contains_key(EXPECT) {
        tokio::spawn(timeout(LINGER, async move { while let Some(Ok(_)) = body.frame().await {} }));
    }
    result
}

async fn gather(api: &Api, body: &mut Body) -> Result<(Vec<u8>, OwnedSemaphorePermit), Unread> {
    let take_room = |bytes: usize| {
        api.body_bytes.clone().try_acquire_many_owned(bytes as u32).map_err(|_| {
            Error::from(WriteError::NotApplied(Unavailable::overloaded(Limit::Bodies)))
        })
    };
    let (mut bytes, mut room) = (Vec::new(), take_room(0)?);
    loop {
        if body.size_hint().lower().saturating_add(bytes.len() as u64)
            > limits::BODY_BYTES_MAX as u64
        {
            return Err(Unread::TooLarge);
        }
        let Some(frame) = body.frame().await else { return Ok((bytes, room)) };
        let frame = frame
            .map_err(|_| Error::from(Invalid::new("request body", "it did not arrive whole")))?;
        bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        // By what has arrived, not by what was announced, which costs a client nothing.
        room.merge(take_room(bytes.len().saturating_sub(UNCOUNTED_BYTES) - room.num_permits())?);
    }
}
