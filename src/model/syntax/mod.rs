//! Whether a content is well-formed. No check expands an alias or an entity, or opens anything, so each
//! takes time in proportion to the text.

mod json;
mod properties;
#[cfg(test)]
mod tests;
mod toml;
mod xml;
mod yaml;

use std::fmt;

use super::{ConfigType, Details};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Yaml,
    Json,
    Toml,
    Xml,
    Properties,
}

/// The first thing that is wrong. Lines and columns count from 1, and columns count characters.
#[derive(Debug, PartialEq)]
pub struct Flaw {
    pub format: Format,
    pub line: usize,
    pub column: usize,
    pub problem: String,
}

/// The byte at which a parser stopped, and why.
type Stop = (usize, String);

impl Format {
    /// `None` for a content that has none, or is encrypted. Most clients send no type, so unless it
    /// `is_stated`, the type text gives way to the extension, by which Spring goes too.
    pub fn of(data_id: &str, details: &Details, is_stated: bool) -> Option<Self> {
        let has_key = details.encrypted_data_key.as_ref().is_some_and(|key| !key.is_empty());
        let config_type = match details.config_type {
            _ if has_key || data_id.starts_with("cipher-") => return None,
            ConfigType::Text | ConfigType::Unset if !is_stated => ConfigType::by_extension(data_id),
            config_type => config_type,
        };
        match config_type {
            ConfigType::Yaml => Some(Self::Yaml),
            ConfigType::Json => Some(Self::Json),
            ConfigType::Toml => Some(Self::Toml),
            ConfigType::Xml => Some(Self::Xml),
            ConfigType::Properties => Some(Self::Properties),
            ConfigType::Text | ConfigType::Html | ConfigType::Unset => None,
        }
    }

    pub fn check(self, text: &str) -> Result<(), Flaw> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let verdict = match self {
            Self::Yaml => yaml::check(text),
            Self::Json => json::check(text),
            Self::Toml => toml::check(text),
            Self::Xml => xml::check(text),
            Self::Properties => properties::check(text),
        };
        verdict.map_err(|(offset, problem)| {
            let before = &text[..text.floor_char_boundary(offset)];
            let line = 1 + before.matches(['\r', '\n']).count() - before.matches("\r\n").count();
            let column = 1 + before.rsplit(['\r', '\n']).next().unwrap_or_default().chars().count();
            Flaw { format: self, line, column, problem: format!("{problem:.300}") }
        })
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { format, line, column, problem } = self;
        let format = match format {
            Format::Yaml => "YAML",
            Format::Json => "JSON",
            Format::Toml => "TOML",
            Format::Xml => "XML",
            Format::Properties => "properties",
        };
        write!(f, "invalid {format} at line {line}, column {column}: {problem}")
    }
}
