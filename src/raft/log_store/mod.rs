//! The Raft log and vote, in the store.
//!
//! An append is readable when it returns and durable when the [`Syncer`] says so. Its entries also
//! go to an in-memory [`Tail`], which is where replication and apply nearly always find them.

mod ledger;
mod syncer;
mod tail;
#[cfg(test)]
mod tests;

use std::fmt::Debug;
use std::io;
use std::ops::{Bound, ControlFlow, Range, RangeBounds};
use std::sync::Arc;

use derive_where::derive_where;
use futures::{Stream, TryStreamExt, stream};
use openraft::storage::{IOFlushed, RaftLogStorage};
use openraft::type_config::TypeConfigExt;
use openraft::{LogIdOptionExt, LogState, RaftLogReader};
use parking_lot::RwLock;
use tokio::sync::watch;

use self::ledger::Ledger;
use self::syncer::Syncer;
use self::tail::Tail;
use super::machine::Command;
use super::records;
use super::types::{Entry, LogId, Types, Vote, weight};
use crate::model::limits;
use crate::runtime::{on_disk, sized};
use crate::store::{Note, Store, log};

pub struct LogStore<C: Command> {
    reader: LogReader<C>,
    syncer: Syncer<C>,
    ledger: Ledger,
}

#[derive_where(Clone)]
pub struct LogReader<C: Command> {
    store: Arc<Store>,
    tail: Arc<RwLock<Tail<C>>>,
}

impl<C: Command> LogStore<C> {
    pub fn open(store: Arc<Store>, bytes_kept: u64) -> io::Result<Self> {
        let mut ledger = Ledger::new(bytes_kept);
        scan::<C>(&store, 0..u64::MAX, |entry| {
            ledger.add(entry.log_id.index, weight(&entry));
            ControlFlow::Continue(())
        })?;
        let syncer = Syncer::start(store.clone())?;
        Ok(Self { reader: LogReader { store, tail: Arc::default() }, syncer, ledger })
    }

    /// The index up to which the log has outgrown its budget.
    pub fn purgeable(&self) -> watch::Receiver<u64> {
        self.ledger.purgeable()
    }

    pub fn turnovers(&self) -> watch::Receiver<()> {
        self.ledger.turnovers()
    }
}

impl<C: Command> RaftLogStorage<Types<C>> for LogStore<C> {
    type LogReader = LogReader<C>;

    async fn get_log_state(&mut self) -> io::Result<LogState<Types<C>>> {
        let store = &self.reader.store;
        let purged = store.note::<records::LogId>(Note::LastPurged)?;
        let last = log::last::<records::Entry<C>>(store)?.map(|entry| entry.id).or(purged);
        Ok(LogState {
            last_purged_log_id: purged.map(Into::into),
            last_log_id: last.map(Into::into),
        })
    }

    async fn get_log_reader(&mut self) -> LogReader<C> {
        self.reader.clone()
    }

    async fn save_vote(&mut self, vote: &Vote) -> io::Result<()> {
        self.reader.store.set_note(Note::Vote, &records::Vote::from(*vote))?;
        let (synced, done) = Types::<C>::oneshot();
        self.syncer.sync(IOFlushed::signal(synced))?;
        done.await.map_err(io::Error::other)?
    }

    async fn append<I>(&mut self, entries: I, callback: IOFlushed<Types<C>>) -> io::Result<()>
    where
        I: IntoIterator<Item = Entry<C>> + Send,
    {
        let entries: Vec<_> = entries.into_iter().collect();
        let records = entries.iter().map(|entry| (entry.log_id.index, records::Entry::from(entry)));
        sized(entries.iter().map(weight).sum(), || log::append(&self.reader.store, records))?;
        self.syncer.sync(callback)?;

        let mut tail = self.reader.tail.write();
        for entry in entries {
            self.ledger.add(entry.log_id.index, weight(&entry));
            tail.push(entry);
        }
        Ok(())
    }

    async fn truncate_after(&mut self, last_kept: Option<LogId>) -> io::Result<()> {
        let first_gone = last_kept.next_index();
        self.reader.tail.write().retain(..first_gone);
        self.ledger.truncate(first_gone);
        log::truncate(&self.reader.store, first_gone)
    }

    async fn purge(&mut self, last_gone: LogId) -> io::Result<()> {
        self.reader.tail.write().retain(last_gone.index + 1..);
        log::purge(&self.reader.store, last_gone.index, &records::LogId::from(last_gone))
    }
}

impl<C: Command> LogReader<C> {
    /// The entries of `range`, up to the one that takes their weight to `bytes_max`.
    async fn read(&self, range: Range<u64>, bytes_max: usize) -> io::Result<Vec<Entry<C>>> {
        let mut bytes = 0;
        let mut is_full = move |entry: &Entry<C>| {
            bytes += weight(entry);
            bytes >= bytes_max
        };
        if let Some(entries) = self.tail.read().read(range.clone(), &mut is_full) {
            return Ok(entries);
        }
        let store = self.store.clone();
        on_disk(move || {
            let mut entries = Vec::new();
            scan(&store, range, |entry| {
                let full = is_full(&entry);
                entries.push(entry);
                if full { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
            Ok(entries)
        })
        .await
    }
}

impl<C: Command> RaftLogReader<Types<C>> for LogReader<C> {
    async fn try_get_log_entries<R>(&mut self, range: R) -> io::Result<Vec<Entry<C>>>
    where
        R: RangeBounds<u64> + Clone + Debug + Send,
    {
        self.read(half_open(&range), usize::MAX).await
    }

    async fn limited_get_log_entries(&mut self, start: u64, end: u64) -> io::Result<Vec<Entry<C>>> {
        self.read(start..end, limits::BATCH_BYTES).await
    }

    /// Batch by batch, so that applying a long backlog does not hold all of it in memory.
    async fn entries_stream<R>(
        &mut self,
        range: R,
    ) -> impl Stream<Item = io::Result<Entry<C>>> + Send
    where
        R: RangeBounds<u64> + Clone + Debug + Send,
    {
        let reader = &*self;
        let batches = stream::try_unfold(half_open(&range), move |range| async move {
            let entries = reader.read(range.clone(), limits::BATCH_BYTES).await?;
            let rest = entries.last().map(|last| last.log_id.index + 1..range.end);
            io::Result::Ok(rest.map(|rest| (stream::iter(entries.into_iter().map(Ok)), rest)))
        });
        batches.try_flatten()
    }

    async fn read_vote(&mut self) -> io::Result<Option<Vote>> {
        Ok(self.store.note::<records::Vote>(Note::Vote)?.map(Into::into))
    }
}

pub fn scan<C: Command>(
    store: &Store,
    range: Range<u64>,
    mut visit: impl FnMut(Entry<C>) -> ControlFlow<()>,
) -> io::Result<()> {
    log::scan(store, range, |record: records::Entry<C>| Ok(visit(record.try_into()?)))
}

fn half_open(range: &impl RangeBounds<u64>) -> Range<u64> {
    let start = match range.start_bound() {
        Bound::Included(start) => *start,
        Bound::Excluded(start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(end) => end.saturating_add(1),
        Bound::Excluded(end) => *end,
        Bound::Unbounded => u64::MAX,
    };
    start..end
}
