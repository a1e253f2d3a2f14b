//! Our own API, in JSON. A failure is `{"error": "…"}`.

mod access;
mod operate;
mod order;
mod status;

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};
use serde_json::json;

pub use self::order::Order;
use super::gate::Route;
use super::metrics;
use crate::service::Error;
use crate::service::Who::{self, Admin, Anyone, Rescuer};

pub fn routes() -> Vec<Route> {
    vec![
        route("GET /quorate/v1/status", Anyone, status::status),
        route("GET /quorate/v1/members", Admin, status::members),
        route("POST /quorate/v1/members", Admin, operate::add_member),
        route("DELETE /quorate/v1/members/{name}", Admin, operate::remove_member),
        route("POST /quorate/v1/leader", Admin, operate::transfer_leadership),
        route("POST /quorate/v1/verify", Admin, operate::verify),
        route("GET /quorate/v1/backup", Rescuer, operate::backup),
        route("PUT /quorate/v1/admins/{name}", Admin, access::make_admin),
        route("DELETE /quorate/v1/admins/{name}", Admin, access::unmake_admin),
        route("GET /quorate/v1/tokens", Admin, access::tokens),
        route("POST /quorate/v1/tokens", Admin, access::create_token),
        route("DELETE /quorate/v1/tokens/{name}", Admin, access::delete_token),
        route("GET /quorate/v1/audit", Admin, access::audit),
        route("GET /metrics", Anyone, async |order: Order| metrics::scrape(&order.api)),
    ]
}

fn route<F>(
    line: &str,
    who: Who,
    handler: impl Fn(Order) -> F + Copy + Send + Sync + 'static,
) -> Route
where
    F: Future<Output: IntoResponse> + Send,
{
    Route::new(line, who, move |api, who, request| async move {
        match Order::admit(api, who, request).await {
            Ok(order) => handler(order).await.into_response(),
            Err(failure) => failure.into_response(),
        }
    })
}

pub struct Failure(Error);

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
            Error::Denied(_) => StatusCode::FORBIDDEN,
            Error::Throttled => StatusCode::TOO_MANY_REQUESTS,
            Error::Declined(_) | Error::Refused(_) => StatusCode::CONFLICT,
            Error::Unavailable(_) | Error::Write(_) | Error::Storage(_) => {
                StatusCode::SERVICE_UNAVAILABLE
            }
        };
        let is_passing =
            [StatusCode::SERVICE_UNAVAILABLE, StatusCode::TOO_MANY_REQUESTS].contains(&status);
        let retry = is_passing.then_some([(RETRY_AFTER, "1")]);
        (status, retry, Json(json!({ "error": self.0.to_string() }))).into_response()
    }
}
