use std::ops::Range;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

use super::{Caller, Census, Denied, Error, Permit, Service, Unavailable};
use crate::metrics::Limit;
use crate::model::{Action, Audience, Interest, ListenerQuery};

/// When, after an outage begins, a held poll is given up. Spread out, so that the clients do not
/// all arrive at the next node at once.
const RELEASE_DELAY: Range<Duration> = Duration::from_secs(1)..Duration::from_secs(3);

/// On average. Memory grows with keys rather than polls, so they are bounded as well.
pub const KEYS_PER_LISTENER: usize = 20;

impl Service {
    /// The positions of the `interests` that are out of date: at once if any is, else as soon as
    /// any becomes so. Empty if `hold` passes first.
    pub async fn listen(
        &self,
        caller: &Caller,
        audience: Audience,
        interests: Vec<Interest>,
        hold: Duration,
    ) -> Result<Vec<usize>, Error> {
        let deadline = Instant::now() + hold;
        let _room = (self.listener_places.try_acquire().ok())
            .zip(self.listened_keys.try_acquire_many(interests.len() as u32).ok())
            .ok_or_else(|| Unavailable::overloaded(Limit::Listeners))?;
        // The client may have seen a newer value on another node. Compared with a copy that is
        // behind, that would look like a change, and the client would step backwards.
        let permit = self.catch_up_for(caller).await?;
        check_all(&permit, &interests)?;

        let subscription = self.cache.subscribe(audience, interests);
        if hold.is_zero() {
            return Ok(subscription.outdated());
        }
        let recheck = || match self.renew(&permit)? {
            now if now.rights() == permit.rights() => Ok(()),
            now => check_all(&now, subscription.interests()),
        };
        tokio::select! {
            biased;
            outdated = subscription.changed() => Ok(recheck().map(|()| outdated)?),
            denied = self.until_denied(recheck) => Err(denied.into()),
            error = self.reason_to_let_go() => Err(error),
            () = sleep_until(deadline) => self.replica.outage().map_or(Ok(Vec::new()), |why| Err(why.into())),
        }
    }

    /// Of the keys that the caller may read. With auth off it needs no quorum, and says which
    /// members it could not ask.
    pub async fn listeners(&self, caller: &Caller, query: ListenerQuery) -> Result<Census, Error> {
        let permit = self.permit_of(caller).await?;
        if let ListenerQuery::To(key) = &query {
            permit.check(Action::Read, key)?;
        }
        let mut census = self.replica.census(query).await;
        census.sightings.retain(|(_, interest)| permit.may_read(&interest.key));
        Ok(census)
    }

    /// Runs `check` now and after every change of users or grants, until it fails.
    async fn until_denied(&self, check: impl Fn() -> Result<(), Denied>) -> Denied {
        let mut changes = self.access_changes();
        loop {
            if let Err(denied) = check() {
                return denied;
            }
            changes.next().await;
        }
    }

    pub(super) async fn lasting_outage(&self) -> Error {
        loop {
            self.replica.wait_for_outage().await;
            sleep(rand::random_range(RELEASE_DELAY)).await;
            if let Some(outage) = self.replica.outage() {
                return outage.into();
            }
        }
    }
}

fn check_all(permit: &Permit, interests: &[Interest]) -> Result<(), Denied> {
    interests.iter().try_for_each(|interest| permit.check(Action::Read, &interest.key))
}
