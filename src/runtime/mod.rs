//! Threads, sockets and cryptography, for every folder that does I/O.
//!
//! The simulation runs whole nodes in one thread. So a node starts its threads and makes its
//! sockets here, where that build has stand-ins for them.

#[cfg(feature = "simulation")]
mod simulated;
#[cfg(not(feature = "simulation"))]
mod sockets;
#[cfg(not(feature = "simulation"))]
mod threads;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio_rustls::rustls::crypto::{CryptoProvider, ring};

#[cfg(feature = "simulation")]
pub use self::simulated::*;
#[cfg(not(feature = "simulation"))]
pub use self::{sockets::*, threads::*};

/// Work on fewer bytes than this ends in about a millisecond, sooner than a thread hand-off pays.
const INLINE_BYTES_MAX: usize = 256 << 10;

/// Runs `work`, whose cost grows with `bytes`, without letting a large one delay heartbeats.
pub fn sized<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if bytes <= INLINE_BYTES_MAX { work() } else { block_in_place(work) }
}

/// A size at which data is split. The simulation's is small, so that little data crosses it.
pub const fn split_size(bytes: usize) -> usize {
    if cfg!(feature = "simulation") { bytes / 512 } else { bytes }
}

/// The next connection. Running out of file descriptors is temporary, so this waits and retries.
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

/// For libraries that use the process's provider. reqwest wants one even for plain HTTP.
pub fn install_crypto() {
    // Fails only if it has been done.
    Arc::unwrap_or_clone(crypto()).install_default().ok();
}
