//! What operators' scripts call to see services as they really are.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;
use serde_json::{Value, json};

use super::arguments::{flag, page, sent_instance, service_key, within, word};
use crate::api::instances::ShownInstance;
use crate::api::nacos::call::Call;
use crate::api::nacos::dialect::Dialect;
use crate::api::nacos::refusal::{Answer, Refusal};
use crate::api::nacos::shapes::array;
use crate::model::{ConfigKey, Declined, Error, KeyPattern, NamingDeclined, Pattern, ServiceKey};
use crate::naming::{Checker, ClusterSettings, Instance, ServiceDetail, SubscriberInfo};

async fn detail(call: &mut Call) -> Result<ServiceDetail, Error> {
    let key = service_key(call)?;
    call.api.node.catalog.service(&call.caller, &key).await
}

pub async fn instance(mut call: Call) -> Answer {
    let (id, service) = (sent_instance(&mut call)?.id()?, detail(&mut call).await?);
    let mut shown = json!(ShownInstance::new(&service.key, service.instance(&id)?));
    if call.dialect == Dialect::V1 {
        shown["service"] = service.key.grouped_name().into();
    }
    Ok(call.dialect.bare(shown))
}

/// Of all clusters, unless one is named.
pub async fn instances(mut call: Call) -> Answer {
    let (cluster, (_, positions)) = (word(&mut call, "clusterName")?, page(&mut call, usize::MAX)?);
    let (healthy_only, enabled_only) = (
        flag(&mut call, "healthyOnly")? == Some(true),
        flag(&mut call, "enabledOnly")? == Some(true),
    );
    let service = detail(&mut call).await?;
    if !cluster.is_empty() && !service.settings.clusters.contains_key(&cluster) {
        return Err(Refusal::NotFound(format!(
            "the service {} has no cluster {cluster:.64}",
            service.key
        )));
    }
    let is_wanted = |it: &&Instance| {
        (cluster.is_empty() || *it.id.cluster == cluster)
            && (it.is_healthy || !healthy_only)
            && (it.is_enabled || !enabled_only)
    };
    let all: Vec<_> = service
        .instances
        .iter()
        .map(|it| &*it.instance)
        .filter(is_wanted)
        .map(|it| ShownInstance::new(&service.key, it))
        .collect();
    let shown = within(&all, &positions);
    Ok(call.dialect.bare(match call.dialect {
        Dialect::V1 => json!({ "count": all.len(), "list": shown }),
        Dialect::V2 => json!({ "count": all.len(), "instances": shown }),
        Dialect::V3 => json!(shown),
    }))
}

pub async fn statuses(mut call: Call) -> Answer {
    let name = word(&mut call, "key")?;
    let (namespace, name) = name.split_once("##").unwrap_or(("", &name));
    let service =
        call.api.node.catalog.service(&call.caller, &ServiceKey::new(namespace, "", name)?).await?;
    let ips = service
        .instances
        .iter()
        .map(|it| format!("{}_{}", it.instance.id.address(), it.instance.is_healthy));
    Ok(call.dialect.bare(json!({ "ips": Vec::from_iter(ips) })))
}

fn cluster(service: &ServiceKey, (name, settings): (&String, &ClusterSettings)) -> Value {
    let checker = match &settings.checker {
        Checker::Tcp => json!({ "type": "TCP" }),
        Checker::None => json!({ "type": "NONE" }),
        Checker::Http { path, headers, expected_status } => {
            let headers =
                Vec::from_iter(headers.iter().map(|(name, value)| format!("{name}:{value}")))
                    .join("|");
            json!({ "type": "HTTP", "path": path, "headers": headers, "expectedResponseCode": expected_status })
        }
    };
    let (port, uses_own_port) = (settings.check_port.unwrap_or(80), settings.check_port.is_none());
    json!({
        "serviceName": service.parts()[2], "name": name, "clusterName": name,
        "healthChecker": checker, "metadata": settings.metadata, "defaultPort": 80,
        "defaultCheckPort": port, "healthyCheckPort": port,
        "useIPPort4Check": uses_own_port, "useInstancePortForCheck": uses_own_port,
    })
}

fn settings_of(ServiceDetail { key, settings, .. }: &ServiceDetail) -> (Value, Vec<Value>) {
    let [_, group, name] = key.parts();
    let service = json!({
        "name": name, "groupName": group, "protectThreshold": settings.protect_threshold,
        "metadata": settings.metadata, "selector": { "type": "none" },
    });
    (service, settings.clusters.iter().map(|it| cluster(key, it)).collect())
}

pub async fn service(mut call: Call) -> Answer {
    let (key, catalog) = (service_key(&mut call)?, &call.api.node.catalog);
    let service = catalog.service(&call.caller, &key).await.map_err(|error| match error {
        Error::NotFound(_) => Declined::from(NamingDeclined::NoSuchService(key.clone())).into(),
        other => other,
    })?;
    let ((mut shown, clusters), [namespace, _, name]) = (settings_of(&service), key.parts());
    shown[if call.dialect == Dialect::V2 { "namespace" } else { "namespaceId" }] = namespace.into();
    if call.dialect == Dialect::V1 {
        shown["clusters"] = clusters.into();
    } else {
        shown["serviceName"] = name.into();
        shown["ephemeral"] = service.instances.iter().any(|it| it.instance.is_ephemeral).into();
        shown["clusterMap"] = service.settings.clusters.keys().cloned().zip(clusters).collect();
    }
    Ok(call.dialect.bare(shown))
}

pub async fn catalog_service(mut call: Call) -> Answer {
    let (service, clusters) = settings_of(&detail(&mut call).await?);
    Ok(call.dialect.bare(json!({ "service": service, "clusters": clusters })))
}

/// Names are searched for anywhere, with `*` as the only wildcard.
pub async fn catalog(mut call: Call) -> Answer {
    let namespace = ConfigKey::namespace_spelled(&call.namespace()?.unwrap_or_default()).into();
    let anywhere = |text: String| Pattern::wild(format!("*{}*", text.trim().replace(".*", "*")));
    let pattern = KeyPattern {
        namespace,
        group: call.params.take_pattern("groupNameParam", anywhere)?,
        data_id: call.params.take_pattern("serviceNameParam", anywhere)?,
    };
    let hides_empty =
        flag(&mut call, "hasIpCount")?.or(flag(&mut call, "ignoreEmptyService")?) == Some(true);
    let (with_instances, (number, positions)) =
        (flag(&mut call, "withInstances")? == Some(true), page(&mut call, 100)?);
    let node = &call.api.node;
    let (mut keys, _) = node.discovery.services(&call.caller, &pattern).await?;
    keys.retain(|key| !hides_empty || node.discovery.has_instances(key));
    let show = if with_instances { with_hosts } else { row };
    let rows = array(
        within(&keys, &positions)
            .iter()
            .filter_map(|key| node.catalog.detail(key))
            .map(|it| show(&it)),
    );
    Ok(call.dialect.bare(match call.dialect {
        Dialect::V3 => paged(keys.len(), number, &positions, rows),
        _ if with_instances => json!(rows),
        _ => json!({ "count": keys.len(), "serviceList": rows }),
    }))
}

fn paged(total: usize, number: usize, positions: &Range<usize>, items: impl Serialize) -> Value {
    let pages = total.div_ceil(positions.len().max(1));
    json!({ "totalCount": total, "pageNumber": number, "pagesAvailable": pages, "pageItems": items })
}

fn row(service: &ServiceDetail) -> Value {
    let [_, group, name] = service.key.parts();
    json!({
        "name": name, "groupName": group, "clusterCount": service.settings.clusters.len(),
        "ipCount": service.instances.len(), "healthyInstanceCount": service.healthy(),
        "triggerFlag": service.is_protected().to_string(),
    })
}

fn with_hosts(service: &ServiceDetail) -> Value {
    let ([_, group, name], mut hosts) = (service.key.parts(), BTreeMap::<_, Vec<_>>::new());
    for it in service.instances.iter().map(|it| &it.instance) {
        hosts.entry(&*it.id.cluster).or_default().push(json!({
            "ip": it.id.ip, "port": it.id.port, "valid": it.is_healthy,
            "enabled": it.is_enabled, "weight": it.weight, "metadata": it.metadata,
        }));
    }
    let clusters: Value =
        hosts.into_iter().map(|(name, hosts)| (name, json!({ "hosts": hosts }))).collect();
    json!({
        "serviceName": name, "groupName": group,
        "metadata": service.settings.metadata, "clusterMap": clusters,
    })
}

pub async fn subscribers(mut call: Call) -> Answer {
    let (key, (number, positions)) = (service_key(&mut call)?, page(&mut call, 1000)?);
    let ((all, unanswered), [namespace, group, name]) =
        (call.api.node.catalog.subscribers(&call.caller, &key).await?, key.parts());
    let name = if call.dialect == Dialect::V3 { name.into() } else { key.grouped_name() };
    let show = |it: &SubscriberInfo| {
        json!({
            "addrStr": it.address, "address": it.address, "ip": it.address.ip(),
            "port": it.address.port(), "agent": it.client_version, "app": it.app,
            "appName": it.app, "namespaceId": namespace, "groupName": group,
            "serviceName": name, "cluster": it.clusters,
        })
    };
    let shown: Value = within(&all, &positions).iter().map(show).collect();
    let mut answer = match call.dialect {
        Dialect::V3 => paged(all.len(), number, &positions, shown),
        _ => json!({ "count": all.len(), "subscribers": shown }),
    };
    if !unanswered.is_empty() {
        answer["unanswered"] = unanswered.into();
    }
    Ok(call.dialect.bare(answer))
}
