//! This replica's digests at its last few `Verify` entries.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::{Mutex, watch};

use crate::runtime::in_background;
use crate::store::{Digest, Export};

const KEPT: usize = 16;

#[derive(Default)]
pub struct Digests {
    /// `None` while it is being computed.
    by_index: watch::Sender<BTreeMap<u64, Option<Digest>>>,
    hashing: Mutex<()>,
}

impl Digests {
    /// Hashes `state` in the background, so that applying can go on.
    pub fn begin(self: &Arc<Self>, index: u64, state: Export) {
        self.by_index.send_modify(|digests| {
            digests.insert(index, None);
            if digests.len() > KEPT {
                digests.pop_first();
            }
        });
        let this = self.clone();
        tokio::spawn(async move {
            let _alone = this.hashing.lock().await;
            // A node that is catching up passes many of these entries. Only the last ones matter.
            if !this.by_index.borrow().contains_key(&index) {
                return;
            }
            let digest = in_background(|| state.digest()).await;
            this.by_index.send_modify(|digests| {
                if let (Some(_), Ok(digest)) = (digests.remove(&index), digest) {
                    digests.insert(index, Some(digest));
                }
            });
        });
    }

    pub fn get(&self, index: u64) -> Option<Digest> {
        self.by_index.borrow().get(&index).copied().flatten()
    }

    /// `None` if this replica did not hash its state at `index`, as when a snapshot took it past.
    pub async fn wait_for(&self, index: u64) -> Option<Digest> {
        self.by_index.subscribe().wait_for(|digests| digests.get(&index) != Some(&None)).await.ok();
        self.get(index)
    }
}
