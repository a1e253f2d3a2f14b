//! The commands of operators, which are audited, and the one that ends their overrides.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::checker::Checker;
use super::commands::{SlotAction, SlotChange};
use super::instance::{InstanceId, Owner, check_weight};
use super::metadata::{Metadata, check_metadata, metadata_size};
use super::registry::{NamingBatch, ServiceEditor};
use super::service::Policy;
use super::settings::{ClusterSettings, Override, Settings};
use super::timeline::Transition;
use crate::audit::{AuditEvent, record};
use crate::model::{
    Author, Decision, Invalid, NamingDeclined, OVERHEAD, Operation, Reply, ServiceKey, Timestamp,
    limits,
};
use crate::store::{Transaction, codec};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EditService(pub ServiceKey, pub ServiceEdit, pub Author);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ServiceEdit {
    Create {
        protect_threshold: f64,
        metadata: Metadata,
    },
    /// What it leaves out stays as it is.
    Update {
        protect_threshold: Option<f64>,
        metadata: Option<Metadata>,
    },
    Delete,
    SetCluster(String, ClusterSettings),
    /// Without ids, of all instances.
    Override(Option<Vec<InstanceId>>, InstanceEdit),
    SetHealth(InstanceId, bool),
}

/// What it leaves out stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InstanceEdit {
    /// All overrides begin anew.
    pub resets: bool,
    pub weight: Option<f64>,
    pub is_enabled: Option<bool>,
    /// The overrides of the metadata begin anew.
    pub replaces_metadata: bool,
    pub set_metadata: Metadata,
    /// These keys follow the registration again.
    pub unset_metadata: BTreeSet<String>,
}

impl InstanceEdit {
    fn apply(&self, former: Override) -> Override {
        let mut it = if self.resets { Override::default() } else { former };
        it.metadata.retain(|key, _| !self.replaces_metadata && !self.unset_metadata.contains(key));
        it.metadata.extend(self.set_metadata.clone());
        Override {
            weight: self.weight.or(it.weight),
            is_enabled: self.is_enabled.or(it.is_enabled),
            ..it
        }
    }

    /// Without the values of the metadata, which may be secret.
    fn describe(&self) -> String {
        let state = self.is_enabled.map(|it| if it { "online" } else { "offline" }.to_owned());
        let has_metadata = self.replaces_metadata
            || !self.set_metadata.is_empty()
            || !self.unset_metadata.is_empty();
        let all = [
            self.resets.then(|| "reset".into()),
            state,
            self.weight.map(|it| format!("weight {it}")),
            has_metadata.then(|| "metadata".into()),
        ];
        Vec::from_iter(all.into_iter().flatten()).join(", ")
    }
}

impl ServiceEdit {
    pub fn check(&self) -> Result<(), Invalid> {
        let (threshold, metadata) = match self {
            Self::Create { protect_threshold, metadata } => {
                (Some(*protect_threshold), Some(metadata))
            }
            Self::Update { protect_threshold, metadata } => (*protect_threshold, metadata.as_ref()),
            Self::SetCluster(_, settings) => {
                settings.checker.check()?;
                (None, Some(&settings.metadata))
            }
            Self::Override(ids, edit) => {
                if ids.as_ref().is_some_and(|it| it.len() > limits::SERVICE_INSTANCES_MAX) {
                    return Err(Invalid::new(
                        "instances",
                        "there are more than a service can have",
                    ));
                }
                edit.weight.map_or(Ok(()), check_weight)?;
                check_metadata(
                    &edit.unset_metadata.iter().map(|key| (key.clone(), String::new())).collect(),
                )?;
                (None, Some(&edit.set_metadata))
            }
            Self::Delete | Self::SetHealth(..) => (None, None),
        };
        if threshold.is_some_and(|it| !(0.0..=1.0).contains(&it)) {
            return Err(Invalid::new("protectThreshold", "it must be from 0 to 1"));
        }
        metadata.map_or(Ok(()), check_metadata)
    }
}

impl Operation for EditService {
    fn subjects(&self) -> Vec<&str> {
        vec![self.0.as_str()]
    }

    fn weight(&self) -> usize {
        codec::encode(self).len()
    }
}

impl EditService {
    pub fn apply(&self, batch: &mut NamingBatch, transaction: &mut Transaction) -> Decision {
        let Self(key, _, author) = self;
        let (action, detail) =
            batch.edit(key, author.at, transaction, |editor| self.decide(editor))?;
        record(transaction, AuditEvent::new(action, key, detail), author)
    }

    /// Returns what the audit trail says. It changes the service only once it can no longer be declined.
    fn decide(&self, editor: &mut ServiceEditor) -> Result<(&'static str, String), NamingDeclined> {
        let Self(key, edit, author) = self;
        match (edit, editor.service().exists()) {
            (ServiceEdit::Create { .. }, true) => {
                return Err(NamingDeclined::ServiceExists(key.clone()));
            }
            (ServiceEdit::Create { .. }, false) | (_, true) => {}
            (_, false) => return Err(NamingDeclined::NoSuchService(key.clone())),
        }
        let (mut policy, by) =
            (editor.service().policy.clone(), author.user.as_deref().unwrap_or("an operator"));
        let event = match edit {
            ServiceEdit::Create { protect_threshold, metadata } => {
                let (protect_threshold, metadata) = (*protect_threshold, metadata.clone());
                policy.settings =
                    Some(Settings { protect_threshold, metadata, ..Settings::default() });
                ("service.create", format!("threshold {protect_threshold}"))
            }
            ServiceEdit::Update { protect_threshold, metadata } => {
                let settings = policy.settings.get_or_insert_default();
                settings.protect_threshold =
                    protect_threshold.unwrap_or(settings.protect_threshold);
                metadata.iter().for_each(|it| settings.metadata.clone_from(it));
                ("service.update", format!("threshold {}", settings.protect_threshold))
            }
            ServiceEdit::Delete if editor.service().has_instances() => {
                return Err(NamingDeclined::NotEmpty(key.clone()));
            }
            ServiceEdit::Delete => {
                policy = Policy::default();
                ("service.delete", String::new())
            }
            ServiceEdit::SetCluster(name, settings) => {
                let clusters = &mut policy.settings.get_or_insert_default().clusters;
                clusters.insert(name.clone(), settings.clone());
                if clusters.len() > limits::SERVICE_CLUSTERS_MAX {
                    return Err(NamingDeclined::TooMany(
                        limits::SERVICE_CLUSTERS_MAX,
                        "clusters with settings",
                    ));
                }
                ("service.cluster", name.clone())
            }
            ServiceEdit::Override(ids, edit) => {
                let ids = ids.clone().unwrap_or_else(|| {
                    editor.service().listed().map(|(_, it)| it.id.clone()).collect()
                });
                let ids = Vec::from_iter(BTreeSet::from_iter(ids));
                override_all(editor, &mut policy.overrides, &ids, edit)?;
                let reason = format!("{} by {by}", edit.describe()).into();
                ids.iter().for_each(|id| editor.record(id, Transition::Overridden, &reason));
                let whom = if let [id] = ids.as_slice() {
                    id.to_string()
                } else {
                    format!("{} instances", ids.len())
                };
                ("instance.update", format!("{whom}: {}", edit.describe()))
            }
            &ServiceEdit::SetHealth(ref id, is_healthy) => {
                let (owner, service) = (Owner::of(id, false), editor.service());
                let (listed_by, _) = service
                    .holders(id)
                    .last()
                    .ok_or_else(|| NamingDeclined::NoSuchInstance(key.clone(), id.to_string()))?;
                if *listed_by != owner
                    || service
                        .cluster_settings(&id.cluster)
                        .is_none_or(|it| it.checker != Checker::None)
                {
                    return Err(NamingDeclined::HealthIsChecked);
                }
                SlotChange::verdict(
                    key,
                    &owner,
                    service.slots()[&owner].revision,
                    SlotAction::SetHealth(is_healthy),
                    &format!("set by {by}"),
                )
                .apply(editor);
                (
                    "instance.health",
                    format!("{id}: {}", if is_healthy { "healthy" } else { "unhealthy" }),
                )
            }
        };
        editor.set_policy(policy);
        Ok(event)
    }
}

fn override_all(
    editor: &ServiceEditor,
    overrides: &mut BTreeMap<InstanceId, Override>,
    ids: &[InstanceId],
    edit: &InstanceEdit,
) -> Result<(), NamingDeclined> {
    let mut bytes: usize = overrides.values().map(|it| metadata_size(&it.metadata)).sum();
    for id in ids {
        let missing = || NamingDeclined::NoSuchInstance(editor.key.clone(), id.to_string());
        let (_, registered) = editor.service().holders(id).last().ok_or_else(missing)?;
        let former = overrides.remove(id).unwrap_or_default();
        bytes -= metadata_size(&former.metadata);
        let mut changed = edit.apply(former);
        changed.keep_differences_from(registered);
        bytes += metadata_size(&changed.metadata);
        if bytes > limits::OVERRIDES_BYTES_MAX {
            return Err(NamingDeclined::TooMany(
                limits::OVERRIDES_BYTES_MAX,
                "bytes of overridden metadata",
            ));
        }
        overrides.extend((changed != Override::default()).then(|| (id.clone(), changed)));
    }
    Ok(())
}

/// Removes the overrides of these instances, unless they are back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExpireOverrides(pub ServiceKey, pub Vec<InstanceId>, pub Timestamp);

impl Operation for ExpireOverrides {
    fn weight(&self) -> usize {
        2 * OVERHEAD * self.1.len()
    }
}

impl ExpireOverrides {
    pub fn apply(&self, batch: &mut NamingBatch, transaction: &mut Transaction) -> Decision {
        let Self(key, ids, at) = self;
        batch.edit(key, *at, transaction, |editor| {
            let mut policy = editor.service().policy.clone();
            for id in ids.iter().filter(|id| editor.service().holders(id).next().is_none()) {
                policy.overrides.remove(id);
            }
            editor.set_policy(policy);
        });
        Ok(Reply::Done)
    }
}
