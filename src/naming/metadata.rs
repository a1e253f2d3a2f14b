//! The labels of an instance, a cluster or a service.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use litemap::LiteMap;
use serde::{Deserialize, Serialize, Serializer};

use crate::model::{Invalid, limits};

/// A sorted vector, because a tree takes over 500 bytes for its first entry.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "BTreeMap<String, String>")]
pub struct Metadata(LiteMap<String, String>);

impl Serialize for Metadata {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl From<BTreeMap<String, String>> for Metadata {
    fn from(entries: BTreeMap<String, String>) -> Self {
        let mut sorted = LiteMap::with_capacity(entries.len());
        entries.into_iter().for_each(|(key, value)| _ = sorted.try_append(key, value));
        Self(sorted)
    }
}

impl FromIterator<(String, String)> for Metadata {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(entries: I) -> Self {
        BTreeMap::from_iter(entries).into()
    }
}

impl IntoIterator for Metadata {
    type Item = (String, String);
    type IntoIter = <LiteMap<String, String> as IntoIterator>::IntoIter;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl Deref for Metadata {
    type Target = LiteMap<String, String>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Metadata {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// As JSON would take it, so that many empty entries count too.
pub fn metadata_size(metadata: &Metadata) -> usize {
    metadata.iter().map(|(key, value)| key.len() + value.len() + 6).sum()
}

pub fn check_metadata(metadata: &Metadata) -> Result<(), Invalid> {
    let problem = || {
        Invalid::new("metadata", format!("it is over {} bytes long", limits::METADATA_BYTES_MAX))
    };
    (metadata_size(metadata) <= limits::METADATA_BYTES_MAX).then_some(()).ok_or_else(problem)
}
