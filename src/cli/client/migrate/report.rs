//! What a run has copied, and what it has not.

use std::io;

use serde::Serialize;

use super::accounts::AccountTally;
use super::copier::Tally;
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::cli::output::counted;
use crate::cli::remote::Remote;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub source: &'static str,
    pub namespaces: Vec<Tally>,
    /// Persistent instances, and settings of services and clusters.
    pub service_items: usize,
    pub accounts: AccountTally,
    /// Each names something and says why.
    pub not_carried: Vec<String>,
    /// What this kind of origin does not give out at all.
    pub never_carried: &'static str,
}

impl Report {
    /// The configs that differ here, and were left so.
    pub fn skipped(&self) -> Vec<&str> {
        self.namespaces.iter().flat_map(|it| &it.skipped).map(String::as_str).collect()
    }

    /// Prints it, and fails unless everything could be carried.
    pub fn conclude(&self, remote: &Remote, is_dry_run: bool) -> anyhow::Result<()> {
        match remote.json {
            true => output::json(self)?,
            false => self.print(is_dry_run)?,
        }
        if self.not_carried.is_empty() {
            return Ok(());
        }
        let items = counted(self.not_carried.len(), "item");
        let reason = format!("{items} could not be carried, and all else was");
        Err(Exit::Incomplete.because(reason).into())
    }

    fn print(&self, is_dry_run: bool) -> io::Result<()> {
        let row = |it: &Tally| {
            let Tally { id, copied, unchanged, only_here, .. } = it;
            [id.clone(), copied.to_string(), unchanged.to_string(), only_here.to_string()]
        };
        let copied = if is_dry_run { "to copy" } else { "copied" };
        output::table(
            &format!("NAMESPACE\t{}\tUNCHANGED\tONLY HERE", copied.to_uppercase()),
            self.namespaces.iter().map(row),
        )?;
        let mut lines = Vec::new();
        if !is_dry_run {
            lines
                .push(format!("each that was carried has the same MD5 here as in {}", self.source));
        }
        if self.service_items > 0 {
            let count = self.service_items;
            lines.push(format!("persistent instances and settings of services {copied}: {count}"));
        }
        let AccountTally { users, admins, roles, existing, left_out } = &self.accounts;
        for (heading, names) in [
            (format!("users {copied}"), users),
            (format!("admins {copied}"), admins),
            (format!("roles {copied}"), roles),
            ("users that exist here, and stay as they are".to_owned(), existing),
        ] {
            if !names.is_empty() {
                lines.push(format!("{heading}: {}", names.join(", ")));
            }
        }
        lines.extend(left_out.iter().map(|it| format!("left out: {it}")));
        lines.extend(self.skipped().iter().map(|it| format!("skipped: {it}: it differs here")));
        lines.push(format!("never carried: {}", self.never_carried));
        lines.extend(self.not_carried.iter().map(|it| format!("not carried: {it}")));
        lines.iter().try_for_each(|it| output::line(it))
    }
}
