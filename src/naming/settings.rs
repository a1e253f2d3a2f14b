//! What operators say about a service, its clusters and its instances.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::checker::Checker;
use super::instance::Instance;
use super::metadata::Metadata;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// While at most this share of the instances is healthy, clients are told that all are. 0 for never.
    pub protect_threshold: f64,
    pub metadata: Metadata,
    pub clusters: BTreeMap<String, ClusterSettings>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClusterSettings {
    pub checker: Checker,
    /// `None` for each instance's own port.
    pub check_port: Option<u16>,
    pub metadata: Metadata,
}

/// What an operator has changed about an instance. Everything else follows its registration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Override {
    pub weight: Option<f64>,
    pub is_enabled: Option<bool>,
    pub metadata: Metadata,
}

impl Override {
    pub fn applied_to(&self, instance: &Instance) -> Instance {
        let mut metadata = instance.metadata.clone();
        metadata.extend(self.metadata.clone());
        Instance {
            weight: self.weight.unwrap_or(instance.weight),
            is_enabled: self.is_enabled.unwrap_or(instance.is_enabled),
            metadata,
            id: instance.id.clone(),
            own_id: instance.own_id.clone(),
            ..*instance
        }
    }

    /// Tools send all fields back, changed or not. What the instance says itself must not be pinned.
    pub fn keep_differences_from(&mut self, registered: &Instance) {
        self.weight.take_if(|it| it.total_cmp(&registered.weight).is_eq());
        self.is_enabled.take_if(|it| *it == registered.is_enabled);
        self.metadata.retain(|key, value| registered.metadata.get(key) != Some(value));
    }
}
