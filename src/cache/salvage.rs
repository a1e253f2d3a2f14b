//! After rows of the database are lost, makes sure that every config has its content.

use std::io;
use std::sync::Arc;

use super::disk::Disk;
use super::tables::{CONFIGS, CONTENTS, read_content};
use crate::model::{ConfigKey, Variant};
use crate::store::{Store, Transaction, View};

/// Takes a lost content from the config's file, or else removes the variant. Returns those removed.
pub fn mend_contents(store: &Arc<Store>) -> io::Result<Vec<(ConfigKey, Variant)>> {
    let (view, disk, mut removed) = (View::new(store)?, Disk::new(store.dir().cache()), Vec::new());
    for row in view.all(CONFIGS) {
        let (key, variants) = row?;
        let mut left = variants.clone();
        for config in variants.members().iter().filter(|it| read_content(&view, it).is_err()) {
            let mut transaction = Transaction::outside_the_log(store)?;
            if let Some(content) = disk.read(&key, config.md5) {
                transaction.put_bytes(CONTENTS, &config.change.0, &content);
            } else {
                left = left.with(&config.variant, None);
                let row = (!left.members().is_empty()).then(|| (key.clone(), left.clone()));
                transaction.set(CONFIGS, &key, row.as_ref());
                removed.push((key.clone(), config.variant.clone()));
            }
            transaction.commit()?;
        }
    }
    store.flush().map(|()| removed)
}
