//! Both ends of a snapshot's journey.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::{RwLock, RwLockReadGuard};
use tokio::time::{sleep, timeout};

use super::Peers;
use super::connection::{Connection, Reader, Writer};
use super::messages::Lane;
use crate::model::NodeId;
use crate::raft::state_machine::SnapshotData;
use crate::raft::types::{Snapshot, Vote};
use crate::raft::{Replica, records};
use crate::runtime::on_disk;
use crate::store::{Chunk, Export, Note, Stage, Store};

/// A frozen peer keeps its connection alive, and would hold up compaction for ever.
const SILENCE_MAX: Duration = Duration::from_secs(60);

/// After a transfer has failed midway. Each try reads the whole state.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Transfers {
    /// Held for reading while a snapshot is being sent.
    under_way: RwLock<()>,
    failing: AtomicBool,
}

impl Transfers {
    /// Logs the first of a run of failures.
    fn note<T>(&self, result: &io::Result<T>, doing: &str) {
        let was_failing = self.failing.swap(result.is_err(), Relaxed);
        if let (Err(error), false) = (result, was_failing) {
            tracing::warn!(%error, "cannot {doing} a snapshot; it will be tried again");
        }
    }
}

impl Peers {
    /// Whoever gets a snapshot will need the entries that follow it.
    pub async fn hold_compaction(&self) -> RwLockReadGuard<'_, ()> {
        self.transfers.under_way.read().await
    }

    pub async fn wait_for_snapshot_transfers(&self) {
        drop(self.transfers.under_way.write().await);
    }

    /// Returns the receiver's vote, once it has installed the snapshot or seen a later leader.
    pub(super) async fn send_snapshot(
        &self,
        to: NodeId,
        vote: Vote,
        export: Box<Export>,
    ) -> io::Result<Vote> {
        let Connection { mut reader, mut writer } = self.dialer.dial(to, Lane::Snapshot).await?;
        let send = async {
            refuse_if_diverged(export.store())?;
            let _no_compaction = self.hold_compaction().await;
            writer.send(&records::Vote::from(vote)).await?;
            send_state(&mut writer, export).await?;
            timeout(SILENCE_MAX, reader.receive::<records::Vote>()).await?
        };
        let result = send.await;
        self.transfers.note(&result, "send");
        if result.is_err() {
            sleep(RETRY_PAUSE).await;
        }
        result.map(Into::into)
    }
}

impl Replica {
    pub(super) async fn receive_snapshot(&self, mut connection: Connection) -> io::Result<()> {
        let receive = async {
            let vote: records::Vote = connection.reader.receive().await?;
            tracing::debug!("receiving a snapshot");
            let stage = receive_state(&mut connection.reader, self.store.clone()).await?;
            let meta = stage.applied::<records::Applied>()?.unwrap_or_default().try_into()?;
            let snapshot = Snapshot { meta, snapshot: SnapshotData::Received(stage) };
            self.raft.install_full_snapshot(vote.into(), snapshot).await.map_err(io::Error::other)
        };
        let result = receive.await;
        self.peers.transfers.note(&result, "receive");
        connection.writer.send(&records::Vote::from(result?.vote)).await
    }

    /// Copies the state of another member, which stays out of use until it is installed.
    pub(in crate::raft) async fn fetch_state(&self, from: NodeId) -> io::Result<Box<Stage>> {
        let mut connection = self.peers.dialer.dial(from, Lane::Fetch).await?;
        receive_state(&mut connection.reader, self.store.clone()).await
    }

    pub(super) async fn lend_state(&self, mut connection: Connection) -> io::Result<()> {
        refuse_if_diverged(&self.store)?;
        send_state(&mut connection.writer, Export::new(&self.store)?.into()).await
    }
}

/// A state that is known to be wrong must not spread.
fn refuse_if_diverged(store: &Store) -> io::Result<()> {
    match store.note(Note::Diverged)? {
        Some(true) => Err(io::Error::other("this replica differs from the majority")),
        _ => Ok(()),
    }
}

async fn send_state(writer: &mut Writer, mut export: Box<Export>) -> io::Result<()> {
    loop {
        let chunk;
        (chunk, export) = on_disk(move || Ok((export.next_chunk()?, export))).await?;
        writer.send(&chunk).await?;
        if let Chunk::End(_) = chunk {
            return Ok(());
        }
    }
}

async fn receive_state(reader: &mut Reader, store: Arc<Store>) -> io::Result<Box<Stage>> {
    let mut stage = on_disk(|| Stage::new(store).map(Box::new)).await?;
    while !stage.is_complete() {
        let chunk = timeout(SILENCE_MAX, reader.receive()).await??;
        stage = on_disk(|| stage.add(chunk).map(|()| stage)).await?;
    }
    Ok(stage)
}
