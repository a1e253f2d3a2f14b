//! How v1, v2 and v3 of Nacos's API differ: in the names of parameters, and in their envelopes.

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use super::headers::JSON;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Dialect {
    #[default]
    V1,
    V2,
    V3,
}

impl Dialect {
    /// What this dialect calls the parameter that v1 calls `name`.
    pub fn word_for(self, name: &'static str) -> &'static str {
        match (self, name) {
            (Self::V1, _) => name,
            (_, "tenant" | "namespace" | "customNamespaceId") => "namespaceId",
            (_, "namespaceShowName") => "namespaceName",
            (_, "src_user") => "srcUser",
            (_, "config_tags") => "configTags",
            (Self::V3, "group") => "groupName",
            (Self::V3, "config_detail") => "configDetail",
            (Self::V3, "types") => "type",
            _ => name,
        }
    }

    /// A success that v1 sends as it is.
    pub fn bare(self, data: impl Serialize) -> Response {
        match self {
            Self::V1 => json(data),
            Self::V2 | Self::V3 => envelope(0, Some("success"), data),
        }
    }

    /// A success that v1, too, puts in an envelope.
    pub fn wrapped(self, v1_message: Option<&str>, data: impl Serialize) -> Response {
        match self {
            Self::V1 => envelope(200, v1_message, data),
            Self::V2 | Self::V3 => self.bare(data),
        }
    }
}

pub fn envelope(code: u32, message: Option<&str>, data: impl Serialize) -> Response {
    #[derive(Serialize)]
    struct Envelope<'a, T> {
        code: u32,
        message: Option<&'a str>,
        data: T,
    }
    json(Envelope { code, message, data })
}

/// With no newline after it, which would make some clients read `true` as failure.
fn json(data: impl Serialize) -> Response {
    ([(CONTENT_TYPE, JSON)], axum::Json(data)).into_response()
}
