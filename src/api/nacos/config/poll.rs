//! The long poll.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::net::IpAddr;
use std::time::Duration;

use axum::http::header::{CONTENT_TYPE, USER_AGENT};
use axum::http::{HeaderMap, HeaderValue};
use axum::response::IntoResponse;

use crate::api::nacos::call::{Call, header};
use crate::api::nacos::headers::{TEXT, no_cache};
use crate::api::nacos::params::form_decode;
use crate::api::nacos::refusal::Answer;
use crate::config::Poll;
use crate::model::{
    ClientFingerprint, ClientMd5, ConfigKey, Interest, Invalid, RefusedListen, limits,
};

const PARAMETER: &str = "Listening-Configs";
const TIMEOUT_HEADER: &str = "Long-Pulling-Timeout";
const NO_HANGUP_HEADER: &str = "Long-Pulling-Timeout-No-Hangup";

const FIELD_END: char = '\u{2}';
const ENTRY_END: char = '\u{1}';

/// The answer is sent this long before the client's own timeout.
const HOLD_MARGIN: Duration = Duration::from_millis(500);

/// Java and Node poll again the instant that they are refused. This keeps them from spinning.
const REFUSAL_DELAY: Duration = Duration::from_millis(250);

/// The most bytes of keys in an answer given in headers. The next poll is told of the rest.
const HEADER_KEY_BYTES_MAX: usize = 4 << 10;

#[derive(Default)]
struct Entries {
    spellings: Vec<Spelling>,
    /// One for each spelling.
    interests: Vec<Interest>,
    /// Those whose names cannot be a config's.
    invalid: Vec<RefusedListen>,
}

/// A key as the client wrote it. The client finds its listener by the spelling of the namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Spelling {
    key: ConfigKey,
    names_namespace: bool,
}

pub async fn poll(mut call: Call) -> Answer {
    let Entries { spellings, interests, invalid } =
        parse(&call.params.take(PARAMETER)?.unwrap_or_default(), call.caller.address)?;
    let first_cause = invalid.first().map(|it| it.reason.clone());
    call.api.node.configs.listening.note_refused(invalid);
    if let Some(cause) = first_cause.filter(|_| interests.is_empty()) {
        return Err(Invalid::new(PARAMETER, format!("entry 1 has an {cause}")).into());
    }
    let (hold, client) = (hold(&call.headers)?, fingerprint(&call.headers, &spellings));
    let poll =
        Poll { audience: call.audience(), client, interests, hold: hold.unwrap_or_default() };
    // The keys count as a body until the poll is held, or its answer has been counted.
    let (api, caller, mut reserved) =
        (call.api.clone(), call.caller.clone(), call.params.reserved.take());
    // Nothing else of the request is worth keeping for the length of a hold.
    drop(call);
    let changed = api.node.configs.listening.listen(&caller, poll, &mut reserved).await?;
    let changed: Vec<_> = changed.into_iter().map(|position| &spellings[position]).collect();
    Ok(match hold {
        Some(_) if changed.is_empty() => no_cache().into_response(),
        Some(_) => {
            let body = api
                .responses
                .counted((encode(&changed) + "\n").into_boxed_str().into_boxed_bytes().into())?;
            (no_cache(), [(CONTENT_TYPE, TEXT)], body).into_response()
        }
        None => (no_cache(), answer_in_headers(&changed)).into_response(),
    })
}

/// A hash of what stays the same between a client's polls. The order of its keys may change.
fn fingerprint(headers: &HeaderMap, spellings: &[Spelling]) -> ClientFingerprint {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let names =
        hasher.hash_one([USER_AGENT.as_str(), "client-appname"].map(|name| headers.get(name)));
    spellings.iter().map(|it| hasher.hash_one(it)).fold(names, u64::wrapping_add)
}

pub fn is_long(headers: &HeaderMap) -> bool {
    headers.contains_key(TIMEOUT_HEADER)
}

pub async fn delay_refusal(polled_at: tokio::time::Instant) {
    tokio::time::sleep_until(polled_at + REFUSAL_DELAY).await;
}

/// `None` from a client that does not ask for a long poll.
fn hold(headers: &HeaderMap) -> Result<Option<Duration>, Invalid> {
    let Some(timeout) = header(headers, TIMEOUT_HEADER)? else { return Ok(None) };
    let timeout: i64 = timeout
        .parse()
        .map_err(|_| Invalid::new(TIMEOUT_HEADER, "it must be a number of milliseconds"))?;
    if header(headers, NO_HANGUP_HEADER)?.is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return Ok(Some(Duration::ZERO));
    }
    let wanted = Duration::from_millis(timeout.try_into().unwrap_or(0)).saturating_sub(HOLD_MARGIN);
    Ok(Some(wanted.clamp(limits::POLL_HOLD_MIN, limits::POLL_HOLD_MAX)))
}

/// Reads a run of `dataId ^2 group ^2 md5 [^2 tenant] ^1`. Of a repeated key, the last MD5 counts.
fn parse(parameter: &str, from: IpAddr) -> Result<Entries, Invalid> {
    let invalid = |problem: String| Invalid::new(PARAMETER, problem);
    // Nacos decodes this parameter a second time, so some scripts encode it twice.
    let decoded = (!parameter.contains(ENTRY_END)).then(|| form_decode(parameter.as_bytes()));
    let text = decoded.as_deref().map_or(parameter.into(), String::from_utf8_lossy);
    let entries = match text.trim() {
        "" => Err(invalid("it is missing or blank".into()))?,
        text => {
            text.strip_suffix(ENTRY_END).ok_or_else(|| invalid("it must end with %01".into()))?
        }
    };

    let mut parsed = Entries::default();
    let Entries { spellings, interests, invalid: refused } = &mut parsed;
    let mut positions = HashMap::new();
    for (number, entry) in (1..).zip(entries.split(ENTRY_END)) {
        let mut fields = entry.split(FIELD_END);
        let [Some(data_id), Some(group), Some(md5), tenant, None] = [(); 5].map(|()| fields.next())
        else {
            let form = "dataId%02group%02md5, optionally followed by %02tenant";
            return Err(invalid(format!("entry {number} is not {form}")));
        };
        let tenant = tenant.unwrap_or_default();
        let key = match ConfigKey::new(tenant, group, data_id) {
            Ok(key) => key,
            Err(cause) if refused.len() < limits::POLL_KEYS_MAX => {
                refused.push(RefusedListen::new(from, [tenant, group, data_id], &cause));
                continue;
            }
            Err(_) => {
                return Err(invalid(format!("it has more than {} keys", limits::POLL_KEYS_MAX)));
            }
        };
        let spelling = Spelling { key: key.clone(), names_namespace: !tenant.trim().is_empty() };
        let interest = Interest { key, md5: ClientMd5::parse(md5) };

        let position = *positions.entry(spelling.clone()).or_insert(interests.len());
        if position < interests.len() {
            interests[position] = interest;
        } else if position < limits::POLL_KEYS_MAX {
            spellings.push(spelling);
            interests.push(interest);
        } else {
            return Err(invalid(format!("it has more than {} keys", limits::POLL_KEYS_MAX)));
        }
    }
    Ok(parsed)
}

/// A run of `dataId ^2 group [^2 tenant] ^1`, form-encoded.
fn encode(changed: &[&Spelling]) -> String {
    let mut text = String::new();
    for Spelling { key, names_namespace } in changed {
        let [namespace, group, data_id] = key.parts();
        let fields = [data_id, group, namespace];
        text += &fields[..if *names_namespace { 3 } else { 2 }].join(&FIELD_END.to_string());
        text.push(ENTRY_END);
    }
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// How Nacos answers the clients from before it had long polls.
fn answer_in_headers(changed: &[&Spelling]) -> HeaderMap {
    let mut bytes = 0;
    let fits = |spelling: &&&Spelling| {
        bytes += spelling.key.as_str().len();
        bytes <= HEADER_KEY_BYTES_MAX
    };
    let changed = &changed[..changed.iter().take_while(fits).count()];
    let pair = |spelling: &&Spelling| {
        let [_, group, data_id] = spelling.key.parts();
        format!("{data_id}:{group};")
    };
    [
        ("probe-modify-response", changed.iter().map(pair).collect()),
        ("probe-modify-response-new", encode(changed)),
    ]
    .into_iter()
    .filter_map(|(name, text)| Some((name.parse().ok()?, HeaderValue::try_from(text).ok()?)))
    .collect()
}

/// The interests in `parameter`, and the answer if all of them had changed.
#[cfg(any(test, feature = "fuzzing"))]
pub fn parse_and_answer(parameter: &str) -> Result<(Vec<Interest>, String), Invalid> {
    let Entries { spellings, interests, .. } = parse(parameter, [127, 0, 0, 1].into())?;
    let changed = Vec::from_iter(&spellings);
    assert!(answer_in_headers(&changed).contains_key("probe-modify-response-new"));
    Ok((interests, encode(&changed)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(parameter: &str) -> Entries {
        parse(parameter, [127, 0, 0, 1].into()).unwrap()
    }

    #[test]
    fn the_hold_is_half_a_second_short_of_the_timeout_and_within_bounds() {
        for (timeout, millis) in
            [("30000", 29_500), ("1", 10_000), ("-5", 10_000), ("999999999", 300_000)]
        {
            let headers = [(TIMEOUT_HEADER.parse().unwrap(), timeout.parse().unwrap())];
            let hold = hold(&headers.into_iter().collect());
            assert_eq!(hold, Ok(Some(Duration::from_millis(millis))));
        }
    }

    #[test]
    fn a_repeated_key_keeps_its_last_md5() {
        let interests = entries("a\x02G\x02old\x01a\x02G\x02\x02\x01").interests;
        let key = ConfigKey::new("", "G", "a").unwrap();
        assert_eq!(interests, [Interest { key, md5: ClientMd5::Absent }]);
    }

    #[test]
    fn the_answer_is_encoded_as_java_would() {
        let spellings = entries("a:配.yml%02G_-%02%02dev%01b%02G%02%01").spellings;
        assert_eq!(
            encode(&spellings.iter().collect::<Vec<_>>()),
            "a%3A%E9%85%8D.yml%02G_-%02dev%01b%02G%01"
        );
    }
}
