//! What may be done to which configs.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::{ConfigKey, Invalid, Pattern, limits};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    Read,
    Write,
    Both,
}

impl Action {
    pub fn letters(self) -> &'static str {
        match self {
            Self::Read => "r",
            Self::Write => "w",
            Self::Both => "rw",
        }
    }

    pub fn includes(self, other: Self) -> bool {
        self == other || self == Self::Both
    }
}

impl FromStr for Action {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let is_meant = |action: &Self| action.letters().eq_ignore_ascii_case(text.trim());
        let found = [Self::Read, Self::Write, Self::Both].into_iter().find(is_meant);
        found.ok_or_else(|| Invalid::new("action", "it must be r, w or rw"))
    }
}

/// Some configs, in Nacos's form `namespace:group:config/dataId`. Unlike there, each part is matched
/// by itself, so a colon in a name cannot make it pass for another.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Resource {
    spelling: String,
    /// For the parts of a key.
    patterns: [Pattern; 3],
}

impl Resource {
    pub fn matches(&self, key: &ConfigKey) -> bool {
        self.patterns.iter().zip(key.parts()).all(|(pattern, name)| pattern.matches(name))
    }

    pub fn reaches_into(&self, namespace: &str) -> bool {
        self.patterns[0].matches(namespace)
    }

    pub fn covers(&self, namespace: &str) -> bool {
        self.reaches_into(namespace) && self.patterns[1..].iter().all(Pattern::is_any)
    }
}

impl TryFrom<String> for Resource {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        let text = text.trim();
        Invalid::unless_within("resource", text, limits::RESOURCE_CHARS_MAX)?;
        let parts = match text.split_once(':') {
            None => (text == "*").then_some(["*"; 3]),
            Some((namespace, "*")) => Some([namespace, "*", "*"]),
            Some((namespace, rest)) => (rest.split_once(":config/"))
                .or_else(|| Some((rest.strip_suffix(":*")?, "*")))
                .map(|(group, data_id)| [namespace, group, data_id]),
        };
        let parts = parts
            .map(|[namespace, group, id]| [ConfigKey::namespace_spelled(namespace), group, id]);
        let is_pattern = |part: &&str| {
            !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "_-.:*".contains(c))
        };
        let parts = parts.filter(|parts| parts.iter().all(is_pattern)).ok_or_else(|| {
            let form =
                "namespace:group:config/dataId or namespace:group:*, with * as the only wildcard";
            Invalid::new("resource", format!("{text:?} is not {form}"))
        })?;
        Ok(Self { spelling: text.into(), patterns: parts.map(|part| Pattern::wild(part.into())) })
    }
}

impl From<Resource> for String {
    fn from(resource: Resource) -> Self {
        resource.spelling
    }
}

/// By meaning, so that a grant can be revoked under any of its spellings.
impl PartialEq for Resource {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelling)
    }
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spelling.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub resource: Resource,
    pub action: Action,
}

impl Grant {
    pub fn new(resource: String, action: &str) -> Result<Self, Invalid> {
        Ok(Self { resource: resource.try_into()?, action: action.parse()? })
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.action.letters(), self.resource)
    }
}

/// All that somebody may do.
#[derive(Clone, Debug, PartialEq)]
pub enum Rights {
    Admin,
    /// The grants of each role, or of a token.
    Granted(Vec<std::sync::Arc<[Grant]>>),
}

impl Rights {
    pub fn allow(&self, action: Action, key: &ConfigKey) -> bool {
        self.any(action, |resource| resource.matches(key))
    }

    pub fn may_read_all_of(&self, namespace: &str) -> bool {
        self.any(Action::Read, |resource| resource.covers(namespace))
    }

    pub fn may_write_in(&self, namespace: &str) -> bool {
        self.any(Action::Write, |resource| resource.reaches_into(namespace))
    }

    /// Whether there could be a config in it that may be read or written.
    pub fn reach_into(&self, namespace: &str) -> bool {
        let reaches = |action| self.any(action, |resource| resource.reaches_into(namespace));
        reaches(Action::Read) || reaches(Action::Write)
    }

    fn any(&self, action: Action, is_about: impl Fn(&Resource) -> bool) -> bool {
        let Self::Granted(lists) = self else { return true };
        let mut grants = lists.iter().flat_map(|list| list.iter());
        grants.any(|grant| grant.action.includes(action) && is_about(&grant.resource))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resource(text: &str) -> Result<Resource, Invalid> {
        text.to_owned().try_into()
    }

    #[test]
    fn a_resource_holds_for_each_part_of_a_key_by_itself() {
        for (text, key, matches) in [
            ("*", "dev/G/a", true),
            ("dev:*", "dev/G/a", true),
            (" dev:*:*\r\n", "dev/G/a", true),
            ("dev:*:*", "dev2/G/a", false),
            ("dev:*:*", "dev:other/G/a", false),
            (":*:*", "public/G/a", true),
            (":*:*", "dev/G/a", false),
            ("*:G:*", "public/G/a", true),
            ("dev:G:*", "dev/G:H/a", false),
            ("dev:G:H:*", "dev/G:H/a", true),
            ("dev:G:config/app*", "dev/G/app.yml", true),
            ("dev:G:config/app*", "dev/G/App.yml", false),
            ("dev:G:config/a.yml", "dev/G/a-yml", false),
            ("dev:*:config/shop.Orders:::provider", "dev/G/shop.Orders:::provider", true),
        ] {
            let [namespace, group, data_id] = key.split('/').collect::<Vec<_>>()[..] else {
                panic!()
            };
            let key = ConfigKey::new(namespace, group, data_id).unwrap();
            assert_eq!(resource(text).unwrap().matches(&key), matches, "{text} for {key}");
        }
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        for text in [
            "",
            "dev",
            "dev:G",
            "dev:G:a.yml",
            "dev::*",
            "dev:*:naming/*",
            "dev:(G|H):*",
            "dev:G:config/",
        ] {
            assert!(resource(text).is_err(), "{text:?}");
        }
        assert_eq!(resource(":*").unwrap(), resource("public:*:config/*").unwrap());
    }
}
