//! YAML, as a stream of events. An alias is one event, whatever it stands for.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_saphyr::granit_parser::{Event, Marker, Options, Parser, ScalarStyle};

use super::Stop;
use crate::model::limits;

enum Open<'text> {
    Sequence,
    Mapping { keys: HashSet<(Cow<'text, str>, bool)>, awaits_value: bool },
}

/// Spring also refuses a key that is repeated.
pub fn check(text: &str) -> Result<(), Stop> {
    let offset =
        |marker: &Marker| text.char_indices().nth(marker.index()).map_or(text.len(), |(at, _)| at);
    let (mut open, mut options) = (Vec::new(), Options::default());
    options.set_emit_comments(false);
    for next in Parser::new_from_str_with_options(text, options) {
        let (event, span) = next.map_err(|error| (offset(error.marker()), error.info()))?;
        let stop = |problem| Err((offset(&span.start), problem));
        let (scalar, opened) = match event {
            Event::Scalar { value, style, .. } => {
                // `1` and `"1"` are different keys, and `a` and `"a"` the same.
                let is_word = !matches!(style, ScalarStyle::Plain { .. }) || is_word(&value);
                (Some((value, is_word)), None)
            }
            Event::Alias { .. } => (None, None),
            Event::SequenceStart { .. } => (None, Some(Open::Sequence)),
            Event::MappingStart { .. } => {
                (None, Some(Open::Mapping { keys: HashSet::new(), awaits_value: false }))
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                open.pop();
                continue;
            }
            _ => continue,
        };
        if let Some(Open::Mapping { keys, awaits_value }) = open.last_mut() {
            *awaits_value = !*awaits_value;
            if let Some(key) = scalar.filter(|(key, _)| *awaits_value && key != "<<")
                && let Some((key, _)) = keys.replace(key)
            {
                return stop(format!("the key {key:?} is there twice"));
            }
        }
        open.extend(opened);
        if open.len() > limits::NESTING_MAX {
            return stop(format!("it is nested more than {} deep", limits::NESTING_MAX));
        }
    }
    Ok(())
}

fn is_word(plain: &str) -> bool {
    let special = ["true", "false", "yes", "no", "on", "off", "null"];
    plain.starts_with(char::is_alphabetic)
        && !special.iter().any(|it| plain.eq_ignore_ascii_case(it))
}
