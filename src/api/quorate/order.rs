//! A request that has been let through.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Path, Request};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::Failure;
use crate::api::{Api, client_address, gate};
use crate::model::Invalid;
use crate::service::{Caller, Consistency, Who};

/// Has room for a token with as many grants as it may have.
const BODY_BYTES_MAX: usize = 1 << 20;

pub struct Order {
    pub api: Arc<Api>,
    pub caller: Caller,
    head: Parts,
    body: Body,
}

impl Order {
    pub async fn admit(api: Arc<Api>, who: Who, request: Request) -> Result<Self, Failure> {
        let (head, body) = request.into_parts();
        let address = client_address::of(&head, &api.trusted_proxies);
        let asked =
            Consistency::if_stale(parameter(&head, "consistency").as_deref() == Some("stale"));
        let credentials = || {
            gate::credentials(gate::authorization(&head.headers), |name| Ok(parameter(&head, name)))
        };
        let caller = api.service.admit_caller(who, address, asked, credentials).await?;
        Ok(Self { api, caller, head, body })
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

    pub async fn body<T: DeserializeOwned>(&mut self) -> Result<T, Invalid> {
        let mut request = Request::from_parts(self.head.clone(), std::mem::take(&mut self.body));
        DefaultBodyLimit::max(BODY_BYTES_MAX).apply(&mut request);
        let problem =
            match timeout(self.api.limits.client_timeout, Json::from_request(request, &())).await {
                Ok(Ok(Json(body))) => return Ok(body),
                Ok(Err(rejection)) => rejection.body_text(),
                Err(_) => "it did not arrive in time".to_owned(),
            };
        Err(Invalid::new("request body", problem))
    }
}

fn parameter(head: &Parts, name: &str) -> Option<String> {
    let mut pairs = form_urlencoded::parse(head.uri.query()?.as_bytes());
    pairs
        .find(|(given, value)| given == name && !value.trim().is_empty())
        .map(|(_, value)| value.into())
}
