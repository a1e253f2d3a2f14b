use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL};
use axum::response::IntoResponse;
use serde_json::json;

use super::Answer;
use super::call::Call;
use crate::service::{Error, Login};

/// Nacos's own stand-in, and its usual lifetime in seconds.
const NO_TOKEN: &str = "AUTH_DISABLED";
const NO_TOKEN_TTL: u64 = 18_000;

/// Once a cluster has users, this node may be the next to ask for a real token.
const NO_TOKEN_YET_TTL: u64 = 120;

/// While auth is off, anybody is let in, even without a quorum. A client that has credentials would
/// otherwise fail to start, or try again every five seconds.
pub async fn login(mut call: Call) -> Answer {
    let user = call.params.take("username")?.unwrap_or_default();
    let password = call.params.take("password")?.unwrap_or_default();
    let (token, seconds, is_admin) =
        match call.api.service.log_in(&user, &password, call.caller.address).await {
            Ok(Some(Login { token, lifetime, is_admin })) => {
                (token.0, lifetime.as_secs(), is_admin)
            }
            Ok(None) if call.api.service.has_users() => (NO_TOKEN.into(), NO_TOKEN_YET_TTL, true),
            Ok(None) => (NO_TOKEN.into(), NO_TOKEN_TTL, true),
            // Plain text in every generation.
            Err(Error::Denied(why)) => {
                return Ok((StatusCode::FORBIDDEN, why.to_string()).into_response());
            }
            Err(error) => return Err(error.into()),
        };
    let headers = [(AUTHORIZATION, format!("Bearer {token}")), (CACHE_CONTROL, "no-store".into())];
    let body = json!({ "accessToken": token, "tokenTtl": seconds, "globalAdmin": is_admin, "username": user });
    Ok((headers, Json(body)).into_response())
}
