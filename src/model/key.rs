use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::invalid::Invalid;
use super::limits;

/// The name of one config, held as `namespace/group/dataId`. No part can contain a slash.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ConfigKey(Arc<str>);

impl ConfigKey {
    /// Clients spell this namespace either as `public` or by leaving it blank.
    pub const DEFAULT_NAMESPACE: &str = "public";

    pub fn new(namespace: &str, group: &str, data_id: &str) -> Result<Self, Invalid> {
        let namespace = Self::namespace_spelled(namespace);
        check_name("tenant", namespace, limits::NAMESPACE_CHARS_MAX)?;
        check_name("dataId", data_id, limits::DATA_ID_CHARS_MAX)?;
        check_name("group", group, limits::GROUP_CHARS_MAX)?;
        Ok(Self([namespace, group, data_id].join("/").into()))
    }

    /// Reads back what [`Self::as_str`] gave.
    pub fn from_stored(text: String) -> Self {
        Self(text.into())
    }

    pub fn namespace_spelled(spelling: &str) -> &str {
        if spelling.trim().is_empty() { Self::DEFAULT_NAMESPACE } else { spelling }
    }

    /// The namespace, the group and the data id.
    pub fn parts(&self) -> [&str; 3] {
        let mut parts = self.0.split('/');
        std::array::from_fn(|_| parts.next().unwrap_or_default())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for ConfigKey {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ConfigKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub fn check_name(field: &'static str, name: &str, chars_max: usize) -> Result<(), Invalid> {
    if name.is_empty() {
        return Err(Invalid::missing(field));
    }
    Invalid::unless_within(field, name, chars_max)?;
    match name.chars().find(|c| !(c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | ':'))) {
        None => Ok(()),
        Some(c) => Err(Invalid::new(
            field,
            format!("{name:?} contains {c:?}, but a name holds only letters, digits and _ - . :"),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_namespace_has_two_spellings() {
        let key = |namespace| ConfigKey::new(namespace, "G", "a").unwrap();
        assert_eq!(key("").parts(), ["public", "G", "a"]);
        assert_eq!(key(""), key("public"));
        assert_ne!(key(""), key("PUBLIC"));
    }

    #[test]
    fn lengths_count_characters_not_bytes() {
        assert!(ConfigKey::new("", "G", &"配".repeat(255)).is_ok());
        let refusal = ConfigKey::new("", "G", &"a".repeat(256)).unwrap_err();
        assert_eq!(refusal.to_string(), "invalid dataId: it is over 255 characters long");
    }

    #[test]
    fn no_part_can_pass_for_another() {
        assert_eq!(ConfigKey::new("a/b", "c", "d").unwrap_err().field, "tenant");
        assert_eq!(ConfigKey::new("a", "b/c", "d").unwrap_err().field, "group");
        assert_eq!(ConfigKey::new("a", "b", "c/d").unwrap_err().field, "dataId");
    }
}
