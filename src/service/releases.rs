//! Making a release: one entry of the log, so all of it applies or none.

use std::collections::BTreeSet;

use ring::digest::{SHA256, digest};

use super::syntax::Check;
use super::{Caller, Draft, Error, Permit, Service};
use crate::model::{
    Action, Author, Command, ConfigKey, ConfigType, Declined, Details, Edit, Expected, Format,
    Inherit, Invalid, Md5, Release, ReleaseNote, Reply, Retry, Variant, limits,
};
use crate::runtime::sized;

/// What goes with any release.
pub struct Intent {
    pub message: String,
    /// An idempotency key, and the request that it came with.
    pub retry: Option<(String, Vec<u8>)>,
}

pub struct Amendment {
    pub wish: Wish,
    /// `Some(None)` if it must not exist.
    pub if_md5: Option<Option<Md5>>,
}

pub enum Wish {
    /// What its details leave out stays as it is. So does the type, unless one is given here.
    Put(Box<Draft>, Option<ConfigType>),
    /// The main variant takes all others with it.
    Delete(ConfigKey, Variant),
}

impl Wish {
    fn subject(&self) -> (&ConfigKey, &Variant) {
        match self {
            Self::Put(draft, _) => (&draft.key, &draft.variant),
            Self::Delete(key, variant) => (key, variant),
        }
    }
}

impl Service {
    /// Returns its revision.
    pub async fn release(
        &self,
        caller: &Caller,
        amendments: Vec<Amendment>,
        checks_syntax: bool,
        intent: Intent,
    ) -> Result<u64, Error> {
        check_subjects(&amendments)?;
        // Even with auth off, since a config's type decides how it is checked.
        let permit = self.catch_up_for(caller).await?;
        amendments.iter().try_for_each(|it| permit.check(Action::Write, it.wish.subject().0))?;
        let mut release = intent.begin(caller)?;
        if let Some(revision) = self.repeated(&release)? {
            return Ok(revision);
        }

        let size = |it: &Amendment| {
            if let Wish::Put(draft, _) = &it.wish { draft.content.len() } else { 0 }
        };
        let mut checks = Vec::new();
        sized(amendments.iter().map(size).sum(), || {
            amendments.into_iter().try_for_each(|Amendment { wish, if_md5 }| {
                let (key, variant) = wish.subject();
                release.conditions.extend(if_md5.map(|md5| Expected {
                    key: key.clone(),
                    variant: variant.clone(),
                    md5,
                }));
                let (edit, check) = self.edit_for(wish, &release.note.author)?;
                release.edits.push(edit);
                checks.extend(check.filter(|_| checks_syntax));
                Ok::<_, Error>(())
            })
        })?;
        check_size(release.edits.iter().map(Edit::weight).sum())?;
        self.check_syntax(checks).await?;
        self.commit_release(release, &permit).await
    }

    fn edit_for(&self, wish: Wish, author: &Author) -> Result<(Edit, Option<Check>), Error> {
        let (mut draft, stated) = match wish {
            Wish::Delete(key, Variant::Main) => return Ok((Edit::Delete(key), None)),
            Wish::Delete(key, variant) => return Ok((Edit::Remove(key, variant), None)),
            Wish::Put(draft, stated) => (draft, stated),
        };
        let (key, current) = (draft.key.clone(), self.cache.catalog().main(&draft.key).cloned());
        let Details { config_type, .. } = &mut draft.details;
        *config_type = (stated.or(current.map(|it| it.details.config_type)))
            .unwrap_or_else(|| ConfigType::by_extension(key.parts()[2]));
        let format = Format::of(key.parts()[2], &draft.details, stated.is_some());
        let publish = draft.check_within("release", author.clone())?;
        let check = format.map(|format| (key, format, publish.content.clone()));
        let inherit = if stated.is_some() { Inherit::Details } else { Inherit::DetailsAndType };
        Ok((Edit::Put(publish.into(), inherit), check))
    }

    /// The revision of the release that this one repeats. It comes after the read barrier, and before
    /// anything that the first try may have made fail. One that is still under way is met in the log.
    pub(super) fn repeated(&self, release: &Release) -> Result<Option<u64>, Declined> {
        let Some(retry) = &release.retry else { return Ok(None) };
        let (earlier, _) = self.cache.catalog().receipts.look_up(retry);
        earlier.map(|receipt| receipt.answer(retry)).transpose()
    }

    pub(super) async fn commit_release(
        &self,
        release: Release,
        permit: &Permit,
    ) -> Result<u64, Error> {
        match self.replica.commit(Command::Release(release.into())).await? {
            Reply::At(revision) => Ok(revision),
            Reply::Declined(Declined::Conflicts(mut conflicts)) => {
                for conflict in &mut conflicts {
                    conflict.actual.take_if(|_| !permit.may_read(&conflict.expected.key));
                }
                Err(Declined::Conflicts(conflicts).into())
            }
            Reply::Declined(why) => Err(why.into()),
            Reply::Done | Reply::Conflicts(_) => {
                unreachable!("a release has a revision or is declined")
            }
        }
    }
}

impl Intent {
    /// A release that has no edits yet.
    pub(super) fn begin(self, caller: &Caller) -> Result<Release, Invalid> {
        Invalid::unless_within("message", &self.message, limits::RELEASE_MESSAGE_CHARS_MAX)?;
        let short =
            |bytes: &[u8]| *digest(&SHA256, bytes).as_ref().first_chunk().expect("it has 32 bytes");
        let retry = self.retry.map(|(key, request)| Retry {
            key: short(format!("{}\n{key}", caller.name().unwrap_or_default()).as_bytes()),
            request: sized(request.len(), || short(&request)),
        });
        let note = ReleaseNote { author: caller.author()?, message: self.message, undoes: None };
        Ok(Release { edits: Vec::new(), conditions: Vec::new(), note, retry })
    }
}

fn check_subjects(amendments: &[Amendment]) -> Result<(), Error> {
    if amendments.is_empty() {
        return Err(Invalid::new("changes", "there are none").into());
    } else if amendments.len() > limits::RELEASE_CHANGES_MAX {
        let problem = format!("it has more than {} changes", limits::RELEASE_CHANGES_MAX);
        return Err(Error::TooLarge(Invalid::new("release", problem)));
    }
    let deleted = |it: &'_ Amendment| {
        if let Wish::Delete(key, Variant::Main) = &it.wish { Some(key.clone()) } else { None }
    };
    let (deleted, mut seen): (BTreeSet<_>, _) =
        (amendments.iter().filter_map(deleted).collect(), BTreeSet::new());
    for (key, variant) in amendments.iter().map(|it| it.wish.subject()) {
        if !seen.insert((key, variant)) || *variant != Variant::Main && deleted.contains(key) {
            return Err(Invalid::new("release", format!("{key} is in it twice")).into());
        }
    }
    Ok(())
}

pub(super) fn check_size(bytes: usize) -> Result<(), Error> {
    if bytes > limits::COMMAND_BYTES_MAX {
        let problem = format!(
            "its contents, names and details take over {} bytes",
            limits::COMMAND_BYTES_MAX
        );
        return Err(Error::TooLarge(Invalid::new("release", problem)));
    }
    Ok(())
}
