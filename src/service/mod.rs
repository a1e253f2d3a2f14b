//! Each operation once, from top to bottom: validate, pass the read barrier, authorise, then read
//! or propose.
//!
//! Nothing here knows a protocol. Every way into the server is a translation onto these methods.

mod access;
mod audit;
mod configs;
mod connections;
mod follow;
mod history;
mod journal;
mod listen;
mod namespaces;
mod operate;
mod releases;
mod reversals;
mod search;
mod status;
mod syntax;
mod transfer;
mod turns;
mod watch;

use std::io;
use std::sync::Arc;
use std::thread::available_parallelism;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use self::access::Passwords;
pub use self::access::{
    Caller, Credentials, Denied, Login, NewToken, Permit, Who, hash_password, random_password,
};
pub use self::audit::AuditQuery;
pub use self::configs::{Consistency, Draft};
pub use self::follow::{Following, WatchError, Watching};
pub use self::history::{Recollection, Row};
pub use self::journal::{Detailed, ReleaseQuery};
pub use self::releases::{Amendment, Intent, Wish};
pub use self::search::Found;
pub use self::status::{MemberStatus, NodeStatus, Role, Vitals};
pub use self::transfer::{Duplicate, Extract, Imported, Selection};
use self::turns::Turns;
pub use self::watch::Watch;
pub use crate::cache::Bell;
use crate::cache::Cache;
use crate::metrics::Limit;
use crate::model::{Command, ConfigKey, Declined, Flaw, Invalid, Reply, limits};
use crate::raft::Replica;
pub use crate::raft::{Census, LoadBoard, Unavailable, WriteError};
use crate::store::Store;

pub struct Service {
    replica: Arc<Replica>,
    cache: Arc<Cache>,
    store: Arc<Store>,
    stopping: CancellationToken,
    policy: Policy,
    passwords: Passwords,
    listener_places: Semaphore,
    listened_keys: Arc<Semaphore>,
    backups: Turns,
    /// For what reads a page's worth of the store, which never waits behind a search.
    lookups: Turns,
    /// For what reads much of the store, or a whole zip.
    scans: Turns,
    exports: Turns,
    syntax_checks: Turns,
    watch_places: Arc<Semaphore>,
    /// Many watches wake at once, and take turns at the store for as long as that takes.
    watch_reads: Semaphore,
}

pub struct Policy {
    /// Whether callers have to log in.
    pub auth: bool,
    pub token_lifetime: Duration,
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
    /// Mend these contents.
    #[error("{}", syntax::explain(.0))]
    Malformed(Vec<(ConfigKey, Flaw)>),
    /// Check the name or the revision.
    #[error("{0}")]
    NotFound(String),
    /// Start from the present, since that part of the past is no longer kept.
    #[error("{0}")]
    Forgotten(String),
    /// Send or ask for less at a time.
    #[error(transparent)]
    TooLarge(Invalid),
    /// Log in, or get a grant.
    #[error(transparent)]
    Denied(#[from] Denied),
    /// Wait, and make sure of the password.
    #[error("too many failed logins from this address; try again in a second")]
    Throttled,
    /// Look at the state again.
    #[error(transparent)]
    Declined(#[from] Declined),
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
        store: Arc<Store>,
        stopping: CancellationToken,
        policy: Policy,
    ) -> Self {
        Self {
            replica,
            cache,
            store,
            stopping,
            passwords: Passwords::new(),
            listener_places: Semaphore::new(policy.listeners_max),
            listened_keys: Semaphore::new(
                policy.listeners_max * listen::KEYS_PER_LISTENER + limits::POLL_KEYS_MAX,
            )
            .into(),
            // Each backup and export pins a view of the database, and a chunk or two of memory.
            backups: Turns::new(4, Limit::Backups),
            exports: Turns::new(4, Limit::Queries),
            lookups: Turns::new(8, Limit::Queries),
            // Half of the cores, so that reads and publishes have the rest.
            scans: Turns::new(
                available_parallelism().map_or(1, |cores| cores.get().div_ceil(2)),
                Limit::Queries,
            ),
            // Few, since the tree of a large TOML file takes many times its size.
            syntax_checks: Turns::new(2, Limit::Queries),
            watch_places: Semaphore::new(watch::WATCHES_MAX).into(),
            watch_reads: Semaphore::new(2),
            policy,
        }
    }

    /// Returns when a request that lasts should go on at another node.
    async fn reason_to_let_go(&self) -> Error {
        tokio::select! {
            () = self.stopping.cancelled() => stopping().into(),
            error = self.lasting_outage() => error,
        }
    }

    async fn commit(&self, command: Command) -> Result<Reply, Error> {
        match self.replica.commit(command).await? {
            Reply::Declined(why) => Err(why.into()),
            reply => Ok(reply),
        }
    }
}

fn stopping() -> Unavailable {
    Unavailable::new("this node is shutting down")
}
