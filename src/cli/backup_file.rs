//! Reading a backup file, without a node. Each read goes through all of it, and fails unless it is whole.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use bytes::Bytes;

use crate::cache::{CONFIGS, CONTENTS};
use crate::model::{ChangeId, Config, ConfigKey, Md5, Variants};
use crate::store::{Keyring, Scratch, backup, codec};

pub struct BackupFile {
    path: PathBuf,
    /// A copy of standard input, which can be read only once.
    piped: Option<Scratch>,
    keys: Keyring,
}

impl BackupFile {
    /// `-` is standard input.
    pub fn new(path: &Path, keys: Keyring) -> anyhow::Result<Self> {
        let piped = (path.as_os_str() == "-").then(copy_input).transpose()?;
        Ok(Self { path: path.into(), piped, keys })
    }

    /// From its beginning.
    pub fn open(&mut self) -> io::Result<Box<dyn BufRead + '_>> {
        let Some(copy) = &mut self.piped else {
            return Ok(Box::new(BufReader::new(File::open(&self.path)?)));
        };
        copy.rewind()?;
        Ok(Box::new(BufReader::new(copy)))
    }

    pub fn configs(&mut self) -> anyhow::Result<BTreeMap<ConfigKey, Variants>> {
        let mut configs = BTreeMap::new();
        self.scan(CONFIGS.prefix, |_, value| {
            let (key, variants): (ConfigKey, Variants) = codec::decode(&value)?;
            configs.insert(key, variants);
            Ok(())
        })?;
        Ok(configs)
    }

    /// In the order of `configs`.
    pub fn contents(&mut self, configs: &[&Config]) -> anyhow::Result<Vec<Bytes>> {
        let mut found: HashMap<ChangeId, Option<Bytes>> =
            configs.iter().map(|config| (config.change, None)).collect();
        self.scan(CONTENTS.prefix, |key, value| {
            let id = u64::from_be_bytes(key.try_into().map_err(io::Error::other)?);
            if let Some(content) = found.get_mut(&ChangeId(id)) {
                *content = Some(value);
            }
            Ok(())
        })?;
        let content_of = |config: &&Config| {
            let content = found[&config.change].clone().filter(|it| Md5::of(it) == config.md5);
            content.with_context(|| {
                format!("{:?} lacks a content of revision {}", self.path, config.revision())
            })
        };
        configs.iter().map(content_of).collect()
    }

    fn scan(
        &mut self,
        prefix: &str,
        take: impl FnMut(&[u8], Bytes) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        let (keys, cannot) = (self.keys.clone(), format!("cannot read {:?}", self.path));
        self.open().and_then(|file| backup::scan(file, &keys, prefix, take)).context(cannot)
    }
}

fn copy_input() -> anyhow::Result<Scratch> {
    ensure!(!io::stdin().is_terminal(), "give a file, or pipe the backup in");
    let folder = std::env::temp_dir();
    let cannot = || format!("cannot keep standard input in {folder:?}; set TMPDIR");
    let mut copy = Scratch::new_in(&folder).with_context(cannot)?;
    let mut input = io::stdin().lock();
    loop {
        let bytes = input.fill_buf().context("cannot read standard input")?;
        let length = bytes.len();
        if length == 0 {
            return Ok(copy);
        }
        copy.append(bytes).with_context(cannot)?;
        input.consume(length);
    }
}
