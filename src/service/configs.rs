use std::net::IpAddr;
use std::sync::Arc;

use bytes::Bytes;

use super::{Caller, Error, Service};
use crate::model::{
    Action, Author, ChangeId, ClientMd5, Command, Config, ConfigKey, Details, Invalid, Md5, Pick,
    Publish, Variant, Version, limits,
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
    pub fn if_stale(is_stale: bool) -> Self {
        if is_stale { Self::Stale } else { Self::Linearizable }
    }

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
    pub variant: Variant,
    pub beta_addresses: Vec<IpAddr>,
    /// Without spare capacity, which the cache would hold on to and not count.
    pub content: Bytes,
    pub details: Details,
    pub if_md5: Option<ClientMd5>,
}

type Named = (ConfigKey, Arc<Config>);

impl Service {
    /// `None` is a promise that the config does not exist. Also says how current the answer is.
    pub async fn get(
        &self,
        caller: &Caller,
        key: &ConfigKey,
        pick: &Pick,
        asked: Consistency,
    ) -> Result<(Option<Version>, Consistency), Error> {
        let given = self.allow_read(caller, key, asked).await?;
        match self.cache.version(key, pick).await? {
            None if given == Consistency::Stale => {
                let reason = format!("{key} is not in this node's copy, which may be stale");
                Err(Unavailable::new(reason).into())
            }
            version => Ok((version, given)),
        }
    }

    pub fn why_stale(&self) -> Unavailable {
        self.replica.diagnose()
    }

    /// Like [`Self::vouch`], but settles for a stale copy if the settings allow that.
    pub(super) async fn vouch_or_fall_back(
        &self,
        asked: Consistency,
    ) -> Result<Consistency, Unavailable> {
        match self.vouch(asked).await {
            Err(_) if self.policy.stale_reads_without_quorum => {
                self.vouch(Consistency::Stale).await.map(|()| Consistency::Stale)
            }
            result => result.map(|()| asked),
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
        self.permit_of(&caller).await?.check(Action::Write, &draft.key)?;
        let publish = sized(draft.content.len(), || draft.check(caller.author()?))?;
        let mut publishes = [publish];
        self.vet(&mut publishes).await?;
        let [publish] = publishes;
        self.commit(Command::Publish(publish.into())).await.map(drop)
    }

    /// Succeeds whether or not the variant exists. The main one takes all others with it.
    pub async fn delete(
        &self,
        key: ConfigKey,
        variant: Variant,
        caller: Caller,
    ) -> Result<(), Error> {
        self.permit_of(&caller).await?.check(Action::Write, &key)?;
        self.commit(Command::Delete { key, variant, author: caller.author()? }).await.map(drop)
    }

    /// All at once. Unknown ids are passed over.
    pub async fn delete_by_ids(&self, ids: &[ChangeId], caller: Caller) -> Result<(), Error> {
        let author = caller.author()?;
        let permit = self.catch_up_for(&caller).await?;
        let allowed = |(key, config): Named| match permit.rights().allow(Action::Write, &key) {
            true => Ok((key, config.id)),
            // By its id, since the caller may have no right to know its name.
            false => {
                Err(permit.denial("write", format_args!("the config with the id {}", config.id)))
            }
        };
        let configs = self
            .with_ids(ids)?
            .into_iter()
            .flatten()
            .map(allowed)
            .collect::<Result<Vec<_>, _>>()?;
        if configs.is_empty() {
            return Ok(());
        }
        self.commit(Command::DeleteByIds { configs, author }).await.map(drop)
    }

    /// The config that has each of the `ids`, if any does. Comes after the read barrier.
    pub(super) fn with_ids(&self, ids: &[ChangeId]) -> Result<Vec<Option<Named>>, Error> {
        if ids.len() > limits::IDS_MAX {
            let problem = format!("there are more than {}", limits::IDS_MAX);
            return Err(Error::TooLarge(Invalid::new("ids", problem)));
        }
        let catalog = self.cache.catalog();
        Ok(ids.iter().map(|id| catalog.with_id(*id)).collect())
    }
}

impl Draft {
    /// Of a main variant, without a condition.
    pub fn new(key: ConfigKey, content: Bytes, details: Details) -> Self {
        Self {
            key,
            variant: Variant::Main,
            beta_addresses: Vec::new(),
            content,
            details,
            if_md5: None,
        }
    }

    /// For one of several, whose error has to name it.
    pub(super) fn check_within(
        self,
        whole: &'static str,
        author: Author,
    ) -> Result<Publish, Error> {
        let key = self.key.clone();
        let about_it = |cause| Invalid::new(whole, format!("{key} has an {cause}"));
        self.check(author).map_err(|error| match error {
            Error::Invalid(cause) => Error::Invalid(about_it(cause)),
            Error::TooLarge(cause) => Error::TooLarge(about_it(cause)),
            other => other,
        })
    }

    fn check(self, author: Author) -> Result<Publish, Error> {
        let Self { key, variant, beta_addresses, content, details, if_md5 } = self;
        if content.len() > limits::CONTENT_BYTES_MAX {
            let problem = format!("it is over {} bytes long", limits::CONTENT_BYTES_MAX);
            return Err(Error::TooLarge(Invalid::new("content", problem)));
        }
        let text = str::from_utf8(&content).map_err(|error| Invalid::not_utf8("content", error))?;
        // Clients disagree about the MD5 of an empty content, and some would poll for ever.
        if text.trim_start().is_empty() {
            return Err(Invalid::missing("content").into());
        }
        if beta_addresses.len() > limits::BETA_ADDRESSES_MAX {
            let problem = format!("there are more than {}", limits::BETA_ADDRESSES_MAX);
            return Err(Invalid::new("betaIps", problem).into());
        }
        details.check()?;
        let md5 = Md5::of(&content);
        Ok(Publish { key, variant, beta_addresses, content, md5, details, if_md5, author })
    }
}
