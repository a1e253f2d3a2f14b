//! What a write expected to find, and what it found instead.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::config::Config;
use super::key::ConfigKey;
use super::md5::Md5;
use super::variant::Variant;
use super::variants::Variants;

/// What a variant should hold. `None` if it should not exist.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expected {
    pub key: ConfigKey,
    pub variant: Variant,
    pub md5: Option<Md5>,
}

impl Expected {
    pub fn conflict(&self, variants: &Variants) -> Option<Conflict> {
        let actual = variants.get(&self.variant);
        (actual.map(|it| it.md5) != self.md5).then(|| Conflict {
            expected: self.clone(),
            expected_revision: None,
            actual: actual.cloned(),
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Conflict {
    pub expected: Expected,
    /// `None` for a condition on the MD5 alone.
    pub expected_revision: Option<u64>,
    /// Withheld from whoever may not read the config.
    pub actual: Option<Arc<Config>>,
}

impl Conflict {
    /// For a variant that should still be as `expected` left it.
    pub fn between(
        key: &ConfigKey,
        variant: &Variant,
        expected: Option<&Arc<Config>>,
        actual: Option<&Arc<Config>>,
    ) -> Self {
        Self {
            expected: Expected {
                key: key.clone(),
                variant: variant.clone(),
                md5: expected.map(|it| it.md5),
            },
            expected_revision: Some(expected.map_or(0, |it| it.revision())),
            actual: actual.cloned(),
        }
    }

    pub fn explain(all: &[Self]) -> String {
        const NAMED: usize = 5;
        let reasons: Vec<_> = all.iter().take(NAMED).map(Self::reason).collect();
        let more = if all.len() > NAMED {
            format!(", and {} more", all.len() - NAMED)
        } else {
            String::new()
        };
        format!("nothing was changed, since {}{more}", reasons.join(", "))
    }

    fn reason(&self) -> String {
        let name = match &self.expected {
            Expected { key, variant: Variant::Main, .. } => key.to_string(),
            Expected { key, variant, .. } => format!("{key} ({})", variant.label()),
        };
        match (self.expected_revision, &self.actual) {
            (None, _) => format!("the MD5 of {name} is not the expected one"),
            (Some(_), Some(actual)) => format!("revision {} has written {name}", actual.revision()),
            (Some(0), None) => format!("{name} exists"),
            (Some(revision), None) => format!("{name} is no longer as revision {revision} left it"),
        }
    }
}
