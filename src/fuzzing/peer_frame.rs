//! What one node reads from another: the handshake, each lane's messages, and every call and answer.

use super::samples::{COMMANDS, filled_with_zeros, from_hex, labelled};
use super::target::{Check, Target, by_label, decoded, decodes};
use crate::cluster::for_fuzzing::{Hello, Welcome};
use crate::cluster::{Call, MemberRequest, Profile};
use crate::config::for_fuzzing::{AskAudiences, AskUsage, CountListeners, ListRefused};
use crate::model::ListenerQuery;
use crate::naming::for_fuzzing::{ListSubscribers, LivenessReport, Probe};
use crate::node::Command;
use crate::node::for_fuzzing::{AskLoad, AskStats, Rebalance};
use crate::raft::for_fuzzing::{
    Adopt, Append, Appended, AskDigest, Candidacy, IsAwaited, IsServing, PreVote, Propose,
    ReadIndex, Stamps, TransferLeader, Verdict, Vote,
};
use crate::store::{Chunk, codec};

pub const PEER_FRAME: Target = Target::new(check, samples);

const FRAMES: &[(&str, Check)] = &[
    ("H", decodes::<Hello>),
    ("W", decodes::<Welcome>),
    ("P", decodes::<Profile>),
    ("L", append),
    ("M", decodes::<Appended>),
    ("V", decodes::<Vote>),
    ("S", decodes::<Chunk>),
    ("C", call),
    ("A", answer),
];

/// For each call, its kind and its check, and then those of its answer.
const CALLS: &[[(u32, Check); 2]] = &[
    checks::<Append<Command>>(),
    checks::<PreVote>(),
    checks::<Candidacy>(),
    checks::<TransferLeader>(),
    checks::<ReadIndex>(),
    checks::<Propose<Command>>(),
    checks::<MemberRequest>(),
    checks::<AskDigest>(),
    checks::<Verdict>(),
    checks::<ListenerQuery>(),
    checks::<AskLoad>(),
    checks::<Rebalance>(),
    checks::<CountListeners>(),
    checks::<AskStats>(),
    checks::<IsAwaited>(),
    checks::<Adopt>(),
    checks::<ListRefused>(),
    checks::<IsServing>(),
    checks::<LivenessReport>(),
    checks::<Probe>(),
    checks::<ListSubscribers>(),
    checks::<AskUsage>(),
    checks::<AskAudiences>(),
];

const fn checks<C: Call>() -> [(u32, Check); 2] {
    [(C::KIND, decodes::<(u64, u32, C)>), (C::ANSWER_KIND, decodes::<(u64, u32, C::Answer)>)]
}

fn check(bytes: &[u8]) -> bool {
    by_label(bytes, FRAMES)
}

fn append(bytes: &[u8]) -> bool {
    decoded::<Append<Command>>(bytes).is_some_and(|append| append.open(&Stamps::new()).is_ok())
}

fn call(bytes: &[u8]) -> bool {
    by_kind(bytes, CALLS.iter().map(|[call, _]| *call))
}

fn answer(bytes: &[u8]) -> bool {
    by_kind(bytes, CALLS.iter().map(|[_, answer]| *answer))
}

fn by_kind(bytes: &[u8], mut checks: impl Iterator<Item = (u32, Check)>) -> bool {
    let Ok((_, wanted)) = codec::peek::<(u64, u32)>(bytes) else { return false };
    checks.any(|(kind, check)| kind == wanted && check(bytes))
}

fn samples() -> Vec<Vec<u8>> {
    let golden = [
        ("H", "01 01 070809 016e50 00"),
        ("H", "01 02 03 016e50 01"),
        ("H", "01 03 0168"),
        ("W", "01 01016e"),
        ("P", "01 08 0000 0107 01016e50 01 0104 0109 01016e50 0000"),
        ("L", "01 020301 01020304 00 01 020304 02 010103 0103016e500201 00"),
        ("M", "01 00 01020304"),
        ("V", "01 0203 01"),
        ("S", "01 00 01 016b 0176"),
        ("C", "01 07 00 020301 01020304 00 0102030400 00"),
        ("C", "01 07 03 020301 08 01020304"),
        ("C", "01 07 0c 04 01 CONFIG 01 00"),
        ("C", "01 07 14 07 08 01 SERVICE 010161"),
        ("C", "01 07 18 01 CONFIG"),
        ("A", "01 07 05 01 01 016e"),
        ("A", "01 07 08 0101 CONFIG 007f000001 00 0103 00 01 010175 00 0176 02"),
        ("A", "01 07 0b 0102 07 03007f000001 010002 05 07 03007f000001 0201070001 05"),
        ("A", "01 07 0c 01 02 03 01016e 0104 05 06 07 08 09"),
        ("A", "01 07 10 01 007f000001 016e 0167 0164 0172"),
    ];
    let mut all = Vec::from(golden.map(|(label, hex)| labelled(label, from_hex(hex))));
    for command in COMMANDS {
        all.push(labelled("C", from_hex(&format!("01 07 05 0203 08 00 0506 {command}"))));
    }
    for (label, (kind, _)) in CALLS.iter().flat_map(|both| ["C", "A"].into_iter().zip(*both)) {
        all.extend(filled_with_zeros(&labelled(label, codec::encode(&(7_u64, kind))), check));
    }
    all
}
