//! What SnakeYAML makes of a scalar. It follows YAML 1.1, where `on` is true and `010` is 8.

use std::borrow::Cow;

use super::tokens::is_blank;
use crate::config::syntax::stop::{Stop, stop};

/// Two keys are the same if these are equal.
#[derive(Hash)]
pub enum Scalar<'text> {
    Text(&'text str),
    Null,
    Merge,
    Bool(bool),
    Integer(i128),
    /// The bits of an `f64`.
    Float(u64),
    Other(&'text str),
}

impl<'text> Scalar<'text> {
    /// `tag` is the name of one of YAML's own tags. `None` if the text does not fit it.
    pub fn tagged(tag: &str, text: &'text str) -> Option<Self> {
        match (tag, Self::plain(text)) {
            ("str", _) => Some(Self::Text(text)),
            ("null", _) => Some(Self::Null),
            ("merge", _) => Some(Self::Merge),
            ("int", integer @ Self::Integer(_)) => Some(integer),
            ("float", float @ Self::Float(_)) => Some(float),
            ("float", Self::Integer(it)) => Some(Self::Float((it as f64).to_bits())),
            ("bool", bool @ Self::Bool(_)) => Some(bool),
            ("bool" | "binary" | "timestamp", _) => Some(Self::Other(text)),
            _ => None,
        }
    }

    pub fn plain(text: &'text str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "<<" => Self::Merge,
            "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => {
                Self::Bool(true)
            }
            "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
                Self::Bool(false)
            }
            _ => number(text).unwrap_or(Self::Text(text)),
        }
    }
}

fn number(text: &str) -> Option<Scalar<'_>> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !unsigned.starts_with(|it: char| it.is_ascii_digit() || it == '.') || text.len() > 1024 {
        return None;
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let digits = unsigned.replace('_', "");
    let whole = |digits: &str, radix| {
        i128::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with(['+', '-']))
    };
    let integer = match digits.as_bytes() {
        [b'0', b'b', ..] => whole(&digits[2..], 2),
        [b'0', b'x', ..] => whole(&digits[2..], 16),
        [b'0', ..] => whole(&digits, 8),
        // `1:30` is 90.
        _ => digits.split(':').try_fold(0, |sum: i128, part| {
            let part = whole(part, 10).filter(|&it| sum == 0 || it < 60 && part.len() <= 2)?;
            sum.checked_mul(60)?.checked_add(part)
        }),
    };
    let float = match unsigned {
        _ if integer.is_some() => return integer.map(|it| Scalar::Integer(sign * it)),
        ".inf" | ".Inf" | ".INF" => f64::INFINITY,
        ".nan" | ".NaN" | ".NAN" => f64::NAN,
        _ => digits.parse().ok().filter(|_| digits.contains(['.', 'e', 'E']))?,
    };
    Some(Scalar::Float((sign as f64 * float).to_bits()))
}

/// Takes off the quotes and resolves the escapes of a scalar that begins at byte `at`. Lines are
/// not folded.
pub fn unquote(source: &str, at: usize) -> Result<Cow<'_, str>, Stop> {
    let within = |quote| source.strip_prefix(quote)?.strip_suffix(quote);
    let Some(mut rest) = within('"') else {
        return Ok(within('\'').map_or(source.into(), |it| it.replace("''", "'").into()));
    };
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once('\\') {
        let Some((meant, length)) = escape(after) else {
            let cure = "write \\\\ for a backslash, or use single quotes";
            let at = at + source.len() - after.len() - 2;
            return stop(at, format!("Spring does not know this escape: {cure}"));
        };
        text.push_str(before);
        text.push(meant);
        rest = &after[length..];
    }
    Ok(if text.is_empty() { rest.into() } else { (text + rest).into() })
}

/// What the text after a backslash stands for, and how many of its bytes do.
fn escape(after: &str) -> Option<(char, usize)> {
    let first = after.chars().next()?;
    let digits = match first {
        'x' => 2,
        'u' => 4,
        'U' => 8,
        _ if is_blank(first) && first != '\t' => return Some((first, first.len_utf8())),
        _ => {
            let meanings = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{a0}\u{2028}\u{2029}";
            return Some((meanings.chars().nth("0abtnvfre\"\\N_LP".find(first)?)?, 1));
        }
    };
    let hex = after.get(1..=digits).filter(|it| !it.starts_with('+'))?;
    let code = u32::from_str_radix(hex, 16).ok().filter(|&it| it <= char::MAX.into())?;
    // Java takes half a surrogate pair. A private-use character stands in for it.
    Some((char::from_u32(code).or(char::from_u32(code + 0x10_0000))?, 1 + digits))
}
