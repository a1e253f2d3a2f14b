//! The keys and values of a YAML or properties content, named as Spring names them: `a.b[0].c`.
//! Values stay as they are written, so `0123` differs from `123`.

use std::collections::{BTreeMap, HashMap};

use serde_saphyr::granit_parser::{Event, Parser};

use super::syntax::Format;
use crate::model::limits;

/// Of all keys and values together, which aliases and deep names can multiply.
const BYTES_MAX: usize = 16 << 20;
const ENTRY_BYTES: usize = 64;

type Entries = Vec<(String, String)>;

/// `None` for another format, or a content that is malformed or too large.
pub fn flatten(format: Format, text: &str) -> Option<BTreeMap<String, String>> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let entries = match format {
        Format::Yaml => yaml(text)?,
        Format::Properties => properties(text)?,
        Format::Json | Format::Toml | Format::Xml => return None,
    };
    Some(entries.into_iter().collect())
}

struct Yaml<E: Iterator> {
    events: std::iter::Peekable<E>,
    /// The entries of each anchored node, by their names within it.
    anchors: HashMap<usize, Entries>,
    bytes: usize,
}

fn yaml(text: &str) -> Option<Entries> {
    let events = Parser::new_from_str(text).map_while(Result::ok).map(|(event, _)| event);
    let mut yaml = Yaml { events: events.peekable(), anchors: HashMap::new(), bytes: 0 };
    let (mut all, mut documents) = (Vec::new(), 0);
    loop {
        match yaml.events.next()? {
            Event::StreamEnd { .. } => return Some(all),
            Event::DocumentStart { .. } => documents += 1,
            _ => continue,
        }
        let prefix = if documents == 1 { String::new() } else { format!("document {documents}: ") };
        let entries = yaml.node(0)?.into_iter().filter(|it| *it != Default::default());
        all.extend(entries.map(|(name, value)| {
            (prefix.clone() + name.strip_prefix('.').unwrap_or(&name), value)
        }));
    }
}

impl<'t, E: Iterator<Item = Event<'t>>> Yaml<E> {
    fn node(&mut self, depth: usize) -> Option<Entries> {
        let (entries, anchor) =
            match self.events.next().filter(|_| depth <= limits::YAML_NESTING_MAX)? {
                Event::Scalar { value, anchor_id, .. } => {
                    (vec![(String::new(), value.into())], anchor_id)
                }
                Event::Alias { anchor_id, .. } => (self.anchors.get(&anchor_id)?.clone(), 0),
                Event::SequenceStart { anchor_id, .. } => (self.sequence(depth + 1)?, anchor_id),
                Event::MappingStart { anchor_id, .. } => (self.mapping(depth + 1)?, anchor_id),
                _ => return None,
            };
        self.bytes += entries
            .iter()
            .map(|(name, value)| ENTRY_BYTES + name.len() + value.len())
            .sum::<usize>();
        if anchor != 0 {
            self.anchors.insert(anchor, entries.clone());
        }
        (self.bytes <= BYTES_MAX).then_some(entries)
    }

    fn sequence(&mut self, depth: usize) -> Option<Entries> {
        let (mut entries, mut position) = (Vec::new(), 0);
        while self.events.next_if(|it| matches!(it, Event::SequenceEnd { .. })).is_none() {
            entries.extend(
                self.node(depth)?
                    .into_iter()
                    .map(|(name, value)| (format!("[{position}]{name}"), value)),
            );
            position += 1;
        }
        Some(if position == 0 { vec![(String::new(), "[]".into())] } else { entries })
    }

    fn mapping(&mut self, depth: usize) -> Option<Entries> {
        let (mut own, mut merged, mut keys) = (Vec::new(), Vec::new(), Vec::new());
        while self.events.next_if(|it| matches!(it, Event::MappingEnd { .. })).is_none() {
            let ([(_, key)], entries) =
                (<[_; 1]>::try_from(self.node(depth)?).ok()?, self.node(depth)?);
            self.bytes += key.len() * entries.len();
            if self.bytes > BYTES_MAX {
                return None;
            } else if key == "<<" {
                // Of several merged mappings the first wins, and of two entries here the last.
                let inner =
                    |(name, value): (String, String)| Some((name[name.find('.')?..].into(), value));
                merged.extend(entries.into_iter().rev().filter_map(inner));
            } else {
                own.extend(
                    entries.into_iter().map(|(name, value)| (format!(".{key}{name}"), value)),
                );
                keys.push(key);
            }
        }
        keys.sort();
        merged.retain(|(name, _): &(String, String)| !is_under_any(&name[1..], &keys));
        merged.append(&mut own);
        Some(if merged.is_empty() { vec![(String::new(), "{}".into())] } else { merged })
    }
}

/// Whether `name` is one of the sorted `keys`, or lies beneath one. Each step compares one more
/// segment, among the keys that have all the earlier ones.
fn is_under_any(name: &str, mut keys: &[String]) -> bool {
    let mut start = 0;
    name.match_indices(['.', '[']).map(|(at, _)| at).chain([name.len()]).any(|end| {
        let segment = &name.as_bytes()[start..end];
        keys = &keys[keys.partition_point(|key| &key.as_bytes()[start..] < segment)..];
        keys = &keys[..keys.partition_point(|key| key.as_bytes()[start..].starts_with(segment))];
        start = end;
        keys.first().is_some_and(|key| key.len() == end)
    })
}

/// As Java reads them. The crates for this format refuse pairs of surrogates, which Java writes.
fn properties(text: &str) -> Option<Entries> {
    const BLANKS: [char; 3] = [' ', '\t', '\x0c'];
    let text = text.replace("\r\n", "\n");
    let (mut lines, mut entries) =
        (text.split(['\r', '\n']).map(|it| it.trim_start_matches(BLANKS)), Vec::new());
    while let Some(mut last) = lines.find(|it| !it.is_empty() && !it.starts_with(['#', '!'])) {
        let mut line = String::new();
        while last.bytes().rev().take_while(|&it| it == b'\\').count() % 2 == 1 {
            line += &last[..last.len() - 1];
            last = lines.next().unwrap_or_default();
        }
        line += last;
        let mut is_escaped = false;
        let is_separator = |c: char| {
            let was_escaped = is_escaped;
            is_escaped = !was_escaped && c == '\\';
            !was_escaped && (c == '=' || c == ':' || BLANKS.contains(&c))
        };
        let (key, rest) = line.split_at(line.find(is_separator).unwrap_or(line.len()));
        let rest = rest.trim_start_matches(BLANKS);
        let value = rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start_matches(BLANKS);
        entries.push((unescaped(key)?, unescaped(value)?));
        if entries.len() * ENTRY_BYTES > BYTES_MAX {
            return None;
        }
    }
    Some(entries)
}

fn unescaped(text: &str) -> Option<String> {
    let (mut chars, mut units) = (text.chars(), Vec::new());
    while let Some(mut c) = chars.next() {
        if c == '\\' {
            c = match chars.next()? {
                'u' => {
                    units.push(
                        u16::from_str_radix(&String::from_iter(chars.by_ref().take(4)), 16).ok()?,
                    );
                    continue;
                }
                't' => '\t',
                'n' => '\n',
                'r' => '\r',
                'f' => '\x0c',
                other => other,
            };
        }
        units.extend_from_slice(c.encode_utf16(&mut [0; 2]));
    }
    Some(String::from_utf16_lossy(&units))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(format: Format, text: &str) -> Option<String> {
        let entries =
            flatten(format, text)?.into_iter().map(|(key, value)| format!("{key}={value}"));
        Some(Vec::from_iter(entries).join("|"))
    }

    #[test]
    fn yaml_is_named_as_spring_names_it() {
        for (text, expected) in [
            (
                "\u{feff}# c\r\na:\r\n  b: 0123\r\n  c: [x, {d: 'y'}]\r\n",
                "a.b=0123|a.c[0]=x|a.c[1].d=y",
            ),
            ("a.b: 1\ne: []\nf: {}\n---\na: {b: 2}", "a.b=1|document 2: a.b=2|e=[]|f={}"),
            ("x: &x {p: {q: 1}, r: 2}\ny: {p: 3, <<: *x}", "x.p.q=1|x.r=2|y.p=3|y.r=2"),
            ("a: &a {k: 1}\nb: &b {k: 2}\nc: {<<: [*a, *b]}", "a.k=1|b.k=2|c.k=1"),
        ] {
            assert_eq!(lines(Format::Yaml, text).as_deref(), Some(expected), "{text}");
        }
        assert_eq!(lines(Format::Yaml, "a: [1"), None);
    }

    #[test]
    fn a_merged_name_gives_way_only_to_a_key_of_whole_segments() {
        let keys = ["", "a-b", "a.b", "a.bc.d", "c"].map(String::from);
        for (name, is_under) in [
            ("a.b", true),
            ("a.b[0].c", true),
            ("a.bc", false),
            ("a", false),
            ("cc", false),
            ("a.bc.d.e", true),
            (".x", true),
        ] {
            assert_eq!(is_under_any(name, &keys), is_under, "{name}");
        }
    }

    #[test]
    fn aliases_that_multiply_are_given_up_on() {
        let level =
            |n: usize| format!("l{n}: &l{n} [{}]\n", vec![format!("*l{}", n - 1); 9].join(","));
        let text = "l0: &l0 x\n".to_owned() + &(1..12).map(level).collect::<String>();
        assert_eq!(lines(Format::Yaml, &text), None);
    }

    #[test]
    fn properties_are_read_as_java_reads_them() {
        let text =
            "# c \\\r\n a = 1 \r\nb:2\nc 3\nd\\=e=x\\\n   y\\\\\nf=\\ud83d\\ude00\\t\ng\na=4";
        assert_eq!(lines(Format::Properties, text).unwrap(), "a=4|b=2|c=3|d=e=xy\\|f=😀\t|g=");
    }
}
