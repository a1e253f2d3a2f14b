//! A request that has been let through.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Path, Request};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use tokio::sync::OwnedSemaphorePermit;

use super::Failure;
use crate::api::body::{self, Unread};
use crate::api::{Api, client_address, gate};
use crate::model::Invalid;
use crate::service::{Caller, Consistency, Error, Who};

/// Has room for a token with as many grants as it may have.
const BODY_BYTES_MAX: usize = 1 << 20;

pub struct Order {
    pub api: Arc<Api>,
    pub caller: Caller,
    head: Parts,
    body: Vec<u8>,
    _room: OwnedSemaphorePermit,
}

impl Order {
    pub async fn admit(api: Arc<Api>, who: Who, request: Request) -> Result<Self, Failure> {
        // The body first. A caller that was judged before could hold it back until after a revocation.
        let (head, body) = request.into_parts();
        let (body, _room) = body::read(&api, &head, body).await?;
        let address = client_address::of(&head, &api.trusted_proxies);
        let asked =
            Consistency::if_stale(parameter(&head, "consistency").as_deref() == Some("stale"));
        let credentials =
            || gate::http_credentials(&head.headers, |name| Ok(parameter(&head, name)));
        let caller = api.service.admit_caller(who, address, asked, credentials).await?;
        Ok(Self { api, caller, head, body, _room })
    }

    /// Of the query, unless it is blank.
    pub fn parameter(&self, name: &str) -> Option<String> {
        parameter(&self.head, name)
    }

    /// The `{name}` of the route.
    pub async fn name(&mut self) -> Result<String, Invalid> {
        let name = Path::from_request_parts(&mut self.head, &()).await;
        name.map(|Path(name)| name).map_err(|rejection| Invalid::new("path", rejection.body_text()))
    }

    pub fn body<T: DeserializeOwned>(&self) -> Result<T, Invalid> {
        let invalid = |problem: String| Invalid::new("request body", format!("{problem:.300}"));
        if self.body.len() > BODY_BYTES_MAX {
            return Err(invalid(format!("it is over {BODY_BYTES_MAX} bytes long")));
        }
        serde_json::from_slice(&self.body).map_err(|error| invalid(error.to_string()))
    }
}

impl From<Unread> for Error {
    fn from(unread: Unread) -> Self {
        match unread {
            Unread::Service(error) => error,
            Unread::TooLarge => Self::TooLarge(Invalid::new("request", unread.to_string())),
            Unread::TooSlow => Invalid::new("request", unread.to_string()).into(),
        }
    }
}

fn parameter(head: &Parts, name: &str) -> Option<String> {
    let mut pairs = form_urlencoded::parse(head.uri.query()?.as_bytes());
    pairs
        .find(|(given, value)| given == name && !value.trim().is_empty())
        .map(|(_, value)| value.into())
}
