//! Sending and receiving snapshots.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::{RwLock, RwLockReadGuard};
use tokio::time::{sleep, timeout};

use super::integrity::doubt::Doubt;
use super::records;
use super::types::Vote;
use crate::cluster::{Connection, Lane, Peers, Reader, Writer};
use crate::model::NodeId;
use crate::runtime::on_disk;
use crate::store::{Chunk, Export, StagedSnapshot, Store};

/// A frozen peer keeps its connection alive, and would hold up compaction for ever.
const SILENCE_MAX: Duration = Duration::from_secs(60);

/// The pause after a transfer has failed midway, since each try reads the whole state.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Transfers {
    /// Held for reading while a snapshot is being sent.
    under_way: RwLock<()>,
    failing: AtomicBool,
}

impl Transfers {
    /// Holds off log compaction, since the receiver of a snapshot needs the entries that follow it.
    pub async fn hold_compaction(&self) -> RwLockReadGuard<'_, ()> {
        self.under_way.read().await
    }

    pub async fn wait_for_snapshot_transfers(&self) {
        drop(self.under_way.write().await);
    }

    /// Returns the receiver's vote, once it has installed the snapshot or seen a later leader.
    pub async fn send(
        &self,
        peers: &Peers,
        to: NodeId,
        vote: Vote,
        export: Box<Export>,
    ) -> io::Result<Vote> {
        let Connection { mut reader, mut writer } = peers.dialer.dial(to, Lane::Snapshot).await?;
        let send = async {
            refuse_if(Doubt::stored(export.store())?)?;
            let _no_compaction = self.hold_compaction().await;
            writer.send(&records::Vote::from(vote)).await?;
            send_state(&mut writer, export).await?;
            timeout(SILENCE_MAX, reader.receive::<records::Vote>()).await?
        };
        let result = send.await;
        self.note(&result, "send");
        if result.is_err() {
            sleep(RETRY_PAUSE).await;
        }
        result.map(Into::into)
    }

    /// Logs the first of a run of failures.
    pub fn note<T>(&self, result: &io::Result<T>, doing: &str) {
        let was_failing = self.failing.swap(result.is_err(), Relaxed);
        if let (Err(error), false) = (result, was_failing) {
            tracing::warn!(%error, "cannot {doing} a snapshot; it will be tried again");
        }
    }
}

/// A state that may be wrong must not spread.
pub fn refuse_if(doubt: Option<Doubt>) -> io::Result<()> {
    doubt.map_or(Ok(()), |doubt| Err(io::Error::other(doubt)))
}

pub async fn send_state(writer: &mut Writer, mut export: Box<Export>) -> io::Result<()> {
    loop {
        let chunk;
        (chunk, export) = on_disk(move || Ok((export.next_chunk()?, export))).await?;
        writer.send(&chunk).await?;
        if let Chunk::End(_) = chunk {
            return Ok(());
        }
    }
}

pub async fn receive_state(
    reader: &mut Reader,
    store: Arc<Store>,
) -> io::Result<Box<StagedSnapshot>> {
    let mut staged = on_disk(|| StagedSnapshot::new(store).map(Box::new)).await?;
    while !staged.is_complete() {
        let chunk = timeout(SILENCE_MAX, reader.receive()).await??;
        staged = on_disk(|| staged.add(chunk).map(|()| staged)).await?;
    }
    Ok(staged)
}
