//! Reading releases. A caller sees of each only the configs that it may read.

use std::io;
use std::ops::ControlFlow;

use bytes::Bytes;

use super::{Caller, Error, Service};
use crate::model::{
    AuditEntry, Change, ChangeId, Config, ConfigKey, Expected, Invalid, Mention, ReleaseNote,
    Rollout, Summary, Trail, limits,
};
use crate::store::View;

/// Of each release in a list.
const CHANGES_LISTED: usize = 20;

pub struct ReleaseQuery {
    pub namespace: Option<String>,
    pub before: Option<u64>,
    pub limit: usize,
}

/// A change, with its contents before and after if they were asked for.
pub type Detailed = (Change, [Option<Bytes>; 2]);

impl Service {
    /// Newest first.
    pub async fn releases(
        &self,
        caller: &Caller,
        query: ReleaseQuery,
    ) -> Result<Vec<Summary>, Error> {
        let permit = self.catch_up_for(caller).await?;
        let ReleaseQuery { namespace, before, limit } = query;
        if let Some(namespace) = namespace.as_ref().filter(|it| !permit.rights().reach_into(it)) {
            return Err(permit
                .denial("see", format_args!("the namespace {namespace:.128}"))
                .into());
        }
        self.query(&self.scans, move |view| {
            let is_wanted = |key: &ConfigKey| {
                namespace.as_ref().is_none_or(|it| it == key.parts()[0]) && permit.may_read(key)
            };
            let mut found = Vec::new();
            view.scan_audit(Trail::Configs, before.map(ChangeId::first_of), |entry| {
                gather(&mut found, view, entry, is_wanted)?;
                // It is read backwards, so its first changes come last.
                if let Some(Summary { changes, .. }) =
                    found.last_mut().filter(|it| it.changes.len() > CHANGES_LISTED)
                {
                    changes.remove(0);
                }
                Ok(if found.len() > limit {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                })
            })?;
            found.truncate(limit);
            found.iter_mut().for_each(|release| release.changes.reverse());
            Ok(found)
        })
        .await
    }

    pub async fn release_at(
        &self,
        caller: &Caller,
        revision: u64,
        with_contents: bool,
    ) -> Result<Summary<Detailed>, Error> {
        let permit = self.catch_up_for(caller).await?;
        self.query(if with_contents { &self.scans } else { &self.lookups }, move |view| {
            let (summary, mut bytes) = (summary_of(view, revision, |key| permit.may_read(key))?, 0);
            let mut content = |config: Option<&std::sync::Arc<Config>>| {
                let content =
                    config.filter(|_| with_contents).map(|it| view.content(it)).transpose()?;
                bytes += content.as_ref().map_or(0, Bytes::len);
                if bytes > 2 * limits::COMMAND_BYTES_MAX {
                    return Err(Error::TooLarge(Invalid::new(
                        "release",
                        "it is too large to show at once; ask for each config",
                    )));
                }
                Ok(content)
            };
            let detail = |change: Change| {
                let contents = [content(change.before())?, content(change.after())?];
                Ok((change, contents))
            };
            let changes = changes_of(view, &summary.changes)?
                .into_iter()
                .map(detail)
                .collect::<Result<_, Error>>()?;
            Ok(summary.with(changes))
        })
        .await
    }

    pub async fn rollout(&self, caller: &Caller, revision: u64) -> Result<Rollout, Error> {
        let target = |(change, _): Detailed| Expected {
            variant: change.subject().variant.clone(),
            md5: change.after().map(|it| it.md5),
            key: change.key,
        };
        let changes = self.release_at(caller, revision, false).await?.changes;
        let mut targets: Vec<_> = changes.into_iter().map(target).collect();
        targets.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(self.replica.rollout(revision, &targets).await?)
    }
}

/// Adds `entry` to the last release, or begins the next.
pub(super) fn gather(
    found: &mut Vec<Summary>,
    view: &View,
    entry: AuditEntry,
    is_wanted: impl Fn(&ConfigKey) -> bool,
) -> io::Result<()> {
    let (revision, (mention, author)) = (entry.id.revision(), Mention::of(entry));
    match found.last_mut().filter(|last| last.revision == revision) {
        _ if !is_wanted(&mention.key) => {}
        Some(last) => {
            last.changes.push(mention);
            last.count += 1;
        }
        None => {
            let note = view.note(revision)?.unwrap_or(ReleaseNote {
                author,
                message: String::new(),
                undoes: None,
            });
            found.push(Summary { revision, note, changes: vec![mention], count: 1 });
        }
    }
    Ok(())
}

pub(super) fn summary_of(
    view: &View,
    revision: u64,
    is_wanted: impl Fn(&ConfigKey) -> bool,
) -> Result<Summary, Error> {
    let mut found = Vec::new();
    view.scan_journal(revision, |entry| match entry.id.revision() == revision {
        true => gather(&mut found, view, entry, &is_wanted).map(ControlFlow::Continue),
        false => Ok(ControlFlow::Break(())),
    })?;
    match found.pop() {
        Some(summary) => Ok(summary),
        None if (1..=view.journal_forgotten()?).contains(&revision) => {
            Err(Error::Forgotten(format!("revision {revision} is too old: it is no longer kept")))
        }
        None => Err(Error::NotFound(format!(
            "revision {revision} has changed no config that you may read"
        ))),
    }
}

pub(super) fn changes_of(view: &View, mentions: &[Mention]) -> Result<Vec<Change>, Error> {
    let forgotten = |id: ChangeId| {
        Error::Forgotten(format!(
            "revision {} is too old: the history no longer has all of it",
            id.revision()
        ))
    };
    mentions.iter().map(|it| view.change(&it.key, it.id)?.ok_or_else(|| forgotten(it.id))).collect()
}

/// The last revision of which the trail lacks a change, if that comes after `after`.
pub(super) fn lost_after(view: &View, after: u64) -> io::Result<Option<u64>> {
    let (mut lost, mut oldest) = (view.journal_forgotten()?, ChangeId(u64::MAX));
    if lost == 0 {
        view.scan_journal(0, |entry| {
            oldest = entry.id;
            Ok(ControlFlow::Break(()))
        })?;
    }
    // Below the level of releases, a cluster forgets without saying how much. The history still tells.
    if lost == 0 && after < oldest.revision() {
        view.scan_all_history(None, |change| {
            let ids = change.before().map(|it| it.change).into_iter().chain([change.id]);
            lost = ids.filter(|&id| id < oldest).map(ChangeId::revision).fold(lost, u64::max);
            Ok(ControlFlow::Continue(()))
        })?;
    }
    Ok((lost > after).then_some(lost))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::samples::{Blank, publish};
    use crate::model::{Batch, Command};
    use crate::store::Store;

    #[test]
    fn what_was_forgotten_below_the_level_of_releases_is_found_in_the_history() {
        let dir = tempfile::tempdir().unwrap();
        let (store, mut batch) = (Store::open(dir.path()).unwrap(), Batch::default());
        for (revision, name) in [(3, "a"), (5, "b"), (7, "c")] {
            batch.apply(revision, &Command::Publish(publish(name, "1").into()), &Blank);
        }
        store.write_state(&batch, &0).unwrap();
        let lost = || [0, 4, 5].map(|after| lost_after(&store.view().unwrap(), after).unwrap());
        assert_eq!(lost(), [None; 3]);

        let mut batch = Batch::default();
        let forget = Command::ForgetAudit { trail: Trail::Configs, up_to: ChangeId::last_of(5) };
        batch.apply(8, &forget, &Blank);
        store.write_state(&batch, &0).unwrap();
        assert_eq!(lost(), [Some(5), Some(5), None]);
    }
}
