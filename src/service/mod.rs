//! Each operation once, from top to bottom: validate, pass the read barrier, then read or propose.
//!
//! Nothing here knows a protocol. Every way into the server is a translation onto these methods.

mod configs;
mod listen;
mod operate;
mod status;

use std::io;
use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub use self::configs::{Caller, Consistency, Draft};
pub use self::status::{MemberStatus, NodeStatus, Role};
use crate::cache::Cache;
pub use crate::cache::Interest;
use crate::model::{Invalid, limits};
use crate::raft::Replica;
pub use crate::raft::{Unavailable, WriteError};

pub struct Service {
    replica: Arc<Replica>,
    cache: Arc<Cache>,
    stopping: CancellationToken,
    policy: Policy,
    listener_places: Semaphore,
    listened_keys: Semaphore,
    backups: Arc<Semaphore>,
}

pub struct Policy {
    pub listeners_max: usize,
    /// Serve this node's copy to ordinary reads while there is no quorum.
    pub stale_reads_without_quorum: bool,
}

/// Why a request was not carried out, sorted by what the client should do next.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Correct the request.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("invalid content: it is over {} bytes long", limits::CONTENT_BYTES_MAX)]
    ContentTooLarge,
    /// Read the config again.
    #[error("the config's MD5 is not the expected one")]
    Md5Mismatch,
    /// Wait for the cluster to be in a state that allows it.
    #[error("{0}")]
    Refused(String),
    /// Try another node, or try later.
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    #[error(transparent)]
    Write(#[from] WriteError),
    #[error("this node cannot read its database: {0}")]
    Storage(#[from] io::Error),
}

impl Service {
    /// Once `stopping` is cancelled, polls are released and the node reports that it is not ready.
    pub fn new(
        replica: Arc<Replica>,
        cache: Arc<Cache>,
        stopping: CancellationToken,
        policy: Policy,
    ) -> Self {
        Self {
            replica,
            cache,
            stopping,
            listener_places: Semaphore::new(policy.listeners_max),
            listened_keys: Semaphore::new(
                policy.listeners_max * listen::KEYS_PER_LISTENER + limits::POLL_KEYS_MAX,
            ),
            backups: Semaphore::new(operate::BACKUPS_AT_ONCE).into(),
            policy,
        }
    }
}

fn stopping() -> Error {
    Unavailable::new("this node is shutting down").into()
}
