//! Both ends of a snapshot's journey.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::RwLock;
use tokio::time::{sleep, timeout};

use super::Peers;
use super::connection::Connection;
use super::messages::Lane;
use crate::model::NodeId;
use crate::raft::state_machine::SnapshotData;
use crate::raft::types::{Snapshot, Vote};
use crate::raft::{Replica, records};
use crate::runtime::on_disk;
use crate::store::{Chunk, Export, Stage};

/// A frozen receiver keeps its connection alive, and would hold up compaction for ever.
const INSTALL_TIME_MAX: Duration = Duration::from_secs(60);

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
    pub async fn wait_for_snapshot_transfers(&self) {
        drop(self.transfers.under_way.write().await);
    }

    /// Returns the receiver's vote, once it has installed the snapshot or seen a later leader.
    pub(super) async fn send_snapshot(
        &self,
        to: NodeId,
        vote: Vote,
        mut export: Box<Export>,
    ) -> io::Result<Vote> {
        let Connection { mut reader, mut writer } = self.dialer.dial(to, Lane::Snapshot).await?;
        let send = async {
            let _under_way = self.transfers.under_way.read().await;
            writer.send(&records::Vote::from(vote)).await?;
            loop {
                let chunk;
                (chunk, export) = on_disk(move || Ok((export.next_chunk()?, export))).await?;
                writer.send(&chunk).await?;
                if let Chunk::End(_) = chunk {
                    return timeout(INSTALL_TIME_MAX, reader.receive::<records::Vote>()).await?;
                }
            }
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
            let store = self.store.clone();
            let mut stage = on_disk(|| Stage::new(store).map(Box::new)).await?;
            while !stage.is_complete() {
                let chunk = connection.reader.receive().await?;
                stage = on_disk(|| stage.add(chunk).map(|()| stage)).await?;
            }
            let meta = stage.applied::<records::Applied>()?.unwrap_or_default().try_into()?;
            let snapshot = Snapshot { meta, snapshot: SnapshotData::Received(stage) };
            self.raft.install_full_snapshot(vote.into(), snapshot).await.map_err(io::Error::other)
        };
        let result = receive.await;
        self.peers.transfers.note(&result, "receive");
        connection.writer.send(&records::Vote::from(result?.vote)).await
    }
}
