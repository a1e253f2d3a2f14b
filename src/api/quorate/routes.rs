//! The table of routes.

use std::sync::LazyLock;

use axum::Json;
use axum::http::Method;
use axum::response::IntoResponse;
use serde_json::Value;

use super::auth::{access, imports, logged_reads, logins, sso, tokens, whoami};
use super::call::Call;
use super::config::{
    configs, environments, journal, listeners, preflight, releases, reviews, rollouts, watch,
};
use super::failure::Failure;
use super::forms::{Input, Output};
use super::node::{cluster, operate, status};
use super::openapi::{Operation, Row, document};
use super::{namespaces, naming, webhooks};
use crate::api::gate::Route;
use crate::api::link::Trace;
use crate::api::metrics;
use crate::auth::Who;
use crate::auth::Who::{Admin, Anyone, Archivist, Discoverer, Rescuer, User};
use crate::model::{ReviewAction, RolloutAction};

#[rustfmt::skip]
fn table() -> Vec<Row> {
    vec![
        row("POST /releases", User, releases::create, "Change several configs at once"),
        row("GET /releases", User, journal::list, "List releases, newest first"),
        row("GET /releases/{revision}", User, journal::show, "Show what a release changed"),
        row("GET /releases/{revision}/diff", User, journal::diff, "Likewise, with diffs"),
        row("GET /releases/{revision}/rollout", User, journal::rollout, "See which listeners have it"),
        row("GET /releases/{revision}/rollback", User, releases::preview_rollback, "See what undoing it would overwrite"),
        row("POST /releases/{revision}/rollback", User, releases::roll_back, "Undo a release"),
        row("POST /releases/{revision}/promote", User, releases::promote_release, "Give everybody its canaries"),
        row("POST /change-requests", User, reviews::open, "Ask for a review of a release"),
        row("GET /change-requests", User, reviews::list, "List change requests, newest first"),
        row("GET /change-requests/{id}", User, reviews::show, "Show one, with its diffs"),
        row("PUT /change-requests/{id}", User, reviews::edit, "Edit it, which voids its approvals"),
        row("POST /change-requests/{id}/approve", User, |call, body| reviews::act(call, body, ReviewAction::Approve), "Approve it"),
        row("POST /change-requests/{id}/reject", User, |call, body| reviews::act(call, body, ReviewAction::Reject), "Reject or withdraw it"),
        row("POST /change-requests/{id}/comment", User, |call, body| reviews::act(call, body, ReviewAction::Comment), "Comment on it"),
        row("POST /change-requests/{id}/publish", User, |call, body| reviews::act(call, body, ReviewAction::Publish), "Publish it"),
        row("GET /variants", User, configs::variants, "List betas, tagged variants and canaries"),
        row("GET /rollouts", User, rollouts::list, "List staged rollouts, newest first"),
        row("GET /rollouts/{id}", User, rollouts::show, "Show one, with its health"),
        row("POST /rollouts/{id}/pause", User, |call, body| rollouts::steer(call, body, RolloutAction::Pause), "Keep it at its step"),
        row("POST /rollouts/{id}/resume", User, |call, body| rollouts::steer(call, body, RolloutAction::Resume), "Let it move on"),
        row("POST /rollouts/{id}/abort", User, |call, body| rollouts::steer(call, body, RolloutAction::RollBack), "Withdraw it"),
        row("GET /compare", User, environments::compare, "Compare two namespaces"),
        row("POST /promotions", User, environments::promote, "Copy configs to another namespace"),
        row("GET /usage", User, listeners::usage, "See when configs were last read or listened to"),
        row("GET /listeners", User, listeners::list, "List the listeners of a config, or at an address"),
        row("GET /refused-listens", User, listeners::refused, "List the listens that are refused"),
        row("GET /watch", User, watch::watch, "Follow the releases of a namespace"),
        row("GET /snapshot", User, configs::snapshot, "Read a whole namespace at one revision"),
        row("GET /configs", User, configs::list, "List and search configs"),
        row("GET /config", User, configs::show, "Read a config, or an old version of it"),
        row("GET /config/history", User, configs::history, "List a config's changes"),
        row("POST /config/restore", User, releases::restore, "Put an old version back"),
        row("POST /config/promote", User, releases::promote, "Give everybody a variant's content"),
        row("POST /check", User, preflight::check, "Check a content's syntax"),
        row("GET /rights", User, preflight::rights, "Ask what the caller may do"),
        row("GET /services", Discoverer, naming::list, "List and search services"),
        row("GET /service", Discoverer, naming::show, "Show a service and its instances"),
        row("GET /service/subscribers", Discoverer, naming::subscribers, "List a service's subscribers"),
        row("GET /service/timeline", Discoverer, naming::timeline, "See what came, went or sickened, and why"),
        row("PUT /service/instance", User, naming::change_instance, "Take an instance offline, weigh it or label it"),
        row("GET /namespaces", User, namespaces::list, "List namespaces"),
        row("PUT /namespaces/{name}/settings", Admin, namespaces::configure, "Have changes checked or reviewed"),
        row("GET /webhooks", Admin, webhooks::list, "List webhooks, with their backlogs"),
        row("POST /webhooks", Admin, webhooks::create, "Make a webhook"),
        row("PUT /webhooks/{name}", Admin, webhooks::replace, "Change it, and keep its backlog"),
        row("DELETE /webhooks/{name}", Admin, webhooks::delete, "Delete it"),
        row("POST /webhooks/{name}/test", Admin, webhooks::test, "Queue a ping for it"),
        row("GET /status", Anyone, status::status, "Show this node's state"),
        row("GET /cluster", User, cluster::show, "Ask every member how it is doing"),
        row("GET /members", Admin, status::members, "List the members"),
        row("POST /members", Admin, operate::add_member, "Add a running node"),
        row("DELETE /members/{name}", Admin, operate::remove_member, "Remove a member"),
        row("POST /leader", Admin, operate::transfer_leadership, "Make a voter the leader"),
        row("POST /verify", Rescuer, operate::verify, "Have the replicas compare their states"),
        row("POST /resolve", Rescuer, operate::resolve, "Say whose data is right"),
        row("GET /backup", Archivist, operate::backup, "Download a backup"),
        row("GET /auth", Admin, logins::show, "Show whether logins are on, and who would get in"),
        row("PUT /auth", Admin, logins::switch, "Turn logins on or off"),
        row("POST /auth/rotate-key", Admin, logins::rotate_key, "End all logins"),
        row("POST /logout", User, logins::log_out, "Void the token of this request"),
        row("PUT /admins/{name}", Admin, access::make_admin, "Make a user an admin"),
        row("DELETE /admins/{name}", Admin, access::unmake_admin, "Make an admin an ordinary user"),
        row("POST /imported-users", Admin, imports::user, "Make a user with Nacos's hash of its password"),
        row("POST /imported-roles", Admin, imports::role, "Make a role with all its grants"),
        row("GET /tokens", Admin, tokens::list, "List tokens"),
        row("POST /tokens", Admin, tokens::create, "Make a token"),
        row("DELETE /tokens/{name}", Admin, tokens::delete, "Revoke a token"),
        row("POST /tokens/{name}/exchange", Anyone, sso::exchange, "Get its rights for a pipeline's ID token"),
        row("GET /sso", Anyone, sso::show, "Show which identity providers there are"),
        row("POST /sso/begin", Anyone, sso::begin, "Begin a login through OIDC"),
        row("POST /sso/finish", Anyone, sso::finish, "Get a token for the provider's code"),
        row("GET /whoami", User, whoami::show, "Show somebody's grants, and why a request is allowed or refused"),
        row("GET /logged-reads", Admin, logged_reads::list, "List the configs whose reads are logged"),
        row("POST /logged-reads", Admin, logged_reads::add, "Log the reads of some configs"),
        row("DELETE /logged-reads", Admin, logged_reads::remove, "Stop logging them"),
        row("GET /audit", Admin, access::audit, "Read the audit trail, newest first"),
        row("GET /openapi.json", Anyone, serve_openapi, "Get this document"),
    ]
}

pub fn routes() -> Vec<Route> {
    let scrape = Route::new("GET /metrics", Anyone, |api, who, request| async move {
        Call::admit(api, who, request).await.map(|call| metrics::scrape(&call.api)).into_response()
    });
    table().into_iter().map(|row| row.route).chain([scrape]).collect()
}

fn row<I: Input, O: Output, F>(
    line: &str,
    who: Who,
    handler: impl Fn(Call, I) -> F + Copy + Send + Sync + 'static,
    summary: &'static str,
) -> Row
where
    F: Future<Output = Result<O, Failure>> + Send,
{
    let route = Route::new(
        &line.replacen(" /", " /quorate/v1/", 1),
        who,
        move |api, who, request| async move {
            let trace = Trace::of(&api, &request);
            let answer = async {
                let mut call = Call::admit(api.clone(), who, request).await?;
                let input = I::take(&mut call)?;
                let response = handler(call, input).await?.into_response();
                Ok::<_, Failure>(match trace.method {
                    Method::GET => api.responses.count(response).await?,
                    _ => response,
                })
            };
            let answer = answer.await;
            if let Some(why) = answer.as_ref().err().and_then(Failure::denial) {
                trace.log_refusal(&api, why);
            }
            answer.into_response()
        },
    );
    let describe = |operation: &mut Operation| {
        I::describe(operation);
        O::describe(operation);
    };
    Row { route, summary, describe }
}

pub fn openapi() -> Value {
    document(table())
}

async fn serve_openapi(_: Call, (): ()) -> Result<Json<&'static Value>, Failure> {
    static DOCUMENT: LazyLock<Value> = LazyLock::new(openapi);
    Ok(Json(&DOCUMENT))
}
