//! The tables that the cache is loaded from. `config/` writes them.

use std::io;

use bytes::Bytes;

use crate::model::{Config, ConfigKey, Md5, Variants};
use crate::store::{Table, View};

/// The current variants of each config.
pub const CONFIGS: Table<ConfigKey, (ConfigKey, Variants)> = Table::new("m");
/// Contents by the id of the change that wrote them. A config and its history share each one.
pub const CONTENTS: Table<u64, Bytes> = Table::new("c");

/// A missing or wrong content is not damage that RocksDB reports, so it fails only this read, and
/// the next replica check repairs it.
pub fn read_content(view: &View, config: &Config) -> io::Result<Bytes> {
    match view.get_bytes(CONTENTS, &config.change.0)? {
        Some(content) if Md5::of(&content) == config.md5 => Ok(content.into()),
        _ => Err(io::Error::other(format!(
            "the content of change {} is gone, or does not match its MD5",
            config.change
        ))),
    }
}
