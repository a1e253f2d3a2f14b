//! Each operation once, from top to bottom: validate, pass the read barrier, then read or propose.
//!
//! Nothing here knows a protocol. Every way into the server is a translation onto these methods.

mod configs;
mod listen;
mod status;

use std::io;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

pub use self::configs::{Caller, Consistency, Draft};
pub use self::status::{MemberStatus, NodeStatus, Role};
use crate::cache::Cache;
pub use crate::cache::Interest;
use crate::model::{Invalid, limits};
pub use crate::raft::WriteError;
use crate::raft::{Replica, Unavailable};

pub struct Service {
    replica: Arc<Replica>,
    cache: Arc<Cache>,
    stopping: CancellationToken,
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
    pub fn new(replica: Arc<Replica>, cache: Arc<Cache>, stopping: CancellationToken) -> Self {
        Self { replica, cache, stopping }
    }
}

fn stopping() -> Error {
    Unavailable::new("this node is shutting down").into()
}
