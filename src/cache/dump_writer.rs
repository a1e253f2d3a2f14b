//! Keeps the disk cache in step with memory, behind the apply path.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Cache;
use crate::model::ConfigKey;
use crate::runtime::on_disk;

/// Between passes. A file costs more than the publish behind it, so changes are left to pile up.
const PAUSE: Duration = Duration::from_millis(750);

/// More changes than this since the last pass are a flood. While one lasts, a pass writes only a
/// part of what is due, so that the copies do not slow the publishes themselves.
const FLOOD_CHANGES: u64 = 100;
const FLOOD_TIME_PER_1000_DUE: Duration = Duration::from_millis(15);

/// Each pass also verifies this much, which finds the damage that no read runs into.
const SCRUB_FILES_MAX: usize = 100;
const SCRUB_BYTES_MAX: usize = 1 << 20;

struct DumpWriter {
    cache: Arc<Cache>,
    /// What is left of the current round of verifying every file.
    unscrubbed: Vec<ConfigKey>,
    /// Bytes verified beyond the allowance of earlier passes, as a large file causes.
    scrub_debt: usize,
    /// What a pass during a flood has left unwritten. It goes first, so that no file is starved.
    unwritten: Vec<ConfigKey>,
    changes_seen: u64,
    failing: bool,
}

/// Writes and repairs the disk cache for as long as it is polled.
pub async fn keep_files(cache: Arc<Cache>) -> io::Result<Infallible> {
    let mut writer = on_disk(|| {
        let keys = cache.catalog().main_keys();
        cache.disk.reconcile_files(keys);
        Ok(DumpWriter {
            cache,
            unscrubbed: Vec::new(),
            scrub_debt: 0,
            unwritten: Vec::new(),
            changes_seen: 0,
            failing: false,
        })
    })
    .await?;
    loop {
        writer = on_disk(|| {
            writer.scrub();
            writer.write_queued();
            Ok(writer)
        })
        .await?;
        tokio::time::sleep(PAUSE).await;
    }
}

impl DumpWriter {
    fn scrub(&mut self) {
        let Cache { memory, disk, .. } = &*self.cache;
        if self.unscrubbed.is_empty() {
            self.unscrubbed = memory.catalog().main_keys();
        }
        self.scrub_debt = self.scrub_debt.saturating_sub(SCRUB_BYTES_MAX);
        for _ in 0..SCRUB_FILES_MAX {
            if self.scrub_debt >= SCRUB_BYTES_MAX {
                break;
            }
            let Some(key) = self.unscrubbed.pop() else { break };
            let Some(md5) = memory.catalog().main(&key).map(|main| main.md5) else { continue };
            match disk.read(&key, md5) {
                Some(content) => self.scrub_debt += content.len(),
                None => disk.queue([key]),
            }
        }
    }

    fn write_queued(&mut self) {
        let Cache { disk, .. } = &*self.cache;
        let (started, changes) = (Instant::now(), self.cache.changes.load(Relaxed));
        let is_flood = changes - std::mem::replace(&mut self.changes_seen, changes) > FLOOD_CHANGES;
        if !is_flood {
            disk.queue(self.unwritten.drain(..));
        }
        if self.unwritten.is_empty() {
            self.unwritten = disk.take_queued().into_iter().collect();
        }
        if self.unwritten.is_empty() {
            return;
        }
        let flood_time = FLOOD_TIME_PER_1000_DUE * self.unwritten.len().div_ceil(1000) as u32;
        let dump = |key: &ConfigKey| match self.cache.content_to_dump(key)? {
            Some(content) => disk.write(key, &content),
            None => disk.remove(key),
        };
        let mut failure = None;
        while !(is_flood && started.elapsed() > flood_time)
            && let Some(key) = self.unwritten.pop()
        {
            if let Err(error) = dump(&key) {
                disk.queue([key]);
                failure = Some(error);
            }
        }
        match (&failure, self.failing) {
            (Some(error), false) => {
                tracing::warn!(%error, "cannot write the disk cache; reads use the database");
            }
            (None, true) => tracing::info!("the disk cache can be written again"),
            _ => {}
        }
        self.failing = failure.is_some();
    }
}
