//! Listening that lasts as long as a connection: to keys, and to which keys there are.

use std::sync::Arc;

use tokio::sync::OwnedSemaphorePermit;

use super::{Bell, Caller, Error, Permit, Service, Unavailable};
use crate::cache::{Cache, Place, Watch};
use crate::metrics::Limit;
use crate::model::{Action, Audience, ConfigKey, Interest, KeyPattern, limits};

/// One key of one client, until it is dropped.
pub struct Following {
    _place: Place,
    _room: OwnedSemaphorePermit,
}

/// One pattern of one client, until it is dropped.
pub struct Watching {
    _watch: Watch,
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
pub struct Registrar<'service> {
    service: &'service Service,
    pub permit: Permit,
}

impl Service {
    /// The client may have seen a newer value on another node, so this one catches up first. Fails
    /// unless it may read all the `keys`.
    pub async fn registrar(
        &self,
        caller: &Caller,
        keys: &[&ConfigKey],
    ) -> Result<Registrar<'_>, Error> {
        let permit = self.renew(&self.catch_up_for(caller).await?)?;
        keys.iter().try_for_each(|key| permit.check(Action::Read, key))?;
        Ok(Registrar { service: self, permit })
    }

    /// For whoever has a [`Watching`]: this node's copy is no older than what it has been told.
    pub fn has(&self, key: &ConfigKey) -> bool {
        self.cache.catalog().main(key).is_some()
    }
}

/// A stretch at a time, so that no change waits long for the catalog. Stops once there are too many.
fn matching(cache: &Cache, pattern: &KeyPattern, permit: &Permit) -> Vec<ConfigKey> {
    const STRETCH: usize = 1000;
    let (prefix, mut found, mut last) = (pattern.prefix(), Vec::new(), None);
    while found.len() <= limits::POLL_KEYS_MAX {
        let keys: Vec<_> =
            cache.catalog().keys_after(&prefix, last.as_ref()).take(STRETCH).cloned().collect();
        let Some(end) = keys.last() else { break };
        last = Some(end.clone());
        found.extend(keys.into_iter().filter(|key| pattern.matches(key) && permit.may_read(key)));
    }
    found
}

impl Registrar<'_> {
    /// Rings `bell` for each key that comes or goes from now on, readable or not. Returns those that
    /// exist and may be read.
    pub async fn watch(
        &self,
        pattern: KeyPattern,
        bell: Arc<dyn Bell>,
    ) -> Result<(Watching, Vec<ConfigKey>), WatchError> {
        let (cache, permit) = (self.service.cache.clone(), self.permit.clone());
        if !permit.rights().reach_into(&pattern.namespace) {
            let denied = permit
                .denial("read", format_args!("anything in the namespace {}", pattern.namespace));
            return Err(Error::from(denied).into());
        }
        let _watch = cache.watch(&pattern, bell).ok_or(WatchError::TooManyPatterns)?;
        match self.service.lookups.run(move || matching(&cache, &pattern, &permit)).await? {
            keys if keys.len() > limits::POLL_KEYS_MAX => Err(WatchError::TooManyKeys),
            keys => Ok((Watching { _watch }, keys)),
        }
    }

    /// Rings `bell` whenever `audience` would get another content for the key, once a read on this
    /// node returns it. Also says whether the interest is out of date already.
    ///
    /// It takes over from `former`, with no moment in which neither is registered.
    pub fn follow(
        &self,
        audience: Audience,
        interest: Interest,
        bell: Arc<dyn Bell>,
        former: Option<Following>,
    ) -> Result<(Following, bool), Error> {
        let (_former_place, _room) = match former {
            Some(Following { _place, _room }) => (Some(_place), _room),
            None => {
                let room = self.service.listened_keys.clone().try_acquire_owned();
                (None, room.map_err(|_| Unavailable::overloaded(Limit::Listeners))?)
            }
        };
        let (_place, is_outdated) = self.service.cache.follow(audience, interest, bell);
        Ok((Following { _place, _room }, is_outdated))
    }
}
