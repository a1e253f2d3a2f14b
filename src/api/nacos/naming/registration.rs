//! What clients call: register, deregister, beat and list.

use std::time::Duration;

use axum::response::IntoResponse;
use serde_json::json;

use super::arguments::{
    flag, json_in, metadata, ok, page, sent_instance, service_key, within, word,
};
use crate::api::instances::{SentInstance, ServiceInfo};
use crate::api::nacos::call::Call;
use crate::api::nacos::dialect::{Dialect, envelope};
use crate::api::nacos::refusal::Answer;
use crate::auth::Action;
use crate::model::{ConfigKey, Consistency, Error, KeyPattern, Pattern, ServiceKey};
use crate::naming::{HostFilter, Instance, Owner};

pub async fn register(mut call: Call) -> Answer {
    let key = service_key(&mut call)?;
    let sent = sent_instance(&mut call)?;
    if flag(&mut call, "heartBeat")? == Some(true) {
        return match call.api.node.discovery.beat(&call.caller, &key, &sent.id()?).await? {
            Some(_) => ok(&call),
            None => Ok(envelope(
                21003,
                Some("instance not found"),
                "the instance is not registered; register it again",
            )),
        };
    }
    let is_ephemeral = flag(&mut call, "ephemeral")?.unwrap_or(true);
    let instance = Instance {
        metadata: metadata(&mut call)?.unwrap_or_default(),
        ..sent.into_instance(is_ephemeral)?
    };
    call.api
        .node
        .discovery
        .register(&call.caller, &key, Owner::of(&instance.id, is_ephemeral), Some(instance))
        .await?;
    ok(&call)
}

/// Nacos answers `ok` to a deletion that cannot take effect. Whoever sent it would believe the instance gone.
pub async fn deregister(mut call: Call) -> Answer {
    let (key, id) = (service_key(&mut call)?, sent_instance(&mut call)?.id()?);
    let (stated, node) = (flag(&mut call, "ephemeral")?, &call.api.node);
    node.discovery.admit_to(&call.caller, Action::Write, &key).await?;
    let listed = node.catalog.owner_of(&key, &id);
    if let (None, Some(Owner::Connection { .. })) = (stated, &listed) {
        let reason = format!(
            "{id} lives by its client's gRPC connection; stop that client, or take the instance \
             offline with enabled=false"
        );
        return Err(Error::Refused(reason).into());
    }
    let is_ephemeral = stated.unwrap_or(!matches!(listed, Some(Owner::Persistent(_))));
    node.discovery.register(&call.caller, &key, Owner::of(&id, is_ephemeral), None).await?;
    ok(&call)
}

pub async fn beat(mut call: Call) -> Answer {
    let key = service_key(&mut call)?;
    let full = call
        .params
        .take_filled("beat")?
        .map(|text| json_in::<SentInstance>("beat", &text))
        .transpose()?;
    let given = sent_instance(&mut call)?;
    let id = match &full {
        Some(full) => SentInstance {
            ip: full.ip.clone().or(given.ip),
            port: full.port.or(given.port),
            cluster_name: full
                .cluster_name
                .clone()
                .filter(|it| !it.is_empty())
                .or(given.cluster_name),
            ..given
        }
        .id()?,
        None => given.id()?,
    };
    let discovery = &call.api.node.discovery;
    let (code, interval) = match (discovery.beat(&call.caller, &key, &id).await?, full) {
        (Some(interval), _) => (10200, interval),
        (None, None) => (20404, Duration::from_secs(5)),
        (None, Some(full)) => {
            let instance = Instance {
                id: id.clone(),
                ..SentInstance { ip: Some(id.ip.to_string()), port: Some(id.port), ..full }
                    .into_instance(true)?
            };
            let interval = instance.beat_times().interval;
            discovery.register(&call.caller, &key, Owner::of(&id, true), Some(instance)).await?;
            (10200, interval)
        }
    };
    let millis = interval.as_millis() as u64;
    let answer = json!({ "clientBeatInterval": millis, "code": code, "lightBeatEnabled": true });
    Ok(Dialect::V1.bare(answer))
}

pub async fn list(mut call: Call) -> Answer {
    let key = service_key(&mut call)?;
    let clusters = call
        .params
        .take_filled("clusters")?
        .or(call.params.take_filled("clusterName")?)
        .unwrap_or_default();
    let filter =
        HostFilter { clusters, healthy_only: flag(&mut call, "healthyOnly")? == Some(true) };
    let (_, given) = call.api.node.discovery.admit_to(&call.caller, Action::Read, &key).await?;
    let stale = (given == Consistency::Stale).then_some([("quorate-consistency", "stale")]);
    let answer = match call.dialect {
        // Here a blank cluster means the default one.
        Dialect::V3 => {
            let filter = HostFilter {
                clusters: Some(filter.clusters)
                    .filter(|it| !it.is_empty())
                    .unwrap_or("DEFAULT".into()),
                ..filter
            };
            call.dialect
                .bare(&ServiceInfo::for_http(&call.api.node.discovery, &key, &filter)?.hosts.json)
        }
        dialect => dialect.bare(ServiceInfo::for_http(&call.api.node.discovery, &key, &filter)?),
    };
    Ok((stale, answer).into_response())
}

pub async fn names(mut call: Call) -> Answer {
    let namespace = ConfigKey::namespace_spelled(&call.namespace()?.unwrap_or_default()).into();
    let group = Pattern::Exact(ServiceKey::group_spelled(&word(&mut call, "groupName")?).into());
    let (_, positions) = page(&mut call, 20)?;
    let (keys, _) = call
        .api
        .node
        .discovery
        .services(&call.caller, &KeyPattern { namespace, group, data_id: Pattern::Any })
        .await?;
    let names: Vec<_> = within(&keys, &positions).iter().map(|key| key.parts()[2]).collect();
    let field = if call.dialect == Dialect::V1 { "doms" } else { "services" };
    Ok(call.dialect.bare(json!({ "count": keys.len(), field: names })))
}
