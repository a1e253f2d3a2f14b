//! The zips of import and export: their entries' names, and both layouts of their metadata.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::samples::{joined, labelled};
use super::target::{Check, Target, by_label, texts};
use crate::api::for_fuzzing::{Layout, Metadata, escape, unpack};
use crate::config::{Draft, Drafts};
use crate::model::{ConfigKey, ConfigType, Details, limits};

pub const ZIP_METADATA: Target = Target::new(check, samples);

const FORMS: &[(&str, Check)] = &[
    ("1", |bytes| metadata(Layout::V1, bytes)),
    ("2", |bytes| metadata(Layout::V2, bytes)),
    ("Z", |bytes| import(bytes.to_vec()).is_some()),
    ("E", entries),
    ("D", exported),
];

fn check(bytes: &[u8]) -> bool {
    by_label(bytes, FORMS)
}

fn metadata(layout: Layout, bytes: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(bytes) else { return false };
    let Ok(mut metadata) = Metadata::parse(layout, text) else { return false };
    metadata.take("G", "a.yml").expect("one config cannot be ambiguous");
    assert!(metadata.into_unused().len() <= limits::ARCHIVE_ENTRIES_MAX + 1);
    true
}

/// The names and contents of two entries, in a zip whose checksums are right.
fn entries(bytes: &[u8]) -> bool {
    let Some([first, its_content, second, content]) = texts(bytes) else { return false };
    zipped([(first, its_content), (second, content)]).and_then(import).is_some()
}

/// Any config comes back from an export with its name and its details.
fn exported(bytes: &[u8]) -> bool {
    let Some([group, data_id, app_name, description, tags]) = texts(bytes) else { return false };
    let Ok(key) = ConfigKey::new("dev", group, data_id) else { return false };
    let details = Details {
        config_type: ConfigType::Json,
        app_name: Some(app_name.into()),
        description: Some(description.into()),
        tags: Some(tags.into()),
        ..Details::default()
    };
    // An empty text and a missing one mean the same.
    if [app_name, description, tags].contains(&"") || details.check().is_err() {
        return false;
    }
    let path = format!("{}/{}", escape(group), escape(data_id));
    for layout in [Layout::V1, Layout::V2] {
        let mut file = String::new();
        layout.describe(&mut file, group, data_id, &details);
        let zip = zipped([(path.as_str(), "x"), (layout.file_name(), file.as_str())]).unwrap();
        let drafts = import(zip).unwrap_or_default();
        let found = Vec::from_iter(drafts.iter().map(|draft| (&draft.key, &draft.details)));
        assert_eq!(found, [(&key, &details)], "{file}");
    }
    true
}

/// An import goes in several steps, so a zip that was accepted must not fail later.
fn import(zip: Vec<u8>) -> Option<Vec<Draft>> {
    let mut unpacked = unpack(Box::new(Cursor::new(zip)), "dev").ok()?;
    let drafts = Vec::from_iter((0..).map_while(|position| unpacked.read(position).unwrap()));
    for draft in &drafts {
        let [_, group, data_id] = draft.key.parts();
        assert_eq!(ConfigKey::new("dev", group, data_id).as_ref(), Ok(&draft.key));
        assert!(draft.content.len() <= limits::CONTENT_BYTES_MAX);
    }
    Some(drafts)
}

fn zipped(entries: [(&str, &str); 2]) -> Option<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        zip.start_file(name, options).ok()?;
        zip.write_all(content.as_bytes()).ok()?;
    }
    Some(zip.finish().ok()?.into_inner())
}

fn samples() -> Vec<Vec<u8>> {
    let lines = "\u{feff}# c\r\nG.a~yml.app=shop\r\nG.a~yml.desc=a%20b\r\nG.b.type=json\r\n";
    let items =
        "metadata:\n- group: G\n  dataId: a.yml\n  type: yaml\n  appName: ''\n  desc: \"名\"\n";
    let mut all = vec![
        labelled("1", lines),
        labelled("2", items),
        joined("D", &["G", "a.yml", "shop", "a: 'b'\n", "x,y"]),
        joined("D", &["007", "..", " = ", "null", "配"]),
    ];
    for entries in [
        [("G/a.yml", "a: 1"), (".meta.yml", lines)],
        [("export/G/a.yml", "a: 1"), ("export/.metadata.yml", items)],
        [("支付\\%2E.", "x"), ("__MACOSX/._a", "")],
    ] {
        all.push(joined("E", &[entries[0].0, entries[0].1, entries[1].0, entries[1].1]));
        all.push(labelled("Z", zipped(entries).unwrap()));
    }
    all
}
