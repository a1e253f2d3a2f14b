//! The file in a zip that says more about its configs than their names do.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;

use crate::model::{ConfigType, Details, limits};

#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Layout {
    /// Lines of `group.dataId.app=name`. Nacos passes over the other fields that we add in the
    /// same form, percent-encoded.
    V1,
    /// YAML, with an item for every config.
    V2,
}

impl Layout {
    pub fn file_name(self) -> &'static str {
        match self {
            Self::V1 => ".meta.yml",
            Self::V2 => ".metadata.yml",
        }
    }

    pub fn of_file(name: &str) -> Option<Self> {
        [Self::V1, Self::V2].into_iter().find(|it| it.file_name().eq_ignore_ascii_case(name))
    }

    /// Adds one config to `file`.
    pub fn describe(self, file: &mut String, group: &str, data_id: &str, details: &Details) {
        let kind = details.config_type;
        let is_kind_needed = self == Self::V2 || kind != ConfigType::by_extension(data_id);
        let fields = [
            ("type", is_kind_needed.then(|| kind.name())),
            ("appName", details.app_name.as_deref()),
            ("desc", details.description.as_deref()),
            ("configTags", details.tags.as_deref()),
            ("encryptedDataKey", details.encrypted_data_key.as_deref()),
        ];
        let fields = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
        match self {
            Self::V1 => {
                let prefix = line_prefix(group, data_id);
                // Nacos cannot read a line that has no value.
                for (name, value) in fields.filter(|(_, value)| !value.is_empty()) {
                    let is_plain = value == value.trim() && !value.contains(['=', '\r', '\n']);
                    let (name, value) = match name {
                        "appName" if is_plain => ("app", value.into()),
                        _ => (name, utf8_percent_encode(value, NON_ALPHANUMERIC).to_string()),
                    };
                    write!(file, "{prefix}.{name}={value}\r\n").ok();
                }
            }
            Self::V2 => {
                // Nacos writes these two even if they are empty.
                let usual =
                    [("group", group), ("dataId", data_id), ("appName", ""), ("configTags", "")];
                let item: BTreeMap<_, _> = usual.into_iter().chain(fields).collect();
                if file.is_empty() {
                    file.push_str("metadata:\n");
                }
                *file += &serde_saphyr::to_string(&[item]).expect("any text can be YAML");
            }
        }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    group: String,
    #[serde(alias = "dataid")]
    data_id: String,
    r#type: Option<String>,
    #[serde(alias = "appname")]
    app_name: Option<String>,
    desc: Option<String>,
    #[serde(alias = "configtags")]
    config_tags: Option<String>,
    #[serde(alias = "encrypteddatakey")]
    encrypted_data_key: Option<String>,
}

pub enum Metadata {
    /// By [`line_prefix`]. Also the prefixes that have been asked for.
    Lines(BTreeMap<String, Item>, HashSet<String>),
    /// By group and data id.
    Items(BTreeMap<(String, String), Item>),
}

impl Metadata {
    pub fn parse(layout: Layout, text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        match layout {
            Layout::V1 => parse_lines(text).map(|items| Self::Lines(items, HashSet::new())),
            Layout::V2 => parse_items(text).map(Self::Items),
        }
    }

    /// `None` for a config that has to be described, and is not.
    pub fn take(&mut self, group: &str, data_id: &str) -> Result<Option<Details>, String> {
        let item = match self {
            Self::Items(items) => items.remove(&(group.into(), data_id.into())),
            Self::Lines(items, asked) => {
                let prefix = line_prefix(group, data_id);
                let item = items.get(&prefix).cloned();
                if item.is_some() && !asked.insert(prefix.clone()) {
                    return Err(format!(
                        "the lines for {prefix} fit two configs; export with exportV2"
                    ));
                }
                Some(item.unwrap_or_default())
            }
        };
        Ok(item.map(|item| Details {
            config_type: item.r#type.map_or_else(
                || ConfigType::by_extension(data_id),
                |it| ConfigType::spelled(&it).unwrap_or_default(),
            ),
            app_name: item.app_name,
            description: item.desc,
            tags: item.config_tags,
            encrypted_data_key: item.encrypted_data_key.filter(|key| !key.is_empty()),
            ..Details::default()
        }))
    }

    /// The names of the items that no config has taken.
    pub fn into_unused(self) -> Vec<String> {
        match self {
            Self::Lines(items, asked) => {
                items.into_keys().filter(|it| !asked.contains(it)).collect()
            }
            Self::Items(items) => items.keys().map(|(group, id)| format!("{group}/{id}")).collect(),
        }
    }
}

fn parse_lines(text: &str) -> Result<BTreeMap<String, Item>, String> {
    let mut items = BTreeMap::<_, Item>::new();
    let lines = (1..).zip(text.lines().flat_map(|line| line.split('\r')).map(str::trim));
    for (number, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
        if items.len() > limits::ARCHIVE_ENTRIES_MAX {
            return Err(format!("it names more than {} configs", limits::ARCHIVE_ENTRIES_MAX));
        }
        let parts = line
            .split_once('=')
            .and_then(|(name, value)| Some((name.trim().rsplit_once('.')?, value.trim())));
        let ((prefix, field), value) =
            parts.ok_or_else(|| format!("line {number} is not group.dataId.app=name"))?;
        let item = items.entry(prefix.to_owned()).or_default();
        let decoded = Some(percent_decode_str(value).decode_utf8_lossy().into());
        match field.to_ascii_lowercase().as_str() {
            "app" => item.app_name = Some(value.into()),
            "appname" => item.app_name = decoded,
            "type" => item.r#type = decoded,
            "desc" => item.desc = decoded,
            "configtags" => item.config_tags = decoded,
            "encrypteddatakey" => item.encrypted_data_key = decoded,
            _ => {}
        }
    }
    Ok(items)
}

/// The parser's budget bounds nesting, aliases and the number of nodes.
fn parse_items(text: &str) -> Result<BTreeMap<(String, String), Item>, String> {
    #[derive(Deserialize)]
    struct File {
        metadata: Vec<Item>,
    }
    const NODES_MAX: usize = 20 * limits::ARCHIVE_CONFIGS_MAX;
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_nodes: NODES_MAX, max_events: 2 * NODES_MAX }
    };
    let file: File = serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| error.without_snippet().to_string())?;
    let mut items = BTreeMap::new();
    if file.metadata.len() > limits::ARCHIVE_ENTRIES_MAX {
        return Err(format!("it names more than {} configs", limits::ARCHIVE_ENTRIES_MAX));
    }
    for item in file.metadata {
        if let Some(twin) = items.insert((item.group.clone(), item.data_id.clone()), item) {
            return Err(format!("{}/{} is in it twice", twin.group, twin.data_id));
        }
    }
    Ok(items)
}

/// The data id's last dot becomes `~`.
fn line_prefix(group: &str, data_id: &str) -> String {
    match data_id.rsplit_once('.') {
        Some((stem, extension)) => format!("{group}.{stem}~{extension}"),
        None => format!("{group}.{data_id}"),
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn any_details_survive_both_layouts() {
        let pieces = [
            "a", " ", "=", "%41", "\r", "\n", ": ", "#", "- ", "'", "\"", "~", "null", "1", "\0",
            "\u{85}", "配",
        ];
        let mut random = StdRng::seed_from_u64(1);
        let mut text = || -> Option<String> {
            Some(
                (0..random.random_range(1..5))
                    .map(|_| *pieces.choose(&mut random).unwrap())
                    .collect(),
            )
        };
        for _ in 0..200 {
            let configs = ["a.yml", "1.10", "true", "no:", "..", "null"].map(|data_id| {
                let (app_name, description, tags) = (text(), text(), text());
                let (config_type, encrypted_data_key) = (ConfigType::Json, Some("a+b/c=".into()));
                (
                    data_id,
                    Details {
                        config_type,
                        app_name,
                        description,
                        tags,
                        encrypted_data_key,
                        ..Details::default()
                    },
                )
            });
            for layout in [Layout::V1, Layout::V2] {
                let mut file = String::new();
                configs
                    .iter()
                    .for_each(|(id, details)| layout.describe(&mut file, "007", id, details));
                let mut metadata =
                    Metadata::parse(layout, &file).unwrap_or_else(|why| panic!("{why}: {file}"));
                for (data_id, details) in &configs {
                    assert_eq!(metadata.take("007", data_id), Ok(Some(details.clone())), "{file}");
                }
            }
        }
    }
}
