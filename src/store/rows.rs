//! Where each part of the replicated state is kept. A row's first byte names its table:
//!
//! | Row | Value |
//! |---|---|
//! | `a` | how much of the log has been applied |
//! | `c` + change id | the content that the change wrote, byte for byte |
//! | `h` + config key + 0 + inverted change id | the change |
//! | `i` + slot | the receipt of a release with an idempotency key |
//! | `l` + trail + inverted change id | an entry of the audit trail |
//! | `m` + config key | the config key and its current variants |
//! | `n` + namespace id | the namespace |
//! | `r` + revision | the message of a release, and what it undoes |
//! | `s` + namespace id | the id, if all its publishes have their syntax checked |
//! | `u` + kind + name or digest | the signing key, a user, the grants of a role, or a token |
//! | `w` | the last revision that the trail of the configs has forgotten |
//!
//! A content is stored once, for the current config and for its history alike. Start-up loads only
//! `i`, `m`, `n`, `s` and `u`.

use crate::model::{AccessRow, ChangeId, ConfigKey, Trail};

pub const APPLIED: &[u8] = b"a";
const CONTENTS: u8 = b'c';
pub const HISTORY: u8 = b'h';
pub const RECEIPTS: u8 = b'i';
pub const CONFIGS: u8 = b'm';
pub const NAMESPACES: u8 = b'n';
const NOTES: u8 = b'r';
pub const SYNTAX_CHECKS: u8 = b's';
pub const ACCESS: u8 = b'u';
pub const JOURNAL_FORGOTTEN: &[u8] = b"w";

pub fn content(id: ChangeId) -> Vec<u8> {
    [&[CONTENTS][..], &id.0.to_be_bytes()].concat()
}

/// What all changes of `key` begin with.
pub fn history(key: &ConfigKey) -> Vec<u8> {
    [&[HISTORY], key.as_str().as_bytes(), &[0]].concat()
}

/// Inverted, so that the newest comes first.
pub fn change(key: &ConfigKey, id: ChangeId) -> Vec<u8> {
    [&[HISTORY], key.as_str().as_bytes(), &[0], &(!id.0).to_be_bytes()].concat()
}

pub fn config(key: &ConfigKey) -> Vec<u8> {
    [&[CONFIGS], key.as_str().as_bytes()].concat()
}

pub fn namespace(id: &str) -> Vec<u8> {
    [&[NAMESPACES], id.as_bytes()].concat()
}

pub fn receipt(slot: u64) -> Vec<u8> {
    [&[RECEIPTS][..], &slot.to_be_bytes()].concat()
}

pub fn note(revision: u64) -> Vec<u8> {
    [&[NOTES][..], &revision.to_be_bytes()].concat()
}

pub fn syntax_check(namespace: &str) -> Vec<u8> {
    [&[SYNTAX_CHECKS], namespace.as_bytes()].concat()
}

pub fn access(row: &AccessRow) -> Vec<u8> {
    let (kind, name): (_, &[u8]) = match row {
        AccessRow::SigningKey => (b'k', &[]),
        AccessRow::User(name) => (b'u', name.as_bytes()),
        AccessRow::Role(name) => (b'r', name.as_bytes()),
        AccessRow::Token(digest) => (b't', &digest.0),
    };
    [&[ACCESS, kind], name].concat()
}

/// What all entries of `trail` begin with.
pub fn trail(trail: Trail) -> &'static [u8] {
    match trail {
        Trail::Configs => b"lc",
        Trail::Administration => b"la",
    }
}

/// Inverted, so that the newest comes first.
pub fn audit_entry(of: Trail, id: ChangeId) -> Vec<u8> {
    [trail(of), &(!id.0).to_be_bytes()].concat()
}

/// The least row that comes after `row`.
pub fn after(row: &[u8]) -> Vec<u8> {
    [row, &[0]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::samples::key;

    #[test]
    fn rows_keep_their_names() {
        assert_eq!(content(ChangeId(7)), b"c\0\0\0\0\0\0\0\x07");
        assert_eq!(change(&key("a"), ChangeId(7)), b"hdev/G/a\0\xff\xff\xff\xff\xff\xff\xff\xf8");
        assert_eq!(config(&key("a")), b"mdev/G/a");
        assert_eq!(namespace("dev"), b"ndev");
        assert_eq!(audit_entry(Trail::Configs, ChangeId(7)), b"lc\xff\xff\xff\xff\xff\xff\xff\xf8");
        assert_eq!([receipt(7), note(7)], [b"i\0\0\0\0\0\0\0\x07", b"r\0\0\0\0\0\0\0\x07"]);
        assert_eq!(syntax_check("dev"), b"sdev");
        assert_eq!(trail(Trail::Administration), b"la");
        assert_eq!(access(&AccessRow::SigningKey), b"uk");
        assert_eq!(access(&AccessRow::User("a".into())), b"uua");
        assert_eq!(access(&AccessRow::Role("a".into())), b"ura");
        assert_eq!(access(&AccessRow::Token(crate::model::Hidden([b'd'; 32])))[..3], *b"utd");
    }
}
