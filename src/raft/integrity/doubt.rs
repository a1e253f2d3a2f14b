//! Why a node may distrust its own data. A doubt stops it from serving, and outlasts a restart.

use std::io;

use crate::store::{Note, Store};

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Doubt {
    #[error("this replica differs from the majority and is being rebuilt")]
    Diverged,
    #[error(
        "the replicas differ and no majority agrees; say which is \
         right with `quorate resolve --keep NODE`"
    )]
    Disputed,
    #[error(
        "the leader contradicts changes that this node has committed, so the other nodes have lost them; \
         this node keeps its data until `quorate resolve --keep NODE` says whose is right"
    )]
    Contradicted,
}

impl Doubt {
    const NOTES: [(Self, Note); 3] = [
        (Self::Contradicted, Note::Contradicted),
        (Self::Diverged, Note::Diverged),
        (Self::Disputed, Note::Disputed),
    ];

    pub fn stored(store: &Store) -> io::Result<Option<Self>> {
        for (doubt, note) in Self::NOTES {
            if store.note(note)? == Some(true) {
                return Ok(Some(doubt));
            }
        }
        Ok(None)
    }

    /// Does not wait for the disk.
    pub fn store(doubt: Option<Self>, store: &Store) -> io::Result<()> {
        // Set the new doubt before clearing the old, so that a crash in between leaves one.
        let mut notes = Self::NOTES.map(|(it, note)| (note, doubt == Some(it)));
        notes.sort_by_key(|(_, is_set)| !is_set);
        notes.into_iter().try_for_each(|(note, is_set)| store.set_note(note, &is_set))
    }

    /// Whether it may take an operator to end it.
    pub fn needs_decision(self) -> bool {
        self != Self::Diverged
    }
}
