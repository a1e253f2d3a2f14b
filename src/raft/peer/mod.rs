//! All traffic between nodes: framed messages over TLS, on the HTTP port minus 1000.
//!
//! A connection serves one purpose, so that a large message delays only its own kind:
//!
//! | Connection | Carries |
//! |---|---|
//! | survey | who answers at an address |
//! | calls | votes, heartbeats, read indexes and the like; a second one, proposals and listeners |
//! | log | entries, pipelined |
//! | snapshot | one snapshot |

mod calls;
mod connection;
mod directory;
mod messages;
mod network;
mod server;
mod snapshots;
mod survey;
mod tls;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;

use self::calls::{CallError, Calls};
use self::connection::Connection;
pub use self::directory::Directory;
use self::messages::{Hello, Lane, Route};
pub use self::messages::{Objection, Order, Profile, Request, Response, Verdict};
use self::snapshots::Transfers;
pub use self::tls::Secret;
use self::tls::Tls;
use super::identity::Identity;
use super::proposals::Handover;
use super::types::{LeaderId, Proposal, StoredMembership};
use crate::model::{Address, NodeId, PasswordHash};

/// The other nodes: where they are, and the means to call them.
pub struct Peers {
    dialer: Arc<Dialer>,
    lines: Mutex<HashMap<NodeId, Arc<Lines>>>,
    news: Notify,
    transfers: Transfers,
}

struct Lines {
    control: Calls,
    bulk: Calls,
}

struct Dialer {
    identity: Arc<Identity>,
    tls: Tls,
    directory: RwLock<Directory>,
}

impl Peers {
    /// Proves itself by the first of `secrets`, and accepts any of them.
    pub fn new(
        identity: Arc<Identity>,
        secrets: &[Secret],
        listed: Vec<Address>,
        seed: Option<Address>,
    ) -> anyhow::Result<Self> {
        let addresses = [(identity.node, identity.address.clone())].into();
        let directory = RwLock::new(Directory { listed, seed, addresses, ..Directory::default() });
        let peers = Self {
            dialer: Arc::new(Dialer { tls: Tls::new(secrets)?, identity, directory }),
            lines: Mutex::default(),
            news: Notify::new(),
            transfers: Transfers::default(),
        };
        // Being its own sighting, a node is always reachable and never told where it is.
        let (address, profile) = (peers.dialer.identity.address.clone(), peers.profile());
        peers.dialer.directory.write().seen.insert(address, Ok(profile));
        Ok(peers)
    }

    pub fn directory(&self) -> Directory {
        let profile = self.profile();
        let mut directory = self.dialer.directory.read().clone();
        directory.seen.insert(profile.address.clone(), Ok(profile));
        directory
    }

    pub fn set_listed(&self, listed: Vec<Address>) {
        self.dialer.directory.write().listed = listed;
    }

    pub fn set_members(&self, membership: &StoredMembership) {
        self.dialer.directory.write().set_members(membership);
        self.lines.lock().retain(|id, _| membership.get_node(id).is_some());
        self.news.notify_waiters();
    }

    pub fn hear_of(&self, node: NodeId, address: &Address) {
        self.dialer.directory.write().hear_of(node, address);
    }

    pub fn address_of(&self, node: NodeId) -> Option<Address> {
        self.dialer.directory.read().addresses.get(&node).cloned()
    }

    /// What to call a node in a message.
    pub fn name_of(&self, node: NodeId) -> String {
        self.address_of(node).map_or_else(|| node.to_string(), |address| address.to_string())
    }

    pub fn is_reachable(&self, node: NodeId) -> bool {
        self.dialer.directory.read().is_reachable(node)
    }

    pub async fn call(&self, node: NodeId, request: Request) -> Option<Response> {
        self.lines(node).control.call(request).await.ok()
    }

    /// For a request whose answer may be large enough to delay a heartbeat.
    pub async fn call_for_bulk(&self, node: NodeId, request: Request) -> Option<Response> {
        self.lines(node).bulk.call(request).await.ok()
    }

    pub async fn propose(&self, leader: LeaderId, proposal: Arc<Proposal>) -> Handover {
        let request = Request::Propose { leader: leader.into(), proposal };
        match self.lines(leader.node_id).bulk.call(request).await {
            Ok(Response::Propose { refused: true }) | Err(CallError::NotSent(_)) => {
                Handover::NotAppended
            }
            Ok(_) => Handover::MaybeAppended,
            Err(CallError::Unanswered) => Handover::Unanswered,
        }
    }

    /// Asks the node at `address` to have its leader carry out `order`.
    pub async fn apply_to(&self, address: &Address, order: Order) -> io::Result<()> {
        Connection::open(&self.dialer.tls, address, &Hello::Apply(order)).await.map(drop)
    }

    fn lines(&self, node: NodeId) -> Arc<Lines> {
        let line = || Calls::start(self.dialer.clone(), node);
        let mut lines = self.lines.lock();
        let new = || Arc::new(Lines { control: line(), bulk: line() });
        lines.entry(node).or_insert_with(new).clone()
    }
}

/// Has the node at `address` reset the admin's password, for whoever holds its secret.
pub async fn reset_admin(
    address: &Address,
    secret: Secret,
    hash: PasswordHash,
) -> anyhow::Result<()> {
    Connection::open(&Tls::new(&[secret])?, address, &Hello::ResetAdmin(hash)).await?;
    Ok(())
}

impl Dialer {
    /// Connects to that very node of this very cluster, wherever it was last seen.
    async fn dial(&self, to: NodeId, lane: Lane) -> io::Result<Connection> {
        let address = self.directory.read().addresses.get(&to).cloned();
        let (Some(address), Some(cluster)) = (address, self.identity.cluster()) else {
            return Err(io::Error::other(format!("no route to node {to} is known yet")));
        };
        let from_address = self.identity.address.clone();
        let route = Route { cluster, to, from: self.identity.node, from_address };
        Connection::open(&self.tls, &address, &Hello::Member(route, lane)).await
    }
}
