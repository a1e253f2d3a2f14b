//! Group commit: appends that arrive during one sync share the next.

use std::sync::{Arc, mpsc};
use std::{io, thread};

use openraft::storage::IOFlushed;

use crate::metrics::METRICS;
use crate::raft::machine::Command;
use crate::raft::types::Types;
use crate::store::Store;

pub struct Syncer<C: Command> {
    /// First, so that the thread is told to end before it is waited for.
    requests: mpsc::Sender<IOFlushed<Types<C>>>,
    _thread: Joined,
}

/// A thread that was still closing the database when the process exits would abort it.
struct Joined(Option<thread::JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        self.0.take().map(thread::JoinHandle::join);
    }
}

impl<C: Command> Syncer<C> {
    pub fn start(store: Arc<Store>) -> io::Result<Self> {
        let (sender, requests) = mpsc::channel::<IOFlushed<Types<C>>>();
        let thread = thread::Builder::new().name("log-sync".into()).spawn(move || {
            while let Ok(first) = requests.recv() {
                // Gathered before the sync starts, so that it covers the writes of them all.
                let group: Vec<_> = [first].into_iter().chain(requests.try_iter()).collect();
                let result = METRICS.log_sync.observe_closure_duration(|| store.sync());
                let result = result.map_err(|error| error.to_string());
                for callback in group {
                    callback.io_completed(result.clone().map_err(io::Error::other));
                }
                // A later sync might succeed without the data that this one lost.
                if result.is_err() {
                    return;
                }
            }
        })?;
        Ok(Self { requests: sender, _thread: Joined(Some(thread)) })
    }

    /// Completes `callback` once everything written to the store so far is on the disk.
    pub fn sync(&self, callback: IOFlushed<Types<C>>) -> io::Result<()> {
        self.requests
            .send(callback)
            .map_err(|_| io::Error::other("an earlier sync of the log failed"))
    }
}
