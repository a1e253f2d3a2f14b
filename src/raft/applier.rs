//! Applies committed entries and snapshots to the state machine. Nothing else changes the state.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use futures::{Stream, TryStreamExt, stream};
use openraft::storage::{EntryResponder, RaftStateMachine};
use openraft::{EntryPayload, RaftSnapshotBuilder};
use tokio::sync::watch;

use super::integrity::digests::Digests;
use super::log_store;
use super::machine::{Command, StateMachine};
use super::outcomes::Outcomes;
use super::records::Applied;
use super::types::{
    Entry, LogId, ProposalId, Snapshot, SnapshotData, SnapshotMeta, StoredMembership, Types, weight,
};
use crate::model::limits;
use crate::runtime::{on_disk, sized};
use crate::store::{Export, StagedSnapshot, Store, Transaction};

/// Bytes to reserve for the rows that a command usually writes besides its own data.
const COMMAND_OVERHEAD: usize = 1024;

pub struct Applier<C: Command> {
    store: Arc<Store>,
    machine: Arc<dyn StateMachine<C>>,
    outcomes: Arc<Outcomes<C::Reply>>,
    digests: Arc<Digests>,
    applied: Applied,
    applied_index: watch::Sender<Option<u64>>,
}

impl<C: Command> Applier<C> {
    pub fn open(
        store: Arc<Store>,
        machine: Arc<dyn StateMachine<C>>,
        outcomes: Arc<Outcomes<C::Reply>>,
        digests: Arc<Digests>,
    ) -> io::Result<Self> {
        let applied: Applied = store.applied()?.unwrap_or_default();
        let applied_index = watch::Sender::new(applied.last.map(|id| id.index));
        Ok(Self { store, machine, outcomes, digests, applied, applied_index })
    }

    pub fn applied_index(&self) -> watch::Receiver<Option<u64>> {
        self.applied_index.subscribe()
    }

    pub fn last_applied(&self) -> Option<LogId> {
        self.applied.last.map(Into::into)
    }

    /// Updates the state machine, then wakes waiting readers, then waiting writers.
    fn apply_batch(&mut self, entries: Vec<EntryResponder<Types<C>>>) -> io::Result<()> {
        let Some(last) = entries.last().map(|(entry, _)| entry.log_id) else { return Ok(()) };
        let batch = entries.iter().map(|(entry, _)| entry);
        let replies = apply_to(&self.store, &*self.machine, &mut self.applied, batch)?;
        if entries.last().is_some_and(|(entry, _)| is_verify(entry)) {
            self.digests.begin(last.index, Export::new(&self.store)?);
        }
        // Never backwards, although a rebuild applies entries a second time.
        self.applied_index.send_modify(|index| *index = Some(last.index).max(*index));
        self.outcomes.applied(replies, last.leader_id);
        entries.into_iter().filter_map(|(_, responder)| responder).for_each(|to| to.send(()));
        Ok(())
    }

    /// Replaces the state with `staged`, and applies again the entries that this node had applied
    /// beyond it. Returns `false` and does nothing if those entries are not all in the log.
    pub async fn rebuild(&mut self, staged: Box<StagedSnapshot>) -> io::Result<bool> {
        let copied = Applied::last_of(staged.applied()?);
        let (Some(copied), Some(own)) = (copied, self.applied.last) else { return Ok(false) };
        let missing = copied.index + 1..own.index + 1;
        let (store, mut entries) = (self.store.clone(), Vec::new());
        let entries = on_disk(move || {
            log_store::scan(&store, missing, |entry| {
                entries.push(entry);
                ControlFlow::Continue(())
            })
            .map(|()| entries)
        })
        .await?;
        let reached = entries.last().map_or(copied, |entry| entry.log_id);
        if reached != own.into() || copied.index + entries.len() as u64 != own.index {
            return Ok(false);
        }

        self.switch_to(SnapshotData::Received(staged)).await?;
        self.apply(stream::iter(entries.into_iter().map(|entry| Ok((entry, None))))).await?;
        // A purge may have relied on how far the former state was flushed.
        let store = self.store.clone();
        on_disk(move || store.flush()).await.map(|()| true)
    }

    async fn switch_to(&mut self, data: SnapshotData) -> io::Result<()> {
        let (store, machine) = (self.store.clone(), self.machine.clone());
        self.applied = on_disk(move || {
            let staged = match data {
                SnapshotData::Received(staged) => *staged,
                SnapshotData::Local(export) => export.copy_to(store.clone())?,
            };
            staged.install()?;
            machine.reload()?;
            Ok(store.applied()?.unwrap_or_default())
        })
        .await?;
        Ok(())
    }
}

/// Applies `entries` in one transaction, and returns each proposal's id, log index and reply.
pub fn apply_to<'e, C: Command>(
    store: &Store,
    machine: &dyn StateMachine<C>,
    applied: &mut Applied,
    entries: impl IntoIterator<Item = &'e Entry<C>>,
) -> io::Result<Vec<(ProposalId, u64, C::Reply)>> {
    let (mut commands, mut ids) = (Vec::new(), Vec::new());
    for entry in entries {
        applied.last = Some(entry.log_id.into());
        match &entry.payload {
            EntryPayload::Blank => {}
            EntryPayload::Normal(proposal) => {
                commands.push((entry.log_id.index, &proposal.command));
                ids.push((proposal.id, entry.log_id.index));
            }
            EntryPayload::Membership(membership) => {
                applied.membership = Some((entry.log_id.into(), membership.into()));
            }
        }
    }
    let bytes = commands.iter().map(|(_, command)| command.weight() + COMMAND_OVERHEAD).sum();
    let replies = machine.apply(&commands, Transaction::begin(store, applied, bytes)?)?;
    Ok(ids.into_iter().zip(replies).map(|((id, index), reply)| (id, index, reply)).collect())
}

fn is_verify<C: Command>(entry: &Entry<C>) -> bool {
    matches!(&entry.payload, EntryPayload::Normal(proposal) if proposal.command.is_verify())
}

impl<C: Command> RaftStateMachine<Types<C>> for Applier<C> {
    type SnapshotData = SnapshotData;
    type SnapshotBuilder = SnapshotBuilder;

    async fn applied_state(&mut self) -> io::Result<(Option<LogId>, StoredMembership)> {
        let meta = SnapshotMeta::try_from(self.applied.clone())?;
        Ok((meta.last_log_id, meta.last_membership))
    }

    async fn apply<S>(&mut self, mut committed: S) -> io::Result<()>
    where
        S: Stream<Item = io::Result<EntryResponder<Types<C>>>> + Unpin + Send,
    {
        loop {
            let (mut entries, mut bytes, mut is_closed) = (Vec::new(), 0, false);
            while !is_closed && let Some(entry) = committed.try_next().await? {
                bytes += weight(&entry.0);
                // The state is hashed exactly as of a `Verify`, so nothing follows one in a batch.
                is_closed = bytes >= limits::BATCH_BYTES || is_verify(&entry.0);
                entries.push(entry);
            }
            sized(bytes, || self.apply_batch(entries))?;
            if !is_closed {
                return Ok(());
            }
        }
    }

    async fn get_snapshot_builder(&mut self) -> SnapshotBuilder {
        SnapshotBuilder(self.store.clone())
    }

    async fn get_current_snapshot(&mut self) -> io::Result<Option<Snapshot>> {
        let snapshot = RaftSnapshotBuilder::<Types<C>>::build_snapshot(&mut SnapshotBuilder(
            self.store.clone(),
        ))
        .await?;
        Ok(snapshot.meta.last_log_id.is_some().then_some(snapshot))
    }

    async fn install_snapshot(&mut self, _: &SnapshotMeta, data: SnapshotData) -> io::Result<()> {
        self.switch_to(data).await?;
        if let Some(last) = self.last_applied() {
            self.applied_index.send_replace(Some(last.index));
            self.outcomes.skipped_to(last.leader_id);
            tracing::info!(index = last.index, "caught up from a snapshot");
        }
        Ok(())
    }
}

/// Takes no copy and waits for no disk. `compaction` flushes the state before it purges the log.
pub struct SnapshotBuilder(Arc<Store>);

impl<C: Command> RaftSnapshotBuilder<Types<C>> for SnapshotBuilder {
    type SnapshotData = SnapshotData;

    async fn build_snapshot(&mut self) -> io::Result<Snapshot> {
        let export = Export::new(&self.0)?;
        let meta = export.applied::<Applied>()?.unwrap_or_default().try_into()?;
        Ok(Snapshot { meta, snapshot: SnapshotData::Local(export.into()) })
    }
}
