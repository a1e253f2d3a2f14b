//! Counts large answers against the [budget](crate::api::response_budget) for all of them.

use axum::http::header::CONTENT_TYPE;
use axum::response::Response;

use super::headers::JSON;
use super::refusal::Answer;
use crate::api::state::Api;
use crate::runtime::sized;

/// Makes an answer from `bytes` of content, unless too much is being made or is waiting already.
pub fn build(api: &Api, bytes: usize, answer: impl FnOnce() -> Answer) -> Answer {
    let _reserved = api.responses.reserve(bytes, None)?;
    sized(bytes, answer)
}

/// Counts only JSON, which is built for each client: the readers of a plain content share one
/// reservation. Call it only for a read, since a write can no longer be refused.
pub async fn count(api: &Api, response: Response) -> Answer {
    if response.headers().get(CONTENT_TYPE) != Some(&JSON) {
        return Ok(response);
    }
    Ok(api.responses.count(response).await?)
}
