//! Every release in order, from any revision that is still kept. A watch holds only a revision and
//! reads the store from there, so a slow client costs no memory and misses nothing.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until};

use super::journal::{Summary, gather};
use super::tables::ConfigView;
use crate::audit::ConfigEvent;
use crate::auth::{Authenticator, Caller, Permit};
use crate::context::Context;
use crate::metrics::Limit;
use crate::model::{ConfigKey, Error, Invalid, KeyPattern, Md5, Unavailable};
use crate::runtime::on_disk;

const WATCHES_MAX: usize = 1000;

/// A read of the store ends with the release that takes it past this many changes.
const CHANGES_PER_READ: usize = 200;

/// Shorter than the time that proxies let a connection idle.
const SILENCE_MAX: Duration = Duration::from_secs(10);

/// Each change has the MD5 that it wrote, if the history still knows.
type Watched = Vec<Summary<(ConfigEvent, Option<Md5>)>>;

pub struct ReleaseWatch {
    watches: Arc<ReleaseWatches>,
    pattern: Arc<KeyPattern>,
    permit: Permit,
    revision: u64,
    _place: OwnedSemaphorePermit,
}

pub struct ReleaseWatches {
    context: Arc<Context>,
    auth: Arc<Authenticator>,
    watch_places: Arc<Semaphore>,
    /// Many watches wake at once, and read the store a few at a time.
    watch_reads: Semaphore,
}

impl ReleaseWatches {
    pub fn new(context: Arc<Context>, auth: Arc<Authenticator>) -> Self {
        Self {
            context,
            auth,
            watch_places: Semaphore::new(WATCHES_MAX).into(),
            watch_reads: Semaphore::new(2),
        }
    }

    /// Watches the releases that follow the revision `after`, or else those that follow this call.
    pub async fn watch(
        self: &Arc<Self>,
        caller: &Caller,
        pattern: KeyPattern,
        after: Option<u64>,
    ) -> Result<ReleaseWatch, Error> {
        let place = self.watch_places.clone().try_acquire_owned();
        let _place = place.map_err(|_| Unavailable::overloaded(Limit::Watches))?;
        let permit = self.auth.catch_up_for(caller).await?;
        check_reach(&permit, &pattern)?;
        let now = self.context.raft.revision();
        let revision = after.unwrap_or(now);
        if revision > now {
            let problem = format!("this cluster is only at {now}; was it restored from a backup?");
            return Err(Invalid::new("revision", problem).into());
        }
        if after.is_some() {
            self.context
                .query(&self.context.lookups, move |view: &ConfigView| check_kept(revision, view))
                .await?;
        }
        Ok(ReleaseWatch {
            watches: self.clone(),
            pattern: pattern.into(),
            permit,
            revision,
            _place,
        })
    }
}

impl ReleaseWatch {
    /// All releases up to this one have been returned.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Empty if there has been none for a while.
    pub async fn next(&mut self) -> Result<Watched, Error> {
        let (watches, deadline) = (self.watches.clone(), Instant::now() + SILENCE_MAX);
        loop {
            tokio::select! {
                biased;
                error = watches.context.reason_to_let_go() => return Err(error),
                () = sleep_until(deadline) => return watches.auth.renew(&self.permit).map(|_| Vec::new()),
                () = watches.context.raft.wait_until_applied(self.revision + 1) => {}
            }
            let _slot = watches.watch_reads.acquire().await;
            // In this order, so that no change is judged by grants that are older than it.
            let newest = watches.context.raft.revision();
            self.permit = watches.auth.renew(&self.permit)?;
            check_reach(&self.permit, &self.pattern)?;

            let (view, after) = (ConfigView::new(&watches.context.store)?, self.revision);
            if watches.context.raft.doubt().is_some() {
                return Err(watches.context.raft.diagnose().into());
            }
            let (pattern, permit) = (self.pattern.clone(), self.permit.clone());
            let is_wanted = move |key: &ConfigKey| pattern.matches(key) && permit.may_read(key);
            let (releases, reached) =
                on_disk(move || Ok(read(&view, after, newest, is_wanted))).await??;
            self.revision = reached;
            if !releases.is_empty() {
                return Ok(releases);
            }
        }
    }
}

/// Also says up to which revision it has read.
fn read(
    view: &ConfigView,
    after: u64,
    newest: u64,
    is_wanted: impl Fn(&ConfigKey) -> bool,
) -> Result<(Watched, u64), Error> {
    check_kept(after, view)?;
    let (mut end, mut seen, mut found) = (newest.min(view.revision()?).max(after), 0, Vec::new());
    for event in view.journal(after + 1) {
        let event = event?;
        if event.id.revision() > end {
            break;
        }
        seen += 1;
        if seen == CHANGES_PER_READ {
            end = event.id.revision();
        }
        gather(&mut found, view, event, &is_wanted)?;
    }
    let with_md5 = |event: ConfigEvent| {
        let md5 = view.change(&event.key, event.id)?.and_then(|it| Some(it.after()?.md5));
        Ok((event, md5))
    };
    let with_md5s = |mut release: Summary| {
        let changes = release.changes.drain(..).map(with_md5).collect::<Result<_, Error>>()?;
        Ok(release.with(changes))
    };
    Ok((found.into_iter().map(with_md5s).collect::<Result<_, Error>>()?, end))
}

fn check_kept(after: u64, view: &ConfigView) -> Result<(), Error> {
    match Some(view.journal_expired()?).filter(|&lost| lost > after) {
        None => Ok(()),
        Some(oldest) => Err(Error::Expired(format!(
            "revision {after} is too old: only what came after {oldest} is \
             kept; take a snapshot, and watch from its revision"
        ))),
    }
}

fn check_reach(permit: &Permit, KeyPattern { namespace, .. }: &KeyPattern) -> Result<(), Error> {
    let denied =
        || permit.denial("read", format_args!("anything in the namespace {namespace:.128}"));
    Ok(permit.rights().reach_into(namespace).then_some(()).ok_or_else(denied)?)
}
