//! The long poll.

use std::collections::HashMap;
use std::time::Duration;

use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, HeaderValue};
use axum::response::IntoResponse;

use super::call::{Call, header};
use super::params::form_decode;
use super::{Answer, TEXT, no_cache};
use crate::model::{ClientMd5, ConfigKey, Interest, Invalid, limits};

const PARAMETER: &str = "Listening-Configs";
const TIMEOUT_HEADER: &str = "Long-Pulling-Timeout";
const NO_HANGUP_HEADER: &str = "Long-Pulling-Timeout-No-Hangup";

const FIELD_END: char = '\u{2}';
const ENTRY_END: char = '\u{1}';

/// The answer leaves this much before the client's own timeout.
const HOLD_MARGIN: Duration = Duration::from_millis(500);

/// Java and Node poll again the instant that they are refused. This keeps them from spinning.
const REFUSAL_DELAY: Duration = Duration::from_millis(250);

/// A key as the client wrote it. It finds its listener by the answer's spelling of the namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Spelling {
    key: ConfigKey,
    names_namespace: bool,
}

pub async fn poll(mut call: Call) -> Answer {
    let (spellings, interests) = parse(&call.params.take(PARAMETER)?.unwrap_or_default())?;
    let (hold, audience, api) = (hold(&call.headers)?, call.audience(), call.api.clone());
    let caller = call.caller.clone();
    // Nothing else of the request is worth keeping for the length of a hold.
    drop(call);

    let changed =
        api.service.listen(&caller, audience, interests, hold.unwrap_or_default()).await?;
    let changed: Vec<_> = changed.into_iter().map(|position| &spellings[position]).collect();
    Ok(match hold {
        Some(_) if changed.is_empty() => no_cache().into_response(),
        Some(_) => (no_cache(), [(CONTENT_TYPE, TEXT)], encode(&changed) + "\n").into_response(),
        None => (no_cache(), answer_in_headers(&changed)).into_response(),
    })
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
fn parse(parameter: &str) -> Result<(Vec<Spelling>, Vec<Interest>), Invalid> {
    let invalid = |problem: String| Invalid::new(PARAMETER, problem);
    // Nacos decodes this parameter a second time, so some scripts encode it twice.
    let text = String::from_utf8(form_decode(parameter.as_bytes()))
        .map_err(|_| invalid("it is not UTF-8".into()))?;
    let entries = match text.trim() {
        "" => Err(invalid("it is missing or blank".into()))?,
        text => {
            text.strip_suffix(ENTRY_END).ok_or_else(|| invalid("it must end with %01".into()))?
        }
    };

    let (mut spellings, mut interests) = (Vec::new(), Vec::<Interest>::new());
    let mut positions = HashMap::new();
    for (number, entry) in (1..).zip(entries.split(ENTRY_END)) {
        let mut fields = entry.split(FIELD_END);
        let [Some(data_id), Some(group), Some(md5), tenant, None] = [(); 5].map(|()| fields.next())
        else {
            let form = "dataId%02group%02md5, optionally followed by %02tenant";
            return Err(invalid(format!("entry {number} is not {form}")));
        };
        let tenant = tenant.unwrap_or_default();
        let key = ConfigKey::new(tenant, group, data_id)
            .map_err(|cause| invalid(format!("entry {number} has an {cause}")))?;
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
    Ok((spellings, interests))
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

#[cfg(test)]
mod tests {
    use super::*;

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
        let (_, interests) = parse("a\x02G\x02old\x01a\x02G\x02\x02\x01").unwrap();
        let key = ConfigKey::new("", "G", "a").unwrap();
        assert_eq!(interests, [Interest { key, md5: ClientMd5::Absent }]);
    }

    #[test]
    fn the_answer_is_encoded_as_java_would() {
        let (spellings, _) = parse("a:配.yml%02G_-%02%02dev%01b\x02G\x02\x01").unwrap();
        assert_eq!(
            encode(&spellings.iter().collect::<Vec<_>>()),
            "a%3A%E9%85%8D.yml%02G_-%02dev%01b%02G%01"
        );
    }
}
