//! Prometheus's HTTP service discovery.

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::api::nacos::call::Call;
use crate::api::nacos::dialect::Dialect;
use crate::api::nacos::refusal::Answer;
use crate::api::nacos::shapes::array;
use crate::model::{Address, KeyPattern, Pattern, ServiceKey};
use crate::naming::{Instance, InstanceId, Metadata};

/// Every instance that the caller may read, the disabled and the unhealthy too. After `/prometheus`, the path
/// may name a namespace and then a service.
pub async fn targets(call: Call) -> Answer {
    let named = |word: &str| {
        let mut segments = call.uri.path().split('/').skip_while(|it| *it != "prometheus").skip(1);
        let mut found = None;
        while let (Some(name), Some(value)) = (segments.next(), segments.next()) {
            if name == word {
                found = Some(percent_decode_str(value).decode_utf8_lossy().into_owned());
            }
        }
        found
    };
    let node = &call.api.node;
    let (permit, _) = node.discovery.admit(&call.caller, |_| Ok(())).await?;
    let visible = || {
        node.catalog
            .namespaces()
            .into_iter()
            .filter(|it| permit.rights().may_discover_in(it))
            .collect()
    };
    let (data_id, mut all) = (named("service").map(Pattern::Exact).unwrap_or_default(), Vec::new());
    for namespace in named("namespaceId").map_or_else(visible, |id| vec![id]) {
        let (keys, _) = node
            .discovery
            .services(
                &call.caller,
                &KeyPattern { namespace, group: Pattern::Any, data_id: data_id.clone() },
            )
            .await?;
        for service in keys.iter().filter_map(|key| node.catalog.detail(key)) {
            all.extend(array(
                service.instances.iter().map(|it| target(&service.key, &it.instance)),
            ));
        }
    }
    Ok(Dialect::V1.bare(all))
}

fn target(service: &ServiceKey, instance: &Instance) -> Value {
    // One bad name would make Prometheus refuse all targets, and one that begins with `__` would steer its scrape.
    let label = |key: &str| key.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let is_plain =
        |name: &str| !name.starts_with("__") && name.starts_with(|c: char| !c.is_ascii_digit());
    let mut labels: Metadata = instance
        .metadata
        .iter()
        .map(|(key, value)| (label(key), value.clone()))
        .filter(|(name, _)| is_plain(name))
        .collect();
    let ([namespace, group, name], InstanceId { ip, port, cluster }) =
        (service.parts(), &instance.id);
    let own = [
        ("clusterName", &**cluster),
        ("nacos_namespace", namespace),
        ("nacos_group", group),
        ("nacos_service", name),
        ("nacos_healthy", &instance.is_healthy.to_string()),
        ("nacos_enabled", &instance.is_enabled.to_string()),
    ]
    .map(|(name, value)| (format!("__meta_{name}"), value.to_owned()));
    labels.extend(own);
    let address = Address { host: ip.to_string(), port: *port };
    json!({ "targets": [address.to_string()], "labels": labels })
}
