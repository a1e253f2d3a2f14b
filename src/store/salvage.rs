//! Saves the rows that can still be read from a damaged database.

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

/// Returns a database that is whole, and has `report` name what it will lack before that is final.
/// If the log `can_remake_state`, a damaged one is simply emptied.
pub fn database(dir: &DataDir, can_remake_state: bool, report: fn(&str)) -> io::Result<Database> {
    let path = dir.database();
    let mut opened = unless_damaged(Database::open(&path))?;
    if let Some(database) = opened.take() {
        match unless_damaged(database.verify())? {
            Some(()) => return Ok(database),
            None => opened = Some(database),
        }
    }
    if opened.is_none() && !can_remake_state && has_table_files(&path)? {
        report(
            "the list of the files in db/, and with it all contents of 1 MiB or more that are not in \
             cache/; if one of those files is lost too, its rows are gone or older",
        );
        Db::repair(&Tuning::new().database(), &path).map_err(io::Error::other)?;
        opened = unless_damaged(Database::open(&path))?.filter(|it| it.state().is_ok());
    }
    if let Some(database) = opened.filter(|_| !can_remake_state) {
        return keep_readable_rows(&database, report).map(|()| database);
    }
    if path.try_exists()? {
        fs::remove_dir_all(&path)?;
    }
    dir.make_once(&path, Database::create)?;
    Database::open(&path)
}

fn has_table_files(path: &Path) -> io::Result<bool> {
    let is_table = |file: fs::DirEntry| file.path().extension().is_some_and(|it| it == "sst");
    Ok(path.try_exists()? && fs::read_dir(path)?.flatten().any(is_table))
}

fn unless_damaged<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::InvalidData => Ok(None),
        result => result.map(Some),
    }
}

fn keep_readable_rows(database: &Database, report: fn(&str)) -> io::Result<()> {
    let family = database.stage()?;
    let (old, new) = (database.state()?, database.column(&family)?);
    let cursor_at = |row: &[u8]| {
        let mut cursor: DBRawIteratorWithThreadMode<Db> = database.db.raw_iterator_cf(&old);
        cursor.seek(row);
        cursor
    };
    let (mut cursor, mut last, mut batch) = (cursor_at(&[]), vec![0], WriteBatch::default());
    loop {
        while let Some((row, value)) = cursor.item() {
            batch.put_cf(&new, row, value);
            row.clone_into(&mut last);
            if batch.size_in_bytes() >= BATCH_BYTES {
                database.write(std::mem::take(&mut batch))?;
            }
            cursor.next();
        }
        if unless_damaged(cursor.status().map_err(from_rocksdb))?.is_some() {
            break;
        }
        let beyond = beyond_damage(&last, |row| cursor_at(row).status().is_ok());
        cursor = cursor_at(&beyond.ok_or_else(|| io::Error::other("db/ cannot be read at all"))?);
        let next =
            cursor.key().map_or("the end".into(), |row| format!("\"{}\"", row.escape_ascii()));
        report(&format!("any rows between \"{}\" and {next}", last.escape_ascii()));
    }
    database.write(batch)?;
    let former = database.switch_to(family)?;
    database.db.drop_cf(&former).map_err(io::Error::other)
}

/// About the least name after `last` from which reading works again. The damaged block would have
/// said where it ends, so this climbs to ever shorter names, and then closes in on that end.
fn beyond_damage(last: &[u8], is_readable: impl Fn(&[u8]) -> bool) -> Option<Vec<u8>> {
    let least = successor(last);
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
                let name = beyond_damage(rows[first_bad - 1], is_readable).unwrap();
                assert_eq!(found_from(&name), next_good, "after {first_bad}");
            }
        }
    }
}
