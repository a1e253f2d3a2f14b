//! Many configs at once: out of the store, into it, or from one place in it to another.

use std::collections::{HashSet, VecDeque};
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use tokio::sync::OwnedSemaphorePermit;

use super::search::matching;
use super::{Caller, Draft, Error, Service};
use crate::model::{
    Action, ChangeId, Command, Config, ConfigKey, Filter, Invalid, OnConflict, Publish, Reply,
    Version, limits,
};
use crate::runtime::sized;
use crate::store::View;

/// How many configs an export finds with one scan, since starting one seeks in every level of RocksDB.
const LOOK_AHEAD: usize = 128;

pub enum Selection {
    Matching(Box<Filter>),
    /// Unknown ids are passed over.
    Ids(Vec<ChangeId>),
}

/// Configs as they were at one instant, read from the disk as they are asked for.
pub struct Extract {
    view: View,
    /// Found, but their contents are not read yet.
    ahead: VecDeque<(ConfigKey, Arc<Config>)>,
    rest: Rest,
    _turn: OwnedSemaphorePermit,
}

enum Rest {
    After(Box<Filter>, Option<ConfigKey>),
    Keys(std::vec::IntoIter<ConfigKey>),
}

/// One config to clone. A name that is left out is the source's.
pub struct Duplicate {
    pub source: ChangeId,
    pub group: Option<String>,
    pub data_id: Option<String>,
}

/// The keys of an import, in its order.
pub struct Imported {
    /// These existed, and were left as they were.
    pub conflicts: Vec<ConfigKey>,
    /// These were written, unless a conflict aborted the import.
    pub others: Vec<ConfigKey>,
}

impl Service {
    /// Main variants, in the order of their keys.
    pub async fn export(&self, caller: &Caller, selection: Selection) -> Result<Extract, Error> {
        let _turn = self.exports.take().await?;
        let permit = self.catch_up_for(caller).await?;
        let rest = match selection {
            Selection::Matching(mut filter) => {
                filter.reader = Some(permit.rights().clone());
                Rest::After(filter, None)
            }
            Selection::Ids(ids) => {
                let found = self.with_ids(&ids)?.into_iter().flatten();
                let mut keys: Vec<_> =
                    found.map(|(key, _)| key).filter(|key| permit.may_read(key)).collect();
                keys.sort();
                keys.dedup();
                if let Some([one, other]) =
                    keys.array_windows().find(|[a, b]| a.parts()[0] != b.parts()[0])
                {
                    let problem = format!("{one} and {other} are in different namespaces");
                    return Err(Invalid::new("ids", problem).into());
                }
                Rest::Keys(keys.into_iter())
            }
        };
        Ok(Extract { view: self.store.view()?, ahead: VecDeque::new(), rest, _turn })
    }

    /// One entry of the log, so all of it applies or none. `drafts` are all in `namespace`.
    pub async fn import(
        &self,
        namespace: &str,
        drafts: Vec<Draft>,
        on_conflict: OnConflict,
        caller: Caller,
    ) -> Result<Imported, Error> {
        let permit = self.permit_of(&caller).await?;
        let bytes = drafts.iter().map(|draft| draft.content.len()).sum();
        let mut publishes = sized(bytes, || {
            drafts.iter().try_for_each(|draft| permit.check(Action::Write, &draft.key))?;
            check_all(drafts, &caller)
        })?;
        self.vet(&mut publishes).await?;
        let mut others: Vec<_> = publishes.iter().map(|publish| publish.key.clone()).collect();
        let namespace = ConfigKey::namespace_spelled(namespace).into();
        let conflicts =
            match self.commit(Command::Import { namespace, publishes, on_conflict }).await? {
                Reply::Conflicts(keys) => keys,
                _ => Vec::new(),
            };
        let is_conflict: HashSet<_> = conflicts.iter().collect();
        others.retain(|key| !is_conflict.contains(key));
        Ok(Imported { conflicts, others })
    }

    /// Copies contents and details as they are now into `namespace`, as one import.
    pub async fn duplicate(
        &self,
        namespace: &str,
        duplicates: Vec<Duplicate>,
        on_conflict: OnConflict,
        caller: Caller,
    ) -> Result<Imported, Error> {
        let ids: Vec<_> = duplicates.iter().map(|duplicate| duplicate.source).collect();
        let permit = self.catch_up_for(&caller).await?;
        let (sources, target) = (self.with_ids(&ids)?, namespace.to_owned());
        let view = self.store.view()?;
        let mut bytes = 0;
        let copy = move |(duplicate, source): (Duplicate, Option<(ConfigKey, Arc<_>)>)| {
            let unknown = || format!("no config has the id {}", duplicate.source);
            let source = source.filter(|(key, _)| permit.may_read(key));
            let (key, config) = source.ok_or_else(|| Invalid::new("request body", unknown()))?;
            let [_, group, data_id] = key.parts();
            let group = duplicate.group.as_deref().unwrap_or(group);
            let key =
                ConfigKey::new(&target, group, duplicate.data_id.as_deref().unwrap_or(data_id))?;
            let content = view.content(&config)?;
            bytes += content.len();
            check_size(bytes)?;
            Ok(Draft::new(key, content, config.details.in_full()))
        };
        let copy_all =
            || duplicates.into_iter().zip(sources).map(copy).collect::<Result<_, Error>>();
        self.import(namespace, self.scans.run(copy_all).await??, on_conflict, caller).await
    }
}

fn check_all(drafts: Vec<Draft>, caller: &Caller) -> Result<Vec<Publish>, Error> {
    if drafts.len() > limits::IMPORT_CONFIGS_MAX {
        let problem = format!("it has more than {} configs", limits::IMPORT_CONFIGS_MAX);
        return Err(Error::TooLarge(Invalid::new("import", problem)));
    }
    let (author, mut keys, mut bytes) = (caller.author()?, HashSet::new(), 0);
    let check = |draft: Draft| {
        let key = draft.key.clone();
        if !keys.insert(key.clone()) {
            return Err(Invalid::new("import", format!("{key} is in it twice")).into());
        }
        let publish = draft.check_within("import", author.clone())?;
        bytes += publish.weight();
        check_size(bytes).map(|()| publish)
    };
    drafts.into_iter().map(check).collect()
}

fn check_size(bytes: usize) -> Result<(), Error> {
    if bytes > limits::COMMAND_BYTES_MAX {
        let problem = format!("its configs take over {} bytes", limits::COMMAND_BYTES_MAX);
        return Err(Error::TooLarge(Invalid::new("import", problem)));
    }
    Ok(())
}

impl Extract {
    /// Of that instant.
    pub fn revision(&self) -> io::Result<u64> {
        crate::raft::revision_of(&self.view)
    }

    /// Waits for the disk.
    pub fn next_config(&mut self) -> io::Result<Option<(ConfigKey, Version)>> {
        if self.ahead.is_empty() {
            self.look_ahead()?;
        }
        let Some((key, config)) = self.ahead.pop_front() else { return Ok(None) };
        Ok(Some((key, Version { content: self.view.content(&config)?, config })))
    }

    /// Finds nothing only at the end.
    fn look_ahead(&mut self) -> io::Result<()> {
        let Self { view, rest, ahead, .. } = self;
        match rest {
            Rest::After(filter, last) => {
                view.scan_configs(&filter.prefix(), last.as_ref(), |key, family| {
                    ahead.extend(matching(view, filter, &key, &family)?.map(|it| (key, it)));
                    Ok(if ahead.len() < LOOK_AHEAD {
                        ControlFlow::Continue(())
                    } else {
                        ControlFlow::Break(())
                    })
                })?;
                *last = ahead.back().map(|(key, _)| key.clone()).or(last.take());
            }
            Rest::Keys(keys) => {
                while ahead.is_empty()
                    && let Some(key) = keys.next()
                {
                    ahead.extend(view.family(&key)?.main().map(|config| (key, config.clone())));
                }
            }
        }
        Ok(())
    }
}
