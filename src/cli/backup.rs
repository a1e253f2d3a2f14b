//! `backup`, `restore` and `recover`.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, IsTerminal, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use bytesize::ByteSize;
use reqwest::Method;
use tempfile::NamedTempFile;
use tokio::time::timeout;

use super::backup_file::BackupFile;
use super::output::counted;
use super::remote::Remote;
use super::security::keep_files_private;
use crate::cache::{CONFIGS, Catalog, mend_contents, unmatched_files};
use crate::model::Variant;
use crate::node::{Command, State};
use crate::raft::Doubt;
use crate::store::backup::Summary;
use crate::store::{Keyring, Note, OpenError, SALVAGE_UNFINISHED, Store, View};
use crate::{raft, store};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
const SILENCE_MAX: Duration = Duration::from_secs(60);

const HOW_TO_START: &str =
    "start it alone, or with a member list whose other nodes have empty data directories";

/// `path` is replaced only by a backup that has been checked and is on the disk. `-` is standard output.
pub async fn backup(remote: &Remote, path: &Path, stale: bool) -> anyhow::Result<()> {
    let is_piped = path.as_os_str() == "-";
    let (Summary { rows: configs, is_encrypted }, size) = if is_piped {
        ensure!(!io::stdout().is_terminal(), "a backup is not text; send it to a file or a pipe");
        receive(remote, stale, &mut io::stdout()).await?
    } else {
        save(remote, stale, path).await?
    };
    let form = if is_encrypted { ", encrypted" } else { "" };
    if is_piped {
        eprintln!("wrote {} to standard output ({size}{form})", counted(configs, "config"));
        return Ok(());
    }
    let done = format!("saved {} to {} ({size}{form})", counted(configs, "config"), path.display());
    let result =
        serde_json::json!({ "configs": configs, "bytes": size.0, "encrypted": is_encrypted });
    remote.report(&result, &done)
}

async fn save(remote: &Remote, stale: bool, path: &Path) -> anyhow::Result<(Summary, ByteSize)> {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(".".as_ref());
    let mut draft =
        NamedTempFile::new_in(folder).with_context(|| format!("cannot write in {folder:?}"))?;
    let received = receive(remote, stale, &mut draft).await?;
    draft.as_file().sync_all()?;
    draft.persist(path).with_context(|| format!("cannot write {path:?}"))?;
    File::open(folder)?.sync_all()?;
    Ok(received)
}

/// Checks the backup as it passes, since a pipe cannot be read back.
async fn receive(
    remote: &Remote,
    stale: bool,
    out: &mut impl Write,
) -> anyhow::Result<(Summary, ByteSize)> {
    let consistency = [("consistency", if stale { "stale" } else { "linearizable" })];
    let request = remote.request(Method::GET, &["backup"])?.query(&consistency);
    let silent = || format!("{} has stopped answering", remote.server());
    let mut response = timeout(SILENCE_MAX, remote.send(request)).await.with_context(silent)??;

    eprintln!("receiving a backup from {}", remote.server());
    let (reader, mut to_check) = io::pipe()?;
    let check = thread::spawn(move || store::backup::check(BufReader::new(reader), CONFIGS.prefix));
    let (mut size, mut reported_at) = (ByteSize(0), Instant::now());
    while let Some(bytes) = timeout(SILENCE_MAX, response.chunk())
        .await
        .with_context(silent)?
        .context("the transfer broke off")?
    {
        out.write_all(&bytes).context("cannot write the backup")?;
        if to_check.write_all(&bytes).is_err() {
            // The check has failed, and says why below.
            break;
        }
        size += bytes.len() as u64;
        if reported_at.elapsed() >= PROGRESS_INTERVAL {
            eprintln!("{size} so far");
            reported_at = Instant::now();
        }
    }

    out.flush().context("cannot write the backup")?;
    drop(to_check);
    Ok((check.join().expect("the check does not panic")?, size))
}

pub fn restore(path: &Path, data_dir: &Path, keys: &Keyring) -> anyhow::Result<()> {
    ensure!(
        !store::is_data_dir(data_dir),
        "{data_dir:?} is in use as a data directory; restore into a new or empty --data-dir"
    );
    keep_files_private();
    let cannot = || format!("cannot restore {path:?}");
    let mut file = BackupFile::new(path, keys.clone())?;
    // Checked first, so that a bad file or a wrong key leaves nothing behind.
    let summary = file.open().and_then(|it| store::backup::check(it, CONFIGS.prefix));
    let Summary { rows: configs, is_encrypted } = summary.with_context(cannot)?;
    if is_encrypted {
        file.configs()?;
    }
    let store = Store::open(data_dir, keys)?;
    file.open().and_then(|it| raft::restore::<Command>(&store, it)).with_context(cannot)?;
    println!(
        "restored {} as a new cluster in {}; {HOW_TO_START}",
        counted(configs, "config"),
        data_dir.display()
    );
    Ok(())
}

pub fn recover(data_dir: &Path, keys: &Keyring, force: bool) -> anyhow::Result<()> {
    ensure!(store::is_data_dir(data_dir), "{data_dir:?} is not a data directory; check --data-dir");
    keep_files_private();
    let cannot = || format!("cannot recover from {data_dir:?}");
    let store = match open_whole(data_dir, keys) {
        Err(OpenError::Damaged(_, cause)) if force => {
            println!("the data is damaged: {cause}");
            salvage(data_dir, keys).with_context(cannot)?
        }
        opened => opened?,
    };
    let is_unfit = store.note::<Option<String>>(Note::Unfit)?.flatten().is_some();
    ensure!(
        force || !(is_unfit || Doubt::stored(&store)? == Some(Doubt::Diverged)),
        "this replica is known to be incomplete or to differ from the majority; use another \
         survivor or a backup, or pass --force to keep its state as it is"
    );
    let cluster = raft::recover::<Command>(&store).with_context(cannot)?;
    println!("{} is now the only member of cluster {cluster}; {HOW_TO_START}", data_dir.display());
    Ok(())
}

/// Reads all of it, since a cluster must not be founded on damage that nobody has run into yet.
fn open_whole(data_dir: &Path, keys: &Keyring) -> Result<Arc<Store>, OpenError> {
    let store = raft::open_store(data_dir, keys)?;
    let check = || match store.note::<Option<String>>(Note::Unfit)?.flatten() {
        Some(why) if why == SALVAGE_UNFINISHED => Err(io::Error::new(ErrorKind::InvalidData, why)),
        _ => store.verify(),
    };
    check().map_err(|cause| OpenError::reading(data_dir, cause))?;
    Ok(store)
}

fn salvage(data_dir: &Path, keys: &Keyring) -> anyhow::Result<Arc<Store>> {
    let report = || println!("missing: a part of db/; what it held is gone, or has an older value");
    let (store, kept) = Store::salvage(data_dir, keys, report)?;
    println!("the damaged files are kept in {}", kept.display());
    for Range { start, end } in raft::missing_revisions::<Command>(&store)? {
        match end {
            u64::MAX => println!("missing: any revision from {start} on"),
            _ if end == start + 1 => println!("missing: revision {start}"),
            _ => println!("missing: revisions {start} to {}", end - 1),
        }
    }
    // It deletes contents that a lost change may have been the one to replace.
    let is_expiry = |command: &Command| matches!(command, Command::ExpireHistory(_));
    let state = State::load(store.clone(), 0)?;
    raft::salvage(&store, &*state, is_expiry)?;
    for (key, variant) in mend_contents(&store)? {
        let gray = if variant == Variant::Main { "" } else { "a gray variant of " };
        println!("missing: {gray}the config {key}");
    }
    for file in unmatched_files(&store)? {
        println!("check: no saved config has the content of cache/{}", file.display());
    }
    // Or the next start would remove the files of the configs that are lost.
    let files = store.dir().cache();
    if files.try_exists()? {
        std::fs::rename(files, kept.join("cache"))?;
        println!("the plain files of its configs are kept in {}", kept.join("cache").display());
    }
    println!("saved {}", counted(Catalog::load(&View::new(&store)?)?.len(), "config"));
    println!("changes of users, grants and tokens may be lost too, so repeat any revocation");
    let access = state.access.get();
    if !access.has_admin() || access.logins == Some(false) {
        println!(
            "logins are off in what is left; if they were on, start it with QUORATE_AUTH=true"
        );
    }
    Ok(store)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_salvage_that_was_cut_short_counts_as_damage_so_that_the_next_one_finishes_it() {
        let dir = tempfile::tempdir().unwrap();
        drop(open_whole(dir.path(), &Keyring::default()).unwrap());
        drop(Store::salvage(dir.path(), &Keyring::default(), || {}).unwrap());
        assert!(matches!(open_whole(dir.path(), &Keyring::default()), Err(OpenError::Damaged(..))));
    }
}
