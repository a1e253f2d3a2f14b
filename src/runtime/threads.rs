//! Work that must not hold up the runtime's workers.

use std::sync::mpsc;
use std::{io, iter, panic, thread};

pub use tokio::task::block_in_place;

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, Into::into)
}

/// Runs `work`, which takes a while, on a thread that is meant for that.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    Ok(tokio::task::spawn_blocking(work).await?)
}

/// Runs `work`, which waits for the disk, on a thread that is meant for waiting.
pub async fn on_disk<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    blocking(work).await?
}

/// Runs `work`, which keeps a core busy for long, so that it gives way to requests.
pub async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let niced = || {
        // Nice 10 gets about a tenth of a contended core. Only Linux sets it per thread.
        #[cfg(target_os = "linux")]
        rustix::process::nice(10).ok();
        work()
    };
    // On a thread of its own, since one of the pool could not get its priority back.
    on_disk(|| {
        let thread = thread::Builder::new().name("background".into()).spawn(niced)?;
        thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
    .await
}

/// Starts a thread that no answer of the node depends on.
pub fn detach(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new().name(name.into()).spawn(work).map(drop)
}

/// A thread that does requests in order. Dropping it waits for those that were sent.
pub struct Worker<T> {
    /// Before the thread, so that it is told to end before it is waited for.
    requests: mpsc::Sender<T>,
    _thread: Joined,
}

struct Joined(Option<thread::JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        self.0.take().map(thread::JoinHandle::join);
    }
}

impl<T: Send + 'static> Worker<T> {
    /// Each call of `work` takes one or more of the requests that wait.
    pub fn start(
        name: &str,
        mut work: impl FnMut(&mut dyn Iterator<Item = T>) + Send + 'static,
    ) -> io::Result<Self> {
        let (requests, queue) = mpsc::channel();
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            for first in &queue {
                work(&mut iter::once(first).chain(queue.try_iter()));
            }
        })?;
        Ok(Self { requests, _thread: Joined(Some(thread)) })
    }

    pub fn send(&self, request: T) -> Result<(), mpsc::SendError<T>> {
        self.requests.send(request)
    }

    /// Blocks until a request that was sent has given its `answer`.
    pub fn wait_for<A>(&self, answer: &mpsc::Receiver<A>) -> io::Result<A> {
        answer.recv().map_err(io::Error::other)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_background_work_has_a_lower_priority() {
        let niceness = || Ok(rustix::process::getpriority_process(None)?);
        let usual = niceness().unwrap();
        assert_eq!(in_background(niceness).await.unwrap(), (usual + 10).min(19));
        assert_eq!([niceness().unwrap(), on_disk(niceness).await.unwrap()], [usual; 2]);
    }
}
