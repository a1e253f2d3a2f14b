use std::net::IpAddr;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Author, ChangeId, ClientMd5, ConfigKey, Details, Expired, Md5, Namespace, Variant};

/// Raised by each version that adds a command or a peer message. Nothing new is used until every
/// member has said that it knows it, or an upgrade would stop the nodes that it has not reached.
pub const FEATURE_LEVEL: u32 = 2;

/// A request to change the state. It carries all that a replica needs, even the time, so that
/// every replica decides it alike. [`Batch`](super::Batch) does the deciding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    Publish(Box<Publish>),
    /// Deleting the main variant deletes all others too.
    Delete {
        key: ConfigKey,
        variant: Variant,
        author: Author,
    },
    /// Changes nothing. Every replica hashes its state as of this entry.
    Verify,
    /// Deletes those of the configs that still have these ids.
    DeleteByIds {
        configs: Vec<(ConfigKey, ChangeId)>,
        author: Author,
    },
    /// Main variants with distinct keys, all in `namespace`, which must exist.
    Import {
        namespace: String,
        publishes: Vec<Publish>,
        on_conflict: OnConflict,
    },
    CreateNamespace(Namespace),
    EditNamespace(Namespace),
    DeleteNamespace(String),
    Forget(Vec<Expired>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Publish {
    pub key: ConfigKey,
    pub variant: Variant,
    pub beta_addresses: Vec<IpAddr>,
    pub content: Bytes,
    /// Of `content`, computed once by the node that took the request.
    pub md5: Md5,
    pub details: Details,
    /// Compare-and-set: replace an existing config only if this is its MD5.
    pub if_md5: Option<ClientMd5>,
    pub author: Author,
}

/// What an import does about configs that exist already.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum OnConflict {
    /// Nothing at all is imported.
    Abort,
    Skip,
    Overwrite,
}

/// How a committed command turned out.
#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Done,
    /// Where in the log the command stands.
    At(u64),
    /// The keys of an import that existed, and were left as they were.
    Conflicts(Vec<ConfigKey>),
    Declined(Declined),
}

/// Why a well-formed command changed nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Declined {
    #[error("the config's MD5 is not the expected one")]
    Md5Mismatch,
    #[error("the config has {} gray variants already", super::limits::VARIANTS_MAX)]
    TooManyVariants,
    #[error("there are {} namespaces already", super::limits::NAMESPACES_MAX)]
    TooManyNamespaces,
    #[error("the namespace {0} exists already")]
    NamespaceExists(String),
    #[error("the namespace {0} does not exist")]
    NoSuchNamespace(String),
}

/// What a command, or an item of one, takes besides its texts.
const OVERHEAD: usize = 128;

impl Command {
    /// The [`FEATURE_LEVEL`] from which nodes know this command.
    pub fn feature_level(&self) -> u32 {
        match self {
            Self::Publish(_) | Self::Delete { .. } => 1,
            Self::Verify
            | Self::DeleteByIds { .. }
            | Self::Import { .. }
            | Self::CreateNamespace(_)
            | Self::EditNamespace(_)
            | Self::DeleteNamespace(_)
            | Self::Forget(_) => 2,
        }
    }

    /// About how many bytes the command takes, for bounding queues and batches.
    pub fn weight(&self) -> usize {
        let of_key = |key: &ConfigKey| OVERHEAD + key.as_str().len();
        match self {
            Self::Publish(publish) => publish.weight(),
            Self::Import { publishes, .. } => publishes.iter().map(Publish::weight).sum(),
            Self::Delete { key, .. } => of_key(key),
            Self::DeleteByIds { configs, .. } => configs.iter().map(|(key, _)| of_key(key)).sum(),
            Self::Forget(expired) => expired.iter().map(|expired| of_key(&expired.key)).sum(),
            Self::Verify
            | Self::CreateNamespace(_)
            | Self::EditNamespace(_)
            | Self::DeleteNamespace(_) => OVERHEAD,
        }
    }
}

impl Publish {
    pub fn weight(&self) -> usize {
        let user = self.author.user.as_ref().map_or(0, String::len);
        let names = self.key.as_str().len() + user + size_of_val(self.beta_addresses.as_slice());
        OVERHEAD + names + self.details.weight() + self.content.len()
    }
}
