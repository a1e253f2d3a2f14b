//! Which node is at which address. Learnt outside the log, since committing a new address would
//! take the very quorum that it is meant to restore.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::handshake::Profile;
use crate::model::{Address, NodeId};

/// What a node knows of the others at one moment.
#[derive(Clone, Default)]
pub struct Directory {
    /// The operator's member list, sorted. Empty without one.
    pub listed: Vec<Address>,
    /// The address given with `--join`.
    pub seed: Option<Address>,
    /// Members of some cluster that have probed this node while it had no log. They may be on no
    /// list, and yet be all that is left of the cluster that this node belongs to.
    pub callers: BTreeSet<Address>,
    /// The last answer from each probed address, or why there was none.
    pub seen: BTreeMap<Address, Result<Profile, String>>,
    /// Where each node was last heard of.
    pub addresses: HashMap<NodeId, Address>,
    pub members: BTreeMap<NodeId, Member>,
    pub membership_index: Option<u64>,
}

impl Directory {
    /// The addresses to probe.
    pub fn wanted(&self) -> BTreeSet<Address> {
        let of_members = self.members.keys().filter_map(|id| self.addresses.get(id));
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

    /// `index` is the log index of the membership entry.
    pub fn set_members(&mut self, index: Option<u64>, members: BTreeMap<NodeId, Member>) {
        (self.membership_index, self.members) = (index, members);
        if self.membership_index.is_some() {
            self.callers.clear();
        }
        for (&id, member) in &self.members {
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

    /// Accepts an address that another node reports, unless this node reaches `node` itself.
    pub fn hint_address(&mut self, node: NodeId, address: &Address) {
        if !self.is_reachable(node) {
            self.addresses.insert(node, address.clone());
        }
    }
}

/// What the log says about a member.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    /// Where the leader last saw the member. Used only until this node has heard of it elsewhere.
    pub address: Address,
    /// The level that the member last reported. In the log, so that it is known while it is down.
    pub feature_level: u32,
    /// `false` for a learner that is meant to stay one.
    pub may_vote: bool,
}

impl Member {
    pub fn at(address: &Address, profile: &Profile, may_vote: bool) -> Self {
        Self { address: address.clone(), feature_level: profile.feature_level, may_vote }
    }
}
