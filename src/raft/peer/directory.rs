//! Which node is at which address. Learnt outside the log, since committing a new address would
//! take the very quorum that it is meant to restore.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Profile;
use crate::model::{Address, NodeId};
use crate::raft::types::StoredMembership;

/// What a node knows of the others at one moment.
#[derive(Clone, Default)]
pub struct Directory {
    /// The operator's member list, sorted. Empty without one.
    pub listed: Vec<Address>,
    /// Whom `--join` named.
    pub seed: Option<Address>,
    /// Members of some cluster that have asked after this node's address while it had no log.
    /// They may be on no list, and be all that is left of the cluster that it belongs to.
    pub callers: BTreeSet<Address>,
    /// The last answer from each address that is surveyed, or why there was none.
    pub seen: BTreeMap<Address, Result<Profile, String>>,
    /// Where each node was last heard of.
    pub addresses: HashMap<NodeId, Address>,
    pub members: BTreeSet<NodeId>,
    pub membership_index: Option<u64>,
}

impl Directory {
    /// The addresses worth surveying.
    pub fn wanted(&self) -> BTreeSet<Address> {
        let of_members = self.members.iter().filter_map(|id| self.addresses.get(id));
        let given = self.listed.iter().chain(&self.seed).chain(&self.callers);
        given.chain(of_members).cloned().collect()
    }

    /// Whether the operator has pointed this node at `address`.
    pub fn is_given(&self, address: &Address) -> bool {
        self.listed.contains(address) || self.seed.as_ref() == Some(address)
    }

    pub fn profiles(&self) -> impl Iterator<Item = (&Address, &Profile)> {
        self.seen.iter().filter_map(|(address, seen)| Some((address, seen.as_ref().ok()?)))
    }

    pub fn profile_of(&self, node: NodeId) -> Option<&Profile> {
        self.profiles().map(|(_, profile)| profile).find(|profile| profile.node == node)
    }

    pub fn is_reachable(&self, node: NodeId) -> bool {
        self.profile_of(node).is_some()
    }

    /// Whether a node answers nowhere, and another answers where it used to.
    pub fn is_displaced(&self, node: NodeId) -> bool {
        let there = self.addresses.get(&node).and_then(|address| self.seen.get(address));
        !self.is_reachable(node) && there.is_some_and(Result::is_ok)
    }

    /// Which of the addresses that should answer have not, if any.
    pub fn silence(&self) -> Option<String> {
        let silent = |address| match self.seen.get(address) {
            Some(Ok(_)) => None,
            Some(Err(why)) => Some(format!("{address} ({why})")),
            None => Some(address.to_string()),
        };
        // A seed has done its job once this node is in, and may since have left for good.
        let seed = self.seed.iter().filter(|_| self.members.len() <= 1);
        let expected = self.listed.iter().chain(seed);
        let silent: Vec<_> = expected.filter_map(silent).collect();
        (!silent.is_empty()).then(|| format!("waiting for {}", silent.join(", ")))
    }

    pub fn set_members(&mut self, membership: &StoredMembership) {
        self.membership_index = membership.log_id().map(|id| id.index);
        self.members = membership.nodes().map(|(&id, _)| id).collect();
        if self.membership_index.is_some() {
            self.callers.clear();
        }
        for (&id, member) in membership.nodes() {
            self.addresses.entry(id).or_insert_with(|| member.address.clone());
        }
    }

    pub fn note_caller(&mut self, caller: &Profile) {
        if self.membership_index.is_none()
            && caller.members.len() > 1
            && !self.is_given(&caller.address)
        {
            self.callers.insert(caller.address.clone());
        }
    }

    /// Takes another node's word for an address, unless this node has better evidence.
    pub fn hear_of(&mut self, node: NodeId, address: &Address) {
        if !self.is_reachable(node) {
            self.addresses.insert(node, address.clone());
        }
    }
}
