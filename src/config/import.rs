//! Publishing many configs at once. An import that fits into one log entry is atomic. A larger one
//! is checked whole first, and then written in parts.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

use super::commands::Import;
use super::draft::Draft;
use super::edit::{OnConflict, Publish};
use super::syntax_check::SyntaxCheck;
use crate::auth::{Action, Authenticator, Caller, Permit};
use crate::cache::Cache;
use crate::context::Context;
use crate::model::{
    Author, ConfigKey, Error, Invalid, Operation, Reply, Unavailable, WriteError, limits,
};

/// The configs of an import, which need not be in memory all at once.
pub trait Drafts: Send + 'static {
    /// `None` past the last one. May wait for the disk.
    fn read(&mut self, position: usize) -> Result<Option<Draft>, Error>;
}

impl Drafts for Vec<Draft> {
    fn read(&mut self, position: usize) -> Result<Option<Draft>, Error> {
        Ok(self.get(position).cloned())
    }
}

/// The keys of an import, in its order.
pub struct Imported {
    /// These existed, and were left as they were.
    pub conflicts: Vec<ConfigKey>,
    /// These were written, unless a conflict aborted the import.
    pub others: Vec<ConfigKey>,
}

#[derive(Clone)]
struct Reader {
    drafts: Arc<Mutex<dyn Drafts>>,
    permit: Permit,
    author: Author,
}

impl Reader {
    /// As many as fit into one command, from that position on, and whether they are the last.
    fn part(&self, from: usize) -> Result<(Vec<Publish>, bool), Error> {
        let (mut drafts, mut part, mut bytes) = (self.drafts.lock(), Vec::new(), 0);
        while let Some(draft) = drafts.read(from + part.len())? {
            self.permit.check(Action::Write, &draft.key)?;
            let publish = draft.check_within("import", self.author.clone())?;
            bytes += publish.weight();
            if bytes > limits::COMMAND_BYTES_MAX || part.len() == limits::IMPORT_CONFIGS_MAX {
                return Ok((part, false));
            }
            part.push(publish);
        }
        Ok((part, true))
    }
}

pub struct Imports {
    pub(super) context: Arc<Context>,
    pub(super) auth: Arc<Authenticator>,
    pub(super) cache: Arc<Cache>,
    pub(super) syntax: Arc<SyntaxCheck>,
}

impl Imports {
    /// `drafts` are all in `namespace`.
    pub async fn import(
        &self,
        namespace: &str,
        drafts: impl Drafts,
        on_conflict: OnConflict,
        caller: Caller,
    ) -> Result<Imported, Error> {
        let namespace = ConfigKey::namespace_spelled(namespace);
        let (permit, author) = (self.auth.permit_of(&caller).await?, caller.author()?);
        let reader = Reader { drafts: Arc::new(Mutex::new(drafts)), permit, author };
        let (mut keys, mut seen) = (Vec::new(), HashSet::new());
        let whole = loop {
            let (part, is_last) = self.read_part(&reader, keys.len()).await?;
            if let Some(twin) = part.iter().find(|it| !seen.insert(it.key.clone())) {
                return Err(Invalid::new("import", format!("{} is in it twice", twin.key)).into());
            }
            self.syntax.check_if_required(&part).await?;
            keys.extend(part.iter().map(|it| it.key.clone()));
            if is_last {
                break (part.len() == keys.len()).then_some(part);
            }
        };
        let conflicts = match whole {
            Some(publishes) => self.commit_part(&caller, namespace, publishes, on_conflict).await?,
            None => self.import_in_parts(&caller, namespace, &reader, &keys, on_conflict).await?,
        };
        let is_conflict: HashSet<_> = conflicts.iter().collect();
        keys.retain(|key| !is_conflict.contains(key));
        Ok(Imported { conflicts, others: keys })
    }

    /// Returns the conflicts.
    async fn import_in_parts(
        &self,
        caller: &Caller,
        namespace: &str,
        reader: &Reader,
        keys: &[ConfigKey],
        on_conflict: OnConflict,
    ) -> Result<Vec<ConfigKey>, Error> {
        let (mut conflicts, mut done) = (Vec::new(), 0);
        if on_conflict == OnConflict::Abort {
            self.auth.catch_up_for(caller).await?;
            conflicts.extend(keys.iter().filter(|key| self.cache.has(key)).cloned());
        }
        while done < keys.len() && (on_conflict != OnConflict::Abort || conflicts.is_empty()) {
            let write = async {
                let reader = Reader { permit: self.auth.renew(&reader.permit)?, ..reader.clone() };
                let (part, _) = self.read_part(&reader, done).await?;
                Ok::<_, Error>((
                    part.len(),
                    self.commit_part(caller, namespace, part, on_conflict).await?,
                ))
            };
            let broken_off = |cause: &dyn std::fmt::Display| {
                let (all, how) = (
                    keys.len(),
                    if on_conflict == OnConflict::Overwrite {
                        ""
                    } else {
                        ", and skip what exists"
                    },
                );
                WriteError::Unknown(Unavailable::new(format!(
                    "the import broke off after {done} of {all} \
                     configs: {cause}; import it again{how}"
                )))
            };
            match write.await {
                Err(error) if done > 0 => return Err(broken_off(&error).into()),
                Ok((_, found))
                    if done > 0 && on_conflict == OnConflict::Abort && !found.is_empty() =>
                {
                    return Err(broken_off(&format_args!(
                        "{} has been published meanwhile",
                        found[0]
                    ))
                    .into());
                }
                written => {
                    let (count, found) = written?;
                    done += count;
                    conflicts.extend(found);
                }
            }
        }
        Ok(conflicts)
    }

    async fn read_part(&self, reader: &Reader, from: usize) -> Result<(Vec<Publish>, bool), Error> {
        let reader = reader.clone();
        self.context.scans.run(move || reader.part(from)).await?
    }

    async fn commit_part(
        &self,
        caller: &Caller,
        namespace: &str,
        publishes: Vec<Publish>,
        on_conflict: OnConflict,
    ) -> Result<Vec<ConfigKey>, Error> {
        match self
            .auth
            .commit_for(caller, Import { namespace: namespace.into(), publishes, on_conflict })
            .await?
        {
            Reply::Conflicts(keys) => Ok(keys),
            _ => Ok(Vec::new()),
        }
    }
}
