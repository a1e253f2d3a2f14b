//! Founding a new cluster on old data, while no node is running on it.
//!
//! The directory gets a new node id, and so a new cluster id: whatever is left of the old cluster
//! can neither vote in the new one nor overwrite it. Log indexes go on from where they were, so
//! revisions still only grow.

use std::io;
use std::io::Read;
use std::sync::Arc;

use openraft::{EntryPayload, Vote};

use super::integrity::doubt::Doubt;
use super::machine::Command;
use super::types::{Entry, LeaderId, LogId, Membership};
use super::{records, types};
use crate::cluster::Member;
use crate::model::{Address, ClusterId, FEATURE_LEVEL, NodeId};
use crate::store::{Note, StagedSnapshot, Store, backup, log};

/// Fills a new store from a backup file.
pub fn restore<C: Command>(store: &Arc<Store>, file: impl Read) -> io::Result<()> {
    let unfinished = "a restore into it did not finish; empty it, and restore again";
    store.set_note(Note::Unfit, &Some(unfinished))?;
    store.sync()?;
    let mut staged = StagedSnapshot::new(store.clone())?;
    backup::read(file, "", |chunk| staged.add(chunk))?;
    let applied = staged.applied::<records::Applied>()?.and_then(|applied| applied.last);
    let last = applied.ok_or_else(|| io::Error::other("the backup has no log position"))?;
    staged.install()?;
    log::purge(store, last.index, &last)?;
    recover::<C>(store).map(drop)
}

/// Makes a store the only member of a new cluster. It keeps its whole log: an entry that it has
/// not applied may still have been acknowledged by the nodes that were lost.
pub fn recover<C: Command>(store: &Store) -> io::Result<ClusterId> {
    let in_log = log::last::<records::Entry<C>>(store)?.map(|entry| entry.id);
    let applied = store.applied::<records::Applied>()?.and_then(|applied| applied.last);
    let last = in_log.into_iter().chain(applied).map(LogId::from).max();
    let last = last.ok_or_else(|| io::Error::other("it has never been part of a cluster"))?;
    // A crash can come between installing a snapshot and purging the log that it replaces.
    if in_log.is_none_or(|id| id.index < last.index) {
        log::purge(store, last.index, &records::LogId::from(last))?;
    }
    let vote = store.note::<records::Vote>(Note::Vote)?.map(types::Vote::from);
    let term = 1 + vote.map_or(0, |vote| vote.leader_id.term).max(last.leader_id.term);

    let node = NodeId::from(rand::random::<u64>());
    let member =
        Member { address: Address::default(), feature_level: FEATURE_LEVEL, may_vote: true };
    let membership =
        Membership::new(vec![[node].into()], std::collections::BTreeMap::from([(node, member)]));
    let entry: Entry<C> = Entry {
        log_id: LogId::new(LeaderId { term, node_id: node }, last.index + 1),
        payload: EntryPayload::Membership(membership.map_err(io::Error::other)?),
    };

    // The new identity comes first: if a crash keeps only that, the old cluster ignores this node.
    store.set_note(Note::ClusterId, &ClusterId(node))?;
    store.set_note(Note::NodeId, &node)?;
    store.set_note(Note::HadPeers, &false)?;
    Doubt::store(None, store)?;
    store.set_note(Note::Vote, &records::Vote::from(Vote::new(term, node)))?;
    log::append(store, [(entry.log_id.index, records::Entry::from(&entry))])?;
    store.set_note(Note::Unfit, &None::<String>)?;
    store.sync()?;
    Ok(ClusterId(node))
}
