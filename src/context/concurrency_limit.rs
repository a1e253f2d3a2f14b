//! Bounds how much slow work is under way, so that it cannot crowd out reads and publishes.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::metrics::Limit;
use crate::model::{Error, Unavailable};
use crate::runtime::on_disk;

/// Leaves a client, which allows 3 s in all, the time to try another node.
const WAIT_MAX: Duration = Duration::from_secs(2);

pub struct ConcurrencyLimit {
    free: Arc<Semaphore>,
    limit: Limit,
}

impl ConcurrencyLimit {
    pub fn new(count: usize, limit: Limit) -> Self {
        Self { free: Semaphore::new(count).into(), limit }
    }

    pub async fn take(&self) -> Result<OwnedSemaphorePermit, Unavailable> {
        let permit = timeout(WAIT_MAX, self.free.clone().acquire_owned()).await;
        permit.ok().and_then(Result::ok).ok_or_else(|| Unavailable::overloaded(self.limit))
    }

    /// Runs `work` on a blocking thread. It keeps its permit even if the caller stops waiting.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        let permit = self.take().await?;
        Ok(on_disk(move || Ok((work(), permit).0)).await?)
    }
}
