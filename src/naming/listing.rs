//! What clients are told of a service.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::value::RawValue;

use super::instance::{Instance, Instances};

/// Of the filters that clients use on one service. Further ones are encoded for each reader.
const ENCODINGS_KEPT: usize = 8;

#[derive(Clone, PartialEq)]
pub struct HostFilter {
    /// Separated by commas, as the client sent them. Blank for all.
    pub clusters: String,
    pub healthy_only: bool,
}

/// The enabled instances of one version of a service.
#[derive(Default)]
pub struct Listing {
    instances: Instances,
    protect_threshold: f64,
    encodings: Mutex<Vec<(HostFilter, Arc<Hosts>)>>,
}

pub struct Hosts {
    pub json: Box<RawValue>,
    /// So few are healthy that all are reported as healthy, lest those few be overrun.
    pub is_protected: bool,
}

impl Listing {
    pub fn new(instances: Instances, protect_threshold: f64) -> Self {
        Self { instances, protect_threshold, encodings: Mutex::default() }
    }

    /// `encode` gets each instance with the health to report. All readers of a version share its result.
    pub fn hosts(
        &self,
        filter: &HostFilter,
        encode: impl FnOnce(Vec<(&Instance, bool)>) -> Box<RawValue>,
    ) -> Arc<Hosts> {
        let mut encodings = self.encodings.lock();
        if let Some((_, hosts)) = encodings.iter().find(|(known, _)| known == filter) {
            return hosts.clone();
        }
        let clusters: Vec<_> =
            filter.clusters.split(',').map(str::trim).filter(|it| !it.is_empty()).collect();
        let all = || {
            self.instances
                .iter()
                .filter(|it| clusters.is_empty() || clusters.contains(&&*it.id.cluster))
        };
        let is_protected = is_protected(
            all().filter(|it| it.is_healthy).count(),
            all().count(),
            self.protect_threshold,
        );
        let shown = all()
            .map(|it| (&**it, it.is_healthy || is_protected))
            .filter(|(_, is_healthy)| *is_healthy || !filter.healthy_only);
        let hosts = Arc::new(Hosts { json: encode(shown.collect()), is_protected });
        if encodings.len() < ENCODINGS_KEPT {
            encodings.push((filter.clone(), hosts.clone()));
        }
        hosts
    }
}

pub fn is_protected(healthy: usize, all: usize, threshold: f64) -> bool {
    threshold > 0.0 && healthy < all && healthy as f64 / all as f64 <= threshold
}
