//! Our own API, in JSON. A handler's signature says what it takes and gives, and the OpenAPI document is
//! made from that.

mod access;
mod cluster;
mod configs;
mod failure;
mod forms;
mod journal;
mod namespaces;
mod openapi;
mod operate;
mod order;
mod rehearsal;
mod releases;
pub mod shapes;
mod status;
mod watch;

use axum::http::Method;
use axum::response::IntoResponse;

pub use self::failure::Failure;
use self::forms::{Input, Output};
use self::openapi::Operation;
pub use self::openapi::document as openapi;
pub use self::order::Order;
use super::gate::Route;
use super::{metrics, room};
use crate::service::Who::{self, Admin, Anyone, Rescuer, User};

struct Row {
    route: Route,
    summary: &'static str,
    describe: fn(&mut Operation),
}

#[rustfmt::skip]
fn table() -> Vec<Row> {
    vec![
        row("POST /releases", User, releases::create, "Change several configs at once"),
        row("GET /releases", User, journal::list, "List releases, newest first"),
        row("GET /releases/{revision}", User, journal::show, "Show what a release changed"),
        row("GET /releases/{revision}/diff", User, journal::diff, "Likewise, with diffs"),
        row("GET /releases/{revision}/rollout", User, journal::rollout, "See which listeners have it"),
        row("POST /releases/{revision}/rollback", User, releases::roll_back, "Undo a release"),
        row("GET /watch", User, watch::watch, "Follow the releases of a namespace"),
        row("GET /snapshot", User, configs::snapshot, "Read a whole namespace at one revision"),
        row("GET /configs", User, configs::list, "List and search configs"),
        row("GET /config", User, configs::show, "Read a config, or an old version of it"),
        row("GET /config/history", User, configs::history, "List a config's changes"),
        row("POST /config/restore", User, releases::restore, "Put an old version back"),
        row("POST /config/promote", User, releases::promote, "Give everybody the beta"),
        row("POST /check", User, rehearsal::check, "Check a content's syntax"),
        row("GET /rights", User, rehearsal::rights, "Ask what the caller may do"),
        row("GET /namespaces", User, namespaces::list, "List namespaces"),
        row("PUT /namespaces/{name}/settings", Admin, namespaces::configure, "Have all publishes checked"),
        row("GET /status", Anyone, status::status, "Show this node's state"),
        row("GET /cluster", User, cluster::show, "Ask every member how it is doing"),
        row("GET /members", Admin, status::members, "List the members"),
        row("POST /members", Admin, operate::add_member, "Add a running node"),
        row("DELETE /members/{name}", Admin, operate::remove_member, "Remove a member"),
        row("POST /leader", Admin, operate::transfer_leadership, "Make a voter the leader"),
        row("POST /verify", Admin, operate::verify, "Have the replicas compare their states"),
        row("GET /backup", Rescuer, operate::backup, "Download a backup"),
        row("PUT /admins/{name}", Admin, access::make_admin, "Make a user an admin"),
        row("DELETE /admins/{name}", Admin, access::unmake_admin, "Make an admin an ordinary user"),
        row("GET /tokens", Admin, access::tokens, "List tokens"),
        row("POST /tokens", Admin, access::create_token, "Make a token"),
        row("DELETE /tokens/{name}", Admin, access::delete_token, "Revoke a token"),
        row("GET /audit", Admin, access::audit, "Read the audit trail, newest first"),
        row("GET /openapi.json", Anyone, openapi::serve, "Get this document"),
    ]
}

pub fn routes() -> Vec<Route> {
    let scrape = Route::new("GET /metrics", Anyone, |api, who, request| async move {
        Order::admit(api, who, request)
            .await
            .map(|order| metrics::scrape(&order.api))
            .into_response()
    });
    table().into_iter().map(|row| row.route).chain([scrape]).collect()
}

fn row<I: Input, O: Output, F>(
    line: &str,
    who: Who,
    handler: impl Fn(Order, I) -> F + Copy + Send + Sync + 'static,
    summary: &'static str,
) -> Row
where
    F: Future<Output = Result<O, Failure>> + Send,
{
    let route =
        Route::new(&line.replacen(" /", " /quorate/v1/", 1), who, move |api, who, request| {
            let is_read = request.method() == Method::GET;
            let answer = async move {
                let mut order = Order::admit(api.clone(), who, request).await?;
                let input = I::take(&mut order)?;
                let response = handler(order, input).await?.into_response();
                Ok::<_, Failure>(if is_read {
                    room::count(&api, response).await?
                } else {
                    response
                })
            };
            async { answer.await.into_response() }
        });
    let describe = |operation: &mut Operation| {
        I::describe(operation);
        O::describe(operation);
    };
    Row { route, summary, describe }
}
