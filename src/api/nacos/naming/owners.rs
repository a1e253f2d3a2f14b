//! What Nacos calls clients, which are the owners of instances, and its operator routes.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::arguments::{flag, service_key};
use crate::api::nacos::call::Call;
use crate::api::nacos::cluster::status_up;
use crate::api::nacos::refusal::{Answer, Refusal};
use crate::model::{Error, Invalid};
use crate::naming::{InstanceDetail, Owner, SubscriberInfo};

fn client_id(owner: &Owner) -> String {
    match owner {
        Owner::Connection { id, .. } => id.to_string(),
        Owner::Beats(address) => format!("{address}#true"),
        Owner::Persistent(address) => format!("{address}#false"),
    }
}

/// Those that have registered anything.
pub async fn clients(call: Call) -> Answer {
    call.api.node.discovery.admit(&call.caller, |_| Ok(())).await?;
    let ids: BTreeSet<_> = call
        .api
        .node
        .discovery
        .registry
        .read()
        .all_slots()
        .map(|(_, owner, _)| client_id(owner))
        .collect();
    Ok(call.dialect.bare(ids))
}

pub async fn published(mut call: Call) -> Answer {
    let id = call.params.take_filled("clientId")?.ok_or(Invalid::missing("clientId"))?;
    call.api.node.discovery.admit(&call.caller, |_| Ok(())).await?;
    let (services, mut all) = (call.api.node.discovery.registry.read(), Vec::new());
    for (key, _, slot) in services
        .all_slots()
        .filter(|(_, owner, _)| id.starts_with(owner.name()) && client_id(owner) == id)
    {
        let [namespace, group, name] = key.parts();
        all.extend(slot.instances.iter().map(|it| json!({
                "namespace": namespace, "group": group, "serviceName": name,
                "registeredInstance": { "ip": it.id.ip, "port": it.id.port, "cluster": it.id.cluster },
            })));
    }
    if all.is_empty() {
        return Err(Refusal::NotFound(format!("the client {id:.200} has registered nothing")));
    }
    Ok(call.dialect.bare(all))
}

pub async fn publishers(mut call: Call) -> Answer {
    let key = service_key(&mut call)?;
    let service = call.api.node.catalog.service(&call.caller, &key).await?;
    let show = |InstanceDetail { instance, owner, .. }: &InstanceDetail| {
        let id = &instance.id;
        json!({ "clientId": client_id(owner), "ip": id.ip, "port": id.port })
    };
    Ok(call.dialect.bare(service.instances.iter().map(show).collect::<Value>()))
}

pub async fn subscribing(mut call: Call) -> Answer {
    let key = service_key(&mut call)?;
    let (all, _) = call.api.node.catalog.subscribers(&call.caller, &key).await?;
    let show = |it: &SubscriberInfo| json!({ "clientId": it.connection, "ip": it.address.ip(), "port": it.address.port() });
    Ok(call.dialect.bare(all.iter().map(show).collect::<Value>()))
}

/// The status test of the HTTP clients, which must not leave a node that still serves them.
pub async fn operator_metrics(mut call: Call) -> Answer {
    let (node, only_status) =
        (call.api.node.clone(), flag(&mut call, "onlyStatus")? != Some(false));
    if !node.discovery.outlasts_outage() && node.monitor.ready().await.is_err() {
        return Ok(status_up(call).await);
    }
    let mut shown = json!({ "status": "UP" });
    if !only_status {
        let counts = node.catalog.counts();
        (shown["serviceCount"], shown["instanceCount"], shown["subscribeCount"]) =
            (counts.services.into(), counts.instances.into(), counts.subscriptions.into());
    }
    Ok(call.dialect.bare(shown))
}

/// How quorate behaves, in the words of Nacos's switches.
pub async fn switches(call: Call) -> Answer {
    Ok(call.dialect.bare(json!({
        "healthCheckEnabled": true, "pushEnabled": true, "lightBeatEnabled": true,
        "defaultInstanceEphemeral": true, "clientBeatInterval": 5000,
        "defaultPushCacheMillis": 10_000, "checkTimes": 3,
    })))
}

pub async fn set_switch(_: Call) -> Answer {
    Err(Error::Refused(
        "quorate has no switches; to stop probing, give the cluster the checker NONE".into(),
    )
    .into())
}
