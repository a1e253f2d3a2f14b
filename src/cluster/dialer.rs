//! Opens connections to other members.

use std::io;
use std::sync::Arc;

use parking_lot::RwLock;

use super::connection::Connection;
use super::directory::Directory;
use super::handshake::{Hello, Lane, Route};
use super::identity::Identity;
use super::tls::Tls;
use crate::model::NodeId;

pub struct Dialer {
    pub identity: Arc<Identity>,
    pub tls: Tls,
    pub directory: RwLock<Directory>,
}

impl Dialer {
    /// Connects to `to` at its last known address. The other side checks the node and cluster ids.
    pub async fn dial(&self, to: NodeId, lane: Lane) -> io::Result<Connection> {
        let address = self.directory.read().addresses.get(&to).cloned();
        let (Some(address), Some(cluster)) = (address, self.identity.cluster()) else {
            return Err(io::Error::other(format!("no route to node {to} is known yet")));
        };
        let from_address = self.identity.address.clone();
        let route = Route { cluster, to, from: self.identity.node, from_address };
        Connection::open(&self.tls, &address, &Hello::Member(route, lane)).await
    }
}
