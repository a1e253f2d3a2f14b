//! The Raft log and vote, in the store.
//!
//! An append is readable when it returns, and durable when the log's writer says so. Its entries
//! also go to an in-memory [`Tail`], which is where replication and apply nearly always find them.

mod ledger;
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
use openraft::{LogIdOptionExt, LogState, RaftLogReader};
use parking_lot::RwLock;
use tokio::sync::{Semaphore, oneshot, watch};

use self::ledger::Ledger;
use self::tail::Tail;
use super::machine::Command;
use super::records;
use super::types::{Entry, LogId, Types, Vote, weight};
use crate::model::limits;
use crate::runtime::{on_disk, sized};
use crate::store::{Note, Record, Store, codec};

/// How far appends may run ahead of the disk.
const UNWRITTEN_BYTES_MAX: usize = 64 << 20;

pub struct LogStore<C: Command> {
    reader: LogReader<C>,
    unwritten: Arc<Semaphore>,
    ledger: Ledger,
    /// The last commit, until an append has taken it along.
    committed: Option<records::LogId>,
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
        let unwritten = Semaphore::new(UNWRITTEN_BYTES_MAX).into();
        Ok(Self {
            reader: LogReader { store, tail: Arc::default() },
            unwritten,
            ledger,
            committed: None,
        })
    }

    async fn write(&self, record: Record) -> io::Result<()> {
        let (sender, result) = oneshot::channel();
        self.reader.store.log.submit(vec![record], |result| _ = sender.send(result));
        result.await.map_err(io::Error::other)?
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
        let last = id_at_or_before::<C>(store, u64::MAX)?;
        let purged = last_purged(store)?;
        Ok(LogState { last_purged_log_id: purged, last_log_id: last.or(purged) })
    }

    async fn get_log_reader(&mut self) -> LogReader<C> {
        self.reader.clone()
    }

    async fn save_vote(&mut self, vote: &Vote) -> io::Result<()> {
        self.write(Note::Vote.set(&records::Vote::from(*vote))).await
    }

    /// Read by [`replay`](super::replay()), which comes before openraft starts.
    async fn save_committed(&mut self, committed: Option<LogId>) -> io::Result<()> {
        self.committed = committed.map(Into::into);
        self.committed.map_or(Ok(()), |id| self.reader.store.log.set_committed(&id))
    }

    async fn append<I>(&mut self, entries: I, callback: IOFlushed<Types<C>>) -> io::Result<()>
    where
        I: IntoIterator<Item = Entry<C>> + Send,
    {
        let entries: Vec<_> = entries.into_iter().collect();
        let bytes: usize = entries.iter().map(weight).sum();
        let room = self.unwritten.clone().acquire_many_owned(bytes.min(UNWRITTEN_BYTES_MAX) as u32);
        let room = room.await.map_err(io::Error::other)?;
        let mut records = Vec::from_iter(sized(bytes, || append_record(&entries)));
        records.extend(self.committed.take().map(|id| Note::Committed.set(&id)));
        self.reader.store.log.submit(records, move |result| {
            drop(room);
            callback.io_completed(result);
        });

        let mut tail = self.reader.tail.write();
        for entry in entries {
            self.ledger.add(entry.log_id.index, weight(&entry));
            tail.push(entry);
        }
        Ok(())
    }

    async fn truncate_after(&mut self, last_kept: Option<LogId>) -> io::Result<()> {
        let first_gone = last_kept.next_index();
        tracing::debug!(from = first_gone, "dropping entries that the leader does not have");
        self.reader.tail.write().retain(..first_gone);
        self.ledger.truncate(first_gone);
        // Waited for, or the state could reach the disk with entries that the log contradicts.
        self.write(Record::Truncate(first_gone)).await
    }

    async fn purge(&mut self, last_gone: LogId) -> io::Result<()> {
        self.reader.tail.write().retain(last_gone.index + 1..);
        // If this fails, so does the next append.
        self.reader.store.log.submit(purge_records(last_gone), drop);
        Ok(())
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
    store.scan_log(range, |record: records::Entry<C>| Ok(visit(record.try_into()?)))
}

/// Of the entry at `index`, or of the last one if the log ends before that.
pub fn id_at_or_before<C: Command>(store: &Store, index: u64) -> io::Result<Option<LogId>> {
    let Some(span) = store.log.span()? else { return Ok(None) };
    let (index, mut id) = (index.min(span.end - 1), None);
    scan::<C>(store, index..index + 1, |entry| {
        id = Some(entry.log_id);
        ControlFlow::Break(())
    })?;
    Ok(id)
}

pub fn last_purged(store: &Store) -> io::Result<Option<LogId>> {
    Ok(store.note::<records::LogId>(Note::LastPurged)?.map(Into::into))
}

pub fn append_record<C: Command>(entries: &[Entry<C>]) -> Option<Record> {
    let encode = |entry| codec::encode(&records::Entry::from(entry)).into();
    let first = entries.first()?.log_id.index;
    Some(Record::Entries { first, entries: entries.iter().map(encode).collect() })
}

pub fn purge_records(last_gone: LogId) -> Vec<Record> {
    vec![Record::Purge(last_gone.index), Note::LastPurged.set(&records::LogId::from(last_gone))]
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
