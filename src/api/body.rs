//! Reads a request's body within the limits on its size and its time.

use std::time::Duration;

use axum::body::Body;
use axum::http::header::EXPECT;
use axum::http::request::Parts;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use tokio::time::timeout;

use super::body_budget::{BodyReservation, UNCOUNTED_BYTES, Unread, gather};
use super::gate;
use super::state::Api;
use crate::auth::Link;

/// How long the rest of a refused body is read and thrown away.
const LINGER: Duration = Duration::from_secs(5);

/// Whether logins are on, and neither the request's head nor its connection is authenticated.
async fn is_unauthenticated(api: &Api, head: &Parts, link: &Link) -> bool {
    if link.has_logged_in() || !api.node.auth.auth_is_on() {
        return false;
    }
    !api.node.auth.recognizes(&gate::head_credentials(head), link).await
}

pub async fn read(
    api: &Api,
    head: &Parts,
    link: &Link,
    mut body: Body,
) -> Result<(Vec<u8>, BodyReservation), Unread> {
    let is_small = body.size_hint().upper().is_some_and(|bytes| bytes <= UNCOUNTED_BYTES as u64);
    let is_unauthenticated = !is_small && Box::pin(is_unauthenticated(api, head, link)).await;
    let result =
        timeout(api.limits.client_timeout, gather(&api.bodies, &mut body, is_unauthenticated))
            .await;
    let result = result.map_err(|_| Unread::TooSlow)?;
    // Most clients send the whole body before they read, and closing on them would hide the
    // answer. One that waits for permission to send will not be sending.
    if result.is_err() && !head.headers.contains_key(EXPECT) {
        tokio::spawn(timeout(LINGER, async move { while let Some(Ok(_)) = body.frame().await {} }));
    }
    result
}
