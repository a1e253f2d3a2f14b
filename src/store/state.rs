//! Writing the replicated state.

use std::io;

use rocksdb::WriteBatch;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, codec, decode_found, rows};
use crate::model::{AuditEntry, Batch, ChangeId, Expired, Trail};

/// For the usual rows that go with a content.
const ROOM_PER_CHANGE: usize = 1024;

impl Store {
    /// Writes `batch` and the log position that it leads to, both or neither.
    pub fn write_state(&self, batch: &Batch, applied: &impl Serialize) -> io::Result<()> {
        let Batch {
            families,
            contents,
            changes,
            expired,
            namespaces,
            access,
            access_rows,
            audited,
            audit_forgotten,
            notes,
            receipts,
            journal_forgotten,
            syntax_checks,
        } = batch;
        let state = self.state_column()?;
        // Growing it would copy the contents again.
        let content_bytes: usize = contents.iter().map(|(_, content)| content.len()).sum();
        let mut writes =
            WriteBatch::with_capacity_bytes(content_bytes + (changes.len() + 1) * ROOM_PER_CHANGE);
        for (key, family) in families {
            match family.members() {
                [] => writes.delete_cf(&state, rows::config(key)),
                _ => writes.put_cf(&state, rows::config(key), codec::encode(&(key, family))),
            }
        }
        for (id, content) in contents {
            writes.put_cf(&state, rows::content(*id), content);
        }
        for change in changes {
            writes.put_cf(&state, rows::change(&change.key, change.id), codec::encode(change));
        }
        // In the order of their rows, in which RocksDB inserts without searching.
        for change in changes.iter().rev() {
            let entry = AuditEntry::from(change);
            writes.put_cf(
                &state,
                rows::audit_entry(Trail::Configs, entry.id),
                codec::encode(&entry),
            );
        }
        for entry in audited {
            writes.put_cf(
                &state,
                rows::audit_entry(Trail::Administration, entry.id),
                codec::encode(entry),
            );
        }
        for row in access_rows {
            match access.as_ref().and_then(|access| access.record(row)) {
                Some(record) => writes.put_cf(&state, rows::access(row), codec::encode(&record)),
                None => writes.delete_cf(&state, rows::access(row)),
            }
        }
        for (revision, note) in notes {
            writes.put_cf(&state, rows::note(*revision), codec::encode(note));
        }
        for receipt in receipts {
            writes.put_cf(&state, rows::receipt(receipt.slot()), codec::encode(receipt));
        }
        for (namespace, is_on) in syntax_checks {
            match is_on {
                true => {
                    writes.put_cf(&state, rows::syntax_check(namespace), codec::encode(namespace));
                }
                false => writes.delete_cf(&state, rows::syntax_check(namespace)),
            }
        }
        // After the puts, since a replica that is behind meets both in one batch.
        for Expired { key, change, content } in expired {
            writes.delete_cf(&state, rows::change(key, *change));
            content.iter().for_each(|id| writes.delete_cf(&state, rows::content(*id)));
        }
        for &(trail, up_to) in audit_forgotten {
            let [newest, end] = [up_to, ChangeId(0)].map(|id| rows::audit_entry(trail, id));
            writes.delete_range_cf(&state, newest, end);
        }
        if let Some(up_to) = *journal_forgotten {
            writes.delete_range_cf(&state, rows::note(0), rows::note(up_to + 1));
            // A leader that has been deposed may ask for less than its successor has.
            let before = decode_found(self.db.get_pinned_cf(&state, rows::JOURNAL_FORGOTTEN))?;
            writes.put_cf(
                &state,
                rows::JOURNAL_FORGOTTEN,
                codec::encode(&up_to.max(before.unwrap_or(0))),
            );
        }
        for (id, namespace) in namespaces {
            match namespace {
                Some(it) => writes.put_cf(&state, rows::namespace(id), codec::encode(it)),
                None => writes.delete_cf(&state, rows::namespace(id)),
            }
        }
        writes.put_cf(&state, rows::APPLIED, codec::encode(applied));
        self.write(writes)
    }

    pub fn applied<T: DeserializeOwned>(&self) -> io::Result<Option<T>> {
        decode_found(self.db.get_pinned_cf(&self.state_column()?, rows::APPLIED))
    }
}

#[cfg(test)]
mod tests {
    use super::codec::assert_golden;
    use crate::model::samples::{author, key, published, token};
    use crate::model::{
        AccessRecord, AuditEntry, Deed, Grant, Hidden, Namespace, Step, Tag, User, Variant,
    };

    #[test]
    fn records_keep_their_bytes() {
        const CONFIG: &str = "e0dc2a e807 e0dc2a 01026369 007f000001 e807
                              9dd4e461268c8034f5c8564e155c67a6 00 00 0000000000000000";
        let batch = published(&[("a", "x")], 7);
        let family = &batch.families[&key("a")];
        assert_golden(&(key("a"), family.clone()), &format!("01 076465762f472f61 01 {CONFIG}"));
        assert_golden(&batch.changes[0], &format!("01 076465762f472f61 e0dc2a 00 {CONFIG}"));

        let config = || family.main().unwrap().clone();
        let updated = Step::Updated { before: config(), after: config() };
        assert_golden(&updated, &format!("01 01 {CONFIG} {CONFIG}"));
        let deleted = Step::Deleted { before: config(), author: author() };
        assert_golden(&deleted, &format!("01 02 {CONFIG} 01026369 007f000001 e807"));
        assert_golden(&[Variant::Beta, Variant::Tag(Tag::new("t").unwrap())], "01 01 020174");
        let namespace = Namespace::new("i", "n".into(), Some("d".into())).unwrap();
        assert_golden(&namespace, "01 0169 016e 010164");

        let entry = AuditEntry::from(&batch.changes[0]);
        let entry = AuditEntry { deed: Deed::new("a", "s", "d"), ..entry };
        assert_golden(&entry, "01 e0dc2a 01026369 007f000001 e807 0161 0173 0164");
        let user =
            User { name: "n".into(), password: Hidden("h".into()), roles: ["r".into()].into() };
        let grants = ["r", "w", "rw"].map(|action| Grant::new("*".into(), action).unwrap());
        for (record, hex) in [
            (AccessRecord::SigningKey(Hidden([7; 32])), format!("00 {}", "07".repeat(32))),
            (AccessRecord::User(user.into()), "01 016e 0168 010172".into()),
            (
                AccessRecord::Role("r".into(), grants.into()),
                "02 0172 03 012a00 012a01 012a02".into(),
            ),
            (
                AccessRecord::Token(token()),
                format!("03 016e {} 01 00 0105 01026369 007f000001 e807", "07".repeat(32)),
            ),
        ] {
            assert_golden(&record, &format!("01 {hex}"));
        }
    }
}
