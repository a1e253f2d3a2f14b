//! Reading the audit trail, adding to it what is no change of the state, and keeping it bounded.

use std::cmp::Reverse;
use std::io;
use std::ops::ControlFlow;
use std::time::{Duration, SystemTime};

use super::{Caller, Error, Service};
use crate::model::{AuditEntry, ChangeId, Command, Deed, Pattern, RELEASES_LEVEL, Trail, limits};
use crate::runtime::on_disk;
use crate::store::View;

#[derive(Default)]
pub struct AuditQuery {
    pub user: Pattern,
    pub address: Pattern,
    pub action: Pattern,
    pub subject: Pattern,
    /// Only entries that are older than the one with this id.
    pub before: Option<ChangeId>,
    pub limit: usize,
}

impl AuditQuery {
    fn admits(&self, AuditEntry { author, deed, .. }: &AuditEntry) -> bool {
        self.user.matches(author.user.as_deref().unwrap_or_default())
            && self.action.matches(&deed.action)
            && self.subject.matches(&deed.subject)
            && (self.address.is_any() || self.address.matches(&author.address.to_string()))
    }
}

impl Service {
    /// Newest first.
    pub async fn audit(
        &self,
        caller: &Caller,
        query: AuditQuery,
    ) -> Result<Vec<AuditEntry>, Error> {
        self.catch_up_for(caller).await?;
        self.query(&self.scans, move |view| {
            let mut found = Vec::new();
            for trail in Trail::BOTH {
                let enough = found.len() + query.limit;
                view.scan_audit(trail, query.before, |entry| {
                    found.extend(query.admits(&entry).then_some(entry));
                    Ok(if found.len() < enough {
                        ControlFlow::Continue(())
                    } else {
                        ControlFlow::Break(())
                    })
                })?;
            }
            found.sort_by_key(|entry| Reverse(entry.id));
            found.truncate(query.limit);
            Ok(found)
        })
        .await
    }

    /// Before the deed, so that none is done without its entry. With auth off there is nobody to
    /// name, and a backup or a change of members commits nothing more.
    pub(super) async fn announce(&self, caller: &Caller, deed: Deed) -> Result<(), Error> {
        if self.policy.auth {
            self.commit(Command::Note { deed, author: caller.author()? }).await?;
        }
        Ok(())
    }

    pub(super) async fn forget_audit(&self, age: Duration) -> Result<(), Error> {
        for trail in Trail::BOTH {
            let view = self.store.view()?;
            let newest =
                on_disk(move || newest_expired(&view, trail, age, limits::AUDIT_ENTRIES_MAX))
                    .await?;
            let Some(up_to) = newest else { continue };
            let is_journal =
                trail == Trail::Configs && self.replica.check_level(RELEASES_LEVEL).is_ok();
            self.commit(match is_journal {
                true => Command::ForgetJournal { up_to: up_to.revision() },
                false => Command::ForgetAudit { trail, up_to },
            })
            .await?;
        }
        Ok(())
    }
}

/// An entry goes for its age only with all before it, so a clock that was behind takes none along.
fn newest_expired(
    view: &View,
    trail: Trail,
    age: Duration,
    most: usize,
) -> io::Result<Option<ChangeId>> {
    let (now, mut seen, mut newest) = (SystemTime::now(), 0, None);
    view.scan_audit(trail, None, |entry| {
        seen += 1;
        let is_old = now.duration_since(entry.author.at.into()).is_ok_and(|it| it > age);
        newest = (is_old || seen > most).then(|| newest.unwrap_or(entry.id));
        Ok(if seen > most { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(newest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::samples::{Blank, author};
    use crate::model::{Author, Batch};
    use crate::store::Store;

    #[test]
    fn entries_go_by_count_and_by_age_but_never_before_an_older_one() {
        let dir = tempfile::tempdir().unwrap();
        let (store, mut batch) = (Store::open(dir.path()).unwrap(), Batch::default());
        for (revision, is_old) in (1..).zip([true, true, false, false, true, false]) {
            let author =
                if is_old { author() } else { Author { at: SystemTime::now().into(), ..author() } };
            batch.apply(revision, &Command::Note { deed: Deed::new("a", "s", ""), author }, &Blank);
        }
        store.write_state(&batch, &0).unwrap();
        let expired = |most| {
            let (view, hour) = (store.view().unwrap(), Duration::from_secs(3600));
            newest_expired(&view, Trail::Administration, hour, most).unwrap()
        };
        assert_eq!([9, 3].map(|most| expired(most).unwrap().revision()), [2, 3]);

        let mut batch = Batch::default();
        let forget =
            Command::ForgetAudit { trail: Trail::Administration, up_to: expired(9).unwrap() };
        batch.apply(7, &forget, &Blank);
        store.write_state(&batch, &0).unwrap();
        assert_eq!((expired(4), expired(3).map(ChangeId::revision)), (None, Some(3)));
    }
}
