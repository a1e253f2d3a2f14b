//! The replicated state of one service.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::instance::{Instance, InstanceId, Instances, Owner};
use super::listing::Listing;
use super::settings::{ClusterSettings, Override, Settings};
use crate::model::{NamingDeclined, limits};

/// What one owner has registered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    /// Of the registration. A flip of health leaves it as it is.
    pub revision: u64,
    pub instances: Instances,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    /// A service that has any stays while it is empty.
    pub settings: Option<Settings>,
    pub overrides: BTreeMap<InstanceId, Override>,
}

#[derive(Clone, Default)]
pub struct Service {
    pub version: u64,
    pub policy: Policy,
    slots: BTreeMap<Owner, Slot>,
    /// Each instance of each slot. Of those with one id, the last is the one that is listed.
    held: BTreeMap<(InstanceId, u64, Owner), Arc<Instance>>,
    bytes: usize,
    /// Made by the first reader of each version.
    pub listing: OnceLock<Arc<Listing>>,
}

impl Service {
    pub fn slots(&self) -> &BTreeMap<Owner, Slot> {
        &self.slots
    }

    /// A slot without instances is removed. Returns the former one.
    pub fn set_slot(&mut self, owner: &Owner, slot: Slot) -> Option<Slot> {
        let former = self.slots.remove(owner);
        for Slot { revision, instances } in former.iter() {
            for instance in instances {
                self.held.remove(&(instance.id.clone(), *revision, owner.clone()));
                self.bytes -= instance.size();
            }
        }
        for instance in &slot.instances {
            self.held.insert((instance.id.clone(), slot.revision, owner.clone()), instance.clone());
            self.bytes += instance.size();
        }
        if !slot.instances.is_empty() {
            self.slots.insert(owner.clone(), slot);
        }
        self.listing.take();
        former
    }

    /// Oldest first.
    pub fn holders(&self, id: &InstanceId) -> impl Iterator<Item = (&Owner, &Arc<Instance>)> {
        let least = (id.clone(), 0, Owner::Connection { run: 0, id: "".into() });
        self.held
            .range(least..)
            .map(|((.., owner), instance)| (owner, instance))
            .take_while(move |(_, instance)| instance.id == *id)
    }

    /// Each id once, as its newest owner has registered it.
    pub fn listed(&self) -> impl Iterator<Item = (&Owner, &Arc<Instance>)> {
        let mut all = self.held.iter().map(|((.., owner), instance)| (owner, instance)).peekable();
        std::iter::from_fn(move || {
            let mut newest = all.next()?;
            while let Some(newer) = all.next_if(|it| it.1.id == newest.1.id) {
                newest = newer;
            }
            Some(newest)
        })
    }

    /// As clients see it.
    pub fn overridden(&self, instance: &Arc<Instance>) -> Arc<Instance> {
        self.policy
            .overrides
            .get(&instance.id)
            .map_or_else(|| instance.clone(), |it| it.applied_to(instance).into())
    }

    /// An id counts once for each of its owners.
    pub fn instance_count(&self) -> usize {
        self.held.len()
    }

    pub fn has_instances(&self) -> bool {
        !self.slots.is_empty()
    }

    /// One that only remembers overrides does not.
    pub fn exists(&self) -> bool {
        self.has_instances() || self.policy.settings.is_some()
    }

    pub fn cluster_settings(&self, cluster: &str) -> Option<&ClusterSettings> {
        self.policy.settings.as_ref()?.clusters.get(cluster)
    }

    /// Fails if the service would be too large with these instances in the owner's slot.
    pub fn check_room(
        &self,
        owner: &Owner,
        instances: &[Arc<Instance>],
    ) -> Result<(), NamingDeclined> {
        let former = self.slots.get(owner).map_or(&[][..], |slot| &slot.instances);
        let size = |all: &[Arc<Instance>]| all.iter().map(|it| it.size()).sum::<usize>();
        if self.held.len() - former.len() + instances.len()
            > limits::SERVICE_INSTANCES_MAX.max(self.held.len())
        {
            return Err(NamingDeclined::TooMany(limits::SERVICE_INSTANCES_MAX, "instances"));
        }
        if self.bytes - size(former) + size(instances) > limits::SERVICE_BYTES_MAX.max(self.bytes) {
            return Err(NamingDeclined::TooMany(
                limits::SERVICE_BYTES_MAX,
                "bytes of instances and their metadata",
            ));
        }
        Ok(())
    }

    pub fn to_listing(&self) -> Listing {
        let instances = self.listed().map(|(_, it)| self.overridden(it)).filter(|it| it.is_enabled);
        Listing::new(
            instances.collect(),
            self.policy.settings.as_ref().map_or(0.0, |it| it.protect_threshold),
        )
    }
}
