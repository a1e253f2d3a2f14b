//! What a search asks for.

use crate::auth::{Action, Rights};
use crate::model::{Config, ConfigKey, Pattern};

/// Picks main variants. A config must meet every part, and any one item of a list.
#[derive(Clone, Default)]
pub struct Filter {
    pub namespace: Pattern,
    pub group: Pattern,
    pub data_id: Pattern,
    pub app_name: Pattern,
    pub tags: Vec<Pattern>,
    pub types: Vec<String>,
    pub content: Pattern,
    /// The caller's rights. A search or an export fills them in. Without them nothing matches.
    pub reader: Option<Rights>,
}

impl Filter {
    /// What the keys of all matches begin with.
    pub fn prefix(&self) -> String {
        match (&self.namespace, &self.group) {
            (Pattern::Exact(namespace), Pattern::Exact(group)) => format!("{namespace}/{group}/"),
            (Pattern::Exact(namespace), _) => format!("{namespace}/"),
            _ => String::new(),
        }
    }

    /// Whether every key with the [prefix](Self::prefix) matches, so that none has to be looked at.
    pub fn is_listing(&self) -> bool {
        let is_name =
            |pattern: &Pattern| matches!(pattern, Pattern::Exact(it) if !it.contains('/'));
        let is_all_visible = |rights: &Rights| matches!(&self.namespace, Pattern::Exact(it) if rights.may_read_all_of(it));
        is_name(&self.namespace)
            && self.reader.as_ref().is_some_and(is_all_visible)
            && (is_name(&self.group) || self.group.is_any())
            && [&self.data_id, &self.app_name, &self.content].into_iter().all(Pattern::is_any)
            && self.tags.is_empty()
            && self.types.is_empty()
    }

    /// Checks everything but the content.
    pub fn admits(&self, key: &ConfigKey, Config { details, .. }: &Config) -> bool {
        let [namespace, group, data_id] = key.parts();
        let mut tags = details.tags.iter().flat_map(|tags| tags.split(',')).map(str::trim);
        self.namespace.matches(namespace)
            && self.group.matches(group)
            && self.data_id.matches(data_id)
            && self.reader.as_ref().is_some_and(|rights| rights.allow(Action::Read, key))
            && self.app_name.matches(details.app_name.as_deref().unwrap_or_default())
            && (self.tags.is_empty() || tags.any(|tag| self.tags.iter().any(|it| it.matches(tag))))
            && (self.types.is_empty()
                || self.types.iter().any(|it| it == details.config_type.name()))
    }
}
