//! What a search asks for.

use std::ops::Range;

use super::{Action, Config, ConfigKey, Rights};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub enum Pattern {
    #[default]
    Any,
    Exact(String),
    /// Each `*` stands for any text. Nothing else is special.
    Wild(String),
}

impl Pattern {
    pub fn wild(text: String) -> Self {
        match text.contains('*') {
            true if text.bytes().all(|b| b == b'*') => Self::Any,
            true => Self::Wild(text),
            false => Self::Exact(text),
        }
    }

    pub fn is_any(&self) -> bool {
        matches!(self, Self::Any)
    }

    /// In one pass over `text`: the earliest place for each piece is never worse than a later one.
    pub fn matches(&self, text: &str) -> bool {
        let follow = |pattern: &str| {
            let mut pieces = pattern.split('*');
            let middle = text.strip_prefix(pieces.next()?)?.strip_suffix(pieces.next_back()?)?;
            pieces.try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1))
        };
        match self {
            Self::Any => true,
            Self::Exact(exact) => text == exact,
            Self::Wild(pattern) => follow(pattern).is_some(),
        }
    }
}

/// Some of the keys of one namespace.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct KeyPattern {
    pub namespace: String,
    pub group: Pattern,
    pub data_id: Pattern,
}

impl KeyPattern {
    /// What all matching keys begin with.
    pub fn prefix(&self) -> String {
        match &self.group {
            Pattern::Exact(group) => format!("{}/{group}/", self.namespace),
            Pattern::Any | Pattern::Wild(_) => format!("{}/", self.namespace),
        }
    }

    pub fn matches(&self, key: &ConfigKey) -> bool {
        let [namespace, group, data_id] = key.parts();
        namespace == self.namespace && self.group.matches(group) && self.data_id.matches(data_id)
    }
}

/// Picks main variants. A config must meet every part, and any one item of a list.
#[derive(Clone, Default)]
pub struct Filter {
    pub namespace: Pattern,
    pub group: Pattern,
    pub data_id: Pattern,
    pub app_name: Pattern,
    pub tags: Vec<String>,
    pub types: Vec<String>,
    pub content: Pattern,
    /// Whose view it is. The service fills it in, and without it nothing matches.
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

    /// Judges all but the content.
    pub fn admits(&self, key: &ConfigKey, Config { details, .. }: &Config) -> bool {
        let [namespace, group, data_id] = key.parts();
        let mut tags = details.tags.iter().flat_map(|tags| tags.split(',')).map(str::trim);
        self.namespace.matches(namespace)
            && self.group.matches(group)
            && self.data_id.matches(data_id)
            && self.reader.as_ref().is_some_and(|rights| rights.allow(Action::Read, key))
            && self.app_name.matches(details.app_name.as_deref().unwrap_or_default())
            && (self.tags.is_empty() || tags.any(|tag| self.tags.iter().any(|it| it == tag)))
            && (self.types.is_empty()
                || self.types.iter().any(|it| it == details.config_type.name()))
    }
}

/// Some of the results of a query, and how many there are in all.
pub struct Page<T> {
    pub items: Vec<T>,
    pub total: usize,
}

impl<T> Page<T> {
    pub fn empty() -> Self {
        Self { items: Vec::new(), total: 0 }
    }

    /// Counts the next result, and keeps it if its position is among the `wanted`.
    pub fn offer(&mut self, wanted: &Range<usize>, item: T) {
        if wanted.contains(&self.total) {
            self.items.push(item);
        }
        self.total += 1;
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn by_trying_everything(pattern: &[char], text: &[char]) -> bool {
        match pattern {
            [] => text.is_empty(),
            ['*', rest @ ..] => (0..=text.len()).any(|n| by_trying_everything(rest, &text[n..])),
            [first, rest @ ..] => {
                text.first() == Some(first) && by_trying_everything(rest, &text[1..])
            }
        }
    }

    #[test]
    fn one_pass_finds_what_backtracking_does() {
        let mut random = StdRng::seed_from_u64(1);
        let mut word = |letters: &[char]| -> Vec<char> {
            (0..random.random_range(0..7)).map(|_| *letters.choose(&mut random).unwrap()).collect()
        };
        for _ in 0..20_000 {
            let (pattern, text) = (word(&['*', '_', '配']), word(&['_', '配']));
            let found = Pattern::wild(pattern.iter().collect()).matches(&String::from_iter(&text));
            assert_eq!(found, by_trying_everything(&pattern, &text), "{pattern:?} {text:?}");
        }
    }
}
