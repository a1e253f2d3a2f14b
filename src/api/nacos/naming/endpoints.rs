//! Which handler each path about services leads to.

use super::{browse, owners, prometheus_sd, registration, service_edits};
use crate::api::gate::Route;
use crate::api::nacos::route::route;
use crate::auth::Who::{Admin, Anyone, Discoverer, User};
#[rustfmt::skip]
pub fn naming_routes() -> Vec<Route> {
    let mut all = vec![
        route("GET /v1/ns/instance/statuses", Discoverer, browse::statuses),
        route("GET /v1/ns/catalog/services", Discoverer, browse::catalog),
        route("GET /v1/ns/catalog/service", Discoverer, browse::catalog_service),
        route("PUT /v1/ns/health", User, service_edits::set_health),
        route("POST /v3/client/ns/instance", Discoverer, registration::register),
        route("DELETE /v3/client/ns/instance", Discoverer, registration::deregister),
        route("GET /v3/client/ns/instance/list", Discoverer, registration::list),
        route("GET /v3/admin/ns/instance/list", Discoverer, browse::instances),
        route("PUT /v3/admin/ns/instance/partial", User, service_edits::patch_instance),
        route("GET /v3/admin/ns/service/list", Discoverer, browse::catalog),
        route("GET /prometheus", Discoverer, prometheus_sd::targets),
        route("GET /prometheus/namespaceId/{id}", Discoverer, prometheus_sd::targets),
        route("GET /prometheus/namespaceId/{id}/service/{name}", Discoverer, prometheus_sd::targets),
    ];
    for ns in ["/v1/ns", "/v2/ns"] {
        all.extend([
            route(&format!("GET {ns}/instance/list"), Discoverer, registration::list),
            route(&format!("PUT {ns}/instance/beat"), Discoverer, registration::beat),
            route(&format!("PATCH {ns}/instance"), User, service_edits::patch_instance),
            route(&format!("GET {ns}/service/list"), Discoverer, registration::names),
            route(&format!("GET {ns}/catalog/instances"), Discoverer, browse::instances),
        ]);
    }
    for ns in ["/v1/ns", "/v2/ns", "/v3/admin/ns"] {
        all.extend([
            route(&format!("POST {ns}/instance"), Discoverer, registration::register),
            route(&format!("DELETE {ns}/instance"), Discoverer, registration::deregister),
            route(&format!("GET {ns}/instance"), Discoverer, browse::instance),
            route(&format!("PUT {ns}/instance"), User, service_edits::update_instance),
            route(&format!("PUT {ns}/instance/metadata/batch"), User, service_edits::add_metadata),
            route(&format!("DELETE {ns}/instance/metadata/batch"), User, service_edits::remove_metadata),
            route(&format!("GET {ns}/service"), Discoverer, browse::service),
            route(&format!("POST {ns}/service"), User, service_edits::create_service),
            route(&format!("PUT {ns}/service"), User, service_edits::update_service),
            route(&format!("DELETE {ns}/service"), User, service_edits::delete_service),
            route(&format!("GET {ns}/service/subscribers"), Discoverer, browse::subscribers),
            route(&format!("PUT {ns}/cluster"), User, service_edits::update_cluster),
            route(&format!("PUT {ns}/health/instance"), User, service_edits::set_health),
        ]);
    }
    for client in ["/v2/ns/client", "/v3/admin/ns/client"] {
        all.extend([
            route(&format!("GET {client}/list"), Admin, owners::clients),
            route(&format!("GET {client}/publish/list"), Admin, owners::published),
            route(&format!("GET {client}/service/publisher/list"), Discoverer, owners::publishers),
            route(&format!("GET {client}/service/subscriber/list"), Discoverer, owners::subscribing),
        ]);
    }
    for operator in ["/v1/ns/operator", "/v1/ns/ops", "/v2/ns/operator", "/v3/admin/ns/ops"] {
        all.extend([
            route(&format!("GET {operator}/metrics"), Anyone, owners::operator_metrics),
            route(&format!("GET {operator}/switches"), Admin, owners::switches),
            route(&format!("PUT {operator}/switches"), Admin, owners::set_switch),
        ]);
    }
    all
}
