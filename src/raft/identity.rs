//! Who this node is, and which cluster it has given its word to.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::model::{Address, ClusterId, NodeId};
use crate::store::{Note, Store};

pub struct Identity {
    pub node: NodeId,
    pub address: Address,
    pub feature_level: u32,
    cluster: Mutex<Option<ClusterId>>,
    had_company: AtomicBool,
    store: Arc<Store>,
}

impl Identity {
    pub fn load(store: Arc<Store>, address: Address, feature_level: u32) -> io::Result<Self> {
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
        let had_company = store.note(Note::HadCompany)?.unwrap_or(false).into();
        Ok(Self { node, address, feature_level, cluster, had_company, store })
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

    /// Whether this node has ever voted beside another, and so is no stray cluster of one.
    pub fn had_company(&self) -> bool {
        self.had_company.load(Relaxed)
    }

    pub fn note_company(&self) -> io::Result<()> {
        match self.had_company.swap(true, Relaxed) {
            true => Ok(()),
            false => self.store.set_note(Note::HadCompany, &true),
        }
    }
}
