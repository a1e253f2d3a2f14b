//! Reading the trail.

use std::cmp::Reverse;
use std::io;
use std::time::{Duration, SystemTime};

use super::events::AuditEntry;
use super::trail::Trail;
use crate::model::{ChangeId, Pattern};
use crate::store::View;

#[derive(Default)]
pub struct AuditQuery {
    pub user: Pattern,
    pub address: Pattern,
    pub action: Pattern,
    pub subject: Pattern,
    /// For the subject or the detail.
    pub search: Pattern,
    /// Only entries that are older than the one with this id.
    pub before: Option<ChangeId>,
    pub limit: usize,
}

impl AuditQuery {
    /// Newest first.
    pub fn run(&self, view: &View) -> io::Result<Vec<AuditEntry>> {
        let mut found = Vec::new();
        for trail in [Trail::Configs, Trail::Administration] {
            let matches = trail
                .entries(view, self.before)
                .filter(|it| it.as_ref().map_or(true, |it| self.admits(it)));
            found.extend(matches.take(self.limit).collect::<io::Result<Vec<_>>>()?);
        }
        found.sort_by_key(|entry| Reverse(entry.id));
        found.truncate(self.limit);
        Ok(found)
    }

    fn admits(&self, AuditEntry { author, event, .. }: &AuditEntry) -> bool {
        self.user.matches(author.user.as_deref().unwrap_or_default())
            && self.action.matches(&event.action)
            && self.subject.matches(&event.subject)
            && [&event.subject, &event.detail].iter().any(|text| self.search.matches(text))
            && (self.address.is_any() || self.address.matches(&author.address.to_string()))
    }
}

/// An entry expires by age only once all earlier ones have, so a slow clock takes none along.
pub fn newest_expired(
    view: &View,
    trail: Trail,
    age: Duration,
    most: usize,
) -> io::Result<Option<ChangeId>> {
    let (now, mut newest) = (SystemTime::now(), None);
    for (newer, entry) in trail.entries(view, None).take(most + 1).enumerate() {
        let entry = entry?;
        let is_old = now.duration_since(entry.author.at.into()).is_ok_and(|it| it > age);
        newest = (is_old || newer == most).then(|| newest.unwrap_or(entry.id));
    }
    Ok(newest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::events::AuditEvent;
    use crate::audit::trail::{Announce, ExpireAudit};
    use crate::model::Author;
    use crate::node::samples::{Bench, author};

    #[test]
    fn entries_go_by_count_and_by_age_but_never_before_an_older_one() {
        let node = Bench::new();
        for (revision, is_old) in (1..).zip([true, true, false, false, true, false]) {
            let author =
                if is_old { author() } else { Author { at: SystemTime::now().into(), ..author() } };
            node.apply(revision, Announce(AuditEvent::new("a", "s", ""), author)).unwrap();
        }

        let expired = |most| {
            let (view, hour) = (View::new(&node.store).unwrap(), Duration::from_secs(3600));
            newest_expired(&view, Trail::Administration, hour, most).unwrap()
        };
        assert_eq!([9, 3].map(|most| expired(most).unwrap().revision()), [2, 3]);

        node.apply(7, ExpireAudit(Trail::Administration, expired(9).unwrap())).unwrap();

        assert_eq!((expired(4), expired(3).map(ChangeId::revision)), (None, Some(3)));
    }
}
