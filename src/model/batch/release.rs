//! What a release does.

use std::collections::HashMap;

use super::{Entry, Stored};
use crate::model::{
    Conflict, Declined, Details, Edit, Expected, Inherit, Publish, Receipt, Release, Retry, Step,
    Variant, limits,
};

impl<S: Stored> Entry<'_, S> {
    /// Returns its revision, or that of the release which it repeats.
    pub(super) fn release(&mut self, release: &Release) -> Result<u64, Declined> {
        let (first_id, revision) = (self.next_id, self.next_id.revision());
        let mut receipt = None;
        if let Some(retry) = release.retry {
            match self.receipt(&retry) {
                (Some(earlier), _) => return earlier.answer(&retry),
                (None, number) => receipt = Some(Receipt { number, retry, revision }),
            }
        }
        self.check_conditions(&release.conditions)?;
        self.check_room(&release.edits)?;

        let author = &release.note.author;
        for edit in &release.edits {
            match edit {
                Edit::Put(publish, inherit) => self.put(publish, *inherit),
                Edit::Delete(key) => self.delete(key, &Variant::Main, author),
                Edit::Remove(key, variant) => {
                    let family = self.family(key);
                    if let Some(before) = family.get(variant).cloned() {
                        self.record(key, &family, Step::Deleted { before, author: author.clone() });
                    }
                }
            }
        }
        self.batch.receipts.extend(receipt);
        if self.next_id != first_id {
            self.batch.notes.push((revision, release.note.clone()));
        }
        Ok(revision)
    }

    /// As if this batch's receipts had been stored, and had pushed out the oldest.
    fn receipt(&self, retry: &Retry) -> (Option<Receipt>, u64) {
        let ((stored, issued), own) = (self.stored.receipt(retry), &self.batch.receipts);
        let issued = issued + own.len() as u64;
        let found = own.iter().rfind(|it| it.retry.key == retry.key).copied().or(stored);
        (found.filter(|it| issued - it.number <= limits::RECEIPTS_KEPT), issued)
    }

    fn check_conditions(&self, conditions: &[Expected]) -> Result<(), Declined> {
        let conflict = |expected: &Expected| {
            let actual = self.family(&expected.key).get(&expected.variant).map(|it| it.md5);
            (actual != expected.md5).then(|| Conflict { expected: expected.clone(), actual })
        };
        let conflicts: Vec<_> = conditions.iter().filter_map(conflict).collect();
        if conflicts.is_empty() { Ok(()) } else { Err(Declined::Conflicts(conflicts)) }
    }

    fn check_room(&self, edits: &[Edit]) -> Result<(), Declined> {
        let mut counts = HashMap::new();
        for publish in
            edits.iter().filter_map(Edit::publish).filter(|it| it.variant != Variant::Main)
        {
            let family = self.family(&publish.key);
            let gray = family.members().len() - usize::from(family.main().is_some());
            let count = counts.entry(&publish.key).or_insert(gray);
            *count += usize::from(family.get(&publish.variant).is_none());
            if *count > limits::VARIANTS_MAX {
                return Err(Declined::TooManyVariants);
            }
        }
        Ok(())
    }

    fn put(&mut self, publish: &Publish, inherit: Inherit) {
        let (family, blank) = (self.family(&publish.key), Details::default());
        let old = family.get(&publish.variant).map(|old| &old.details);
        let mut details = match inherit {
            Inherit::Nothing => publish.details.clone(),
            _ => publish.details.filled_from(old.unwrap_or(&blank)),
        };
        if let Some(old) = old.filter(|_| inherit == Inherit::DetailsAndType) {
            details.config_type = old.config_type;
        }
        self.write_with(publish, details, &family);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use crate::cache::Cache;
    use crate::model::samples::release;
    use crate::model::{Batch, Command, Release, Reply, Retry, limits};
    use crate::store::Store;

    fn keyed(key: u64) -> Command {
        let retry = Some(Retry { key: u128::from(key).to_be_bytes(), request: [0; 16] });
        Command::Release(Release { retry, edits: Vec::new(), ..release() }.into())
    }

    /// Replicas cut the log into batches differently, and restart at different times.
    #[test]
    fn a_key_expires_at_the_same_entry_however_the_log_is_applied() {
        const KEPT: u64 = limits::RECEIPTS_KEPT;
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path()).unwrap();
        let apply = |cache: &Cache, entries: &[(u64, u64)]| {
            let mut batch = Batch::default();
            let replies: Vec<_> =
                entries.iter().map(|&(at, key)| batch.apply(at, &keyed(key), cache)).collect();
            (batch, replies)
        };
        let commit = |cache: &Cache, entries: &[(u64, u64)]| {
            let (batch, replies) = apply(cache, entries);
            store.write_state(&batch, &0).unwrap();
            cache.dump(&batch, Instant::now());
            replies
        };
        let cache = Cache::load(store.clone(), 0).unwrap();
        Vec::from_iter((1..=KEPT).zip(1..)).chunks(100).for_each(|some| drop(commit(&cache, some)));

        let entries = Vec::from_iter((KEPT + 1..).zip([1, 0, 2, 1, 1, 3, 2]));
        let expected = [1, KEPT + 2, 2, KEPT + 4, KEPT + 4, 3, KEPT + 7].map(Reply::At);
        assert_eq!(apply(&cache, &entries).1, expected);
        let mut one_by_one: Vec<_> =
            entries[..4].iter().flat_map(|it| commit(&cache, &[*it])).collect();
        one_by_one.extend(commit(&Cache::load(store.clone(), 0).unwrap(), &entries[4..]));
        assert_eq!(one_by_one, expected);
    }
}
