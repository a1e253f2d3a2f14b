//! Reading the history, and forgetting what has outlived its retention.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use tokio::time::timeout;

use super::{Caller, Error, Service};
use crate::model::{
    Action, Change, ChangeId, Command, Config, ConfigKey, Expired, Page, Retention, Variant,
    Version,
};
use crate::runtime::on_disk;
use crate::store::View;

/// Small enough that publishes hardly wait behind one entry.
const FORGOTTEN_PER_ENTRY: usize = 1000;

/// Bounds the memory of a pass. Another follows at once if more has expired.
const FORGOTTEN_PER_PASS: usize = 200_000;

pub enum Row {
    Numbered(ChangeId),
    /// The last change that replaced or deleted the config with this id.
    LastOf(ChangeId),
}

/// A change with its contents.
pub struct Recollection {
    pub change: Change,
    pub before: Option<Bytes>,
    pub after: Option<Bytes>,
}

impl Service {
    /// The changes of all variants of `key`, newest first.
    pub async fn history(
        &self,
        caller: &Caller,
        key: ConfigKey,
        wanted: Range<usize>,
    ) -> Result<Page<Change>, Error> {
        self.catch_up_for(caller).await?.check(Action::Read, &key)?;
        self.query(&self.lookups, move |view| {
            let mut page = Page::empty();
            view.scan_history(&key, |change| {
                page.offer(&wanted, change);
                Ok(ControlFlow::Continue(()))
            })?;
            Ok(page)
        })
        .await
    }

    /// Likewise, each with the message of its release.
    pub async fn annotated_history(
        &self,
        caller: &Caller,
        key: ConfigKey,
        wanted: Range<usize>,
    ) -> Result<Page<(Change, String)>, Error> {
        let Page { items, total } = self.history(caller, key, wanted).await?;
        self.query(&self.lookups, move |view| {
            let annotate = |change: Change| {
                let note = view.note(change.id.revision())?;
                Ok((change, note.map(|note| note.message).unwrap_or_default()))
            };
            Ok(Page { items: items.into_iter().map(annotate).collect::<io::Result<_>>()?, total })
        })
        .await
    }

    /// The config as that revision wrote it.
    pub async fn version(
        &self,
        caller: &Caller,
        key: ConfigKey,
        variant: Variant,
        revision: u64,
    ) -> Result<Version, Error> {
        self.catch_up_for(caller).await?.check(Action::Read, &key)?;
        self.query(&self.lookups, move |view| kept_version(view, &key, &variant, revision)).await
    }

    pub async fn recall(
        &self,
        caller: &Caller,
        key: ConfigKey,
        row: Row,
    ) -> Result<Option<Recollection>, Error> {
        self.catch_up_for(caller).await?.check(Action::Read, &key)?;
        self.query(&self.lookups, move |view| {
            let Some(change) = find(view, &key, &row)? else { return Ok(None) };
            let content =
                |config: Option<&Arc<Config>>| config.map(|it| view.content(it)).transpose();
            let (before, after) = (content(change.before())?, content(change.after())?);
            Ok(Some(Recollection { change, before, after }))
        })
        .await
    }

    /// The leader's clock and settings decide, and the log carries the decision to every replica.
    /// One that no longer leads does no harm: what had expired in its older state still has.
    pub async fn forget_regularly(
        self: Arc<Self>,
        retention: Retention,
        audit_age: Duration,
        every: Duration,
    ) -> anyhow::Result<Infallible> {
        let mut turnovers = self.replica.log_turnovers();
        loop {
            // Sooner under heavy writing, or the disk would need room for a whole interval of it.
            if let Ok(turnover) = timeout(every, turnovers.changed()).await {
                turnover?;
            }
            if self.replica.believes_it_leads()
                && let Err(reason) = self.forget(retention, audit_age).await
            {
                tracing::debug!(%reason, "old history could not be forgotten yet");
            }
        }
    }

    async fn forget(&self, retention: Retention, audit_age: Duration) -> Result<(), Error> {
        let mut after = None;
        loop {
            self.replica.catch_up().await?;
            let view = self.store.view()?;
            let expired =
                on_disk(move || expired(&view, after.as_ref(), retention, SystemTime::now()))
                    .await?;
            for some in expired.chunks(FORGOTTEN_PER_ENTRY) {
                self.commit(Command::Forget(some.into())).await?;
            }
            if expired.len() < FORGOTTEN_PER_PASS {
                return self.forget_audit(audit_age).await;
            }
            after = expired.last().map(|last| last.key.clone());
        }
    }
}

pub(super) fn kept_version(
    view: &View,
    key: &ConfigKey,
    variant: &Variant,
    revision: u64,
) -> Result<Version, Error> {
    let mut found = None;
    view.scan_history(key, |change| {
        let mut sides = change.after().into_iter().chain(change.before());
        found =
            sides.find(|it| it.variant == *variant && it.change.revision() == revision).cloned();
        Ok(if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    let config = found.ok_or_else(|| {
        Error::NotFound(format!("the history of {key} has no version of revision {revision}"))
    })?;
    Ok(Version { content: view.content(&config)?, config })
}

fn find(view: &View, key: &ConfigKey, row: &Row) -> io::Result<Option<Change>> {
    let config_id = match row {
        Row::Numbered(id) => return view.change(key, *id),
        Row::LastOf(config_id) => *config_id,
    };
    let mut found = None;
    view.scan_history(key, |change| {
        found = Some(change).filter(|it| it.before().is_some_and(|old| old.id == config_id));
        Ok(if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(found)
}

/// One variant's changes, as a scan meets them: from the newest back.
struct Lineage {
    is_live: bool,
    seen: usize,
    /// The unbroken run of expired changes that ends at the last one seen. A clock that was wrong
    /// can make a change look older than an earlier one, and it has to wait for that one to go.
    expired: Vec<Expired>,
}

/// Of the keys after `after`. Each variant's oldest first.
fn expired(
    view: &View,
    after: Option<&ConfigKey>,
    retention: Retention,
    now: SystemTime,
) -> io::Result<Vec<Expired>> {
    let (mut all, mut key, mut lineages) = (Vec::new(), None, BTreeMap::<Variant, Lineage>::new());
    let oldest_first = |lineages: BTreeMap<_, Lineage>| {
        lineages.into_values().flat_map(|lineage| lineage.expired.into_iter().rev())
    };
    view.scan_all_history(after, |change| {
        if key.as_ref() != Some(&change.key) {
            all.extend(oldest_first(std::mem::take(&mut lineages)));
            if all.len() >= FORGOTTEN_PER_PASS {
                return Ok(ControlFlow::Break(()));
            }
            key = Some(change.key.clone());
        }
        let new = Lineage { is_live: change.after().is_some(), seen: 0, expired: Vec::new() };
        let lineage = lineages.entry(change.subject().variant.clone()).or_insert(new);
        if retention.lets_go(&change, lineage.seen, lineage.is_live, now) {
            let content = change.before().map(|before| before.change);
            let key = key.clone().unwrap_or(change.key);
            lineage.expired.push(Expired { key, change: change.id, content });
        } else {
            lineage.expired.clear();
        }
        lineage.seen += 1;
        Ok(ControlFlow::Continue(()))
    })?;
    all.extend(oldest_first(lineages));
    Ok(all)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::cache::Cache;
    use crate::model::samples::{author, key, publish};
    use crate::model::{Author, Batch, Publish, Timestamp};
    use crate::store::{Chunk, Export, Store};

    /// With clocks that jump about, and lists that are applied late or in part.
    #[test]
    fn forgetting_frees_exactly_the_contents_that_nothing_refers_to() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path()).unwrap();
        let cache = Cache::load(store.clone(), 0).unwrap();
        let retention = Retention { age: Duration::from_millis(60), changes: 8 };
        let (mut random, mut pending, mut forgotten) = (StdRng::seed_from_u64(1), Vec::new(), 0);

        for now in 100..1100 {
            let author =
                Author { at: Timestamp(now + random.random_range(0..80) - 40), ..author() };
            let name = *["a", "a.b", "b"].choose(&mut random).unwrap();
            let variant = [Variant::Main, Variant::Beta].choose(&mut random).unwrap().clone();
            let command = match random.random_range(0..10) {
                0 => Command::Delete { key: key(name), variant, author },
                1 => {
                    let next =
                        expired(&store.view().unwrap(), None, retention, Timestamp(now).into());
                    pending.truncate(random.random_range(0..20));
                    forgotten += pending.len();
                    Command::Forget(std::mem::replace(&mut pending, next.unwrap()))
                }
                _ => Command::Publish(
                    Publish { variant, author, ..publish(name, &now.to_string()) }.into(),
                ),
            };
            let mut batch = Batch::default();
            batch.apply(now, &command, &*cache);
            store.write_state(&batch, &now).unwrap();
            cache.dump(&batch, std::time::Instant::now());

            let (view, mut needed) = (store.view().unwrap(), BTreeSet::new());
            let mut need = |config: &Arc<Config>| _ = needed.insert(view.content(config).unwrap());
            view.scan_all_history(None, |change| {
                change.before().into_iter().chain(change.after()).for_each(&mut need);
                Ok(ControlFlow::Continue(()))
            })
            .unwrap();
            view.scan_configs("", None, |_, family| {
                family.members().iter().for_each(&mut need);
                Ok(ControlFlow::Continue(()))
            })
            .unwrap();
            let Ok(Chunk::Rows(rows)) = Export::new(&store).unwrap().next_chunk() else { panic!() };
            let stored = rows.into_iter().filter(|(row, _)| row[0] == b'c').map(|(_, text)| text);
            assert_eq!(stored.collect::<BTreeSet<_>>(), needed);
        }
        assert!(forgotten > 500, "{forgotten}");
    }
}
