//! The command that registers, removes and flips instances.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::instance::{Instance, InstanceId, Instances, Owner};
use super::registry::{NamingBatch, ServiceEditor};
use super::service::{Service, Slot};
use crate::model::{Decision, OVERHEAD, Operation, Reply, ServiceKey, Timestamp};
use crate::store::Transaction;

/// Changes that a node has found to be due. None can be declined, so they do not depend on each other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UpdateSlots {
    pub at: Timestamp,
    pub changes: Vec<SlotChange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SlotChange {
    pub service: ServiceKey,
    pub owner: Owner,
    pub action: SlotAction,
    /// It is passed over unless the slot has this revision, or 0 for none. So a verdict on one registration
    /// never falls on a later one.
    pub if_revision: Option<u64>,
    /// For the timeline.
    pub reason: Arc<str>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SlotAction {
    /// The client has said that these are its instances now.
    Register(Instances),
    /// The owner is gone. Other owners of the same addresses keep them.
    Remove,
    SetHealth(bool),
}

impl SlotChange {
    /// What a node concludes about that very registration.
    pub fn verdict(
        service: &ServiceKey,
        owner: &Owner,
        revision: u64,
        action: SlotAction,
        reason: &str,
    ) -> Self {
        Self {
            service: service.clone(),
            owner: owner.clone(),
            action,
            if_revision: Some(revision),
            reason: reason.into(),
        }
    }

    pub fn weight(&self) -> usize {
        let instances = if let SlotAction::Register(instances) = &self.action {
            instances.as_slice()
        } else {
            &[]
        };
        OVERHEAD + self.service.as_str().len() + instances.iter().map(|it| it.size()).sum::<usize>()
    }

    pub fn apply(&self, editor: &mut ServiceEditor) {
        let Self { owner, action, if_revision, reason, .. } = self;
        let former = editor
            .service()
            .slots()
            .get(owner)
            .cloned()
            .unwrap_or(Slot { revision: 0, instances: Vec::new() });
        if if_revision.is_some_and(|expected| expected != former.revision) {
            tracing::debug!(service = self.service.as_str(), %reason, "passed over an outdated verdict");
            return;
        }
        tracing::debug!(service = self.service.as_str(), %reason, "changing a registration");
        let (revision, instances) = match action {
            SlotAction::Register(instances) => (editor.transaction.revision, instances.clone()),
            SlotAction::Remove => (0, Vec::new()),
            &SlotAction::SetHealth(is_healthy) => {
                let flip =
                    |it: Arc<Instance>| Instance { is_healthy, ..Arc::unwrap_or_clone(it) }.into();
                (former.revision, former.instances.iter().cloned().map(flip).collect())
            }
        };
        let kept: HashSet<_> = instances.iter().map(|it| &it.id).collect();
        let ids = former.instances.iter().map(|it| &it.id);
        let dropped: HashSet<_> = ids.filter(|id| !kept.contains(id)).collect();
        for older in older_connections(editor.service(), owner, &dropped) {
            let mut slot = editor.service().slots()[&older].clone();
            if *action == SlotAction::Remove {
                editor.challenge(&older, slot.revision);
            } else {
                slot.instances.retain(|it| !dropped.contains(&it.id));
                editor.set_slot(&older, slot, reason);
            }
        }
        editor.set_slot(owner, Slot { revision, instances }, reason);
    }
}

/// Usually the provider has left these behind when it changed nodes, and they wait out the grace.
/// They must not keep it listed. But one may be alive, and only its own node knows that.
fn older_connections(
    service: &Service,
    newer: &Owner,
    ids: &HashSet<&InstanceId>,
) -> BTreeSet<Owner> {
    let before_it = |id| service.holders(id).map(|(owner, _)| owner).take_while(|it| *it != newer);
    ids.iter()
        .copied()
        .flat_map(before_it)
        .filter(|it| matches!(it, Owner::Connection { .. }))
        .cloned()
        .collect()
}

impl Operation for UpdateSlots {
    fn subjects(&self) -> Vec<&str> {
        let is_ordered = |it: &&SlotChange| {
            it.if_revision.is_none() || matches!(it.action, SlotAction::Register(_))
        };
        self.changes.iter().filter(is_ordered).map(|it| it.owner.name()).collect()
    }

    fn weight(&self) -> usize {
        self.changes.iter().map(SlotChange::weight).sum()
    }
}

impl UpdateSlots {
    pub fn now(changes: Vec<SlotChange>) -> Self {
        Self { at: SystemTime::now().into(), changes }
    }

    pub fn apply(&self, batch: &mut NamingBatch, transaction: &mut Transaction) -> Decision {
        for change in &self.changes {
            batch.edit(&change.service, self.at, transaction, |editor| change.apply(editor));
        }
        Ok(Reply::Done)
    }
}
