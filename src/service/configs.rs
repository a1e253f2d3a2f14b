use std::net::IpAddr;
use std::time::SystemTime;

use super::{Error, Service};
use crate::model::{
    Author, ClientMd5, Command, ConfigKey, Details, Invalid, Md5, Publish, Reply, Version, limits,
};
use crate::raft::Unavailable;
use crate::runtime::sized;

#[derive(Clone, Copy, PartialEq)]
pub enum Consistency {
    /// Reflects every publish that was acknowledged before the read began.
    Linearizable,
    /// Whatever this node has, with or without a quorum.
    Stale,
}

impl Consistency {
    pub fn named(name: Option<&str>) -> Result<Self, Invalid> {
        match name {
            None | Some("linearizable") => Ok(Self::Linearizable),
            Some("stale") => Ok(Self::Stale),
            Some(_) => Err(Invalid::new("consistency", "it must be linearizable or stale")),
        }
    }
}

/// A publish as a client asks for it.
pub struct Draft {
    pub key: ConfigKey,
    pub content: String,
    pub details: Details,
    pub if_md5: Option<ClientMd5>,
}

pub struct Caller {
    pub user: Option<String>,
    pub address: IpAddr,
}

impl Service {
    /// `None` is a promise that the config does not exist. Also says how current the answer is.
    pub async fn get(
        &self,
        key: &ConfigKey,
        asked: Consistency,
    ) -> Result<(Option<Version>, Consistency), Error> {
        let mut given = asked;
        if let Err(reason) = self.vouch(asked).await {
            if !self.policy.stale_reads_without_quorum {
                return Err(reason.into());
            }
            given = Consistency::Stale;
            self.vouch(given).await?;
        }
        match self.cache.version(key).await? {
            None if given == Consistency::Stale => {
                let reason = format!("{key} is not in this node's copy, which may be stale");
                Err(Unavailable::new(reason).into())
            }
            version => Ok((version, given)),
        }
    }

    /// Returns once this node's copy is good enough for a read of that consistency.
    pub(super) async fn vouch(&self, consistency: Consistency) -> Result<(), Unavailable> {
        match consistency {
            Consistency::Linearizable => self.replica.catch_up().await,
            Consistency::Stale if self.replica.is_diverged() => Err(self.replica.diagnose()),
            Consistency::Stale => Ok(()),
        }
    }

    pub async fn publish(&self, draft: Draft, caller: Caller) -> Result<(), Error> {
        let Draft { key, content, details, if_md5 } = draft;
        if content.len() > limits::CONTENT_BYTES_MAX {
            return Err(Error::ContentTooLarge);
        }
        // Clients disagree about the MD5 of an empty content, and some would poll for ever.
        if content.trim_start().is_empty() {
            return Err(Invalid::new("content", "it is missing or blank").into());
        }
        details.check()?;
        let author = author(caller)?;

        let md5 = sized(content.len(), || Md5::of(content.as_bytes()));
        // Without spare capacity, which the cache would hold on to and not count.
        let content = content.into_bytes().into_boxed_slice().into();
        let publish = Publish { key, content, md5, details, if_md5, author };
        self.commit(Command::Publish(publish.into())).await
    }

    /// Succeeds whether or not the config exists.
    pub async fn delete(&self, key: ConfigKey, caller: Caller) -> Result<(), Error> {
        self.commit(Command::Delete { key, author: author(caller)? }).await
    }

    async fn commit(&self, command: Command) -> Result<(), Error> {
        match self.replica.commit(command).await? {
            Reply::Done | Reply::At(_) => Ok(()),
            Reply::Md5Mismatch => Err(Error::Md5Mismatch),
        }
    }
}

fn author(caller: Caller) -> Result<Author, Invalid> {
    Author::new(caller.user, caller.address, SystemTime::now().into())
}
