//! This node's id and address, and the cluster that it is bound to.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::model::{Address, ClusterId, NodeId};
use crate::store::{KeyId, Note, Store};

pub struct Identity {
    pub node: NodeId,
    pub address: Address,
    pub feature_level: u32,
    pub encryption_keys: [Option<KeyId>; 2],
    cluster: Mutex<Option<ClusterId>>,
    had_peers: AtomicBool,
    is_joining: AtomicBool,
    store: Arc<Store>,
}

impl Identity {
    pub fn load(store: Arc<Store>, address: Address, feature_level: u32) -> io::Result<Self> {
        let node = match store.note(Note::NodeId)? {
            Some(node) => node,
            None => {
                let node = NodeId::from(rand::random::<u64>());
                store.set_note(Note::NodeId, &node)?;
                node
            }
        };
        let cluster = Mutex::new(store.note(Note::ClusterId)?);
        let had_peers = store.note(Note::HadPeers)?.unwrap_or(false).into();
        let is_joining = store.note(Note::Joining)?.unwrap_or(false).into();
        let encryption_keys = store.keys.ids();
        Ok(Self {
            node,
            address,
            feature_level,
            encryption_keys,
            cluster,
            had_peers,
            is_joining,
            store,
        })
    }

    pub fn cluster(&self) -> Option<ClusterId> {
        *self.cluster.lock()
    }

    /// Binds this node to `cluster` for good, unless it is bound already. Returns its cluster.
    pub fn bind(&self, cluster: ClusterId) -> io::Result<ClusterId> {
        let mut bound = self.cluster.lock();
        if bound.is_none() {
            self.store.set_note(Note::ClusterId, &cluster)?;
        }
        Ok(*bound.get_or_insert(cluster))
    }

    /// Whether this node has asked to join, and has not yet seen that committed.
    pub fn is_joining(&self) -> bool {
        self.is_joining.load(Relaxed)
    }

    /// Does not wait. The note is on the disk before any entry that is appended later.
    pub fn set_joining(&self, is_joining: bool) {
        if self.is_joining.swap(is_joining, Relaxed) != is_joining {
            self.store.log.submit(vec![Note::Joining.set(&is_joining)], drop);
        }
    }

    /// Whether this node has ever been a member of a cluster with more than one voter.
    pub fn had_peers(&self) -> bool {
        self.had_peers.load(Relaxed)
    }

    /// Does not wait. The note is on the disk before any entry that is appended later.
    pub fn note_peers(&self) {
        if !self.had_peers.swap(true, Relaxed) {
            self.store.log.submit(vec![Note::HadPeers.set(&true)], drop);
        }
    }
}
