//! Which handler each path leads to.

use std::sync::Arc;

use axum::middleware::{map_response, map_response_with_state};
use axum::routing::{MethodRouter, delete, get, post};
use axum::{Extension, Router};

use super::call::Call;
use super::dialect::Dialect;
use super::{
    Answer, backlog, cluster, configs, history, listeners, loader, login, namespaces, poll,
    refusal, search, transfer,
};
use crate::api::Api;

type Table = Vec<(&'static str, MethodRouter<Arc<Api>>)>;

/// Where the Node and Go clients look for an address server, whatever the context path.
const SERVER_LIST: &str = "/nacos/serverlist";

pub fn routes(api: &Arc<Api>) -> Router<Arc<Api>> {
    let context = &api.context_path;
    let under_context = |table: Table| {
        let add = |router: Router<_>, (path, handlers)| router.route(&context.join(path), handlers);
        table
            .into_iter()
            .fold(Router::new(), add)
            .layer(map_response_with_state(api.clone(), backlog::count))
    };
    let speaking = |dialect: Dialect, table| {
        let reword = move |response| async move { refusal::reword(response, dialect) };
        under_context(table).layer(Extension(dialect)).layer(map_response(reword))
    };
    let router =
        under_context(v1()).merge(speaking(Dialect::V2, v2())).merge(speaking(Dialect::V3, v3()));
    match context.join("/serverlist") == SERVER_LIST {
        true => router,
        false => router.route(SERVER_LIST, get(cluster::server_list)),
    }
}

fn v1() -> Table {
    let namespaces = get(get_v1_namespaces).post(namespaces::create).put(namespaces::edit);
    vec![
        ("/v1/cs/configs", get(get_v1_configs).post(post_v1_configs).delete(delete_v1_configs)),
        ("/v1/cs/configs/catalog", get(configs::catalog)),
        ("/v1/cs/configs/listener", post(poll::poll).get(listeners::to_config)),
        ("/v1/cs/listener", get(listeners::at_address)),
        ("/v1/cs/history", get(get_v1_history)),
        ("/v1/cs/history/previous", get(history::previous)),
        ("/v1/cs/history/configs", get(search::whole_namespace)),
        ("/v1/console/namespaces", namespaces.delete(namespaces::delete)),
        ("/v1/auth/login", post(login::login)),
        ("/v1/auth/users/login", post(login::login)),
        ("/v1/console/health/liveness", get("OK")),
        ("/v1/console/health/readiness", get(cluster::readiness)),
        ("/v1/console/server/state", get(cluster::server_state)),
        ("/v1/cs/health", get(cluster::config_health)),
        ("/v1/core/cluster/nodes", get(cluster::nodes)),
        ("/v1/core/cluster/simple/nodes", get(cluster::simple_nodes)),
        ("/v1/core/cluster/self", get(cluster::this_node)),
        ("/v1/core/cluster/health", get(cluster::this_state)),
        ("/serverlist", get(cluster::server_list)),
    ]
}

fn v2() -> Table {
    vec![
        ("/v2/cs/config", get(configs::read).post(configs::publish).delete(configs::delete)),
        ("/v2/cs/config/searchDetail", get(search::search)),
        ("/v2/cs/history", get(history::row)),
        ("/v2/cs/history/list", get(history::list)),
        ("/v2/cs/history/previous", get(history::previous)),
        ("/v2/cs/history/detail", get(history::both_sides)),
        ("/v2/cs/history/configs", get(search::whole_namespace)),
        ("/v2/console/namespace", one_namespace()),
        ("/v2/console/namespace/list", get(namespaces::list)),
        ("/v2/core/loader/current", get(loader::current)),
        ("/v2/core/loader/cluster", get(loader::cluster)),
        ("/v2/core/loader/reloadClient", get(loader::reload_client)),
        ("/v2/core/loader/reloadCurrent", get(loader::reload_current)),
        ("/v2/core/loader/smartReloadCluster", get(loader::reload_cluster)),
        ("/v2/console/health/liveness", get(cluster::alive)),
        ("/v2/console/health/readiness", get(cluster::ready)),
    ]
}

fn v3() -> Table {
    let config = get(configs::show_all).post(configs::publish).delete(configs::delete);
    vec![
        ("/v3/client/cs/config", get(configs::read)),
        ("/v3/admin/cs/config", config),
        ("/v3/admin/cs/config/list", get(search::search)),
        ("/v3/admin/cs/config/batch", delete(configs::delete_by_ids)),
        ("/v3/admin/cs/config/beta", get(configs::show_beta).delete(configs::stop_beta)),
        ("/v3/admin/cs/config/listener", get(listeners::to_config)),
        ("/v3/admin/cs/config/export", get(transfer::export_v2)),
        ("/v3/admin/cs/config/import", post(transfer::import)),
        ("/v3/admin/cs/config/clone", post(transfer::clone)),
        ("/v3/admin/cs/listener", get(listeners::at_address)),
        ("/v3/admin/cs/history", get(history::row)),
        ("/v3/admin/cs/history/list", get(history::list)),
        ("/v3/admin/cs/history/previous", get(history::previous)),
        ("/v3/admin/cs/history/configs", get(search::whole_namespace)),
        ("/v3/admin/core/namespace", one_namespace()),
        ("/v3/admin/core/namespace/list", get(namespaces::list)),
        ("/v3/admin/core/namespace/check", get(namespaces::exists)),
        ("/v3/admin/core/loader/current", get(loader::current)),
        ("/v3/admin/core/loader/cluster", get(loader::cluster)),
        ("/v3/admin/core/loader/reloadClient", post(loader::reload_client)),
        ("/v3/admin/core/loader/reloadCurrent", post(loader::reload_current)),
        ("/v3/admin/core/loader/smartReloadCluster", post(loader::reload_cluster)),
        ("/v3/admin/core/state", get(cluster::server_state)),
        ("/v3/admin/core/state/liveness", get(cluster::alive)),
        ("/v3/admin/core/state/readiness", get(cluster::ready)),
        // Where the maintainer client 3.1 looks for them.
        ("/v3/admin/core/ops/liveness", get(cluster::alive)),
        ("/v3/admin/core/ops/readiness", get(cluster::ready)),
        ("/v3/auth/user/login", post(login::login)),
    ]
}

fn one_namespace() -> MethodRouter<Arc<Api>> {
    get(namespaces::show).post(namespaces::create).put(namespaces::edit).delete(namespaces::delete)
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
