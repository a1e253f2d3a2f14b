//! Changes to several configs that apply together or not at all.

use serde::{Deserialize, Serialize};

use super::command::OVERHEAD;
use super::{Author, ConfigKey, Md5, Publish, Retry, Variant};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    /// No two are of the same variant of the same config.
    pub edits: Vec<Edit>,
    /// All must hold before the first edit.
    pub conditions: Vec<Expected>,
    pub note: ReleaseNote,
    pub retry: Option<Retry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Edit {
    /// Its `if_md5` is not looked at.
    Put(Box<Publish>, Inherit),
    /// With all its variants.
    Delete(ConfigKey),
    /// That variant alone, even if it is the main one.
    Remove(ConfigKey, Variant),
}

/// What an [`Edit::Put`] keeps of the config that it replaces.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Inherit {
    Nothing,
    /// The details that it leaves out.
    Details,
    DetailsAndType,
}

/// What a variant should hold. `None` if it should not exist.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expected {
    pub key: ConfigKey,
    pub variant: Variant,
    pub md5: Option<Md5>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReleaseNote {
    pub author: Author,
    pub message: String,
    /// The revision of which this is the rollback.
    pub undoes: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Conflict {
    pub expected: Expected,
    /// Withheld from whoever may not read the config.
    pub actual: Option<Md5>,
}

impl Edit {
    pub fn key(&self) -> &ConfigKey {
        match self {
            Self::Put(publish, _) => &publish.key,
            Self::Delete(key) | Self::Remove(key, _) => key,
        }
    }

    pub fn publish(&self) -> Option<&Publish> {
        if let Self::Put(publish, _) = self { Some(publish) } else { None }
    }

    /// With room for a condition on it.
    pub fn weight(&self) -> usize {
        let name = self.key().as_str().len();
        name + self.publish().map_or(OVERHEAD + name, Publish::weight)
    }
}

impl Release {
    pub(super) fn weight(&self) -> usize {
        OVERHEAD + self.note.message.len() + self.edits.iter().map(Edit::weight).sum::<usize>()
    }
}

impl Conflict {
    pub(super) fn explain(all: &[Self]) -> String {
        const NAMED: usize = 5;
        let names: Vec<_> = all.iter().take(NAMED).map(|it| it.expected.key.as_str()).collect();
        let more = if all.len() > NAMED {
            format!(" and {} more", all.len() - NAMED)
        } else {
            String::new()
        };
        format!(
            "nothing was changed, since the MD5 of {}{more} is not the expected one",
            names.join(", ")
        )
    }
}
