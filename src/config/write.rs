//! The one gate for writes of configs. Publishes, deletions, imports, clones and releases all come
//! here as a [`Write`], so each rule is decided once, at apply, and alike on every replica.

use std::collections::HashMap;

use super::batch::ConfigBatch;
use super::edit::{Guard, Inherit, OnConflict, Publish};
use super::receipt::{Receipt, Retry};
use super::tables::{RELEASE_NOTES, ReleaseNote};
use crate::model::{
    Author, ChangeId, ConfigKey, Decision, Declined, Expected, Reply, Variant, limits,
};
use crate::namespace::Namespaces;
use crate::store::Transaction;

/// Changes that apply together or not at all, and the conditions on them.
#[derive(Default)]
pub struct Write<'c> {
    pub ops: Vec<WriteOp<'c>>,
    /// A namespace that must exist.
    pub namespace: Option<&'c str>,
    pub conditions: &'c [Expected],
    pub guards: &'c [Guard],
    /// For an import.
    pub on_conflict: Option<OnConflict>,
    /// For a release.
    pub note: Option<&'c ReleaseNote>,
    pub retry: Option<Retry>,
}

pub enum WriteOp<'c> {
    /// Without an [`Inherit`], it keeps the details that Nacos keeps.
    Put(&'c Publish, Option<Inherit>),
    /// The config with all its variants. If there is an id, only while the config has that one.
    Delete(&'c ConfigKey, Option<ChangeId>, &'c Author),
    /// That variant alone.
    Remove(&'c ConfigKey, &'c Variant, &'c Author),
}

impl<'c> Write<'c> {
    pub fn of(ops: impl IntoIterator<Item = WriteOp<'c>>) -> Self {
        Self { ops: ops.into_iter().collect(), ..Self::default() }
    }

    fn publishes(&self) -> impl Iterator<Item = &'c Publish> {
        self.ops
            .iter()
            .filter_map(|op| if let WriteOp::Put(publish, _) = op { Some(*publish) } else { None })
    }

    /// It changes the batch only once it can no longer be declined.
    pub fn apply(
        &self,
        batch: &mut ConfigBatch,
        namespaces: &Namespaces,
        transaction: &mut Transaction,
    ) -> Decision {
        let (revision, mut receipt) = (transaction.revision, None);
        if let Some(retry) = self.retry {
            match batch.receipt(&retry) {
                (Some(earlier), _) => return earlier.answer(&retry).map(Reply::At),
                (None, number) => receipt = Some(Receipt { number, retry, revision }),
            }
        }
        self.namespace.map_or(Ok(()), |id| namespaces.require(id))?;
        self.check_conditions(batch)?;
        self.check_variant_limit(batch)?;
        let may_not_overwrite =
            matches!(self.on_conflict, Some(OnConflict::Abort | OnConflict::Skip));
        let is_in_the_way =
            |batch: &ConfigBatch, key| may_not_overwrite && batch.variants(key).main().is_some();
        let existing: Vec<_> = self
            .publishes()
            .map(|it| &it.key)
            .filter(|key| is_in_the_way(batch, key))
            .cloned()
            .collect();
        if self.on_conflict == Some(OnConflict::Abort) && !existing.is_empty() {
            return Ok(Reply::Conflicts(existing));
        }

        let changes_before = batch.update.changes.len();
        for op in &self.ops {
            match *op {
                WriteOp::Put(publish, _) if is_in_the_way(batch, &publish.key) => {}
                WriteOp::Put(publish, inherit) => batch.put(revision, publish, inherit),
                WriteOp::Delete(key, Some(id), _)
                    if batch.variants(key).main().is_none_or(|it| it.id != id) => {}
                // The main variant last, so that its row is the newest of the history.
                WriteOp::Delete(key, _, author) => {
                    for config in batch.variants(key).members().iter().rev() {
                        batch.remove(revision, key, &config.variant, author);
                    }
                }
                WriteOp::Remove(key, variant, author) => {
                    batch.remove(revision, key, variant, author);
                }
            }
        }
        batch.receipts.extend(receipt);
        if let Some(note) = self.note.filter(|_| batch.update.changes.len() > changes_before) {
            transaction.put(RELEASE_NOTES, &revision, note);
        }
        Ok(match self {
            Self { note: Some(_), .. } => Reply::At(revision),
            Self { on_conflict: Some(_), .. } => Reply::Conflicts(existing),
            _ => Reply::Done,
        })
    }

    fn check_conditions(&self, batch: &ConfigBatch) -> Result<(), Declined> {
        // As in Nacos, compare-and-set creates a config that does not exist.
        let fails_to_swap = |it: &Publish| {
            it.if_md5.is_some_and(|md5| {
                batch
                    .variants(&it.key)
                    .get(&it.variant)
                    .is_some_and(|old| !md5.matches(Some(old.md5)))
            })
        };
        if self.publishes().any(fails_to_swap) {
            return Err(Declined::Md5Mismatch);
        }
        let by_md5 = self.conditions.iter().filter_map(|it| it.conflict(&batch.variants(&it.key)));
        let by_revision = self.guards.iter().flat_map(|it| it.conflicts(&batch.variants(it.key())));
        let conflicts: Vec<_> = by_md5.chain(by_revision).collect();
        if conflicts.is_empty() { Ok(()) } else { Err(Declined::Conflicts(conflicts)) }
    }

    fn check_variant_limit(&self, batch: &ConfigBatch) -> Result<(), Declined> {
        let mut counts = HashMap::new();
        for publish in self.publishes().filter(|it| it.variant != Variant::Main) {
            let variants = batch.variants(&publish.key);
            let count = counts.entry(&publish.key).or_insert(variants.gray().count());
            *count += usize::from(variants.get(&publish.variant).is_none());
            if *count > limits::VARIANTS_MAX {
                return Err(Declined::TooManyVariants);
            }
        }
        Ok(())
    }
}
