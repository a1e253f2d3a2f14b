//! Every way of saying no, turned into the status that makes Nacos clients do the right thing.

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};

use super::TEXT;
use crate::model::{Invalid, limits};
use crate::service::{Error, WriteError};

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Service(#[from] Error),
    #[error("the request body is over {} bytes long", limits::BODY_BYTES_MAX)]
    BodyTooLarge,
    #[error("the request body did not arrive within --client-timeout")]
    BodyTooSlow,
    #[error("the {0} parameter selects a feature that this version of quorate does not have")]
    Unsupported(&'static str),
}

impl From<Invalid> for Refusal {
    fn from(invalid: Invalid) -> Self {
        Self::Service(invalid.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (status, message) = match &self {
            Self::Service(Error::Invalid(_) | Error::Refused(_)) => {
                (StatusCode::BAD_REQUEST, self.to_string())
            }
            Self::Service(Error::ContentTooLarge) | Self::BodyTooLarge => {
                (StatusCode::PAYLOAD_TOO_LARGE, self.to_string())
            }
            Self::Service(Error::Md5Mismatch) => (
                StatusCode::INTERNAL_SERVER_ERROR,
                "Cas publish fail, server md5 may have changed.".to_owned(),
            ),
            // With a body, 503 sends every client to another node and leaves its snapshots alone.
            Self::Service(Error::Unavailable(_) | Error::Write(_) | Error::Storage(_)) => {
                (StatusCode::SERVICE_UNAVAILABLE, self.to_string())
            }
            Self::BodyTooSlow => (StatusCode::REQUEST_TIMEOUT, self.to_string()),
            Self::Unsupported(_) => (StatusCode::NOT_IMPLEMENTED, self.to_string()),
        };

        let text =
            [(CONTENT_TYPE, TEXT), (X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"))];
        let retry = (status == StatusCode::SERVICE_UNAVAILABLE).then_some([(RETRY_AFTER, "1")]);
        let outcome = match self {
            Self::Service(Error::Write(WriteError::NotApplied(_))) => Some("not-applied"),
            Self::Service(Error::Write(WriteError::Unknown(_))) => Some("unknown"),
            _ => None,
        };
        let outcome = outcome.map(|outcome| [("quorate-outcome", outcome)]);
        (status, text, retry, outcome, format!("caused: {message};")).into_response()
    }
}
