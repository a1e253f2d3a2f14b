//! Every release in order, from any revision that is still kept. A watch holds only a revision and reads
//! the store from there, so a slow client costs no memory and misses nothing.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, sleep_until};

use super::journal::{gather, lost_after};
use super::{Caller, Error, Permit, Service, Unavailable};
use crate::metrics::Limit;
use crate::model::{ConfigKey, Invalid, KeyPattern, Md5, Mention, RELEASES_LEVEL, Summary};
use crate::raft::revision_of;
use crate::runtime::on_disk;
use crate::store::View;

pub(super) const WATCHES_MAX: usize = 1000;

/// A read of the store ends with the release that takes it past this many changes.
const CHANGES_PER_READ: usize = 200;

/// Shorter than the time that proxies let a connection idle.
const SILENCE_MAX: Duration = Duration::from_secs(10);

/// Each change has the MD5 that it wrote, if the history still knows.
type Releases = Vec<Summary<(Mention, Option<Md5>)>>;

pub struct Watch {
    service: Arc<Service>,
    pattern: Arc<KeyPattern>,
    permit: Permit,
    revision: u64,
    _place: OwnedSemaphorePermit,
}

impl Service {
    /// Of the releases that come after that revision, or else after this call.
    pub async fn watch(
        self: &Arc<Self>,
        caller: &Caller,
        pattern: KeyPattern,
        after: Option<u64>,
    ) -> Result<Watch, Error> {
        let place = self.watch_places.clone().try_acquire_owned();
        let _place = place.map_err(|_| Unavailable::overloaded(Limit::Watches))?;
        // Older versions forget without saying how much.
        self.replica.check_level(RELEASES_LEVEL)?;
        let permit = self.catch_up_for(caller).await?;
        check_reach(&permit, &pattern)?;
        let now = self.replica.revision();
        let revision = after.unwrap_or(now);
        if revision > now {
            let problem = format!("this cluster is only at {now}; was it restored from a backup?");
            return Err(Invalid::new("revision", problem).into());
        }
        if after.is_some() {
            let check = move |view: &View| check_kept(revision, lost_after(view, revision)?);
            self.query(&self.scans, check).await?;
        }
        Ok(Watch { service: self.clone(), pattern: pattern.into(), permit, revision, _place })
    }
}

impl Watch {
    /// All releases up to this one have been returned.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Empty if there has been none for a while.
    pub async fn next(&mut self) -> Result<Releases, Error> {
        let (service, deadline) = (self.service.clone(), Instant::now() + SILENCE_MAX);
        loop {
            tokio::select! {
                biased;
                error = service.reason_to_let_go() => return Err(error),
                () = sleep_until(deadline) => return Ok(Vec::new()),
                () = service.replica.wait_until_applied(self.revision + 1) => {}
            }
            let _turn = service.watch_reads.acquire().await;
            // In this order, so that no change is judged by grants that are older than it.
            let newest = service.replica.revision();
            self.permit = service.renew(&self.permit)?;
            check_reach(&self.permit, &self.pattern)?;

            let (view, after) = (service.store.view()?, self.revision);
            if service.replica.is_diverged() {
                return Err(service.replica.diagnose().into());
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
    view: &View,
    after: u64,
    newest: u64,
    is_wanted: impl Fn(&ConfigKey) -> bool,
) -> Result<(Releases, u64), Error> {
    check_kept(after, Some(view.journal_forgotten()?))?;
    let (mut end, mut seen, mut found) = (newest.min(revision_of(view)?).max(after), 0, Vec::new());
    view.scan_journal(after + 1, |entry| {
        if entry.id.revision() > end {
            return Ok(ControlFlow::Break(()));
        }
        seen += 1;
        if seen == CHANGES_PER_READ {
            end = entry.id.revision();
        }
        gather(&mut found, view, entry, &is_wanted).map(ControlFlow::Continue)
    })?;
    let with_md5 = |mention: Mention| {
        let md5 = view.change(&mention.key, mention.id)?.and_then(|it| Some(it.after()?.md5));
        Ok((mention, md5))
    };
    let with_md5s = |mut release: Summary| {
        let changes = release.changes.drain(..).map(with_md5).collect::<Result<_, Error>>()?;
        Ok(release.with(changes))
    };
    Ok((found.into_iter().map(with_md5s).collect::<Result<_, Error>>()?, end))
}

fn check_kept(after: u64, lost: Option<u64>) -> Result<(), Error> {
    match lost.filter(|&lost| lost > after) {
        None => Ok(()),
        Some(oldest) => Err(Error::Forgotten(format!(
            "revision {after} is too old: only what came after {oldest} is kept; take a snapshot, and watch from its revision"
        ))),
    }
}

fn check_reach(permit: &Permit, KeyPattern { namespace, .. }: &KeyPattern) -> Result<(), Error> {
    let denied =
        || permit.denial("read", format_args!("anything in the namespace {namespace:.128}"));
    Ok(permit.rights().reach_into(namespace).then_some(()).ok_or_else(denied)?)
}
