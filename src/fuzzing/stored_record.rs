//! What a node reads from its disk: the frames of the log, its entries and commands, and table rows.

use super::samples::{COMMANDS, filled_with_zeros, from_hex, labelled, released_rows};
use super::target::{Check, Target, by_label, decoded, decodes};
use crate::audit::{AuditEntry, ConfigEvent};
use crate::auth::for_fuzzing::AccessRecord;
use crate::config::for_fuzzing::{Proposal, Receipt, ReleaseNote};
use crate::config::{ChangeRequest, StagedRollout};
use crate::model::{Change, ConfigKey, FEATURE_LEVEL, ServiceKey, Variants};
use crate::namespace::Namespace;
use crate::namespace::for_fuzzing::ReviewPolicy;
use crate::naming::Owner;
use crate::naming::for_fuzzing::{Policy, Slot};
use crate::node::Command;
use crate::node::for_fuzzing::{Part, Uploads};
use crate::raft::Command as _;
use crate::raft::for_fuzzing::{Applied, Entry};
use crate::store::Record;
use crate::webhook::Hook;
use crate::webhook::for_fuzzing::{Cursor, Queued};

pub const STORED_RECORD: Target = Target::new(check, samples);

const LOG: &[(&str, Check)] = &[("F", frame), ("B", frame_body), ("C", command)];

/// By their prefixes. Contents are not encoded.
const TABLES: &[(&str, Check)] = &[
    ("a", decodes::<Applied>),
    ("dc", decodes::<u64>),
    ("dp", decodes::<(ServiceKey, Policy)>),
    ("ds", decodes::<(ServiceKey, Owner, Slot)>),
    ("dv", decodes::<(ServiceKey, u64)>),
    ("ec", decodes::<Cursor>),
    ("eh", decodes::<(u64, Hook)>),
    ("eq", decodes::<Queued>),
    ("gc", decodes::<ChangeRequest>),
    ("gp", decodes::<Proposal>),
    ("gs", decodes::<StagedRollout>),
    ("h", decodes::<Change>),
    ("i", decodes::<Receipt>),
    ("la", decodes::<AuditEntry>),
    ("lc", decodes::<ConfigEvent>),
    ("m", decodes::<(ConfigKey, Variants)>),
    ("n", decodes::<Namespace>),
    ("p", part),
    ("q", decodes::<(String, ReviewPolicy)>),
    ("r", decodes::<ReleaseNote>),
    ("s", decodes::<String>),
    ("u", decodes::<AccessRecord>),
    ("w", decodes::<u64>),
];

fn check(bytes: &[u8]) -> bool {
    by_label(bytes, LOG) || by_label(bytes, TABLES)
}

fn frame(bytes: &[u8]) -> bool {
    let Some((records, size)) = Record::decode_frame(bytes) else { return false };
    assert!(Record::decode_frame(&bytes[..size - 1]).is_none(), "a cut frame passes for whole");
    let are_entries_whole = records.iter().all(|record| match record {
        Record::Entries { entries, .. } => entries.iter().all(|it| decodes::<Entry<Command>>(it)),
        _ => true,
    });
    let written = Record::encode_frame(&records);
    assert_eq!(Record::decode_frame(&written), Some((records, written.len())));
    are_entries_whole
}

fn frame_body(bytes: &[u8]) -> bool {
    frame(&Record::frame_around(bytes))
}

fn command(bytes: &[u8]) -> bool {
    let Some(command) = decoded::<Command>(bytes) else { return false };
    assert!(command.feature_level() <= FEATURE_LEVEL);
    std::hint::black_box((command.weight(), command.subjects()));
    true
}

/// A node that starts holds each stored part in memory.
fn part(bytes: &[u8]) -> bool {
    let Some(part) = decoded::<Part>(bytes) else { return false };
    Uploads::default().hold(&part);
    true
}

fn samples() -> Vec<Vec<u8>> {
    let golden = [
        ("dp", "01 SERVICE 01 ONE 00 00 01 INSTANCE 00 0100 00"),
        ("ds", "01 SERVICE 00080163 07 01 INSTANCE ONE 01 00 01 00 01016b0176"),
        ("p", "01 010201 00 0178"),
    ];
    let mut all = Vec::from(golden.map(|(prefix, hex)| labelled(prefix, from_hex(hex))));
    for (name, value) in released_rows() {
        let table = TABLES.iter().find(|(prefix, _)| name.starts_with(prefix.as_bytes()));
        all.extend(table.map(|(prefix, _)| labelled(prefix, value)));
    }
    for command in COMMANDS {
        let entry = from_hex(&format!("01 020304 01 0506 {command}"));
        let records = vec![
            Record::Truncate(4),
            Record::Entries { first: 4, entries: vec![entry.into()] },
            Record::Note("vote".into(), from_hex("01 0203 01").into()),
            Record::Purge(2),
        ];
        all.push(labelled("F", Record::encode_frame(&records)));
        all.push(labelled("B", postcard::to_stdvec(&records).unwrap()));
        all.push(labelled("C", from_hex(&format!("01 {command}"))));
    }
    let rows = TABLES.iter().map(|(prefix, _)| labelled(prefix, [1_u8]));
    let commands = (0..64_u8).map(|position| labelled("C", [1, position]));
    all.extend(rows.chain(commands).filter_map(|start| filled_with_zeros(&start, check)));
    all
}
