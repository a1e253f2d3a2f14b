//! Removing the history and the audit entries that have outlived their retention.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::timeout;

use super::batch::{ConfigBatch, Expired};
use super::tables::{ConfigView, HISTORY};
use crate::audit::{ExpireAudit, Trail, newest_expired};
use crate::context::Context;
use crate::model::{
    Change, ChangeId, ConfigKey, Decision, Error, OVERHEAD, Operation, Reply, Variant, limits,
};
use crate::runtime::on_disk;
use crate::store::View;

/// Small enough that publishes hardly wait behind one entry.
const EXPIRED_PER_ENTRY: usize = 1000;

/// Bounds the memory of a pass. Another follows at once if more has expired.
const EXPIRED_PER_PASS: usize = 200_000;

/// How much history each variant keeps, and for how long the audit trail is kept.
#[derive(Clone, Copy)]
pub struct Retention {
    pub age: Duration,
    pub changes: usize,
    pub audit_age: Duration,
}

impl Retention {
    /// Whether `change` may go, when `later` changes of its variant have followed it.
    fn lets_go(&self, change: &Change, later: usize, is_live: bool, now: SystemTime) -> bool {
        let is_old = now.duration_since(change.author().at.into()).is_ok_and(|age| age > self.age);
        let is_protected = is_live && later < limits::HISTORY_CHANGES_MIN;
        !is_protected && (is_old || later >= self.changes)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExpireHistory(pub Vec<Expired>);

impl Operation for ExpireHistory {
    fn weight(&self) -> usize {
        self.0.iter().map(|it| OVERHEAD + it.key.as_str().len()).sum()
    }
}

impl ExpireHistory {
    pub fn apply(&self, batch: &mut ConfigBatch) -> Decision {
        batch.expired.extend_from_slice(&self.0);
        Ok(Reply::Done)
    }
}

/// Removes the journal up to that revision, and remembers having done so.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExpireJournal(pub u64);

impl Operation for ExpireJournal {}

impl ExpireJournal {
    pub fn apply(&self, batch: &mut ConfigBatch) -> Decision {
        batch.journal_expired = batch.journal_expired.max(Some(self.0));
        Ok(Reply::Done)
    }
}

/// The leader's clock and settings decide, and the log carries the decision to every replica.
/// One that no longer leads does no harm: what had expired in its older state still has.
pub async fn expire_regularly(
    context: Arc<Context>,
    mut turnovers: watch::Receiver<()>,
    retention: Retention,
    every: Duration,
) -> anyhow::Result<Infallible> {
    loop {
        // Sooner under heavy writing, or the disk would have to hold a whole interval's history.
        if let Ok(turnover) = timeout(every, turnovers.changed()).await {
            turnover?;
        }
        if context.raft.believes_it_leads()
            && let Err(reason) = expire_history(&context, retention).await
        {
            tracing::debug!(%reason, "old history could not be expired yet");
        }
    }
}

async fn expire_history(context: &Context, retention: Retention) -> Result<(), Error> {
    let mut after = None;
    loop {
        context.raft.catch_up().await?;
        let view = ConfigView::new(&context.store)?;
        let expired =
            on_disk(move || expired(&view, after.as_ref(), retention, SystemTime::now())).await?;
        for some in expired.chunks(EXPIRED_PER_ENTRY) {
            context.commit(ExpireHistory(some.into())).await?;
        }
        if expired.len() < EXPIRED_PER_PASS {
            return expire_audit(context, retention.audit_age).await;
        }
        after = expired.last().map(|last| last.key.clone());
    }
}

async fn expire_audit(context: &Context, age: Duration) -> Result<(), Error> {
    for trail in [Trail::Configs, Trail::Administration] {
        let view = View::new(&context.store)?;
        let newest =
            on_disk(move || newest_expired(&view, trail, age, limits::AUDIT_ENTRIES_MAX)).await?;
        match (trail, newest) {
            (_, None) => continue,
            (Trail::Configs, Some(id)) => context.commit(ExpireJournal(id.revision())).await?,
            (Trail::Administration, Some(id)) => context.commit(ExpireAudit(trail, id)).await?,
        };
    }
    Ok(())
}

/// One variant's changes, as a scan meets them: from the newest back.
struct Lineage {
    is_live: bool,
    seen: usize,
    /// The unbroken run of expired changes that ends at the last one seen. A clock that was wrong
    /// can make a change look older than an earlier one, and it has to wait for that one to go.
    expired: Vec<Expired>,
}

/// The expired changes of the keys after `after`, each variant's oldest first.
fn expired(
    view: &ConfigView,
    after: Option<&ConfigKey>,
    retention: Retention,
    now: SystemTime,
) -> io::Result<Vec<Expired>> {
    let (mut all, mut key, mut lineages) = (Vec::new(), None, BTreeMap::<Variant, Lineage>::new());
    let oldest_first = |lineages: BTreeMap<_, Lineage>| {
        lineages.into_values().flat_map(|lineage| lineage.expired.into_iter().rev())
    };
    let after = after.map(|key| (key.clone(), Reverse(ChangeId(0))));
    for change in view.0.scan(HISTORY, &(), after.as_ref()) {
        let change = change?;
        if key.as_ref() != Some(&change.key) {
            all.extend(oldest_first(std::mem::take(&mut lineages)));
            if all.len() >= EXPIRED_PER_PASS {
                break;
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
    }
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
    use crate::cache::CONFIGS;
    use crate::config::commands::Delete;
    use crate::config::edit::Publish;
    use crate::model::{Author, Config, Timestamp};
    use crate::node::samples::{Bench, author, key, publish};
    use crate::store::{Chunk, Export};

    /// With clocks that jump about, and lists that are applied late or in part.
    #[test]
    fn expiry_frees_exactly_the_contents_that_nothing_refers_to() {
        let node = Bench::new();
        let retention =
            Retention { age: Duration::from_millis(60), changes: 8, audit_age: Duration::MAX };
        let (mut random, mut pending, mut forgotten) = (StdRng::seed_from_u64(1), Vec::new(), 0);

        for now in 100..1100 {
            let author =
                Author { at: Timestamp(now + random.random_range(0..80) - 40), ..author() };
            let name = *["a", "a.b", "b"].choose(&mut random).unwrap();
            let variant = [Variant::Main, Variant::Beta].choose(&mut random).unwrap().clone();
            match random.random_range(0..10) {
                0 => node.apply(now, Delete { key: key(name), variant, author }),
                1 => {
                    let next = expired(
                        &ConfigView::new(&node.store).unwrap(),
                        None,
                        retention,
                        Timestamp(now).into(),
                    );
                    pending.truncate(random.random_range(0..20));
                    forgotten += pending.len();
                    node.apply(now, ExpireHistory(std::mem::replace(&mut pending, next.unwrap())))
                }
                _ => {
                    node.apply(now, Publish { variant, author, ..publish(name, &now.to_string()) })
                }
            }
            .unwrap();

            let (view, mut needed) = (ConfigView::new(&node.store).unwrap(), BTreeSet::new());
            let mut need = |config: &Arc<Config>| _ = needed.insert(view.content(config).unwrap());
            for change in view.0.all(HISTORY).map(Result::unwrap) {
                change.before().into_iter().chain(change.after()).for_each(&mut need);
            }
            for (_, variants) in view.0.all(CONFIGS).map(Result::unwrap) {
                variants.members().iter().for_each(&mut need);
            }
            let Ok(Chunk::Rows(rows)) = Export::new(&node.store).unwrap().next_chunk() else {
                panic!()
            };
            let stored = rows.into_iter().filter(|(row, _)| row[0] == b'c').map(|(_, text)| text);
            assert_eq!(stored.collect::<BTreeSet<_>>(), needed);
        }
        assert!(forgotten > 500, "{forgotten}");
    }
}
