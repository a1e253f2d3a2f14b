use std::net::IpAddr;
use std::time::SystemTime;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{
    AccessChange, AccessDeclined, Author, ChangeId, ClientMd5, ConfigKey, ConfigType, Conflict,
    Deed, Details, Expired, Hidden, Md5, Namespace, PasswordHash, Release, Trail, Variant,
};

/// Raised by each version that adds a command or a peer message. Nothing new is used until every
/// member has said that it knows it, or an upgrade would stop the nodes that it has not reached.
pub const FEATURE_LEVEL: u32 = 3;

/// Brought releases, and all that rests on them.
pub const RELEASES_LEVEL: u32 = 3;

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
    CreateNamespace(Namespace, Author),
    EditNamespace(Namespace, Author),
    DeleteNamespace(String, Author),
    Forget(Vec<Expired>),
    Access {
        change: AccessChange,
        author: Author,
    },
    /// Only adds to the audit trail.
    Note {
        deed: Deed,
        author: Author,
    },
    /// Forgets that entry, and all before it.
    ForgetAudit {
        trail: Trail,
        up_to: ChangeId,
    },
    Release(Box<Release>),
    /// Forgets the trail of the configs up to that revision, and remembers having done so.
    ForgetJournal {
        up_to: u64,
    },
    /// Whether publishes through Nacos's API are checked too.
    CheckSyntax {
        namespace: String,
        is_on: bool,
        author: Author,
    },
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
    #[error("{}", Conflict::explain(.0))]
    Conflicts(Vec<Conflict>),
    #[error("this Idempotency-Key was used for another request; give each its own")]
    KeyReused,
    #[error(transparent)]
    Access(#[from] AccessDeclined),
}

/// What a command, or an item of one, takes besides its texts.
pub(super) const OVERHEAD: usize = 128;

impl Command {
    /// With a new signing key, in case there is none yet.
    pub fn set_up_admin(password: PasswordHash, is_reset: bool, address: IpAddr) -> Self {
        let change = AccessChange::SetUp { key: Hidden(rand::random()), password, is_reset };
        Self::Access {
            change,
            author: Author { user: None, address, at: SystemTime::now().into() },
        }
    }

    /// The [`FEATURE_LEVEL`] from which nodes know this command.
    pub fn feature_level(&self) -> u32 {
        let is_toml = |publish: &Publish| publish.details.config_type == ConfigType::Toml;
        match self {
            Self::Release(_) | Self::ForgetJournal { .. } | Self::CheckSyntax { .. } => {
                RELEASES_LEVEL
            }
            Self::Publish(publish) if is_toml(publish) => RELEASES_LEVEL,
            Self::Import { publishes, .. } if publishes.iter().any(is_toml) => RELEASES_LEVEL,
            Self::Publish(_) | Self::Delete { .. } => 1,
            Self::Verify
            | Self::DeleteByIds { .. }
            | Self::Import { .. }
            | Self::CreateNamespace(..)
            | Self::EditNamespace(..)
            | Self::DeleteNamespace(..)
            | Self::Forget(_)
            | Self::Access { .. }
            | Self::Note { .. }
            | Self::ForgetAudit { .. } => 2,
        }
    }

    /// About how many bytes the command takes, for bounding queues and batches.
    pub fn weight(&self) -> usize {
        let of_key = |key: &ConfigKey| OVERHEAD + key.as_str().len();
        match self {
            Self::Publish(publish) => publish.weight(),
            Self::Import { publishes, .. } => publishes.iter().map(Publish::weight).sum(),
            Self::Release(release) => release.weight(),
            Self::Delete { key, .. } => of_key(key),
            Self::DeleteByIds { configs, .. } => configs.iter().map(|(key, _)| of_key(key)).sum(),
            Self::Forget(expired) => expired.iter().map(|expired| of_key(&expired.key)).sum(),
            Self::Verify
            | Self::CreateNamespace(..)
            | Self::EditNamespace(..)
            | Self::DeleteNamespace(..)
            | Self::Note { .. }
            | Self::ForgetAudit { .. }
            | Self::ForgetJournal { .. }
            | Self::CheckSyntax { .. } => OVERHEAD,
            Self::Access { change, .. } => OVERHEAD + change.deed().detail.len(),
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
