//! The replicated state. A key's first byte names its table:
//!
//! | Key | Value |
//! |---|---|
//! | `a` | how much of the log has been applied |
//! | `c` + config key | the content, byte for byte |
//! | `m` + config key | the config key and its [`Config`] |
//!
//! Contents have a table of their own so that start-up can load all configs without reading them.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use rocksdb::{ReadOptions, WriteBatch};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, codec, decode_found};
use crate::model::{Change, Command, Config, ConfigKey, Md5, Reply, Version};

pub(super) const APPLIED: &[u8] = b"a";
const CONTENTS: u8 = b'c';
const CONFIGS: u8 = b'm';

fn row(table: u8, key: &ConfigKey) -> Vec<u8> {
    [&[table], key.as_str().as_bytes()].concat()
}

pub(super) fn is_config(row: &[u8]) -> bool {
    row.first() == Some(&CONFIGS)
}

/// The net effect of a run of commands, to be written at once.
#[derive(Default)]
pub struct Batch {
    versions: HashMap<ConfigKey, Option<Version>>,
}

impl Batch {
    /// Decides `command` against what the batch has done so far, and `stored` for all else.
    pub fn apply(
        &mut self,
        revision: u64,
        command: &Command,
        stored: impl Fn(&ConfigKey) -> Option<Arc<Config>>,
    ) -> Reply {
        let (reply, change) = command.decide(revision, |key| match self.versions.get(key) {
            Some(version) => version.as_ref().map(|version| version.config.clone()),
            None => stored(key),
        });
        self.versions.extend(change.map(|change| (change.key, change.version)));
        reply
    }

    pub fn into_changes(self) -> Vec<Change> {
        self.versions.into_iter().map(|(key, version)| Change { key, version }).collect()
    }
}

impl Store {
    /// Writes `changes` and the log position that they lead to, both or neither.
    pub fn write_state(&self, changes: &[Change], applied: &impl Serialize) -> io::Result<()> {
        let state = self.state_family()?;
        let mut batch = WriteBatch::default();
        for Change { key, version } in changes {
            if let Some(Version { config, content }) = version {
                batch.put_cf(&state, row(CONFIGS, key), codec::encode(&(key, config)));
                batch.put_cf(&state, row(CONTENTS, key), content);
            } else {
                batch.delete_cf(&state, row(CONFIGS, key));
                batch.delete_cf(&state, row(CONTENTS, key));
            }
        }
        batch.put_cf(&state, APPLIED, codec::encode(applied));
        self.write(batch)
    }

    pub fn applied<T: DeserializeOwned>(&self) -> io::Result<Option<T>> {
        decode_found(self.db.get_pinned_cf(&self.state_family()?, APPLIED))
    }

    pub fn version(&self, key: &ConfigKey) -> io::Result<Option<Version>> {
        let version = self.watch_for_damage(self.read_version(key))?;
        // RocksDB has no complaint about this, so it is for the next check of the replicas to mend.
        if version.as_ref().is_some_and(|it| Md5::of(&it.content) != it.config.md5) {
            return Err(io::Error::other(format!("the content of {key} does not match its MD5")));
        }
        Ok(version)
    }

    fn read_version(&self, key: &ConfigKey) -> io::Result<Option<Version>> {
        let state = self.state_family()?;
        let view = self.db.snapshot();
        let Some((_, config)): Option<(ConfigKey, _)> =
            decode_found(view.get_pinned_cf(&state, row(CONFIGS, key)))?
        else {
            return Ok(None);
        };
        let content = view.get_cf(&state, row(CONTENTS, key)).map_err(io::Error::other)?;
        Ok(Some(Version { config, content: Bytes::from(content.unwrap_or_default()) }))
    }

    pub fn configs(&self) -> io::Result<HashMap<ConfigKey, Arc<Config>>> {
        let mut options = ReadOptions::default();
        options.set_iterate_range(rocksdb::PrefixRange([CONFIGS]));
        options.fill_cache(false);
        self.db
            .iterator_cf_opt(&self.state_family()?, options, rocksdb::IteratorMode::Start)
            .map(|row| codec::decode(&row.map_err(io::Error::other)?.1))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::samples::{author, change, key, publish};
    use crate::model::{ClientMd5, Publish};

    fn swap(from: &str, to: &str) -> Command {
        let if_md5 = Some(ClientMd5::Is(Md5::of(from.as_bytes())));
        Command::Publish(Publish { if_md5, ..publish("a", to) }.into())
    }

    #[test]
    fn a_command_sees_the_earlier_ones_of_its_batch() {
        let stored = |_: &ConfigKey| Some(change("a", "0", 1).version.unwrap().config);
        let mut batch = Batch::default();
        assert_eq!(batch.apply(2, &swap("0", "1"), stored), Reply::Done);
        assert_eq!(batch.apply(3, &swap("0", "2"), stored), Reply::Md5Mismatch);
        assert_eq!(batch.apply(4, &swap("1", "3"), stored), Reply::Done);
        batch.apply(5, &Command::Delete { key: key("a"), author: author() }, stored);
        assert_eq!(batch.apply(6, &swap("no such config", "4"), stored), Reply::Done);
        assert_eq!(batch.into_changes(), [change("a", "4", 6)]);
    }

    #[test]
    fn a_config_row_keeps_its_bytes() {
        let Change { key, version } = change("a", "x", 7);
        assert_eq!(row(CONFIGS, &key), b"mdev/G/a");
        assert_eq!(row(CONTENTS, &key), b"cdev/G/a");
        codec::assert_golden(
            &(key, version.unwrap().config),
            "01 076465762f472f61 9dd4e461268c8034f5c8564e155c67a6 07
             01026369 007f000001 e807 07 e807 0000000000000000",
        );
    }
}
