use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::invalid::Invalid;
use super::key::{ConfigKey, check_name};
use super::limits;

/// The name of one service, held as `namespace/group/name`. Only the last part can contain a slash.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ServiceKey(Arc<str>);

impl ServiceKey {
    /// A `name` of the form `group@@name` brings its own group.
    pub fn new(namespace: &str, group: &str, name: &str) -> Result<Self, Invalid> {
        let (group, name) = name.split_once("@@").unwrap_or((group, name));
        let (namespace, group) =
            (ConfigKey::namespace_spelled(namespace), Self::group_spelled(group));
        check_name("namespaceId", namespace, limits::NAMESPACE_CHARS_MAX)?;
        check_name("groupName", group, limits::GROUP_CHARS_MAX)?;
        check_word("serviceName", name, limits::SERVICE_CHARS_MAX)?;
        if name.starts_with('@') || name.contains("@@") {
            return Err(Invalid::new(
                "serviceName",
                "it must not begin with @, or hold a second @@",
            ));
        }
        Ok(Self([namespace, group, name].join("/").into()))
    }

    pub fn group_spelled(spelling: &str) -> &str {
        if spelling.trim().is_empty() { "DEFAULT_GROUP" } else { spelling }
    }

    /// The namespace, the group and the name.
    pub fn parts(&self) -> [&str; 3] {
        let mut parts = self.0.splitn(3, '/');
        std::array::from_fn(|_| parts.next().unwrap_or_default())
    }

    /// `group@@name`, as Nacos spells it.
    pub fn grouped_name(&self) -> String {
        self.parts()[1..].join("@@")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for ServiceKey {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ServiceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// For a name that may hold anything but white space.
pub fn check_word(field: &'static str, word: &str, chars_max: usize) -> Result<(), Invalid> {
    if word.is_empty() {
        return Err(Invalid::missing(field));
    }
    Invalid::unless_within(field, word, chars_max)?;
    match word.chars().find(|c| c.is_whitespace() || c.is_control()) {
        None => Ok(()),
        Some(c) => Err(Invalid::new(field, format!("{word:?} contains {c:?}"))),
    }
}
