//! Purges the log as far as its ledger allows.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use openraft::LogIdOptionExt;
use openraft::async_runtime::WatchReceiver;
use tokio::sync::watch;

use super::core::{Core, RETRY_PAUSE};
use super::machine::Command;
use super::records::Applied;
use super::snapshots::Transfers;
use crate::runtime::on_disk;
use crate::store::Store;

pub async fn compact_log<C: Command>(
    core: Arc<Core<C>>,
    transfers: Arc<Transfers>,
    mut purgeable: watch::Receiver<u64>,
) -> anyhow::Result<Infallible> {
    let snapshot_end = || core.raft.metrics().borrow_watched().snapshot.index();
    loop {
        purgeable.changed().await?;
        let index = *purgeable.borrow_and_update();
        core.wait_until_applied(index).await;
        transfers.wait_for_snapshot_transfers().await;

        // openraft purges only what a snapshot covers. Ours cost nothing to take.
        while snapshot_end() < Some(index) {
            core.raft.trigger().snapshot().await?;
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        let store = core.store.clone();
        on_disk(move || flush_up_to(&store, index)).await?;
        core.raft.trigger().purge_log(index).await?;
    }
}

/// After a crash, the state is made up from the log. So an entry stays until its effect is flushed.
fn flush_up_to(store: &Store, index: u64) -> io::Result<()> {
    let flushed = store.flushed::<Applied>()?.and_then(|applied| applied.last);
    if flushed.is_some_and(|last| last.index >= index) { Ok(()) } else { store.flush() }
}
