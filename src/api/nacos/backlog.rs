//! Counts large answers against the [`room`] for all of them.

use axum::http::header::CONTENT_TYPE;
use axum::response::Response;

use super::{Answer, JSON};
use crate::api::{Api, room};
use crate::runtime::sized;

/// Makes an answer from `bytes` of content, unless too much is being made or is waiting already.
pub fn build(api: &Api, bytes: usize, answer: impl FnOnce() -> Answer) -> Answer {
    let _room = room::for_answer(api, bytes, None)?;
    sized(bytes, answer)
}

/// Only JSON is made anew for each client: a plain content is shared with the cache. And only a
/// read can still be refused at this point.
pub async fn count(api: &Api, response: Response) -> Answer {
    if response.headers().get(CONTENT_TYPE) != Some(&JSON) {
        return Ok(response);
    }
    Ok(room::count(api, response).await?)
}
