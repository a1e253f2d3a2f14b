use axum::Json;
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};

use super::shapes::{self, Problem, spell};
use crate::model::{ConfigKey, Conflict, Declined, Flaw};
use crate::service::{Error, WriteError};

pub struct Failure(Error);

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl Failure {
    fn status(&self) -> StatusCode {
        match self.0 {
            Error::Invalid(_) | Error::Malformed(_) => StatusCode::BAD_REQUEST,
            Error::NotFound(_) | Error::Declined(Declined::NoSuchNamespace(_)) => {
                StatusCode::NOT_FOUND
            }
            Error::Forgotten(_) => StatusCode::GONE,
            Error::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Error::Denied(_) => StatusCode::FORBIDDEN,
            Error::Throttled => StatusCode::TOO_MANY_REQUESTS,
            Error::Declined(Declined::KeyReused) => StatusCode::UNPROCESSABLE_ENTITY,
            Error::Declined(_) | Error::Refused(_) => StatusCode::CONFLICT,
            Error::Unavailable(_) | Error::Write(_) | Error::Storage(_) => {
                StatusCode::SERVICE_UNAVAILABLE
            }
        }
    }

    pub fn problem(&self) -> Problem {
        let conflict = |Conflict { expected, actual }: &Conflict| shapes::Conflict {
            subject: shapes::Subject::of(&expected.key, &expected.variant),
            expected_md5: spell(expected.md5),
            actual_md5: spell(*actual),
        };
        let flaw = |(key, flaw): &(ConfigKey, Flaw)| shapes::SyntaxError {
            name: key.into(),
            line: flaw.line,
            column: flaw.column,
            problem: flaw.problem.clone(),
        };
        let mut problem = Problem { error: self.0.to_string(), ..Problem::default() };
        match &self.0 {
            Error::Declined(Declined::Conflicts(all)) => {
                problem.conflicts = all.iter().map(conflict).collect();
            }
            Error::Malformed(all) => problem.syntax_errors = all.iter().map(flaw).collect(),
            _ => {}
        }
        problem
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = self.status();
        let outcome = match self.0 {
            Error::Write(WriteError::Unknown(_)) => "unknown",
            _ => "not-applied",
        };
        let is_passing =
            [StatusCode::SERVICE_UNAVAILABLE, StatusCode::TOO_MANY_REQUESTS].contains(&status);
        let advice = is_passing.then_some(([(RETRY_AFTER, "1")], [("quorate-outcome", outcome)]));
        (status, advice, Json(self.problem())).into_response()
    }
}
