//! The audit trail of the configs, read as a list of releases. It has every change in the order of the
//! log, so a plain publish is a release of one without any row of its own.

use super::audit::CONFIG_DELETE;
use super::{AuditEntry, Author, ChangeId, ConfigKey, ReleaseNote, Variant};

/// That a change was made. The history has the rest, for as long as it keeps it.
#[derive(Clone)]
pub struct Mention {
    pub id: ChangeId,
    pub key: ConfigKey,
    pub variant: Variant,
    pub is_delete: bool,
}

impl Mention {
    pub fn of(AuditEntry { id, author, deed }: AuditEntry) -> (Self, Author) {
        let (key, variant) =
            (ConfigKey::from_stored(deed.subject), Variant::labelled(&deed.detail));
        (Self { id, key, variant, is_delete: deed.action == CONFIG_DELETE }, author)
    }
}

/// One release, or as much of it as its reader may see.
pub struct Summary<C = Mention> {
    pub revision: u64,
    pub note: ReleaseNote,
    pub changes: Vec<C>,
    /// Also those that were left out for brevity.
    pub count: usize,
}

impl<C> Summary<C> {
    pub fn with<D>(self, changes: Vec<D>) -> Summary<D> {
        Summary { revision: self.revision, note: self.note, changes, count: self.count }
    }
}
