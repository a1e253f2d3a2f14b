//! Finds the instances whose owners have fallen silent.
//!
//! Each node reports to the leader that it runs, and which beats it has had. The leader keeps the timers
//! in memory. It starts them anew after an election or a stall of its own, so its trouble expires nobody.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use futures::future::join_all;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use super::commands::{SlotAction, SlotChange, UpdateSlots};
use super::edits::ExpireOverrides;
use super::instance::{InstanceId, Owner};
use super::registry::{CHALLENGE_LOST, Registry, Services};
use super::service::Slot;
use crate::cluster::peer_call;
use crate::context::Context;
use crate::model::{NodeId, ServiceKey};

const TICK: Duration = Duration::from_millis(500);
/// A tick or a report that is this late may have lost beats with it.
const LATE_FROM: Duration = Duration::from_secs(3);
/// How long the node of a challenged slot may be silent.
const CHALLENGE_TIME: Duration = Duration::from_millis(1500);
/// How long an override waits for its instance to come back.
const OVERRIDE_KEPT_FOR: Duration = Duration::from_mins(10);
const CHANGES_PER_ENTRY: usize = 1000;

type Beat = (ServiceKey, Owner);

#[derive(Serialize, Deserialize)]
pub struct LivenessReport {
    node: NodeId,
    run: u64,
    beats: Vec<Beat>,
}
// The answer is whether it has reached the leader.
peer_call!(20, LivenessReport => bool, bulky);

pub struct Liveness {
    context: Arc<Context>,
    registry: Arc<Registry>,
    /// How long the instances of a node that has fallen silent stay.
    grace: Duration,
    unreported: Mutex<HashSet<Beat>>,
    /// Only the leader has them.
    timers: Mutex<Option<Timers>>,
}

/// When each was last heard of.
struct Timers {
    started: Instant,
    ticked: Instant,
    nodes: HashMap<NodeId, Instant>,
    runs: HashMap<u64, Instant>,
    beats: HashMap<Beat, BeatTimer>,
    absences: HashMap<(ServiceKey, InstanceId), Instant>,
}

struct BeatTimer {
    at: Instant,
    /// Of the registration that it times. 0 until a tick has seen one.
    revision: u64,
    /// `at` is that of a beat, and not just of the timer's start.
    has_beaten: bool,
}

impl Liveness {
    pub fn new(context: Arc<Context>, registry: Arc<Registry>, grace: Duration) -> Arc<Self> {
        let this = Arc::new(Self {
            context,
            registry,
            grace,
            unreported: Mutex::default(),
            timers: Mutex::default(),
        });
        this.context.raft.peers().register(&this, async |this, report| Ok(this.receive(report)));
        this
    }

    pub fn note_beat(&self, key: &ServiceKey, owner: &Owner) {
        self.unreported.lock().insert((key.clone(), owner.clone()));
    }

    fn receive(&self, LivenessReport { node, run, beats }: LivenessReport) -> bool {
        let (Some(timers), at) = (&mut *self.timers.lock(), Instant::now()) else { return false };
        timers.nodes.insert(node, at);
        timers.runs.insert(run, at);
        for beat in beats {
            let timer =
                timers.beats.entry(beat).or_insert(BeatTimer { at, revision: 0, has_beaten: true });
            (timer.at, timer.has_beaten) = (at, true);
        }
        true
    }

    pub async fn report_regularly(self: Arc<Self>) -> anyhow::Result<Infallible> {
        let (raft, run) = (&self.context.raft, self.registry.run);
        loop {
            sleep(TICK).await;
            let Some(leader) = raft.leader().filter(|_| self.registry.read().clock > 0) else {
                continue;
            };
            let beats = Vec::from_iter(std::mem::take(&mut *self.unreported.lock()));
            // At least one, and none too large for a message.
            for beats in beats.chunks(10_000).chain(beats.is_empty().then_some(&[][..])) {
                let report = LivenessReport {
                    node: raft.peers().dialer.identity.node,
                    run,
                    beats: beats.into(),
                };
                if raft.peers().call_in_time(leader, &report).await != Some(true) {
                    self.unreported.lock().extend(report.beats);
                }
            }
        }
    }

    pub async fn expire_regularly(self: Arc<Self>) -> anyhow::Result<Infallible> {
        let raft = &self.context.raft;
        loop {
            sleep(TICK).await;
            self.forget_settled_challenges();
            if !(raft.believes_it_leads() && raft.is_serving() && self.registry.read().clock > 0) {
                *self.timers.lock() = None;
                continue;
            }
            let holds_beats = self.may_miss_beats().await;
            let (changes, orphans) = {
                let (mut timers, now) = (self.timers.lock(), Instant::now());
                timers.take_if(|it| now - it.ticked > LATE_FROM);
                let (timers, services) =
                    (timers.get_or_insert_with(|| Timers::new(now)), self.registry.read());
                timers.ticked = now;
                let mut changes = timers.verdicts(&services, self.grace, holds_beats);
                changes.extend(self.unanswered_challenges(timers));
                (changes, timers.orphans(&services))
            };
            // What fails is found again by the next tick.
            for some in changes.chunks(CHANGES_PER_ENTRY) {
                self.context.commit(UpdateSlots::now(some.into())).await.ok();
            }
            for (key, ids) in orphans {
                self.context.commit(ExpireOverrides(key, ids, SystemTime::now().into())).await.ok();
            }
        }
    }

    fn forget_settled_challenges(&self) {
        let services = self.registry.read();
        self.registry.challenged.lock().retain(|(key, owner), (revision, _)| {
            services.slot(key, owner).is_some_and(|slot| slot.revision == *revision)
        });
    }

    fn unanswered_challenges(&self, timers: &Timers) -> Vec<SlotChange> {
        let verdict = |((key, owner), &(revision, since)): (&(_, Owner), &(u64, Instant))| {
            let Owner::Connection { run, .. } = owner else { return None };
            (timers.ticked - since.max(*timers.runs.get(run)?) > CHALLENGE_TIME).then(|| {
                SlotChange::verdict(key, owner, revision, SlotAction::Remove, CHALLENGE_LOST)
            })
        };
        self.registry.challenged.lock().iter().filter_map(verdict).collect()
    }

    /// Whether some member may be taking beats that do not get here. That is believed for the grace, and
    /// not of a member whose process is known to have ended.
    async fn may_miss_beats(&self) -> bool {
        let peers = self.context.raft.peers();
        let is_late = |node: &NodeId| {
            self.timers.lock().as_ref().is_some_and(|timers| {
                (LATE_FROM..self.grace)
                    .contains(&timers.nodes.get(node).unwrap_or(&timers.started).elapsed())
            })
        };
        let is_down = async |node| timeout(TICK, peers.refuses_now(node)).await == Ok(true);
        join_all(peers.members().into_iter().filter(is_late).map(is_down)).await.contains(&false)
    }
}

impl Timers {
    fn new(now: Instant) -> Self {
        let (nodes, runs, beats, absences) = Default::default();
        Self { started: now, ticked: now, nodes, runs, beats, absences }
    }

    fn verdicts(
        &mut self,
        services: &Services,
        grace: Duration,
        holds_beats: bool,
    ) -> Vec<SlotChange> {
        let (now, mut changes, mut runs) = (self.ticked, Vec::new(), HashSet::new());
        self.beats.retain(|(key, owner), _| services.slot(key, owner).is_some());
        for (key, owner, slot) in services.all_slots() {
            let verdict = match owner {
                Owner::Persistent(_) => None,
                Owner::Connection { run, .. } => {
                    runs.insert(*run);
                    let heard_at = *self.runs.entry(*run).or_insert(now);
                    (now - heard_at > grace).then_some((
                        SlotAction::Remove,
                        "its node was lost, and it has not registered again",
                    ))
                }
                Owner::Beats(_) => {
                    let new = BeatTimer { at: now, revision: slot.revision, has_beaten: false };
                    self.beats.entry((key.clone(), owner.clone())).or_insert(new).verdict(
                        slot,
                        now,
                        holds_beats,
                    )
                }
            };
            changes.extend(verdict.map(|(action, reason)| {
                SlotChange::verdict(key, owner, slot.revision, action, reason)
            }));
        }
        self.runs.retain(|run, _| runs.contains(run));
        changes
    }

    /// The overrides whose instances have been gone for too long.
    fn orphans(&mut self, services: &Services) -> HashMap<ServiceKey, Vec<InstanceId>> {
        let (former, mut orphans) =
            (std::mem::take(&mut self.absences), HashMap::<_, Vec<_>>::new());
        for (key, service) in &services.by_key {
            for id in
                service.policy.overrides.keys().filter(|id| service.holders(id).next().is_none())
            {
                let absent = (key.clone(), id.clone());
                let since = former.get(&absent).copied().unwrap_or(self.ticked);
                self.absences.insert(absent, since);
                if self.ticked - since > OVERRIDE_KEPT_FOR {
                    orphans.entry(key.clone()).or_default().push(id.clone());
                }
            }
        }
        orphans
    }
}

impl BeatTimer {
    fn verdict(
        &mut self,
        slot: &Slot,
        now: Instant,
        holds: bool,
    ) -> Option<(SlotAction, &'static str)> {
        // A registration counts as a sign of life, but leaves the health as it says.
        if self.revision != slot.revision {
            *self = Self {
                at: now,
                revision: slot.revision,
                has_beaten: self.has_beaten && self.revision == 0,
            };
        }
        let (instance, silence) = (slot.instances.first()?, now - self.at);
        let times = instance.beat_times();
        match instance.is_healthy {
            false if self.has_beaten && silence <= times.unhealthy_after.min(times.gone_after) => {
                Some((SlotAction::SetHealth(true), "it beats again"))
            }
            _ if holds => None,
            _ if silence > times.gone_after => Some((SlotAction::Remove, "its beats have stopped")),
            true if silence > times.unhealthy_after => {
                Some((SlotAction::SetHealth(false), "its beats are late"))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::assert_golden_call;
    use crate::naming::{Instance, Metadata, Override};

    #[test]
    fn an_override_ends_after_ten_minutes_in_a_row_without_its_instance() {
        let key = ServiceKey::new("n", "g", "s").unwrap();
        let id = InstanceId::new("a", 1, "").unwrap();
        let instance = Arc::new(Instance {
            id: id.clone(),
            weight: 1.0,
            is_enabled: true,
            is_healthy: true,
            is_ephemeral: true,
            own_id: None,
            metadata: Metadata::default(),
        });
        let (start, mut services) = (Instant::now(), Services::default());
        let mut timers = Timers::new(start);
        for (minute, is_registered, has_ended) in [
            (0, true, false),
            (30, false, false),
            (39, true, false),
            (41, false, false),
            (50, false, false),
            (52, false, true),
        ] {
            let service = services.by_key.entry(key.clone()).or_default();
            service.policy.overrides.insert(id.clone(), Override::default());
            let instances = Vec::from_iter(is_registered.then(|| instance.clone()));
            service.set_slot(&Owner::of(&id, true), Slot { revision: 1, instances });
            timers.ticked = start + Duration::from_mins(minute);
            let expected = HashMap::from_iter(has_ended.then(|| (key.clone(), vec![id.clone()])));
            assert_eq!(timers.orphans(&services), expected, "at minute {minute}");
        }
    }

    #[test]
    fn the_call_keeps_its_bytes() {
        let beats = vec![(ServiceKey::new("n", "g", "s").unwrap(), Owner::Beats("a".into()))];
        assert_golden_call(
            LivenessReport { node: 7.into(), run: 8, beats },
            true,
            ["14 07 08 01 056e2f672f73 010161", "13 01"],
        );
    }
}
