//! Listens and fuzzy watches that last as long as a gRPC connection.

use std::sync::Arc;

use tokio::sync::OwnedSemaphorePermit;

use super::listen::{Listening, weight};
use crate::auth::{Caller, Permit};
use crate::cache::{Cache, Notifier, PatternWatch, Registration};
use crate::metrics::Limit;
use crate::model::{Audience, ConfigKey, Error, Interest, KeyPattern, Unavailable, limits};

/// One key of one client, until it is dropped.
pub struct Following {
    /// `None` while no grant covers the key.
    registration: Option<Registration>,
    _slots: OwnedSemaphorePermit,
}

impl Following {
    pub fn is_muted(&self) -> bool {
        self.registration.is_none()
    }
}

/// One pattern of one client, until it is dropped.
pub struct Watching {
    _watch: PatternWatch,
}

#[derive(Debug, thiserror::Error)]
pub enum WatchError {
    #[error(
        "at most {} patterns can be watched on a connection, and {} on a node",
        limits::WATCHES_PER_CONNECTION_MAX,
        limits::WATCHED_PATTERNS_MAX
    )]
    TooManyPatterns,
    #[error("more than {} configs match the pattern", limits::POLL_KEYS_MAX)]
    TooManyKeys,
    #[error(transparent)]
    Service(#[from] Error),
}

/// The right to register listeners, which comes from having passed the read barrier.
pub struct Registrar<'l> {
    listening: &'l Listening,
    pub permit: Permit,
}

/// Scans in chunks, so that no change waits long for the catalog. Stops once too many keys match.
fn matching(cache: &Cache, pattern: &KeyPattern, permit: &Permit) -> Vec<ConfigKey> {
    const CHUNK: usize = 1000;
    let (prefix, mut found, mut last) = (pattern.prefix(), Vec::new(), None);
    while found.len() <= limits::POLL_KEYS_MAX {
        let keys: Vec<_> =
            cache.catalog().keys_after(&prefix, last.as_ref()).take(CHUNK).cloned().collect();
        let Some(end) = keys.last() else { break };
        last = Some(end.clone());
        found.extend(keys.into_iter().filter(|key| pattern.matches(key) && permit.may_read(key)));
    }
    found
}

impl<'l> Registrar<'l> {
    /// The client may have seen a newer value on another node, so this one catches up first.
    pub async fn new(listening: &'l Listening, caller: &Caller) -> Result<Self, Error> {
        Self::again(listening, &listening.auth.catch_up_for(caller).await?)
    }

    /// For the holder of a permit that a registrar had before.
    pub fn again(listening: &'l Listening, permit: &Permit) -> Result<Self, Error> {
        Ok(Self { listening, permit: listening.auth.renew(permit)? })
    }

    /// Notifies `notifier` of each key that is created or deleted from now on, readable or not.
    /// Returns the keys that exist and may be read.
    pub async fn watch(
        &self,
        pattern: KeyPattern,
        notifier: Arc<dyn Notifier>,
    ) -> Result<(Watching, Vec<ConfigKey>), WatchError> {
        let (cache, permit) = (self.listening.cache.clone(), self.permit.clone());
        if !permit.rights().reach_into(&pattern.namespace) {
            let denied = permit
                .denial("read", format_args!("anything in the namespace {}", pattern.namespace));
            return Err(Error::from(denied).into());
        }
        let _watch = cache.watch(&pattern, notifier).ok_or(WatchError::TooManyPatterns)?;
        match self
            .listening
            .context
            .lookups
            .run(move || matching(&cache, &pattern, &permit))
            .await?
        {
            keys if keys.len() > limits::POLL_KEYS_MAX => Err(WatchError::TooManyKeys),
            keys => Ok((Watching { _watch }, keys)),
        }
    }

    /// Notifies `notifier` whenever `audience` would get another content for the key, once a read
    /// on this node returns it. Also says whether the interest is out of date already.
    ///
    /// A key that may not be read is muted. The new listen replaces `former` without a gap.
    pub fn follow(
        &self,
        audience: Audience,
        interest: Interest,
        notifier: Arc<dyn Notifier>,
        former: Option<Following>,
    ) -> Result<(Following, bool), Error> {
        let (_former, _slots) = match former {
            Some(Following { registration, _slots }) => (registration, _slots),
            None => {
                let slots = self
                    .listening
                    .listened_keys
                    .clone()
                    .try_acquire_many_owned(weight(&interest.key));
                (None, slots.map_err(|_| Unavailable::overloaded(Limit::Listeners))?)
            }
        };
        let followed = self
            .permit
            .may_read(&interest.key)
            .then(|| self.listening.cache.follow(audience, interest, notifier));
        let (registration, is_outdated) = followed.unzip();
        Ok((Following { registration, _slots }, is_outdated == Some(true)))
    }
}
