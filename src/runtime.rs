//! Small helpers for living on the async runtime, shared by every room that does I/O.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};

/// Work on fewer bytes than this ends in about a millisecond, sooner than a thread hand-off pays.
const INLINE_BYTES_MAX: usize = 256 << 10;

/// Every client of a dead node arrives here at once. The kernel may cap this lower.
const BACKLOG: u32 = 8192;

/// Runs `work`, whose cost grows with `bytes`, without letting a large one delay heartbeats.
pub fn sized<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if bytes <= INLINE_BYTES_MAX { work() } else { tokio::task::block_in_place(work) }
}

/// Runs `work`, which waits for the disk, on a thread that is meant for waiting.
pub async fn on_disk<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// The next connection. Running out of file descriptors passes, so it is waited out.
pub async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    let mut warned = false;
    loop {
        match listener.accept().await {
            Ok(connection) => return connection,
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                if !std::mem::replace(&mut warned, true) {
                    tracing::warn!(%error, "cannot accept connections; check `ulimit -n`");
                }
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

#[expect(deprecated, reason = "the post-quantum provider would add a second large C build")]
pub fn crypto() -> Arc<CryptoProvider> {
    ring::default_provider().into()
}
