//! What clients saw of reviews and canaries, and the checks of it.

mod self_check;

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

pub use self::self_check::self_check;
use crate::harness::md5;

pub const APPROVALS_NEEDED: usize = 2;

/// What the guarded config had before its namespace was guarded.
pub const FIRST_CONTENT: &str = "first";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum User {
    Author,
    Ann,
    Bob,
}

#[derive(Clone, Default)]
pub struct History {
    pub approvals: Vec<Approval>,
    /// Each MD5 that the guarded config has had, and where that showed. Its absence has an empty one.
    pub sightings: BTreeMap<String, String>,
    /// Those of one config were made one after another.
    pub reads: Vec<Read>,
}

#[derive(Clone)]
pub struct Approval {
    /// No two versions of any change requests have the same.
    pub content: String,
    pub by: User,
    /// `None` if the client never learnt.
    pub is_given: Option<bool>,
}

/// Of a config whose every canary is promoted, and has a greater generation than the last.
#[derive(Clone)]
pub struct Read {
    pub config: &'static str,
    pub address: Ipv4Addr,
    pub node: usize,
    pub generation: u64,
}

impl History {
    pub fn unapproved_change(&self) -> Option<String> {
        let mut approvers: BTreeMap<String, BTreeSet<User>> = BTreeMap::new();
        for Approval { content, by, is_given } in &self.approvals {
            if *by != User::Author && *is_given != Some(false) {
                approvers.entry(md5(content)).or_default().insert(*by);
            }
        }
        self.sightings.iter().find_map(|(seen, place)| {
            let count = approvers.get(seen).map_or(0, BTreeSet::len);
            (count < APPROVALS_NEEDED && *seen != md5(FIRST_CONTENT))
                .then(|| format!("a change with {count} approvals has shown in {place}"))
        })
    }

    pub fn step_back(&self) -> Option<String> {
        let mut last = BTreeMap::new();
        self.reads.iter().find_map(|&Read { config, address, node, generation }| {
            let (earlier_node, earlier) = last.insert((config, address), (node, generation))?;
            (generation < earlier).then(|| {
                format!(
                    "{address} got generation {generation} of {config} from node {node}, \
                     after {earlier} from node {earlier_node}"
                )
            })
        })
    }

    /// Whether a canary was seen to reach one address before another.
    pub fn has_split(&self, config: &str) -> bool {
        !self.reads.iter().filter(|it| it.config == config).map(|it| it.generation).is_sorted()
    }
}
