//! Who this node is, and which cluster it has given its word to.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::model::{Address, ClusterId, NodeId};
use crate::store::{Note, Store};

pub struct Identity {
    pub node: NodeId,
    pub address: Address,
    /// The member list that the node was started with. Empty for a cluster of one.
    pub listed: Vec<Address>,
    cluster: Mutex<Option<ClusterId>>,
    store: Arc<Store>,
}

impl Identity {
    pub fn load(store: Arc<Store>, address: Address, listed: Vec<Address>) -> io::Result<Self> {
        let node = match store.note(Note::NodeId)? {
            Some(node) => node,
            None => {
                let node = NodeId::from(rand::random::<u64>());
                store.set_note(Note::NodeId, &node)?;
                store.sync()?;
                node
            }
        };
        let cluster = Mutex::new(store.note(Note::ClusterId)?);
        Ok(Self { node, address, listed, cluster, store })
    }

    pub fn cluster(&self) -> Option<ClusterId> {
        *self.cluster.lock()
    }

    /// Binds this node to `cluster` for good, unless it is bound already. Returns its cluster.
    pub fn bind(&self, cluster: ClusterId) -> io::Result<ClusterId> {
        let mut bound = self.cluster.lock();
        if bound.is_none() {
            self.store.set_note(Note::ClusterId, &cluster)?;
            self.store.sync()?;
        }
        Ok(*bound.get_or_insert(cluster))
    }
}
