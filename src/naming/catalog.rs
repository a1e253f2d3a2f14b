//! What operators do: see services as they really are, and edit them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::discovery::Discovery;
use super::edits::{EditService, ServiceEdit};
use super::instance::{Instance, InstanceId, Owner};
use super::listing::is_protected;
use super::settings::{ClusterSettings, Override, Settings};
use super::subscribers::SubscriberInfo;
use super::timeline::InstanceEvent;
use crate::auth::{Action, Caller};
use crate::cluster::peer_call;
use crate::model::{Error, Invalid, NamingDeclined, ServiceKey, limits};

#[derive(Serialize, Deserialize)]
pub struct ListSubscribers(ServiceKey);
peer_call!(22, ListSubscribers => Vec<SubscriberInfo>, bulky);

/// Of each node, so that its answer fits into a message.
const SUBSCRIBERS_LISTED_MAX: usize = 20_000;

pub struct ServiceCatalog(Arc<Discovery>);

/// With its disabled instances, and the true health of all.
pub struct ServiceDetail {
    pub key: ServiceKey,
    /// It has an entry for each cluster that has instances.
    pub settings: Settings,
    pub instances: Vec<InstanceDetail>,
}

pub struct InstanceDetail {
    /// With the override.
    pub instance: Arc<Instance>,
    pub owner: Owner,
    pub overridden: Option<Override>,
}

impl ServiceDetail {
    pub fn healthy(&self) -> usize {
        self.instances.iter().filter(|it| it.instance.is_healthy).count()
    }

    pub fn is_protected(&self) -> bool {
        let enabled = || self.instances.iter().filter(|it| it.instance.is_enabled);
        is_protected(
            enabled().filter(|it| it.instance.is_healthy).count(),
            enabled().count(),
            self.settings.protect_threshold,
        )
    }

    pub fn instance(&self, id: &InstanceId) -> Result<&Instance, Error> {
        let found = self.instances.iter().map(|it| &*it.instance).find(|it| it.id == *id);
        found.ok_or_else(|| {
            Error::NotFound(format!(
                "no matched ip found! The service {} has no instance {id}",
                self.key
            ))
        })
    }
}

#[derive(Default)]
pub struct RegistryCounts {
    pub services: usize,
    pub instances: usize,
    pub unhealthy: usize,
    pub subscriptions: usize,
    pub uncommitted: usize,
}

impl ServiceCatalog {
    pub fn new(discovery: Arc<Discovery>) -> Self {
        discovery.context.raft.peers().register(
            &discovery.registry,
            async |registry, ListSubscribers(key)| {
                let mut all = registry.subscribers.of(&key);
                all.truncate(SUBSCRIBERS_LISTED_MAX);
                Ok(all)
            },
        );
        Self(discovery)
    }

    pub async fn service(&self, caller: &Caller, key: &ServiceKey) -> Result<ServiceDetail, Error> {
        self.0.admit_to(caller, Action::Read, key).await?;
        self.detail(key)
            .ok_or_else(|| Error::NotFound(NamingDeclined::NoSuchService(key.clone()).to_string()))
    }

    /// For a key that the caller has just listed.
    pub fn detail(&self, key: &ServiceKey) -> Option<ServiceDetail> {
        self.0.agent.with_service(key, |service, _| {
            let service = service.filter(|it| it.exists())?;
            let mut settings = service.policy.settings.clone().unwrap_or_default();
            let detail = |(owner, it): (&Owner, &Arc<Instance>)| {
                if !settings.clusters.contains_key(&*it.id.cluster) {
                    settings.clusters.insert(it.id.cluster.to_string(), ClusterSettings::default());
                }
                InstanceDetail {
                    instance: service.overridden(it),
                    owner: owner.clone(),
                    overridden: service.policy.overrides.get(&it.id).cloned(),
                }
            };
            let instances = service.listed().map(detail).collect();
            Some(ServiceDetail { key: key.clone(), settings, instances })
        })
    }

    /// Of the registration that is listed.
    pub fn owner_of(&self, key: &ServiceKey, id: &InstanceId) -> Option<Owner> {
        self.0.agent.with_service(key, |service, _| Some(service?.holders(id).last()?.0.clone()))
    }

    /// The namespaces that have services.
    pub fn namespaces(&self) -> Vec<String> {
        let mut ids: Vec<String> = Vec::new();
        for key in self.0.registry.read().by_key.keys() {
            if ids.last().is_none_or(|last| last != key.parts()[0]) {
                ids.push(key.parts()[0].into());
            }
        }
        ids
    }

    /// Of all nodes, and the names of those that did not answer.
    pub async fn subscribers(
        &self,
        caller: &Caller,
        key: &ServiceKey,
    ) -> Result<(Vec<SubscriberInfo>, Vec<String>), Error> {
        self.0.admit_to(caller, Action::Read, key).await?;
        let (peers, mut all, mut unanswered) =
            (self.0.context.raft.peers(), Vec::new(), Vec::new());
        for (node, answer) in peers.call_members(&ListSubscribers(key.clone())).await {
            match answer {
                Some(some) => all.extend(some),
                None => unanswered.push(peers.name_of(node)),
            }
        }
        all.sort_by_key(|it| it.address);
        Ok((all, unanswered))
    }

    /// Newest first. It also has the events of a service that is gone.
    pub async fn timeline(
        &self,
        caller: &Caller,
        key: &ServiceKey,
        most: usize,
    ) -> Result<Vec<InstanceEvent>, Error> {
        self.0.admit_to(caller, Action::Read, key).await?;
        Ok(self.0.registry.timeline.of(key, most))
    }

    pub async fn edit(
        &self,
        caller: &Caller,
        key: ServiceKey,
        edit: ServiceEdit,
    ) -> Result<(), Error> {
        edit.check()?;
        self.0.admit_to(caller, Action::Write, &key).await?;
        if matches!(edit, ServiceEdit::Create { .. })
            && self.0.registry.read().by_key.len() >= limits::SERVICES_MAX
        {
            return Err(Error::TooLarge(Invalid::new(
                "serviceName",
                format!("there are {} services already", limits::SERVICES_MAX),
            )));
        }
        self.0.auth.commit_for(caller, EditService(key, edit, caller.author()?)).await.map(drop)
    }

    pub fn counts(&self) -> RegistryCounts {
        let Discovery { registry, agent, .. } = &*self.0;
        let mut counts = RegistryCounts {
            subscriptions: registry.subscribers.count(),
            uncommitted: agent.uncommitted_count(),
            ..RegistryCounts::default()
        };
        for service in registry.read().by_key.values().filter(|it| it.exists()) {
            counts.services += 1;
            for (_, instance) in service.listed() {
                counts.instances += 1;
                counts.unhealthy += usize::from(!instance.is_healthy);
            }
        }
        counts
    }
}
