//! One run of `migrate`, or one import of a dump.

use std::collections::BTreeSet;

use super::accounts::AccountCopier;
use super::copier::Copier;
use super::options::Rules;
use super::origin::{Accounts, Origin, Space};
use super::report::Report;
use crate::cli::client::namespaces;
use crate::cli::exit::Exit;
use crate::cli::remote::Remote;

pub struct Transfer<'a, O> {
    remote: &'a Remote,
    origin: &'a O,
    rules: Rules,
    /// The namespaces that have been made here.
    known: BTreeSet<String>,
    pub report: Report,
}

impl<'a, O: Origin> Transfer<'a, O> {
    pub async fn begin(remote: &'a Remote, origin: &'a O, rules: Rules) -> anyhow::Result<Self> {
        let all = namespaces::all(remote).await?;
        let known = all.into_iter().filter(|it| it.created).map(|it| it.id).collect();
        let report = Report {
            source: origin.name(),
            never_carried: origin.never_gives(),
            ..Report::default()
        };
        Ok(Self { remote, origin, rules, known, report })
    }

    /// Makes the namespace unless it exists, and copies its configs.
    pub async fn copy_space(&mut self, space: &Space) -> anyhow::Result<()> {
        let (id, not_carried) = (space.id(), &mut self.report.not_carried);
        let is_to_be_made = !self.known.contains(id) && !self.rules.dry_run;
        if let Some(name) = space.name.as_ref().filter(|_| is_to_be_made) {
            match namespaces::create(self.remote, id, name, space.description.as_deref()).await {
                Err(error) if Exit::of(&error) == Some(Exit::Invalid) => {
                    not_carried.push(format!("the name of the namespace {id}: {error}"));
                }
                made => made?,
            }
        }
        let copier = Copier::new(self.remote, self.origin, space, self.rules, not_carried);
        let tally = copier.copy().await?;
        self.report.namespaces.push(tally);
        Ok(())
    }

    pub async fn copy_accounts(&mut self, accounts: &Accounts) -> anyhow::Result<()> {
        if accounts.users.is_empty() && accounts.permissions.is_empty() {
            return Ok(());
        }
        let copier = AccountCopier {
            remote: self.remote,
            rules: self.rules,
            tally: &mut self.report.accounts,
            not_carried: &mut self.report.not_carried,
        };
        let copied = copier.copy(accounts).await;
        match copied {
            Err(error) if Exit::of(&error) == Some(Exit::Denied) => self.give_up_accounts(&error),
            other => other?,
        }
        Ok(())
    }

    pub fn give_up_accounts(&mut self, error: &anyhow::Error) {
        let line = format!("users, roles and grants: {error:#}; --no-accounts leaves them out");
        self.report.not_carried.push(line);
    }
}
