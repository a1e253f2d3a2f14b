//! Our own API, in JSON. A failure is `{"error": "…"}`.

mod operate;
mod status;

use std::sync::Arc;

use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use serde_json::json;

use super::Api;
use crate::service::Error;

pub fn routes() -> Router<Arc<Api>> {
    Router::new()
        .route("/quorate/v1/status", get(status::status))
        .route("/quorate/v1/members", get(status::members).post(operate::add_member))
        .route("/quorate/v1/members/{name}", delete(operate::remove_member))
        .route("/quorate/v1/leader", post(operate::transfer_leadership))
        .route("/quorate/v1/verify", post(operate::verify))
        .route("/quorate/v1/backup", get(operate::backup))
}

struct Failure(Error);

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = match self.0 {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Error::Declined(_) | Error::Refused(_) => StatusCode::CONFLICT,
            Error::Unavailable(_) | Error::Write(_) | Error::Storage(_) => {
                StatusCode::SERVICE_UNAVAILABLE
            }
        };
        let retry = (status == StatusCode::SERVICE_UNAVAILABLE).then_some([(RETRY_AFTER, "1")]);
        (status, retry, Json(json!({ "error": self.0.to_string() }))).into_response()
    }
}
