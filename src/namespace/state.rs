//! The replicated tables of namespaces.

use std::collections::{BTreeMap, HashSet};
use std::io;

use serde::{Deserialize, Serialize};

use crate::model::{ConfigKey, Declined, Invalid, limits};
use crate::store::{Table, View};

pub const NAMESPACES: Table<str, Namespace> = Table::new("n");
/// Each row holds its own key.
pub const SYNTAX_CHECKS: Table<str, String> = Table::new("s");

/// Both tables, in memory.
#[derive(Clone, Default)]
pub struct Namespaces {
    pub created: BTreeMap<String, Namespace>,
    /// The ids of those in which publishes through Nacos's API have their syntax checked too.
    pub syntax_checked: HashSet<String>,
}

impl Namespaces {
    pub fn load(view: &View) -> io::Result<Self> {
        let by_id = |namespace: Namespace| (namespace.id.clone(), namespace);
        Ok(Self {
            created: view.all(NAMESPACES).map(|it| it.map(by_id)).collect::<io::Result<_>>()?,
            syntax_checked: view.all(SYNTAX_CHECKS).collect::<io::Result<_>>()?,
        })
    }

    pub fn require(&self, id: &str) -> Result<(), Declined> {
        let exists = id == ConfigKey::DEFAULT_NAMESPACE || self.created.contains_key(id);
        exists.then_some(()).ok_or_else(|| Declined::NoSuchNamespace(id.into()))
    }
}

/// A namespace's name and description. Its configs exist with or without this row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Namespace {
    pub id: String,
    pub name: String,
    pub description: Option<String>,
}

impl Namespace {
    /// The one that always exists, and cannot be changed.
    pub fn public() -> Self {
        let id = ConfigKey::DEFAULT_NAMESPACE;
        Self { id: id.into(), name: id.into(), description: None }
    }

    pub fn new(id: &str, name: String, description: Option<String>) -> Result<Self, Invalid> {
        Self::check_id(id)?;
        if name.trim().is_empty() {
            return Err(Invalid::missing("namespaceName"));
        }
        Invalid::unless_within("namespaceName", &name, limits::NAMESPACE_CHARS_MAX)?;
        let text = description.as_deref().unwrap_or_default();
        Invalid::unless_within("namespaceDesc", text, limits::NAMESPACE_DESCRIPTION_CHARS_MAX)?;
        Ok(Self { id: id.into(), name, description })
    }

    pub fn check_id(id: &str) -> Result<(), Invalid> {
        Invalid::unless_within("namespaceId", id, limits::NAMESPACE_CHARS_MAX)?;
        let problem = match id {
            "" => return Err(Invalid::missing("namespaceId")),
            ConfigKey::DEFAULT_NAMESPACE => "the default namespace is built in",
            _ if id.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b)) => {
                return Ok(());
            }
            _ => "it may hold only ASCII letters, digits and _ -",
        };
        Err(Invalid::new("namespaceId", problem))
    }
}
