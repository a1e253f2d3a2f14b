//! Bounds how much slow work is under way, so that it cannot crowd out reads and publishes.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::{Error, Service, Unavailable};
use crate::metrics::Limit;
use crate::runtime::on_disk;
use crate::store::View;

/// Leaves a client, which allows 3 s in all, the time to try another node.
const WAIT_MAX: Duration = Duration::from_secs(2);

pub struct Turns {
    free: Arc<Semaphore>,
    limit: Limit,
}

impl Turns {
    pub fn new(count: usize, limit: Limit) -> Self {
        Self { free: Semaphore::new(count).into(), limit }
    }

    pub async fn take(&self) -> Result<OwnedSemaphorePermit, Unavailable> {
        let turn = timeout(WAIT_MAX, self.free.clone().acquire_owned()).await;
        turn.ok().and_then(Result::ok).ok_or_else(|| Unavailable::overloaded(self.limit))
    }

    /// Runs `work` on a thread of its own. It keeps its turn even if the caller stops waiting.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        let turn = self.take().await?;
        Ok(on_disk(move || Ok((work(), turn).0)).await?)
    }
}

impl Service {
    /// A read of the store, for a caller that has passed the read barrier.
    pub(super) async fn query<T: Send + 'static>(
        &self,
        turns: &Turns,
        read: impl FnOnce(&View) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let store = self.store.clone();
        turns.run(move || read(&store.view()?)).await?
    }

    /// For a protocol's own heavy work, such as unpacking a zip.
    pub async fn in_turn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        self.scans.run(work).await
    }
}
