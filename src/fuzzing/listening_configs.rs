//! The keys of a long poll.

use super::target::Target;
use crate::api::for_fuzzing::{form_decode, parse_and_answer};
use crate::model::{ClientMd5, ConfigKey, limits};

pub const LISTENING_CONFIGS: Target = Target::new(check, samples);

/// A client that polls with the keys of the answer listens to the same configs as before.
fn check(bytes: &[u8]) -> bool {
    let Ok(Ok((interests, answer))) = str::from_utf8(bytes).map(parse_and_answer) else {
        return false;
    };
    if interests.is_empty() {
        return false;
    }
    assert!(interests.len() <= limits::POLL_KEYS_MAX);

    let changed = String::from_utf8(form_decode(answer.as_bytes())).unwrap();
    let mut next_poll = String::new();
    for (entry, interest) in changed.split_terminator('\x01').zip(&interests) {
        let mut fields = entry.split('\x02');
        let [data_id, group, tenant] = [(); 3].map(|()| fields.next().unwrap_or_default());
        assert_eq!(ConfigKey::new(tenant, group, data_id).as_ref(), Ok(&interest.key));
        let md5 = match interest.md5 {
            ClientMd5::Is(md5) => md5.to_string(),
            ClientMd5::Absent => String::new(),
            ClientMd5::Garbled => "garbled".into(),
        };
        next_poll += &format!("{data_id}\x02{group}\x02{md5}\x02{tenant}\x01");
    }
    assert_eq!(parse_and_answer(&next_poll), Ok((interests, answer)));
    true
}

fn samples() -> Vec<Vec<u8>> {
    let polls = [
        "a\x02G\x02old\x01a\x02G\x02\x02\x01",
        "a:配.yml%02G_-%02%02dev%01b%02G%02%01",
        "a.yml\x02G\x02900150983cd24fb0d6963f7d28e17f72\x02public\x01no name\x02G\x02\x01\n",
    ];
    polls.map(Vec::from).into()
}
