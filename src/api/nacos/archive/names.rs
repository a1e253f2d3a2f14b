//! The paths in a zip, as we write them and as people's computers do.

use std::borrow::Cow;

use super::Layout;

/// Windows writes names in its code page, which where Nacos is at home is GBK.
pub fn decode(raw: &[u8]) -> Cow<'_, str> {
    str::from_utf8(raw)
        .map_or_else(|_| encoding_rs::GBK.decode_without_bom_handling(raw).0, Cow::from)
}

pub fn segments(path: &str) -> Vec<&str> {
    path.split(['/', '\\']).filter(|segment| !matches!(*segment, "" | ".")).collect()
}

/// What macOS and Windows leave in folders by themselves.
pub fn is_litter(segment: &str) -> bool {
    let names = ["__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini"];
    segment.starts_with("._") || names.iter().any(|name| name.eq_ignore_ascii_case(segment))
}

/// A group or data id as a segment of a path. One that would mean something else there, as `..`
/// would, has its first character percent-encoded. No name can hold a `%` itself.
pub fn escape(name: &str) -> Cow<'_, str> {
    if matches!(name, "." | "..") || is_litter(name) || Layout::of_file(name).is_some() {
        return format!("%{:02X}{}", name.as_bytes()[0], &name[1..]).into();
    }
    name.into()
}

pub fn unescape(segment: &str) -> Cow<'_, str> {
    percent_encoding::percent_decode_str(segment).decode_utf8_lossy()
}
