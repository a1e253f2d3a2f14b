//! Whether a content is well-formed. No check expands an alias or an entity, or opens anything, so each
//! takes time in proportion to the text.

mod json;
mod properties;
mod stop;
#[cfg(test)]
mod tests;
mod toml;
mod xml;
mod yaml;

use crate::model::{ConfigType, Details, SyntaxError};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Yaml,
    Json,
    Toml,
    Xml,
    Properties,
}

impl Format {
    /// `None` for a content that has none, or is encrypted. Most clients send no type, so unless it
    /// `is_stated`, the type text gives way to the extension, by which Spring goes too.
    pub fn of(data_id: &str, details: &Details, is_stated: bool) -> Option<Self> {
        let config_type = match details.config_type {
            _ if Self::is_encrypted(data_id, details) => return None,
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

    /// Whether a content could have a format, and neither its type nor its name says which.
    pub fn is_unknown(data_id: &str, details: &Details) -> bool {
        let is_plain = |it: ConfigType| matches!(it, ConfigType::Text | ConfigType::Unset);
        is_plain(details.config_type)
            && is_plain(ConfigType::by_extension(data_id))
            && !data_id.to_ascii_lowercase().ends_with(".txt")
            && !Self::is_encrypted(data_id, details)
    }

    fn is_encrypted(data_id: &str, details: &Details) -> bool {
        details.encrypted_data_key.as_ref().is_some_and(|key| !key.is_empty())
            || data_id.starts_with("cipher-")
    }

    pub fn check(self, text: &str) -> Result<(), SyntaxError> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let (format, verdict) = match self {
            Self::Yaml => ("YAML", yaml::check(text)),
            Self::Json => ("JSON", json::check(text)),
            Self::Toml => ("TOML", toml::check(text)),
            Self::Xml => ("XML", xml::check(text)),
            Self::Properties => ("properties", properties::check(text)),
        };
        verdict.map_err(|(offset, problem)| {
            let before = &text[..text.floor_char_boundary(offset)];
            let line = 1 + before.matches(['\r', '\n']).count() - before.matches("\r\n").count();
            let column = 1 + before.rsplit(['\r', '\n']).next().unwrap_or_default().chars().count();
            SyntaxError { format, line, column, problem: format!("{problem:.300}") }
        })
    }
}
