//! All traffic between nodes: framed messages over TLS, on the HTTP port minus 1000.
//!
//! A connection serves one purpose, so that a large message delays only its own kind:
//!
//! | Connection | Carries |
//! |---|---|
//! | survey | who answers at a listed address |
//! | calls | votes, heartbeats and read indexes; a second one, forwarded proposals |
//! | log | entries, pipelined |
//! | snapshot | one snapshot |

mod calls;
mod connection;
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
use tokio::sync::watch;

use self::calls::{CallError, Calls};
use self::connection::Connection;
pub use self::messages::Profile;
use self::messages::{Hello, Lane, Request, Response, Route};
use self::snapshots::Transfers;
pub use self::survey::Survey;
pub use self::tls::Secret;
use self::tls::Tls;
use super::identity::Identity;
use super::proposals::Handover;
use super::types::{LeaderId, Proposal};
use crate::model::{Address, NodeId};

/// The other nodes: where they are, and the means to call them.
pub struct Peers {
    dialer: Arc<Dialer>,
    lines: Mutex<HashMap<NodeId, Arc<Lines>>>,
    survey: watch::Sender<Survey>,
    transfers: Transfers,
}

struct Lines {
    control: Calls,
    proposals: Calls,
}

struct Dialer {
    identity: Arc<Identity>,
    tls: Tls,
    /// Learnt outside the log: committing a new address would take the quorum that it restores.
    addresses: RwLock<HashMap<NodeId, Address>>,
}

impl Peers {
    pub fn new(identity: Arc<Identity>, secret: &Secret) -> anyhow::Result<Self> {
        let unasked = |address: &Address| (address.clone(), Err(survey::UNASKED.to_owned()));
        Ok(Self {
            survey: watch::Sender::new(identity.listed.iter().map(unasked).collect()),
            dialer: Arc::new(Dialer {
                addresses: RwLock::new([(identity.node, identity.address.clone())].into()),
                tls: Tls::new(secret)?,
                identity,
            }),
            lines: Mutex::default(),
            transfers: Transfers::default(),
        })
    }

    pub fn address_of(&self, node: NodeId) -> Option<Address> {
        self.dialer.addresses.read().get(&node).cloned()
    }

    /// Takes note of where a node used to be, in case nothing better is known.
    pub fn suggest_address(&self, node: NodeId, address: &Address) {
        self.dialer.addresses.write().entry(node).or_insert_with(|| address.clone());
    }

    fn confirm_address(&self, node: NodeId, address: Address) {
        if node != self.dialer.identity.node {
            self.dialer.addresses.write().insert(node, address);
        }
    }

    pub async fn read_index(&self, leader: NodeId) -> Option<u64> {
        match self.lines(leader).control.call(Request::ReadIndex).await {
            Ok(Response::ReadIndex(index)) => index,
            _ => None,
        }
    }

    pub async fn propose(&self, leader: LeaderId, proposal: Arc<Proposal>) -> Handover {
        let request = Request::Propose { leader: leader.into(), proposal };
        match self.lines(leader.node_id).proposals.call(request).await {
            Ok(Response::Propose { refused: true }) | Err(CallError::NotSent(_)) => {
                Handover::NotAppended
            }
            Ok(_) | Err(CallError::Unanswered) => Handover::MaybeAppended,
        }
    }

    fn lines(&self, node: NodeId) -> Arc<Lines> {
        let line = || Calls::start(self.dialer.clone(), node);
        let mut lines = self.lines.lock();
        let new = || Arc::new(Lines { control: line(), proposals: line() });
        lines.entry(node).or_insert_with(new).clone()
    }
}

impl Dialer {
    /// Connects to that very node of this very cluster, wherever it was last seen.
    async fn dial(&self, to: NodeId, lane: Lane) -> io::Result<Connection> {
        let (Some(address), Some(cluster)) =
            (self.addresses.read().get(&to).cloned(), self.identity.cluster())
        else {
            return Err(io::Error::other(format!("no route to node {to} is known yet")));
        };
        let from_address = self.identity.address.clone();
        let route = Route { cluster, to, from: self.identity.node, from_address };
        Connection::open(&self.tls, &address, &Hello::Member(route, lane)).await
    }
}
