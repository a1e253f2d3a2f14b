//! The simulation's stand-ins: a thread is a task that first lets some time pass, and a socket is
//! turmoil's. `tests/simulation` plays the rest of the kernel, such as the timeouts of sockets.

use std::cell::Cell;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
pub use turmoil_net::shim::tokio::net::{TcpListener, TcpStream};
use turmoil_net::{NetstatState, netstat};

thread_local! {
    /// The most milliseconds that the disk of the node that is running takes for anything.
    pub static DISK_MILLIS_MAX: Cell<u64> = const { Cell::new(0) };
}

pub fn cores() -> usize {
    2
}

pub fn block_in_place<T>(work: impl FnOnce() -> T) -> T {
    work()
}

async fn take_up_to(millis: u64) {
    match rand::random_range(0..=millis) {
        0 => tokio::task::yield_now().await,
        millis => tokio::time::sleep(Duration::from_millis(millis)).await,
    }
}

/// As on a thread, the work is done even if its caller has gone, and some time before it is told.
async fn within<T: Send + 'static>(
    millis: u64,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    let result = tokio::spawn(take_up_to(millis / 2).map(|()| work())).await;
    take_up_to(millis / 2).await;
    Ok(result?)
}

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    within(2, work).await
}

pub async fn on_disk<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    within(DISK_MILLIS_MAX.get(), work).await?
}

pub use self::on_disk as in_background;

/// Since nothing depends on it, it is left out.
pub fn detach(_name: &str, _work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    Ok(())
}

/// Dropping it is a crash: the requests that wait are lost.
pub struct Worker<T> {
    requests: mpsc::Sender<T>,
    work_off: Arc<Mutex<dyn FnMut() + Send>>,
}

impl<T: Send + 'static> Worker<T> {
    pub fn start(
        _name: &str,
        mut work: impl FnMut(&mut dyn Iterator<Item = T>) + Send + 'static,
    ) -> io::Result<Self> {
        let (requests, queue) = mpsc::channel();
        let work_off = move || {
            for first in queue.try_iter() {
                work(&mut std::iter::once(first).chain(queue.try_iter()));
            }
        };
        Ok(Self { requests, work_off: Arc::new(Mutex::new(work_off)) })
    }

    pub fn send(&self, request: T) -> Result<(), mpsc::SendError<T>> {
        let work_off = Arc::downgrade(&self.work_off);
        tokio::spawn(async move {
            take_up_to(DISK_MILLIS_MAX.get()).await;
            work_off.upgrade().inspect(|work_off| work_off.lock()());
        });
        self.requests.send(request)
    }

    pub fn wait_for<A>(&self, answer: &mpsc::Receiver<A>) -> io::Result<A> {
        self.work_off.lock()();
        answer.try_recv().map_err(io::Error::other)
    }
}

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    TcpListener::bind(address).now_or_never().expect("binding waits for nothing")
}

pub fn close_when_silent(_: &TcpStream, _: Duration) -> io::Result<()> {
    Ok(())
}

pub fn limit_unsent(_: &TcpStream, _bytes: u32, _: Duration) {}

pub fn open_check(socket: &TcpStream) -> impl Fn() -> bool + Send + Sync + use<> {
    let (local, peer) = (socket.local_addr().ok(), socket.peer_addr().ok());
    move || {
        let sockets = local.into_iter().flat_map(|local| netstat(local.ip()).entries);
        let mut own = sockets.filter(|it| (Some(it.local), it.peer) == (local, peer));
        own.any(|it| it.state == Some(NetstatState::Established))
    }
}
