//! Services and their instances.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Invalid, ServiceKey};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceName {
    #[serde(default)]
    pub namespace: String,
    #[serde(default)]
    pub group: String,
    pub service: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServicePage {
    pub services: Vec<ServiceSummary>,
    /// Of all pages.
    pub total: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceSummary {
    #[serde(flatten)]
    pub name: ServiceName,
    pub instances: usize,
    pub healthy: usize,
    pub offline: usize,
    /// So few are healthy that clients are told that all are.
    pub protected: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceDetails {
    #[serde(flatten)]
    pub name: ServiceName,
    pub protect_threshold: f64,
    pub protected: bool,
    pub metadata: BTreeMap<String, String>,
    /// The offline ones too, and with their true health.
    pub instances: Vec<ServiceInstance>,
    /// Whether the caller may change it.
    pub may_write: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceInstance {
    pub ip: String,
    pub port: u16,
    pub cluster: String,
    pub weight: f64,
    pub enabled: bool,
    pub healthy: bool,
    pub metadata: BTreeMap<String, String>,
    /// What keeps it listed: `connection`, `beats` or `persistent`.
    pub owner: String,
    /// The id of its gRPC connection.
    pub connection: Option<String>,
    /// What an operator has changed: `weight`, `enabled`, and `metadata.KEY` for each key.
    pub overridden: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceSubscribers {
    pub subscribers: Vec<ServiceSubscriber>,
    /// The members whose subscribers are missing.
    pub unanswered: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceSubscriber {
    pub address: String,
    pub client: String,
    pub app: String,
    /// Empty for all.
    pub clusters: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceEvent {
    pub at: String,
    pub ip: String,
    pub port: u16,
    pub cluster: String,
    /// `registered`, `updated`, `removed`, `healthy`, `unhealthy` or `overridden`.
    pub event: String,
    pub reason: String,
}

/// What it leaves out stays as it is. A value that the instance has itself ends the override.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct InstanceChange {
    #[serde(default)]
    pub namespace: String,
    #[serde(default)]
    pub group: String,
    pub service: String,
    pub ip: String,
    pub port: u16,
    #[serde(default)]
    pub cluster: String,
    /// Ends all overrides of the instance first.
    #[serde(default)]
    pub reset: bool,
    pub enabled: Option<bool>,
    pub weight: Option<f64>,
    /// A key with `null` follows the registration again.
    #[serde(default)]
    pub metadata: BTreeMap<String, Option<String>>,
}

impl ServiceName {
    pub fn key(&self) -> Result<ServiceKey, Invalid> {
        ServiceKey::new(&self.namespace, &self.group, &self.service)
    }
}

impl From<&ServiceKey> for ServiceName {
    fn from(key: &ServiceKey) -> Self {
        let [namespace, group, service] = key.parts().map(Into::into);
        Self { namespace, group, service }
    }
}
