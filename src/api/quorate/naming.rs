//! The routes about services.

use axum::Json;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::Deserialize;

use super::call::Call;
use super::failure::Failure;
use super::forms::{Body, Query};
use super::shapes::{
    InstanceChange, ServiceDetails, ServiceEvent, ServiceInstance, ServiceName, ServicePage,
    ServiceSubscriber, ServiceSubscribers, ServiceSummary, time,
};
use crate::auth::Action;
use crate::model::{ConfigKey, KeyPattern, Pattern, ServiceKey, limits};
use crate::naming::{
    InstanceDetail, InstanceEdit, InstanceEvent, InstanceId, Override, Owner, ServiceDetail,
    ServiceEdit, SubscriberInfo, Transition,
};

#[derive(Deserialize, JsonSchema)]
pub struct ServiceSearch {
    #[serde(default)]
    namespace: String,
    /// Text anywhere in `group/service`, in any case.
    #[serde(default)]
    search: String,
    #[serde(default)]
    offset: usize,
    /// At most 1,000, and 100 if it is left out.
    limit: Option<usize>,
}

pub async fn list(
    call: Call,
    Query(asked): Query<ServiceSearch>,
) -> Result<Json<ServicePage>, Failure> {
    let (namespace, node) = (ConfigKey::namespace_spelled(&asked.namespace).into(), &call.api.node);
    let (mut keys, _) = node
        .discovery
        .services(
            &call.caller,
            &KeyPattern { namespace, group: Pattern::Any, data_id: Pattern::Any },
        )
        .await?;
    let search = Pattern::containing(&asked.search);
    keys.retain(|key| search.is_any() || search.matches(&key.parts()[1..].join("/")));
    let summary = |it: ServiceDetail| ServiceSummary {
        name: (&it.key).into(),
        instances: it.instances.len(),
        healthy: it.healthy(),
        offline: it.instances.iter().filter(|it| !it.instance.is_enabled).count(),
        protected: it.is_protected(),
    };
    let page = keys
        .iter()
        .skip(asked.offset)
        .take(asked.limit.unwrap_or(100).min(limits::CONFIG_PAGE_MAX));
    Ok(Json(ServicePage {
        services: page.filter_map(|key| node.catalog.detail(key)).map(summary).collect(),
        total: keys.len(),
    }))
}

pub async fn show(
    call: Call,
    Query(name): Query<ServiceName>,
) -> Result<Json<ServiceDetails>, Failure> {
    let service = call.api.node.catalog.service(&call.caller, &name.key()?).await?;
    Ok(Json(ServiceDetails {
        name: (&service.key).into(),
        protect_threshold: service.settings.protect_threshold,
        protected: service.is_protected(),
        instances: service.instances.iter().map(instance).collect(),
        may_write: call.caller.rights().allow_service(Action::Write, &service.key),
        metadata: service.settings.metadata.into_iter().collect(),
    }))
}

fn instance(InstanceDetail { instance, owner, overridden }: &InstanceDetail) -> ServiceInstance {
    let Override { weight, is_enabled, metadata } = overridden.clone().unwrap_or_default();
    let fields = [weight.map(|_| "weight".into()), is_enabled.map(|_| "enabled".into())]
        .into_iter()
        .flatten();
    ServiceInstance {
        ip: instance.id.ip.to_string(),
        port: instance.id.port,
        cluster: instance.id.cluster.to_string(),
        weight: instance.weight,
        enabled: instance.is_enabled,
        healthy: instance.is_healthy,
        metadata: instance.metadata.clone().into_iter().collect(),
        owner: owner.kind().into(),
        connection: matches!(owner, Owner::Connection { .. }).then(|| owner.name().into()),
        overridden: fields.chain(metadata.keys().map(|key| format!("metadata.{key}"))).collect(),
    }
}

pub async fn subscribers(
    call: Call,
    Query(name): Query<ServiceName>,
) -> Result<Json<ServiceSubscribers>, Failure> {
    let (all, unanswered) = call.api.node.catalog.subscribers(&call.caller, &name.key()?).await?;
    let show = |it: SubscriberInfo| ServiceSubscriber {
        address: it.address.to_string(),
        client: it.client_version,
        app: it.app,
        clusters: it.clusters,
    };
    Ok(Json(ServiceSubscribers { subscribers: all.into_iter().map(show).collect(), unanswered }))
}

pub async fn timeline(
    call: Call,
    Query(name): Query<ServiceName>,
) -> Result<Json<Vec<ServiceEvent>>, Failure> {
    const EVENTS_MAX: usize = 500;
    let show = |InstanceEvent { at, instance, transition, reason, .. }| {
        let event = match transition {
            Transition::Registered => "registered",
            Transition::Updated => "updated",
            Transition::Removed => "removed",
            Transition::Healthy => "healthy",
            Transition::Unhealthy => "unhealthy",
            Transition::Overridden => "overridden",
        };
        ServiceEvent {
            at: time(at),
            ip: instance.ip.to_string(),
            port: instance.port,
            cluster: instance.cluster.to_string(),
            event: event.into(),
            reason: reason.to_string(),
        }
    };
    Ok(Json(
        call.api
            .node
            .catalog
            .timeline(&call.caller, &name.key()?, EVENTS_MAX)
            .await?
            .into_iter()
            .map(show)
            .collect(),
    ))
}

pub async fn change_instance(
    call: Call,
    Body(change): Body<InstanceChange>,
) -> Result<NoContent, Failure> {
    let key = ServiceKey::new(&change.namespace, &change.group, &change.service)?;
    let (id, mut edit) = (
        InstanceId::new(&change.ip, change.port, &change.cluster)?,
        InstanceEdit {
            resets: change.reset,
            weight: change.weight,
            is_enabled: change.enabled,
            ..InstanceEdit::default()
        },
    );
    for (key, value) in change.metadata {
        match value {
            Some(value) => _ = edit.set_metadata.insert(key, value),
            None => _ = edit.unset_metadata.insert(key),
        }
    }
    call.api
        .node
        .catalog
        .edit(&call.caller, key, ServiceEdit::Override(Some(vec![id]), edit))
        .await?;
    Ok(NoContent)
}
