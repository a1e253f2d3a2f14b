//! Each node knows the truth about its own clients, and commits the difference between that and the registry.
//!
//! This one mechanism serves a registration, a closed connection, a wrong expiry, and the return of a quorum.
//! While there is none, the node lays its uncommitted differences over the lists that it serves.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::sleep;

use super::commands::{SlotAction, SlotChange, UpdateSlots};
use super::instance::{Instance, Instances, Owner};
use super::registry::{CHALLENGE_LOST, Registry};
use super::service::{Service, Slot};
use crate::context::Context;
use crate::model::{Error, Invalid, OVERHEAD, ServiceKey, Timestamp, Unavailable, limits};

const RETRY_PAUSE: Duration = Duration::from_millis(100);

type SlotKey = (ServiceKey, Owner);

pub struct Agent {
    context: Arc<Context>,
    registry: Arc<Registry>,
    /// Taken before the registry's lock, never after.
    state: Mutex<Local>,
}

#[derive(Default)]
struct Local {
    /// What this node's connections have registered.
    connections: HashMap<Owner, Registered>,
    /// The slots that may differ from the registry.
    due: BTreeMap<SlotKey, Due>,
    /// What clients were told had succeeded, and is not committed yet.
    uncommitted: BTreeMap<ServiceKey, HashMap<Owner, Uncommitted>>,
    uncommitted_count: usize,
    /// Services with their uncommitted slots laid over them, each with the version of its committed part.
    overlaid: HashMap<ServiceKey, (u64, Arc<Service>)>,
}

#[derive(Default)]
struct Registered {
    services: HashMap<ServiceKey, Instances>,
    count: usize,
    /// The connection has ended, and its instances stay for the grace. None is put back if it goes.
    has_left: bool,
}

#[derive(Default)]
struct Due {
    waiters: Vec<oneshot::Sender<()>>,
    /// Why the client's instances go, if it has not said so itself.
    removal: Option<&'static str>,
    /// An earlier proposal may still commit, so the registry does not show whether this one is needed.
    is_forced: bool,
}

struct Uncommitted {
    instances: Instances,
    /// The `lastRefTime` under which clients see it.
    version: u64,
    /// Of the slot that it was laid over.
    over_revision: u64,
    /// Of the timeline at that time.
    position: usize,
    /// What the client said before. That may commit first, and must not count as another node's word.
    earlier: Option<Instances>,
}

impl Agent {
    pub fn new(context: Arc<Context>, registry: Arc<Registry>) -> Self {
        Self { context, registry, state: Mutex::default() }
    }

    pub fn open(&self, owner: &Owner) {
        self.state.lock().connections.entry(owner.clone()).or_default();
    }

    /// Sets a connection's slot. The result resolves once the registry has that.
    pub fn register(
        &self,
        key: &ServiceKey,
        owner: &Owner,
        instances: Instances,
    ) -> Result<oneshot::Receiver<()>, Error> {
        let (state, (done, waiter)) = (&mut *self.state.lock(), oneshot::channel());
        let registered = state
            .connections
            .get_mut(owner)
            .filter(|it| !it.has_left)
            .ok_or_else(|| Unavailable::new("this connection has ended"))?;
        let count =
            registered.count - registered.services.get(key).map_or(0, Vec::len) + instances.len();
        if count > limits::CONNECTION_INSTANCES_MAX {
            let problem = format!(
                "a connection registers at most {} instances",
                limits::CONNECTION_INSTANCES_MAX
            );
            return Err(Error::TooLarge(Invalid::new("instance", problem)));
        }
        registered.count = count;
        if instances.is_empty() {
            registered.services.remove(key)
        } else {
            registered.services.insert(key.clone(), instances)
        };
        let due = state.due.entry((key.clone(), owner.clone())).or_default();
        due.waiters.retain(|it| !it.is_closed());
        due.waiters.push(done);
        self.registry.agent_work.notify_one();
        Ok(waiter)
    }

    /// The connection has ended, though its provider may live and be on its way to another node.
    pub fn leave(&self, owner: &Owner) {
        self.state.lock().connections.entry(owner.clone()).and_modify(|it| it.has_left = true);
    }

    /// Removes all instances of a connection.
    pub fn close(&self, owner: &Owner, reason: &'static str) {
        let Some(registered) = self.state.lock().connections.remove(owner) else { return };
        for key in registered.services.into_keys() {
            // Without a quorum nothing expires, except what no other node has heard of.
            if let Some(version) = self.uncommitted_version(&key, owner) {
                // All that leave no stored slot behind share one empty slot, which keeps the version rising.
                let is_stored = self.registry.read().slot(&key, owner).is_some();
                let nobody = Owner::Connection { run: self.registry.run, id: "".into() };
                self.show_uncommitted(&key, if is_stored { owner } else { &nobody }, Vec::new())
                    .ok();
                self.withdraw(&key, owner, version);
                self.show_uncommitted(&key, &nobody, Vec::new()).ok();
            }
            self.state.lock().due.entry((key, owner.clone())).or_default().removal = Some(reason);
        }
        self.registry.agent_work.notify_one();
    }

    /// Shows this node's clients a slot that the log does not have yet, and commits it when that is possible.
    pub fn show_uncommitted(
        &self,
        key: &ServiceKey,
        owner: &Owner,
        instances: Instances,
    ) -> Result<(), Unavailable> {
        let mut state = self.state.lock();
        let is_new = !state.uncommitted.get(key).is_some_and(|it| it.contains_key(owner));
        if is_new && state.uncommitted_count >= limits::UNCOMMITTED_INSTANCES_MAX {
            return Err(Unavailable::new(
                "there is no quorum, and this node holds as many uncommitted registrations as it may",
            ));
        }
        state.uncommitted_count += usize::from(is_new);
        let (services, slots) =
            (self.registry.read(), state.uncommitted.entry(key.clone()).or_default());
        let last = slots.values().map(|it| it.version).fold(services.version_of(key), u64::max);
        let version = Timestamp::from(SystemTime::now()).0.max(last + 1);
        let over_revision = services.slot(key, owner).map_or(0, |it| it.revision);
        let earlier = slots.remove(owner).map(|it| it.earlier.unwrap_or(it.instances));
        slots.insert(
            owner.clone(),
            Uncommitted {
                earlier,
                instances,
                version,
                over_revision,
                position: self.registry.timeline.position(),
            },
        );
        state.due.entry((key.clone(), owner.clone())).or_default();
        state.overlaid.remove(key);
        drop((services, state));
        self.registry.announce(key, true, Instant::now());
        self.registry.agent_work.notify_one();
        Ok(())
    }

    /// Shows `look` the service as this node's clients see it, and its `lastRefTime`.
    pub fn with_service<T>(
        &self,
        key: &ServiceKey,
        look: impl FnOnce(Option<&Service>, u64) -> T,
    ) -> T {
        let mut state = self.state.lock();
        let (services, Local { uncommitted, overlaid, .. }) = (self.registry.read(), &mut *state);
        let (committed, version) = (services.by_key.get(key), services.version_of(key));
        let Some(slots) = uncommitted.get(key) else {
            drop(state);
            return look(committed, version);
        };
        let own_version = committed.map_or(0, |it| it.version);
        if overlaid.get(key).is_none_or(|(over, _)| *over != own_version) {
            let mut service = committed.cloned().unwrap_or_default();
            for (owner, it) in slots {
                service
                    .set_slot(owner, Slot { revision: u64::MAX, instances: it.instances.clone() });
            }
            service.version = slots.values().map(|it| it.version).max().unwrap_or(0);
            overlaid.insert(key.clone(), (own_version, service.into()));
        }
        let service = overlaid[key].1.clone();
        drop((services, state));
        // One less than the registry's, so that the version rises when the last of these slots is withdrawn.
        look(Some(&service), service.version.max(version - 1))
    }

    /// One slot, as this node's clients see it.
    pub fn instances_of(&self, key: &ServiceKey, owner: &Owner) -> Instances {
        let uncommitted = self
            .state
            .lock()
            .uncommitted
            .get(key)
            .and_then(|it| Some(it.get(owner)?.instances.clone()));
        uncommitted
            .or_else(|| Some(self.registry.read().slot(key, owner)?.instances.clone()))
            .unwrap_or_default()
    }

    /// Stops showing an uncommitted slot, if it is still at that `version`.
    fn withdraw(&self, key: &ServiceKey, owner: &Owner, version: u64) {
        let mut state = self.state.lock();
        let Some(slots) = state.uncommitted.get_mut(key) else { return };
        if slots.get(owner).is_none_or(|it| it.version != version) {
            return;
        }
        slots.remove(owner);
        if slots.is_empty() {
            state.uncommitted.remove(key);
        }
        state.uncommitted_count -= 1;
        state.overlaid.remove(key);
        drop(state);
        self.registry.announce(key, true, Instant::now());
    }

    /// The version of an uncommitted slot.
    pub fn uncommitted_version(&self, key: &ServiceKey, owner: &Owner) -> Option<u64> {
        Some(self.state.lock().uncommitted.get(key)?.get(owner)?.version)
    }

    /// In order, the services that have uncommitted slots.
    pub fn uncommitted_services(&self) -> Vec<ServiceKey> {
        self.state.lock().uncommitted.keys().cloned().collect()
    }

    pub fn uncommitted_count(&self) -> usize {
        self.state.lock().uncommitted_count
    }

    pub async fn run(self: Arc<Self>) -> anyhow::Result<Infallible> {
        loop {
            self.registry.agent_work.notified().await;
            self.note_own_changes();
            let (command, round) = self.take_round();
            let is_done = command.changes.is_empty() || self.context.commit(command).await.is_ok();
            self.finish(round, is_done);
            if !is_done {
                sleep(RETRY_PAUSE).await;
            }
            if !self.state.lock().due.is_empty() {
                self.registry.agent_work.notify_one();
            }
        }
    }

    fn note_own_changes(&self) {
        // Not while the state is locked, since the state machine takes it under the registry's lock.
        let changes = self.registry.own_changes.lock().replace(Vec::new());
        let state = &mut *self.state.lock();
        let all = || {
            let (services, run) = (self.registry.read(), self.registry.run);
            let is_own =
                |owner: &Owner| matches!(owner, Owner::Connection { run: its, .. } if *its == run);
            let slots = services.all_slots().map(|(key, owner, _)| (key, owner));
            let stored = slots.filter(|(_, owner)| is_own(owner));
            let local = state
                .connections
                .iter()
                .flat_map(|(owner, it)| it.services.keys().map(move |key| (key, owner)));
            stored.chain(local).map(|(key, owner)| (key.clone(), owner.clone())).collect()
        };
        for slot in changes.unwrap_or_else(all) {
            state.due.entry(slot).or_default();
        }
    }

    /// As many of the due slots as fit into one entry of the log. Each comes with the version of what is
    /// uncommitted about it.
    fn take_round(&self) -> (UpdateSlots, Vec<(SlotKey, Due, Option<u64>)>) {
        let (state, mut command, mut round, mut bytes) =
            (&mut *self.state.lock(), UpdateSlots::now(Vec::new()), Vec::new(), 0);
        while bytes < limits::BATCH_BYTES / 2
            && let Some((slot, due)) = state.due.pop_first()
        {
            let version =
                state.uncommitted.get(&slot.0).and_then(|it| it.get(&slot.1)).map(|it| it.version);
            let change = state.difference(&self.registry, &slot, &due);
            if change.is_none() {
                state.share_instances(&self.registry, &slot);
            }
            bytes += change.as_ref().map_or(OVERHEAD, SlotChange::weight);
            command.changes.extend(change);
            command.at.0 = command.at.0.max(version.map_or(0, |it| it + 1));
            round.push((slot, due, version));
        }
        (command, round)
    }

    fn finish(&self, round: Vec<(SlotKey, Due, Option<u64>)>, is_done: bool) {
        for ((key, owner), due, version) in round {
            let mut state = self.state.lock();
            if !is_done {
                let again = state.due.entry((key, owner)).or_default();
                again.waiters.extend(due.waiters.into_iter().filter(|it| !it.is_closed()));
                (again.removal, again.is_forced) = (again.removal.or(due.removal), true);
                continue;
            }
            drop(state);
            version.inspect(|&version| self.withdraw(&key, &owner, version));
            due.waiters.into_iter().for_each(|waiter| _ = waiter.send(()));
        }
    }
}

impl Local {
    /// Drops this node's own copy of what the registry holds too.
    fn share_instances(&mut self, registry: &Registry, (key, owner): &SlotKey) {
        if let Some(own) = self.connections.get_mut(owner).and_then(|it| it.services.get_mut(key))
            && let Some(stored) = registry.read().slot(key, owner).filter(|it| it.instances == *own)
        {
            own.clone_from(&stored.instances);
        }
    }

    fn difference(
        &self,
        registry: &Registry,
        (key, owner): &SlotKey,
        due: &Due,
    ) -> Option<SlotChange> {
        let services = registry.read();
        let uncommitted = self.uncommitted.get(key).and_then(|it| it.get(owner));
        let change = |action, if_revision, reason: &str| SlotChange {
            service: key.clone(),
            owner: owner.clone(),
            action,
            if_revision,
            reason: reason.into(),
        };
        if !matches!(owner, Owner::Connection { .. }) {
            // Its client may have been to another node since, and what it said there stands.
            let Uncommitted { instances, over_revision, position, earlier, .. } = uncommitted?;
            let is_removed =
                |it: &Arc<Instance>| registry.timeline.has_removed(key, &it.id, *position);
            let expected = match services.slot(key, owner) {
                Some(slot) if earlier.as_ref() == Some(&slot.instances) => slot.revision,
                // No slot has this revision. The entry is still needed, to raise the version.
                None if instances.iter().any(is_removed) => u64::MAX,
                _ => *over_revision,
            };
            return Some(change(
                SlotAction::Register(instances.clone()),
                Some(expected),
                "by its client, while there was no quorum",
            ));
        }
        let (registered, stored) =
            (self.connections.get(owner), services.slot(key, owner).map(|it| &it.instances));
        let wanted = registered.and_then(|it| it.services.get(key));
        let challenged = registry.challenged.lock().get(&(key.clone(), owner.clone())).copied();
        let is_challenged =
            challenged.zip(services.slot(key, owner)).is_some_and(|(it, now)| it.0 == now.revision);
        let is_needed = due.is_forced || is_challenged || uncommitted.is_some() || wanted != stored;
        match registered {
            None => is_needed.then(|| {
                change(SlotAction::Remove, None, due.removal.unwrap_or("its connection has ended"))
            }),
            Some(it) if it.has_left && is_challenged => {
                Some(change(SlotAction::Remove, None, CHALLENGE_LOST))
            }
            Some(it)
                if it.has_left
                    && wanted.is_some()
                    && due.waiters.is_empty()
                    && uncommitted.is_none() =>
            {
                None
            }
            Some(_) => is_needed.then(|| {
                change(
                    SlotAction::Register(wanted.cloned().unwrap_or_default()),
                    None,
                    "by its client",
                )
            }),
        }
    }
}
