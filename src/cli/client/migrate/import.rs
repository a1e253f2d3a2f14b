//! `import` of a MySQL dump. The whole dump is read before anything is changed.

use super::dump::{Dump, Selection};
use super::options::{DumpFlags, OnConflict, Replaces, Rules};
use super::transfer::Transfer;
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::cli::remote::Remote;

/// In the message about conflicts.
const NAMES_SHOWN_MAX: usize = 20;

pub async fn import_dump(
    remote: &Remote,
    bytes: Vec<u8>,
    namespace: Option<&str>,
    on_conflict: OnConflict,
    flags: &DumpFlags,
) -> anyhow::Result<()> {
    let namespace = namespace.filter(|_| !flags.all_namespaces);
    let with_accounts = namespace.is_none() && !flags.no_accounts;
    let selection = Selection { database: flags.database.as_deref(), namespace, with_accounts };
    let dump = Dump::read(bytes, &selection)?;
    for warning in &dump.warnings {
        output::warn(warning);
    }
    if let Some(id) = namespace {
        output::warn(&format!(
            "only the namespace {id} is taken, and no account; --all-namespaces takes the whole dump"
        ));
    }

    if on_conflict == OnConflict::Abort {
        refuse_conflicts(remote, &dump).await?;
    }
    let replaces = match on_conflict {
        OnConflict::Abort | OnConflict::Skip => Replaces::Nothing,
        OnConflict::Overwrite => Replaces::Everything,
    };
    let rules = Rules { dry_run: flags.dry_run, replaces };
    let mut transfer = copy_configs(remote, &dump, rules).await?;
    if on_conflict == OnConflict::Abort {
        for name in transfer.report.namespaces.iter_mut().flat_map(|it| it.skipped.drain(..)) {
            let line = format!("{name}: it has been published here meanwhile");
            transfer.report.not_carried.push(line);
        }
    }
    transfer.report.not_carried.extend_from_slice(&dump.not_carried);
    if let Some(accounts) = &dump.accounts {
        transfer.copy_accounts(accounts).await?;
    }
    transfer.report.conclude(remote, flags.dry_run)
}

async fn copy_configs<'a>(
    remote: &'a Remote,
    dump: &'a Dump,
    rules: Rules,
) -> anyhow::Result<Transfer<'a, Dump>> {
    let mut transfer = Transfer::begin(remote, dump, rules).await?;
    for space in &dump.spaces {
        transfer.copy_space(space).await?;
    }
    Ok(transfer)
}

/// A config that is the same here is no conflict, so an import that broke off can be repeated.
async fn refuse_conflicts(remote: &Remote, dump: &Dump) -> anyhow::Result<()> {
    let rules = Rules { dry_run: true, replaces: Replaces::Nothing };
    let report = copy_configs(remote, dump, rules).await?.report;
    let names = report.skipped();
    if names.is_empty() {
        return Ok(());
    }
    let shown = names.len().min(NAMES_SHOWN_MAX);
    let list = output::and_more(names[..shown].join(", "), names.len() - shown + 1);
    let reason = format!(
        "nothing was imported, since these exist and differ: {list}; pass --on-conflict skip or \
         overwrite, which also brings back users that were deleted here, unless you add --no-accounts"
    );
    Err(Exit::Conflict.because(reason).into())
}
