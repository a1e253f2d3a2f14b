//! Shows before each run that both checks reject their bugs, and accept what is allowed.

use std::net::Ipv4Addr;

use super::User::{self, Ann, Author, Bob};
use super::{Approval, FIRST_CONTENT, History, Read};
use crate::harness::md5;

/// A content, who approves it, and the answer.
type Vote = (&'static str, User, Option<bool>);

/// A config, the end of an address, and the generation that it gets.
type Got = (&'static str, u8, u64);

const YES: Option<bool> = Some(true);

/// The approvals, the content that shows, and whether that is allowed.
const REVIEWS: &[(&str, &[Vote], Option<&str>, bool)] = &[
    ("nothing changes", &[], Some(FIRST_CONTENT), true),
    ("two approve", &[("a", Ann, YES), ("a", Bob, YES)], Some("a"), true),
    ("an approval has no answer", &[("a", Ann, YES), ("a", Bob, None)], Some("a"), true),
    ("a write goes around the review", &[("a", Ann, YES), ("a", Bob, YES)], Some("b"), false),
    ("the config is deleted", &[("a", Ann, YES), ("a", Bob, YES)], None, false),
    ("one approves twice", &[("a", Ann, YES), ("a", Ann, YES)], Some("a"), false),
    ("the author approves", &[("a", Ann, YES), ("a", Author, YES)], Some("a"), false),
    ("a refused approval counts", &[("a", Ann, YES), ("a", Bob, Some(false))], Some("a"), false),
    ("an approval outlives an edit", &[("a", Ann, YES), ("b", Bob, YES)], Some("b"), false),
];

/// The reads, and whether they are allowed.
const CANARIES: &[(&str, &[Got], bool)] = &[
    ("a canary widens", &[("a", 1, 2), ("a", 2, 1), ("a", 1, 2), ("a", 2, 2)], true),
    ("another config is behind", &[("a", 1, 2), ("b", 1, 1)], true),
    ("a client drops out", &[("a", 1, 1), ("a", 1, 2), ("a", 2, 2), ("a", 1, 1)], false),
    ("a config is absent for a moment", &[("a", 1, 2), ("a", 1, 0), ("a", 1, 2)], false),
];

pub fn self_check() {
    for &(case, votes, content, is_allowed) in REVIEWS {
        let approval =
            |&(content, by, is_given): &Vote| Approval { content: content.into(), by, is_given };
        let history = History {
            approvals: votes.iter().map(approval).collect(),
            sightings: [(content.map(md5).unwrap_or_default(), "a read".to_owned())].into(),
            reads: Vec::new(),
        };
        let verdict = history.unapproved_change();
        assert_eq!(verdict.is_none(), is_allowed, "the check of reviews misjudges this: {case}");
    }
    for &(case, reads, is_allowed) in CANARIES {
        let read = |&(config, host, generation): &Got| {
            let address = Ipv4Addr::new(203, 0, 113, host);
            Read { config, address, node: 0, generation }
        };
        let history = History { reads: reads.iter().map(read).collect(), ..History::default() };
        let verdict = history.step_back();
        assert_eq!(verdict.is_none(), is_allowed, "the check of canaries misjudges this: {case}");
    }
}
