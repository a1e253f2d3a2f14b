//! Why a node may distrust its own data. A doubt stops it from serving, and outlasts a restart.

use std::io;

use crate::store::{Note, Record, Store};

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

    /// The records that store it.
    pub fn records(doubt: Option<Self>) -> Vec<Record> {
        Self::NOTES.map(|(it, note)| note.set(&(doubt == Some(it)))).into()
    }

    /// Whether it may take an operator to end it.
    pub fn needs_decision(self) -> bool {
        self != Self::Diverged
    }
}
