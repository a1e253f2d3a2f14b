//! Saves the rows that can still be read from a damaged database.
//!
//! A bad block hides more than its own rows, since a scan merges all files. So what is hidden is
//! taken from a second database, which RocksDB puts together from the files that are whole.

use std::path::Path;
use std::{fs, io};

use rocksdb::{DBRawIteratorWithThreadMode, WriteBatch};

use super::data_dir::DataDir;
use super::database::{Database, Db, from_rocksdb};
use super::table::successor;
use super::tuning::Tuning;

const BATCH_BYTES: usize = 1 << 20;

/// Rows that begin alike for longer than this are lost or saved together.
const NAME_BYTES_MAX: usize = 1024;

/// The rows from the first name up to the second, or to the end.
type Span = (Vec<u8>, Option<Vec<u8>>);

/// Returns a database that is whole. If it may lack rows, calls `report_loss` before that is final.
/// If the log `can_remake_state`, a damaged one is simply emptied.
pub fn database(dir: &DataDir, can_remake_state: bool, report_loss: fn()) -> io::Result<Database> {
    let (path, mut damaged) = (dir.database(), None);
    if let Some(database) = unless_damaged(Database::open(&path))? {
        match unless_damaged(database.verify())? {
            Some(()) => return Ok(database),
            None => damaged = Some(database),
        }
    }
    let scratch = tempfile::tempdir_in(dir.path())?;
    let [saved, repaired, former] =
        ["saved", "repaired", "former"].map(|it| scratch.path().join(it));
    Database::create(&saved)?;
    if !can_remake_state {
        report_loss();
        let (to, mut gaps) = (Database::open(&saved)?, vec![Span::default()]);
        if let Some(damaged) = &damaged {
            gaps = copy_readable(damaged, &Span::default(), &to)?;
        }
        if let Some(whole_files) = repair(&path, &repaired)? {
            gaps.iter().try_for_each(|gap| copy_readable(&whole_files, gap, &to).map(drop))?;
        }
        to.flush()?;
    }
    drop(damaged);
    if path.try_exists()? {
        fs::rename(&path, former)?;
    }
    dir.make_once(&path, |new| fs::rename(&saved, new))?;
    Database::open(&path)
}

fn unless_damaged<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::InvalidData => Ok(None),
        result => result.map(Some),
    }
}

/// Makes a database at `to` of the table files that are whole. RocksDB's repair knows no blob files,
/// so the large values cannot be read from it.
fn repair(from: &Path, to: &Path) -> io::Result<Option<Database>> {
    let files = walkdir::WalkDir::new(from).max_depth(1).into_iter().flatten();
    let tables =
        Vec::from_iter(files.filter(|it| it.path().extension().is_some_and(|it| it == "sst")));
    if tables.is_empty() {
        return Ok(None);
    }
    fs::create_dir(to)?;
    tables.iter().try_for_each(|file| fs::hard_link(file.path(), to.join(file.file_name())))?;
    Db::repair(&Tuning::new().database(), to).map_err(io::Error::other)?;
    Ok(unless_damaged(Database::open(to))?.filter(|it| it.state().is_ok()))
}

/// Returns the parts of the span that cannot be read.
fn copy_readable(from: &Database, (start, end): &Span, to: &Database) -> io::Result<Vec<Span>> {
    let (old, new) = (from.state()?, to.state()?);
    let cursor_at = |row: &[u8]| {
        let mut cursor: DBRawIteratorWithThreadMode<Db> = from.db.raw_iterator_cf(&old);
        cursor.seek(row);
        cursor
    };
    let is_wanted = |row: &[u8]| end.as_deref().is_none_or(|end| row < end);
    let (mut next, mut gaps, mut batch) = (Some(start.clone()), Vec::new(), WriteBatch::default());
    while let Some(mut unread) = next.take().filter(|row| is_wanted(row)) {
        let mut cursor = cursor_at(&unread);
        while let Some((row, value)) = cursor.item().filter(|(row, _)| is_wanted(row)) {
            batch.put_cf(&new, row, value);
            unread = successor(row);
            if batch.size_in_bytes() >= BATCH_BYTES {
                to.write(std::mem::take(&mut batch))?;
            }
            cursor.next();
        }
        if unless_damaged(cursor.status().map_err(from_rocksdb))?.is_none() {
            next = beyond_damage(&unread, |row| cursor_at(row).status().is_ok());
            gaps.push((unread, next.clone()));
        }
    }
    to.write(batch).map(|()| gaps)
}

/// About the least name after `unread` from which reading works again. The damaged block would have
/// said where it ends, so this climbs to ever shorter names, and then closes in on that end.
fn beyond_damage(unread: &[u8], is_readable: impl Fn(&[u8]) -> bool) -> Option<Vec<u8>> {
    let least = successor(unread);
    let works = |stem: &[u8], byte: u8| {
        Some([stem, &[byte]].concat()).filter(|name| *name > least && is_readable(name))
    };
    let mut best = (0..least.len()).rev().find_map(|length| {
        (least[length]..=u8::MAX).find_map(|byte| works(&least[..length], byte))
    })?;
    let (mut stem, bytes) = (best.clone(), Vec::from_iter(0..=u8::MAX));
    *stem.last_mut()? -= 1;
    while stem.len() < NAME_BYTES_MAX {
        let failing = bytes.partition_point(|&byte| works(&stem, byte).is_none());
        if let Some(&byte) = bytes.get(failing) {
            best = [&stem[..], &[byte]].concat();
        }
        let Some(byte) = failing.checked_sub(1) else { break };
        stem.push(byte as u8);
    }
    Some(best)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_goes_on_with_the_very_next_row_that_is_whole() {
        let rows = ["a", "mapp-1", "mapp-19", "mapp-2", "mb", "mba", "mbb", "u"].map(str::as_bytes);
        let found_from = |name: &[u8]| rows.partition_point(|row| *row < name);
        for first_bad in 1..rows.len() {
            for next_good in first_bad + 1..=rows.len() {
                let is_readable = |name: &[u8]| !(first_bad..next_good).contains(&found_from(name));
                let name = beyond_damage(&successor(rows[first_bad - 1]), is_readable).unwrap();
                assert_eq!(found_from(&name), next_good, "after {first_bad}");
            }
        }
    }
}
