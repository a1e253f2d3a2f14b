use serde::{Deserialize, Serialize};

use super::{ConfigKey, Invalid, limits};

/// A namespace as it is shown to people. Its configs neither need this nor go with it.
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
