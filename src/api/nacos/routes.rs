//! Which handler each path leads to, and who may call it.

use super::auth::{accounts, login};
use super::call::Call;
use super::config::{configs, history, listeners, poll, search, transfer};
use super::naming::endpoints::naming_routes;
use super::refusal::Answer;
use super::route::route;
use super::{cluster, loader, namespaces};
use crate::api::gate::Route;
use crate::api::{ContextPath, metrics};
use crate::auth::Who::{Admin, Anyone, User, Writer};

/// Where the Node and Go clients look for an address server, whatever the context path.
const SERVER_LIST: &str = "/nacos/serverlist";

pub fn routes(context: &ContextPath) -> Vec<Route> {
    let under_context = |mut route: Route| {
        route.path = context.join(&route.path);
        route
    };
    let mut all: Vec<_> = [v1(), v2(), v3(), naming_routes(), console_probes()]
        .into_iter()
        .flatten()
        .map(under_context)
        .collect();
    if context.join("/serverlist") != SERVER_LIST {
        all.push(route(&format!("GET {SERVER_LIST}"), Anyone, cluster::server_list));
    }
    // Nacos 3 has them on its console's port, which has no context path.
    if !context.join("").is_empty() {
        all.extend(console_probes());
    }
    all
}

fn console_probes() -> Vec<Route> {
    vec![
        route("GET /v3/console/health/liveness", Anyone, cluster::alive),
        route("GET /v3/console/health/readiness", Anyone, cluster::ready),
    ]
}

fn v1() -> Vec<Route> {
    vec![
        route("GET /v1/cs/configs", User, get_v1_configs),
        route("POST /v1/cs/configs", Writer, post_v1_configs),
        route("DELETE /v1/cs/configs", Writer, delete_v1_configs),
        route("GET /v1/cs/configs/catalog", User, configs::catalog),
        route("POST /v1/cs/configs/listener", User, poll::poll),
        route("GET /v1/cs/configs/listener", User, listeners::to_config),
        route("GET /v1/cs/listener", User, listeners::at_address),
        route("GET /v1/cs/history", User, get_v1_history),
        route("GET /v1/cs/history/previous", User, history::previous),
        route("GET /v1/cs/history/configs", User, search::whole_namespace),
        route("GET /v1/console/namespaces", User, get_v1_namespaces),
        route("POST /v1/console/namespaces", Admin, namespaces::create),
        route("PUT /v1/console/namespaces", Admin, namespaces::edit),
        route("DELETE /v1/console/namespaces", Admin, namespaces::delete),
        route("POST /v1/auth/login", Anyone, login::login),
        route("POST /v1/auth/users/login", Anyone, login::login),
        route("GET /v1/auth/users", Admin, accounts::users),
        route("POST /v1/auth/users", Admin, accounts::create_user),
        route("PUT /v1/auth/users", User, accounts::set_password),
        route("DELETE /v1/auth/users", Admin, accounts::delete_user),
        route("POST /v1/auth/users/admin", Admin, accounts::create_admin),
        route("GET /v1/auth/users/search", Admin, accounts::suggest_users),
        route("GET /v1/auth/roles", Admin, accounts::roles),
        route("POST /v1/auth/roles", Admin, accounts::assign_role),
        route("DELETE /v1/auth/roles", Admin, accounts::unassign_role),
        route("GET /v1/auth/roles/search", Admin, accounts::suggest_roles),
        route("GET /v1/auth/permissions", Admin, get_v1_permissions),
        route("POST /v1/auth/permissions", Admin, accounts::grant),
        route("DELETE /v1/auth/permissions", Admin, accounts::revoke),
        route("GET /v1/console/health/liveness", Anyone, async |_| "OK"),
        route("GET /v1/console/health/readiness", Anyone, cluster::readiness),
        route("GET /v1/console/server/state", Anyone, cluster::server_state),
        route("GET /v1/cs/health", Anyone, cluster::config_health),
        route("GET /v1/core/cluster/nodes", Admin, cluster::nodes),
        route("GET /v1/core/cluster/simple/nodes", Admin, cluster::simple_nodes),
        route("GET /v1/core/cluster/self", Admin, cluster::this_node),
        route("GET /v1/core/cluster/health", Anyone, cluster::this_state),
        route("GET /actuator/health", Anyone, cluster::status_up),
        route("GET /serverlist", Anyone, cluster::server_list),
        route("GET /actuator/prometheus", Anyone, async |call: Call| metrics::scrape(&call.api)),
    ]
}

fn v2() -> Vec<Route> {
    vec![
        route("GET /v2/cs/config", User, configs::read),
        route("POST /v2/cs/config", Writer, configs::publish),
        route("DELETE /v2/cs/config", Writer, configs::delete),
        route("GET /v2/cs/config/searchDetail", User, search::search),
        route("GET /v2/cs/history", User, history::row),
        route("GET /v2/cs/history/list", User, history::list),
        route("GET /v2/cs/history/previous", User, history::previous),
        route("GET /v2/cs/history/detail", User, history::both_sides),
        route("GET /v2/cs/history/configs", User, search::whole_namespace),
        route("GET /v2/console/namespace", User, namespaces::show),
        route("POST /v2/console/namespace", Admin, namespaces::create),
        route("PUT /v2/console/namespace", Admin, namespaces::edit),
        route("DELETE /v2/console/namespace", Admin, namespaces::delete),
        route("GET /v2/console/namespace/list", User, namespaces::list),
        route("GET /v2/core/loader/current", Admin, loader::current),
        route("GET /v2/core/loader/cluster", Admin, loader::cluster),
        route("GET /v2/core/loader/reloadClient", Admin, loader::reload_client),
        route("GET /v2/core/loader/reloadCurrent", Admin, loader::reload_current),
        route("GET /v2/core/loader/smartReloadCluster", Admin, loader::reload_cluster),
        route("GET /v2/console/health/liveness", Anyone, cluster::alive),
        route("GET /v2/console/health/readiness", Anyone, cluster::ready),
    ]
}

fn v3() -> Vec<Route> {
    vec![
        route("GET /v3/client/cs/config", User, configs::read),
        route("GET /v3/admin/cs/config", User, configs::show_all),
        route("POST /v3/admin/cs/config", Writer, configs::publish),
        route("DELETE /v3/admin/cs/config", Writer, configs::delete),
        route("GET /v3/admin/cs/config/list", User, search::search),
        route("DELETE /v3/admin/cs/config/batch", User, configs::delete_by_ids),
        route("GET /v3/admin/cs/config/beta", User, configs::show_beta),
        route("DELETE /v3/admin/cs/config/beta", User, configs::stop_beta),
        route("GET /v3/admin/cs/config/listener", User, listeners::to_config),
        route("GET /v3/admin/cs/config/export", User, transfer::export_v2),
        route("POST /v3/admin/cs/config/import", User, transfer::import),
        route("POST /v3/admin/cs/config/clone", User, transfer::clone),
        route("GET /v3/admin/cs/listener", User, listeners::at_address),
        route("GET /v3/admin/cs/history", User, history::row),
        route("GET /v3/admin/cs/history/list", User, history::list),
        route("GET /v3/admin/cs/history/previous", User, history::previous),
        route("GET /v3/admin/cs/history/configs", User, search::whole_namespace),
        route("GET /v3/admin/core/namespace", User, namespaces::show),
        route("POST /v3/admin/core/namespace", Admin, namespaces::create),
        route("PUT /v3/admin/core/namespace", Admin, namespaces::edit),
        route("DELETE /v3/admin/core/namespace", Admin, namespaces::delete),
        route("GET /v3/admin/core/namespace/list", User, namespaces::list),
        route("GET /v3/admin/core/namespace/check", User, namespaces::exists),
        route("GET /v3/admin/core/loader/current", Admin, loader::current),
        route("GET /v3/admin/core/loader/cluster", Admin, loader::cluster),
        route("POST /v3/admin/core/loader/reloadClient", Admin, loader::reload_client),
        route("POST /v3/admin/core/loader/reloadCurrent", Admin, loader::reload_current),
        route("POST /v3/admin/core/loader/smartReloadCluster", Admin, loader::reload_cluster),
        route("GET /v3/admin/core/state", Anyone, cluster::server_state),
        route("GET /v3/admin/core/state/liveness", Anyone, cluster::alive),
        route("GET /v3/admin/core/state/readiness", Anyone, cluster::ready),
        // Where the maintainer client 3.1 looks for them.
        route("GET /v3/admin/core/ops/liveness", Anyone, cluster::alive),
        route("GET /v3/admin/core/ops/readiness", Anyone, cluster::ready),
        route("POST /v3/auth/user/login", Anyone, login::login),
        route("GET /v3/auth/user/list", Admin, accounts::users),
        route("POST /v3/auth/user", Admin, accounts::create_user),
        route("PUT /v3/auth/user", User, accounts::set_password),
        route("DELETE /v3/auth/user", Admin, accounts::delete_user),
        route("POST /v3/auth/user/admin", Admin, accounts::create_admin),
        route("GET /v3/auth/user/search", Admin, accounts::suggest_users),
        route("GET /v3/auth/role/list", Admin, accounts::roles),
        route("POST /v3/auth/role", Admin, accounts::assign_role),
        route("DELETE /v3/auth/role", Admin, accounts::unassign_role),
        route("GET /v3/auth/role/search", Admin, accounts::suggest_roles),
        route("GET /v3/auth/permission/list", Admin, accounts::permissions),
        route("GET /v3/auth/permission", Admin, accounts::is_granted),
        route("POST /v3/auth/permission", Admin, accounts::grant),
        route("DELETE /v3/auth/permission", Admin, accounts::revoke),
    ]
}

// In v1, a parameter chooses among the operations of one path.

async fn get_v1_configs(call: Call) -> Answer {
    let has = |name, value| call.params.has(name, value);
    if has("search", "accurate") || has("search", "blur") {
        search::search(call).await
    } else if has("show", "all") {
        configs::show_all(call).await
    } else if has("beta", "true") {
        configs::show_beta(call).await
    } else if has("export", "true") {
        transfer::export_v1(call).await
    } else if has("exportV2", "true") {
        transfer::export_v2(call).await
    } else {
        configs::read(call).await
    }
}

async fn post_v1_configs(call: Call) -> Answer {
    if call.params.has("import", "true") {
        transfer::import(call).await
    } else if call.params.has("clone", "true") {
        transfer::clone(call).await
    } else {
        configs::publish(call).await
    }
}

async fn delete_v1_configs(call: Call) -> Answer {
    if call.params.has("beta", "true") {
        configs::stop_beta(call).await
    } else if call.params.has("delType", "ids") {
        configs::delete_by_ids(call).await
    } else {
        configs::delete(call).await
    }
}

async fn get_v1_permissions(call: Call) -> Answer {
    match call.params.has_any("resource") && !call.params.has_any("search") {
        true => accounts::is_granted(call).await,
        false => accounts::permissions(call).await,
    }
}

async fn get_v1_history(call: Call) -> Answer {
    match call.params.has("search", "accurate") {
        true => history::list(call).await,
        false => history::row(call).await,
    }
}

async fn get_v1_namespaces(call: Call) -> Answer {
    if call.params.has("show", "all") {
        namespaces::show(call).await
    } else if call.params.has("checkNamespaceIdExist", "true") {
        namespaces::exists(call).await
    } else {
        namespaces::list(call).await
    }
}
