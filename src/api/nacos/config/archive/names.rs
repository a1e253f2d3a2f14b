//! The paths in a zip, as we write them and as people's computers do.

use std::borrow::Cow;

use icu_normalizer::ComposingNormalizerBorrowed;
use zip::System;
use zip::read::ZipFileEntry;

use super::Layout;

/// The flag of an entry that says that its name is UTF-8.
const UTF_8: u16 = 1 << 11;

/// Decodes a name by the entry's flags and system. The bytes cannot tell: some GBK is valid UTF-8.
pub fn decode(entry: &ZipFileEntry) -> String {
    let raw = entry.name_raw();
    match entry.system() {
        _ if entry.flags().as_u16() & UTF_8 != 0 => String::from_utf8_lossy(raw).into(),
        // Windows uses its code page, which for most Nacos users is GBK.
        System::Dos | System::WindowsNTFS | System::VFAT => {
            encoding_rs::GBK.decode_without_bom_handling(raw).0.into()
        }
        // macOS writes accented letters decomposed (NFD).
        _ => ComposingNormalizerBorrowed::new_nfc().normalize(&String::from_utf8_lossy(raw)).into(),
    }
}

pub fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '\\']).filter(|segment| !matches!(*segment, "" | "."))
}

/// Enough of a path to tell a config, even in a wrapping folder, from something deeper.
pub fn first_segments(path: &str) -> Vec<&str> {
    segments(path).take(4).collect()
}

/// What macOS, Windows and `jar` add by themselves.
pub fn is_junk(segment: &str) -> bool {
    let names = ["__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", "MANIFEST.MF"];
    segment.starts_with("._") || names.iter().any(|name| name.eq_ignore_ascii_case(segment))
}

/// A group or data id as a segment of a path. One that would mean something else there, as `..`
/// would, has its first character percent-encoded. No name can hold a `%` itself.
pub fn escape(name: &str) -> Cow<'_, str> {
    if matches!(name, "." | "..") || is_junk(name) || Layout::of_file(name).is_some() {
        return format!("%{:02X}{}", name.as_bytes()[0], &name[1..]).into();
    }
    name.into()
}

pub fn unescape(segment: &str) -> Cow<'_, str> {
    percent_encoding::percent_decode_str(segment).decode_utf8_lossy()
}
