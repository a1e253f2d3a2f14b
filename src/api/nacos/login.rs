use axum::Json;
use axum::http::header::AUTHORIZATION;
use axum::response::IntoResponse;
use serde_json::json;

use super::Answer;
use super::call::Call;

/// Nacos's own stand-in, and its usual lifetime in seconds.
const TOKEN: &str = "AUTH_DISABLED";
const TOKEN_TTL: u32 = 18_000;

/// Auth is off, so anybody is let in, even without a quorum. A client that has credentials would
/// otherwise fail to start, or try again every five seconds.
pub async fn login(mut call: Call) -> Answer {
    let body = json!({
        "accessToken": TOKEN,
        "tokenTtl": TOKEN_TTL,
        "globalAdmin": true,
        "username": call.params.take("username")?,
    });
    Ok(([(AUTHORIZATION, format!("Bearer {TOKEN}"))], Json(body)).into_response())
}
