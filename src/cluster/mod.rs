//! All traffic between nodes: framed messages over TLS, on the HTTP port minus 1000.
//!
//! This folder knows who the members are and how to reach them, but not what their messages mean. A
//! layer above defines a [`Call`], and registers its handler with [`Peers`].
//!
//! A connection serves one purpose, so that a large message delays only its own kind:
//!
//! | Connection | Carries |
//! |---|---|
//! | probe | who answers at an address |
//! | calls | votes, heartbeats, read indexes and the like; a second one, the bulky calls |
//! | log | entries, pipelined |
//! | snapshot | one snapshot |

mod calls;
mod connection;
mod dialer;
mod directory;
mod handshake;
mod identity;
mod peers;
mod probe;
mod server;
mod tls;

#[cfg(test)]
pub use self::calls::assert_golden_call;
pub(crate) use self::calls::peer_call;
pub use self::calls::{Call, CallError};
pub use self::connection::{Connection, Reader, Writer, decode, frame};
pub use self::directory::{Directory, Member};
pub use self::handshake::{Lane, MemberRequest, Profile};
pub use self::identity::Identity;
pub use self::peers::{PATIENCE, Peers, check_serving, reset_admin_by_peer_port};
pub use self::probe::Prober;
pub use self::server::{Host, PeerServer};
pub use self::tls::Secret;

#[cfg(any(test, feature = "fuzzing"))]
pub mod for_fuzzing {
    pub use super::handshake::{Hello, Welcome};
}
