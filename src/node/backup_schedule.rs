//! Backups that a node writes by itself. No failure of theirs stops the node: it is logged and counted.

use std::convert::Infallible;
use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Context;
use tokio::time::{Instant, sleep, sleep_until};

use super::assembly::Node;
use super::backup_folder::BackupFolder;
use crate::metrics::BackupMetrics;
use crate::runtime::{in_background, on_disk};
use crate::store::backup;

/// After a failure, unless the interval is shorter.
const RETRY_PAUSE: Duration = Duration::from_mins(1);

pub struct BackupSchedule {
    pub folder: PathBuf,
    pub interval: Duration,
    pub keep: NonZeroUsize,
}

impl BackupSchedule {
    pub async fn run(self, node: Arc<Node>) -> anyhow::Result<Infallible> {
        let metrics = BackupMetrics::register(self.interval)?;
        let folder = BackupFolder { path: self.folder, node: node.replica.core.identity.node };
        let listed = folder.clone();
        // A folder that cannot be read fails the first backup, which then says why.
        if let Ok(Some(taken_at)) = on_disk(move || listed.newest()).await {
            metrics.last_success.set(unix_seconds(taken_at));
            // A time in the future puts nothing off.
            let age = taken_at.elapsed().unwrap_or(self.interval);
            sleep(self.interval.saturating_sub(age)).await;
        }
        // Waiting for the other nodes to start is no failure.
        node.context.raft.condition().subscribe().wait_for(|it| it.is_serving()).await.ok();

        let mut was_failing = false;
        loop {
            let (start, mut pause) = (Instant::now(), self.interval.min(RETRY_PAUSE));
            let result = match take(&node, folder.clone()).await {
                // Only now do old backups go, so failures never cost one.
                Ok(taken_at) => {
                    metrics.last_success.set(unix_seconds(taken_at));
                    pause = self.interval;
                    let (folder, keep) = (folder.clone(), self.keep);
                    let pruned = on_disk(move || folder.keep_newest(keep)).await;
                    pruned.context("cannot delete an old backup")
                }
                Err(error) => Err(error),
            };
            if node.context.stopping.is_cancelled() {
                return std::future::pending().await;
            }
            match &result {
                Err(error) if !was_failing => {
                    let error = format!("{error:#}");
                    tracing::warn!(folder = ?folder.path, %error, "scheduled backups fail");
                }
                Ok(()) if was_failing => tracing::info!("scheduled backups work again"),
                _ => {}
            }
            was_failing = result.is_err();
            metrics.failures.inc_by(was_failing.into());
            sleep_until(start + pause).await;
        }
    }
}

/// Returns the time as of which the backup has every committed change.
async fn take(node: &Node, folder: BackupFolder) -> anyhow::Result<SystemTime> {
    let taken_at = SystemTime::now();
    // Or a node that is cut off would replace its backups with copies of one old state.
    node.context.raft.catch_up().await?;
    let cluster = node.replica.core.identity.cluster().context("this node is in no cluster")?;
    let mut writer = backup::Writer::new(&node.context.store)?;
    let stopping = node.context.stopping.clone();
    let next_piece = move || match stopping.is_cancelled() {
        true => Err(io::Error::other("this node is stopping")),
        false => writer.next_piece(),
    };
    in_background(move || folder.add(cluster, taken_at, next_piece)).await?;
    Ok(taken_at)
}

fn unix_seconds(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs() as i64
}
