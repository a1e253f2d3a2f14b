//! The connection that a request has come over.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::raft::Presence;

#[derive(Clone)]
pub struct Link {
    /// The client's address, from the socket or from a trusted proxy.
    pub address: IpAddr,
    pub presence: Presence,
    /// Shared by all requests of the connection.
    pub trust: Arc<Trust>,
}

/// What has been proved over one connection.
#[derive(Default)]
pub struct Trust {
    has_logged_in: AtomicBool,
    /// With the address, since a proxy lets its clients share a connection.
    password: Mutex<Option<(IpAddr, Fingerprint)>>,
}

impl Link {
    /// Whether some request of it has come with good credentials.
    pub fn has_logged_in(&self) -> bool {
        self.trust.has_logged_in.load(Relaxed)
    }

    pub(super) fn note_login(&self) {
        self.trust.has_logged_in.store(true, Relaxed);
    }

    pub(super) fn has_proved(&self, password: Fingerprint) -> bool {
        *self.trust.password.lock() == Some((self.address, password))
    }

    pub(super) fn note_proof(&self, password: Fingerprint) {
        *self.trust.password.lock() = Some((self.address, password));
    }
}

/// An HMAC of a name, a password and the stored hash together.
pub type Fingerprint = [u8; 32];
