use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Author, ClientMd5, Config, ConfigKey, Details, Md5, Version};

/// Raised by each version that adds a command or a peer message. Nothing new is used until every
/// member has said that it knows it, or an upgrade would stop the nodes that it has not reached.
pub const FEATURE_LEVEL: u32 = 2;

/// A request to change the state. It carries all that a replica needs, even the time, so that
/// every replica decides it alike.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    Publish(Box<Publish>),
    Delete {
        key: ConfigKey,
        author: Author,
    },
    /// Changes nothing. Every replica hashes its state as of this entry.
    Verify,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Publish {
    pub key: ConfigKey,
    pub content: Bytes,
    /// Of `content`, computed once by the node that took the request.
    pub md5: Md5,
    pub details: Details,
    /// Compare-and-set: replace an existing config only if this is its MD5.
    pub if_md5: Option<ClientMd5>,
    pub author: Author,
}

/// How a committed command turned out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reply {
    Done,
    Md5Mismatch,
    /// Where in the log the command stands.
    At(u64),
}

/// The new state of one key: a version, or nothing once it is deleted.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub key: ConfigKey,
    pub version: Option<Version>,
}

impl Command {
    /// What the command does when it stands at log index `revision`.
    pub fn decide(
        &self,
        revision: u64,
        current: impl Fn(&ConfigKey) -> Option<Arc<Config>>,
    ) -> (Reply, Option<Change>) {
        match self {
            Self::Publish(publish) => publish.decide(revision, current(&publish.key).as_deref()),
            Self::Delete { key, .. } => {
                (Reply::Done, current(key).map(|_| Change { key: key.clone(), version: None }))
            }
            Self::Verify => (Reply::At(revision), None),
        }
    }

    /// The [`FEATURE_LEVEL`] from which nodes know this command.
    pub fn feature_level(&self) -> u32 {
        match self {
            Self::Publish(_) | Self::Delete { .. } => 1,
            Self::Verify => 2,
        }
    }

    /// About how many bytes the command takes, for bounding queues and batches.
    pub fn weight(&self) -> usize {
        const NAMES_AND_DETAILS: usize = 256;
        match self {
            Self::Publish(publish) => {
                let schema = publish.details.schema.as_ref().map_or(0, String::len);
                NAMES_AND_DETAILS + schema + publish.content.len()
            }
            Self::Delete { .. } | Self::Verify => NAMES_AND_DETAILS,
        }
    }
}

impl Publish {
    fn decide(&self, revision: u64, old: Option<&Config>) -> (Reply, Option<Change>) {
        // As in Nacos, compare-and-set creates a config that does not exist.
        if let (Some(expected), Some(old)) = (self.if_md5, old)
            && !expected.matches(Some(old.md5))
        {
            return (Reply::Md5Mismatch, None);
        }
        let config = Config {
            md5: self.md5,
            revision,
            author: self.author.clone(),
            created_revision: old.map_or(revision, |old| old.created_revision),
            created_at: old.map_or(self.author.at, |old| old.created_at),
            details: self.details.over(old.map(|old| &old.details)),
        };
        let version = Version { config: Arc::new(config), content: self.content.clone() };
        (Reply::Done, Some(Change { key: self.key.clone(), version: Some(version) }))
    }
}
