use std::ops::Range;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

use super::{Census, Error, Service, Unavailable, stopping};
use crate::metrics::Limit;
use crate::model::{Audience, Interest, ListenerQuery};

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
        self.replica.catch_up().await?;

        let subscription = self.cache.subscribe(audience, interests);
        if hold.is_zero() {
            return Ok(subscription.outdated());
        }
        tokio::select! {
            biased;
            outdated = subscription.changed() => Ok(outdated),
            () = self.stopping.cancelled() => Err(stopping().into()),
            error = self.lasting_outage() => Err(error),
            () = sleep_until(deadline) => self.replica.outage().map_or(Ok(Vec::new()), |why| Err(why.into())),
        }
    }

    /// Needs no quorum: it says which members it could not ask.
    pub async fn listeners(&self, query: ListenerQuery) -> Census {
        self.replica.census(query).await
    }

    async fn lasting_outage(&self) -> Error {
        loop {
            self.replica.wait_for_outage().await;
            sleep(rand::random_range(RELEASE_DELAY)).await;
            if let Some(outage) = self.replica.outage() {
                return outage.into();
            }
        }
    }
}
