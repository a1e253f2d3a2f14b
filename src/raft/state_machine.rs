//! The one road into the state: a committed entry, or a snapshot of many.

use std::io;
use std::sync::Arc;

use futures::{Stream, TryStreamExt};
use openraft::storage::{EntryResponder, RaftStateMachine};
use openraft::{EntryPayload, RaftSnapshotBuilder};
use tokio::sync::watch;

use super::log_store::BATCH_BYTES;
use super::outcomes::Outcomes;
use super::records::Applied;
use super::types::{LogId, Snapshot, SnapshotMeta, StoredMembership, Types, weight};
use crate::cache::Cache;
use crate::runtime::{on_disk, sized};
use crate::store::{Batch, Export, Stage, Store};

pub struct StateMachine {
    store: Arc<Store>,
    cache: Arc<Cache>,
    outcomes: Arc<Outcomes>,
    applied: Applied,
    applied_index: watch::Sender<Option<u64>>,
}

pub enum SnapshotData {
    /// This node's state, to be sent.
    Local(Box<Export>),
    /// Another node's state, whole and verified.
    Received(Box<Stage>),
}

impl StateMachine {
    pub fn open(store: Arc<Store>, cache: Arc<Cache>, outcomes: Arc<Outcomes>) -> io::Result<Self> {
        let applied: Applied = store.applied()?.unwrap_or_default();
        let applied_index = watch::Sender::new(applied.last.map(|id| id.index));
        Ok(Self { store, cache, outcomes, applied, applied_index })
    }

    pub fn applied_index(&self) -> watch::Receiver<Option<u64>> {
        self.applied_index.subscribe()
    }

    /// Store, then cache and listeners, then waiting readers, then waiting writers.
    fn apply_batch(&mut self, entries: Vec<EntryResponder<Types>>) -> io::Result<()> {
        let mut batch = Batch::default();
        let mut replies = Vec::new();
        for (entry, _) in &entries {
            self.applied.last = Some(entry.log_id.into());
            match &entry.payload {
                EntryPayload::Blank => {}
                EntryPayload::Normal(proposal) => {
                    let stored = |key: &_| self.cache.config(key);
                    let reply = batch.apply(entry.log_id.index, &proposal.command, stored);
                    replies.push((proposal.id, reply));
                }
                EntryPayload::Membership(membership) => {
                    self.applied.membership = Some((entry.log_id.into(), membership.into()));
                }
            }
        }
        let Some(last) = entries.last().map(|(entry, _)| entry.log_id) else { return Ok(()) };

        let changes = batch.into_changes();
        self.store.write_state(&changes, &self.applied)?;
        self.cache.dump(&changes);
        self.applied_index.send_replace(Some(last.index));
        self.outcomes.applied(replies, last.leader_id);
        entries.into_iter().filter_map(|(_, responder)| responder).for_each(|to| to.send(()));
        Ok(())
    }
}

impl RaftStateMachine<Types> for StateMachine {
    type SnapshotData = SnapshotData;
    type SnapshotBuilder = SnapshotBuilder;

    async fn applied_state(&mut self) -> io::Result<(Option<LogId>, StoredMembership)> {
        let meta = SnapshotMeta::try_from(self.applied.clone())?;
        Ok((meta.last_log_id, meta.last_membership))
    }

    async fn apply<S>(&mut self, mut committed: S) -> io::Result<()>
    where
        S: Stream<Item = io::Result<EntryResponder<Types>>> + Unpin + Send,
    {
        loop {
            let (mut entries, mut bytes) = (Vec::new(), 0);
            while bytes < BATCH_BYTES
                && let Some(entry) = committed.try_next().await?
            {
                bytes += weight(&entry.0);
                entries.push(entry);
            }
            sized(bytes, || self.apply_batch(entries))?;
            if bytes < BATCH_BYTES {
                return Ok(());
            }
        }
    }

    async fn get_snapshot_builder(&mut self) -> SnapshotBuilder {
        SnapshotBuilder(self.store.clone())
    }

    async fn get_current_snapshot(&mut self) -> io::Result<Option<Snapshot>> {
        let snapshot = self.get_snapshot_builder().await.build_snapshot().await?;
        Ok(snapshot.meta.last_log_id.is_some().then_some(snapshot))
    }

    async fn install_snapshot(&mut self, _: &SnapshotMeta, data: SnapshotData) -> io::Result<()> {
        let (store, cache) = (self.store.clone(), self.cache.clone());
        self.applied = on_disk(move || {
            let stage = match data {
                SnapshotData::Received(stage) => *stage,
                SnapshotData::Local(export) => export.copy_to(store.clone())?,
            };
            stage.install()?;
            cache.reload()?;
            Ok(store.applied()?.unwrap_or_default())
        })
        .await?;

        if let Some(last) = self.applied.last.map(LogId::from) {
            self.applied_index.send_replace(Some(last.index));
            self.outcomes.skipped_to(last.leader_id);
            tracing::info!(index = last.index, "caught up from a snapshot");
        }
        Ok(())
    }
}

/// Takes no copy and waits for no sync. The state shares a write-ahead log with the Raft log, so
/// a purge that follows cannot reach the disk without the state that it relies on.
pub struct SnapshotBuilder(Arc<Store>);

impl RaftSnapshotBuilder<Types> for SnapshotBuilder {
    type SnapshotData = SnapshotData;

    async fn build_snapshot(&mut self) -> io::Result<Snapshot> {
        let export = Export::new(self.0.clone())?;
        let meta = export.applied::<Applied>()?.unwrap_or_default().try_into()?;
        Ok(Snapshot { meta, snapshot: SnapshotData::Local(export.into()) })
    }
}
