//! Instances and their lists in Nacos's JSON, which HTTP and gRPC share.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

use crate::model::{Invalid, ServiceKey, limits};
use crate::naming::{Discovery, HostFilter, Hosts, Instance, InstanceId, Metadata, ServiceList};
use crate::runtime::sized;

/// Nacos's clients send an unset field as `null`, or not at all.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SentInstance {
    pub ip: Option<String>,
    pub port: Option<u16>,
    #[serde(alias = "cluster")]
    pub cluster_name: Option<String>,
    pub weight: Option<f64>,
    pub enabled: Option<bool>,
    pub healthy: Option<bool>,
    pub instance_id: Option<String>,
    pub metadata: Option<SentMetadata>,
}

/// Any JSON object. A `null` is left out, and any other value becomes text.
#[derive(Deserialize)]
pub struct SentMetadata(BTreeMap<String, Box<RawValue>>);

impl From<SentMetadata> for Metadata {
    fn from(SentMetadata(all): SentMetadata) -> Self {
        let text = |value: &RawValue| {
            serde_json::from_str(value.get()).unwrap_or_else(|_| Some(value.get().into()))
        };
        all.into_iter().filter_map(|(key, value)| Some((key, text(&value)?))).collect()
    }
}

impl SentInstance {
    pub fn id(&self) -> Result<InstanceId, Invalid> {
        InstanceId::new(
            self.ip.as_deref().unwrap_or_default(),
            self.port.ok_or(Invalid::missing("port"))?,
            self.cluster_name.as_deref().unwrap_or_default(),
        )
    }

    pub fn into_instance(self, is_ephemeral: bool) -> Result<Instance, Invalid> {
        Ok(Instance {
            id: self.id()?,
            weight: self.weight.unwrap_or(1.0),
            is_enabled: self.enabled.unwrap_or(true),
            is_healthy: self.healthy.unwrap_or(true),
            is_ephemeral,
            own_id: self.instance_id.filter(|it| !it.is_empty()),
            metadata: self.metadata.map(Into::into).unwrap_or_default(),
        })
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ShownInstance<'a> {
    pub instance_id: String,
    ip: &'a str,
    port: u16,
    weight: f64,
    healthy: bool,
    enabled: bool,
    ephemeral: bool,
    cluster_name: &'a str,
    service_name: String,
    metadata: &'a Metadata,
    instance_heart_beat_interval: u128,
    instance_heart_beat_time_out: u128,
    ip_delete_timeout: u128,
}

impl<'a> ShownInstance<'a> {
    pub fn new(service: &ServiceKey, instance: &'a Instance) -> Self {
        let (InstanceId { ip, port, cluster }, times, service_name) =
            (&instance.id, instance.beat_times(), service.grouped_name());
        Self {
            instance_id: instance
                .own_id
                .clone()
                .unwrap_or_else(|| format!("{ip}#{port}#{cluster}#{service_name}")),
            ip,
            port: *port,
            weight: instance.weight,
            healthy: instance.is_healthy,
            enabled: instance.is_enabled,
            ephemeral: instance.is_ephemeral,
            cluster_name: cluster,
            service_name,
            metadata: &instance.metadata,
            instance_heart_beat_interval: times.interval.as_millis(),
            instance_heart_beat_time_out: times.unhealthy_after.as_millis(),
            ip_delete_timeout: times.gone_after.as_millis(),
        }
    }
}

/// What Nacos calls `ServiceInfo`. Clients find their cache by its name and clusters, so those are as they expect them.
pub struct ServiceInfo {
    name: String,
    group: String,
    clusters: String,
    cache_millis: u32,
    version: u64,
    pub hosts: Arc<Hosts>,
}

impl ServiceInfo {
    pub fn for_grpc(
        discovery: &Discovery,
        key: &ServiceKey,
        filter: &HostFilter,
    ) -> Result<Self, Invalid> {
        Invalid::unless_within("clusters", &filter.clusters, limits::SEARCH_CHARS_MAX)?;
        let (ServiceList { listing, version }, [_, group, name]) =
            (discovery.list(key), key.parts());
        let hosts = listing.hosts(filter, |all| {
            let shown = all
                .iter()
                .map(|&(it, healthy)| ShownInstance { healthy, ..ShownInstance::new(key, it) });
            sized(256 * all.len(), || {
                to_raw_value(&Vec::from_iter(shown)).expect("its keys are text")
            })
        });
        Ok(Self {
            name: name.into(),
            group: group.into(),
            clusters: filter.clusters.clone(),
            cache_millis: 10_000,
            version,
            hosts,
        })
    }

    /// These clients get no pushes, so they are told to ask again soon.
    pub fn for_http(
        discovery: &Discovery,
        key: &ServiceKey,
        filter: &HostFilter,
    ) -> Result<Self, Invalid> {
        Ok(Self {
            name: key.grouped_name(),
            cache_millis: 1000,
            ..Self::for_grpc(discovery, key, filter)?
        })
    }
}

impl Serialize for ServiceInfo {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("name", &self.name)?;
        map.serialize_entry("groupName", &self.group)?;
        map.serialize_entry("clusters", &self.clusters)?;
        map.serialize_entry("cacheMillis", &self.cache_millis)?;
        map.serialize_entry("hosts", &self.hosts.json)?;
        map.serialize_entry("lastRefTime", &self.version)?;
        map.serialize_entry("checksum", "")?;
        map.serialize_entry("allIPs", &false)?;
        map.serialize_entry("reachProtectionThreshold", &self.hosts.is_protected)?;
        map.serialize_entry("valid", &true)?;
        map.end()
    }
}
