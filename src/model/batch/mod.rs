//! What commands do. Every replica runs this on the same entries, and gets the same result.

mod release;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use bytes::Bytes;

use super::{
    Access, AccessChange, AccessRow, AuditEntry, Author, Change, ChangeId, Command, Config,
    ConfigKey, Declined, Deed, Details, Expired, Family, Namespace, OnConflict, Publish, Receipt,
    ReleaseNote, Reply, Retry, Step, Trail, Variant, limits,
};

pub type Namespaces = BTreeMap<String, Namespace>;

/// The state before a batch.
pub trait Stored {
    fn family(&self, key: &ConfigKey) -> Family;
    fn namespaces(&self) -> Arc<Namespaces>;
    fn access(&self) -> Arc<Access>;
    /// As [`Receipts::look_up`](super::Receipts::look_up).
    fn receipt(&self, retry: &Retry) -> (Option<Receipt>, u64);
}

/// The effect of a run of commands, to be written at once.
#[derive(Default)]
pub struct Batch {
    /// Empty for a key that has gone.
    pub families: HashMap<ConfigKey, Family>,
    pub contents: Vec<(ChangeId, Bytes)>,
    pub changes: Vec<Change>,
    pub expired: Vec<Expired>,
    /// `None` for one that has gone.
    pub namespaces: BTreeMap<String, Option<Namespace>>,
    /// All of it, if any of it has changed, and the rows that have.
    pub access: Option<Arc<Access>>,
    pub access_rows: BTreeSet<AccessRow>,
    /// For the trail of the administration. That of the configs follows from the `changes`.
    pub audited: Vec<AuditEntry>,
    pub audit_forgotten: Vec<(Trail, ChangeId)>,
    /// By revision.
    pub notes: Vec<(u64, ReleaseNote)>,
    pub receipts: Vec<Receipt>,
    pub journal_forgotten: Option<u64>,
    /// By namespace.
    pub syntax_checks: BTreeMap<String, bool>,
}

impl Batch {
    /// Decides the `command` at log index `revision`, against what the batch has done so far.
    pub fn apply(&mut self, revision: u64, command: &Command, stored: &impl Stored) -> Reply {
        let next_id = ChangeId::first_of(revision);
        Entry { batch: self, stored, next_id }.decide(command).unwrap_or_else(Reply::Declined)
    }
}

/// One command at work. It changes the batch only once it can no longer be declined.
struct Entry<'a, S> {
    batch: &'a mut Batch,
    stored: &'a S,
    next_id: ChangeId,
}

impl<S: Stored> Entry<'_, S> {
    fn decide(&mut self, command: &Command) -> Result<Reply, Declined> {
        match command {
            Command::Publish(publish) => self.publish(publish)?,
            Command::Delete { key, variant, author } => self.delete(key, variant, author),
            Command::Verify => return Ok(Reply::At(self.next_id.revision())),
            Command::DeleteByIds { configs, author } => {
                for (key, id) in configs {
                    if self.family(key).main().is_some_and(|main| main.id == *id) {
                        self.delete(key, &Variant::Main, author);
                    }
                }
            }
            Command::Import { namespace, publishes, on_conflict } => {
                self.require_namespace(namespace)?;
                return Ok(Reply::Conflicts(self.import(publishes, *on_conflict)));
            }
            Command::CreateNamespace(namespace, author) => {
                self.create_namespace(namespace)?;
                self.audit(Deed::new("namespace.create", &namespace.id, &namespace.name), author);
            }
            Command::EditNamespace(namespace, author) => {
                self.require_namespace(&namespace.id)?;
                self.batch.namespaces.insert(namespace.id.clone(), Some(namespace.clone()));
                self.audit(Deed::new("namespace.edit", &namespace.id, &namespace.name), author);
            }
            Command::DeleteNamespace(id, author) => {
                self.batch.namespaces.insert(id.clone(), None);
                self.batch.syntax_checks.insert(id.clone(), false);
                self.audit(Deed::new("namespace.delete", id, ""), author);
            }
            Command::Access { change, author } => self.change_access(change, author)?,
            Command::Note { deed, author } => self.audit(deed.clone(), author),
            Command::ForgetAudit { trail, up_to } => {
                self.batch.audit_forgotten.push((*trail, *up_to));
            }
            Command::Forget(expired) => self.batch.expired.extend_from_slice(expired),
            Command::Release(release) => return self.release(release).map(Reply::At),
            &Command::ForgetJournal { up_to } => {
                self.batch.audit_forgotten.push((Trail::Configs, ChangeId::last_of(up_to)));
                self.batch.journal_forgotten = self.batch.journal_forgotten.max(Some(up_to));
            }
            Command::CheckSyntax { namespace, is_on, author } => {
                self.require_namespace(namespace)?;
                self.batch.syntax_checks.insert(namespace.clone(), *is_on);
                let state = if *is_on { "on" } else { "off" };
                self.audit(Deed::new("namespace.check-syntax", namespace, state), author);
            }
        }
        Ok(Reply::Done)
    }

    fn audit(&mut self, deed: Deed, author: &Author) {
        self.batch.audited.push(AuditEntry { id: self.next_id, author: author.clone(), deed });
    }

    fn change_access(&mut self, change: &AccessChange, author: &Author) -> Result<(), Declined> {
        let mut access =
            Arc::unwrap_or_clone(self.batch.access.clone().unwrap_or_else(|| self.stored.access()));
        self.batch.access_rows.extend(access.apply(change)?);
        self.batch.access = Some(access.into());
        self.audit(change.deed(), author);
        Ok(())
    }

    fn family(&self, key: &ConfigKey) -> Family {
        self.batch.families.get(key).cloned().unwrap_or_else(|| self.stored.family(key))
    }

    fn publish(&mut self, publish: &Publish) -> Result<(), Declined> {
        let family = self.family(&publish.key);
        // As in Nacos, compare-and-set creates a config that does not exist.
        if let (Some(expected), Some(old)) = (publish.if_md5, family.get(&publish.variant))
            && !expected.matches(Some(old.md5))
        {
            return Err(Declined::Md5Mismatch);
        }
        if !family.has_room_for(&publish.variant) {
            return Err(Declined::TooManyVariants);
        }
        self.write(publish, &family);
        Ok(())
    }

    fn write(&mut self, publish: &Publish, family: &Family) {
        let old = family.get(&publish.variant).map(|old| &old.details);
        self.write_with(publish, publish.details.over(old), family);
    }

    fn write_with(&mut self, publish: &Publish, details: Details, family: &Family) {
        let old = family.get(&publish.variant);
        let after = Arc::new(Config {
            id: old.map_or(self.next_id, |old| old.id),
            created_at: old.map_or(publish.author.at, |old| old.created_at),
            change: self.next_id,
            author: publish.author.clone(),
            md5: publish.md5,
            variant: publish.variant.clone(),
            beta_addresses: publish.beta_addresses.clone(),
            details,
        });
        self.batch.contents.push((after.change, publish.content.clone()));
        let step = match old.cloned() {
            Some(before) => Step::Updated { before, after },
            None => Step::Created(after),
        };
        self.record(&publish.key, family, step);
    }

    fn delete(&mut self, key: &ConfigKey, variant: &Variant, author: &Author) {
        // The main variant last, so that its row is the newest of the history.
        for config in self.family(key).members().iter().rev() {
            if *variant == Variant::Main || *variant == config.variant {
                let step = Step::Deleted { before: config.clone(), author: author.clone() };
                self.record(key, &self.family(key), step);
            }
        }
    }

    fn record(&mut self, key: &ConfigKey, family: &Family, step: Step) {
        let change = Change { key: key.clone(), id: self.next_id, step };
        let family = family.with(&change.subject().variant, change.after().cloned());
        self.batch.families.insert(key.clone(), family);
        self.batch.changes.push(change);
        self.next_id.0 += 1;
    }

    fn import(&mut self, publishes: &[Publish], on_conflict: OnConflict) -> Vec<ConfigKey> {
        let (conflicts, others): (Vec<_>, Vec<_>) = publishes.iter().partition(|publish| {
            on_conflict != OnConflict::Overwrite && self.family(&publish.key).main().is_some()
        });
        if conflicts.is_empty() || on_conflict != OnConflict::Abort {
            others.into_iter().for_each(|publish| self.write(publish, &self.family(&publish.key)));
        }
        conflicts.into_iter().map(|publish| publish.key.clone()).collect()
    }

    fn require_namespace(&self, id: &str) -> Result<(), Declined> {
        let exists = match self.batch.namespaces.get(id) {
            Some(namespace) => namespace.is_some(),
            None => id == ConfigKey::DEFAULT_NAMESPACE || self.stored.namespaces().contains_key(id),
        };
        exists.then_some(()).ok_or_else(|| Declined::NoSuchNamespace(id.into()))
    }

    fn create_namespace(&mut self, namespace: &Namespace) -> Result<(), Declined> {
        if self.require_namespace(&namespace.id).is_ok() {
            return Err(Declined::NamespaceExists(namespace.id.clone()));
        }
        let (stored, changed) = (self.stored.namespaces(), &self.batch.namespaces);
        let replaced = changed.keys().filter(|id| stored.contains_key(*id)).count();
        if stored.len() - replaced + changed.values().flatten().count() >= limits::NAMESPACES_MAX {
            return Err(Declined::TooManyNamespaces);
        }
        self.batch.namespaces.insert(namespace.id.clone(), Some(namespace.clone()));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::samples::{Blank, author, key, publish, published};
    use crate::model::{ClientMd5, Md5};

    fn swap(from: &str, to: &str) -> Command {
        let if_md5 = Some(ClientMd5::Is(Md5::of(from.as_bytes())));
        Command::Publish(Publish { if_md5, ..publish("a", to) }.into())
    }

    #[test]
    fn a_command_sees_the_earlier_ones_of_its_batch() {
        let (stored, mut batch) = (published(&[("a", "0")], 1), Batch::default());
        assert_eq!(batch.apply(2, &swap("0", "1"), &stored), Reply::Done);
        assert_eq!(
            batch.apply(3, &swap("0", "2"), &stored),
            Reply::Declined(Declined::Md5Mismatch)
        );
        assert_eq!(batch.apply(4, &swap("1", "3"), &stored), Reply::Done);
        let delete = Command::Delete { key: key("a"), variant: Variant::Main, author: author() };
        batch.apply(5, &delete, &stored);
        assert_eq!(batch.apply(6, &swap("no such config", "4"), &stored), Reply::Done);

        assert_eq!(batch.families, published(&[("a", "4")], 6).families);
        let revisions: Vec<_> = batch.changes.iter().map(|change| change.id.revision()).collect();
        assert_eq!(revisions, [2, 4, 5, 6]);
    }

    #[test]
    fn an_id_does_not_delete_the_config_that_has_taken_its_name() {
        let stored = published(&[("a", "second of that name")], 2);
        let changes_by = |revision| {
            let configs = vec![(key("a"), ChangeId::first_of(revision))];
            let mut batch = Batch::default();
            batch.apply(3, &Command::DeleteByIds { configs, author: author() }, &stored);
            batch.changes.len()
        };
        assert_eq!([changes_by(1), changes_by(2)], [0, 1]);
    }

    #[test]
    fn the_limit_on_namespaces_counts_those_of_the_batch() {
        let create = |id: usize| {
            Command::CreateNamespace(
                Namespace::new(&id.to_string(), "n".into(), None).unwrap(),
                author(),
            )
        };
        let mut batch = Batch::default();
        let taken =
            (1..limits::NAMESPACES_MAX).map(|id| (id.to_string(), Some(Namespace::public())));
        batch.namespaces.extend(taken);
        assert_eq!(batch.apply(1, &create(0), &Blank), Reply::Done);
        let one_more = create(limits::NAMESPACES_MAX);
        assert_eq!(batch.apply(2, &one_more, &Blank), Reply::Declined(Declined::TooManyNamespaces));
        batch.apply(3, &Command::DeleteNamespace("1".into(), author()), &Blank);
        assert_eq!(batch.apply(4, &one_more, &Blank), Reply::Done);
    }
}
