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
        self.listed.iter().chain(&self.seed).chain(of_members).cloned().collect()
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

    /// Which listed addresses have not answered, if any.
    pub fn silence(&self) -> Option<String> {
        let silent = |address| match self.seen.get(address) {
            Some(Ok(_)) => None,
            Some(Err(why)) => Some(format!("{address} ({why})")),
            None => Some(address.to_string()),
        };
        let silent: Vec<_> = self.listed.iter().chain(&self.seed).filter_map(silent).collect();
        (!silent.is_empty()).then(|| format!("waiting for {}", silent.join(", ")))
    }

    pub fn set_members(&mut self, membership: &StoredMembership) {
        self.membership_index = membership.log_id().map(|id| id.index);
        self.members = membership.nodes().map(|(&id, _)| id).collect();
        for (&id, member) in membership.nodes() {
            self.addresses.entry(id).or_insert_with(|| member.address.clone());
        }
    }

    /// Takes another node's word for an address, unless this node has better evidence.
    pub fn hear_of(&mut self, node: NodeId, address: &Address) {
        if !self.is_reachable(node) {
            self.addresses.insert(node, address.clone());
        }
    }
}
