//! What Nacos has no routes for: further admins, tokens for pipelines, and the audit trail.

use std::str::FromStr;

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::CACHE_CONTROL;
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Failure, Order};
use crate::model::{
    ADMIN_ROLE, ApiToken, AuditEntry, ChangeId, Grant, Invalid, Pattern, Timestamp, limits,
};
use crate::service::{AuditQuery, NewToken};

pub async fn make_admin(mut order: Order) -> Result<StatusCode, Failure> {
    let user = order.name().await?;
    order.api.service.assign_role(&order.caller, ADMIN_ROLE.into(), user).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn unmake_admin(mut order: Order) -> Result<StatusCode, Failure> {
    let user = order.name().await?;
    order.api.service.unassign_role(&order.caller, ADMIN_ROLE.into(), Some(user)).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TokenRequest {
    name: String,
    #[serde(default)]
    grants: Vec<GrantRequest>,
    #[serde(default)]
    admin: bool,
    ttl: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GrantRequest {
    resource: String,
    action: String,
}

pub async fn create_token(order: Order) -> Result<impl IntoResponse, Failure> {
    let TokenRequest { name, grants, admin, ttl } = order.body()?;
    let grants = grants
        .into_iter()
        .map(|it| Grant::new(it.resource, &it.action))
        .collect::<Result<_, _>>()?;
    let lifetime = ttl.map(|ttl| humantime::parse_duration(ttl.trim())).transpose();
    let lifetime = lifetime.map_err(|error| Invalid::new("ttl", error.to_string()))?;
    let new = NewToken { name, is_admin: admin, grants, lifetime };
    let (secret, token) = order.api.service.create_token(&order.caller, new).await?;
    let mut shown = show_token(&token);
    shown["token"] = secret.0.into();
    Ok((StatusCode::CREATED, [(CACHE_CONTROL, "no-store")], Json(shown)))
}

pub async fn tokens(order: Order) -> Result<Json<Value>, Failure> {
    let access = order.api.service.accounts(&order.caller).await?;
    let mut tokens: Vec<_> = access.tokens.values().collect();
    tokens.sort_by_key(|token| &token.name);
    Ok(Json(tokens.into_iter().map(|token| show_token(token)).collect()))
}

pub async fn delete_token(mut order: Order) -> Result<StatusCode, Failure> {
    let name = order.name().await?;
    order.api.service.delete_token(&order.caller, name).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn show_token(token: &ApiToken) -> Value {
    let grant =
        |grant: &Grant| json!({ "resource": grant.resource, "action": grant.action.letters() });
    json!({
        "name": token.name,
        "admin": token.is_admin,
        "grants": token.grants.iter().map(grant).collect::<Value>(),
        "created_by": token.created_by.user,
        "created_at": time(token.created_by.at),
        "expires_at": token.expires_at.map(time),
    })
}

pub async fn audit(order: Order) -> Result<Json<Value>, Failure> {
    let limit = number(&order, "limit")?.unwrap_or(100);
    if !(1..=limits::AUDIT_PAGE_MAX).contains(&limit) {
        return Err(Invalid::new(
            "limit",
            format!("it must be from 1 to {}", limits::AUDIT_PAGE_MAX),
        )
        .into());
    }
    let query = AuditQuery {
        user: pattern(&order, "user")?,
        address: pattern(&order, "address")?,
        action: pattern(&order, "action")?,
        subject: pattern(&order, "subject")?,
        before: number(&order, "before")?.map(ChangeId),
        limit,
    };
    let entries = order.api.service.audit(&order.caller, query).await?;
    let next = entries.last().filter(|_| entries.len() == limit).map(|last| last.id.to_string());
    Ok(Json(json!({ "entries": entries.iter().map(show_entry).collect::<Value>(), "next": next })))
}

fn show_entry(AuditEntry { id, author, deed }: &AuditEntry) -> Value {
    json!({
        "id": id.to_string(),
        "revision": id.revision(),
        "at": time(author.at),
        "user": author.user,
        "address": author.address,
        "action": deed.action,
        "subject": deed.subject,
        "detail": deed.detail,
    })
}

fn pattern(order: &Order, name: &'static str) -> Result<Pattern, Invalid> {
    let text = order.parameter(name);
    Invalid::unless_within(name, text.as_deref().unwrap_or_default(), limits::SEARCH_CHARS_MAX)?;
    Ok(text.map(Pattern::wild).unwrap_or_default())
}

fn number<T: FromStr>(order: &Order, name: &'static str) -> Result<Option<T>, Invalid> {
    let parsed = order.parameter(name).map(|text| text.trim().parse()).transpose();
    parsed.map_err(|_| Invalid::new(name, "it must be a whole number"))
}

fn time(at: Timestamp) -> String {
    humantime::format_rfc3339_millis(at.into()).to_string()
}
