//! `migrate`, and `import` of a MySQL dump. Both only read their origin and never delete here, so
//! they can be run until the last client has moved.

mod accounts;
mod copier;
mod dump;
mod grants;
mod import;
mod options;
mod origin;
mod report;
mod services;
mod source;
mod transfer;

pub use self::import::import_dump;
pub use self::options::{DumpFlags, Migrate, OnConflict};
use self::options::{Replaces, Rules};
use self::origin::Space;
use self::services::ServiceCopier;
use self::source::Source;
use self::transfer::Transfer;
use super::options::Perform;
use crate::cli::exit::Exit;
use crate::cli::remote::Remote;
use crate::model::ConfigKey;

impl Perform for Migrate {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let source = Source::open(&self).await?;
        let replaces = if self.overwrite { Replaces::Everything } else { Replaces::Copies };
        let rules = Rules { dry_run: self.dry_run, replaces };
        let mut transfer = Transfer::begin(remote, &source, rules).await?;

        let mut spaces = source.namespaces().await?;
        let wanted: Vec<_> =
            self.namespaces.iter().map(|it| ConfigKey::namespace_spelled(it.trim())).collect();
        for &id in &wanted {
            if spaces.iter().any(|it| it.id() == id) {
                continue;
            }
            // No route lists a namespace that was never made and has only services.
            let copier = ServiceCopier { remote, source: &source, options: &self, namespace: id };
            if !source.has_service_catalog() || copier.services().await?.is_empty() {
                let problem =
                    format!("the source has no namespace {id}; give its id, not its name");
                return Err(Exit::NotFound.because(problem).into());
            }
            spaces.push(Space::unlisted(id));
        }
        spaces.retain(|it| wanted.is_empty() || wanted.contains(&it.id()));
        for space in &spaces {
            transfer.copy_space(space).await?;
            if source.has_service_catalog() && !space.is_shadowed {
                let copier = ServiceCopier {
                    remote,
                    source: &source,
                    options: &self,
                    namespace: space.id(),
                };
                let copied = copier.copy(&mut transfer.report.not_carried).await?;
                transfer.report.service_items += copied;
            }
        }
        if wanted.is_empty() && !self.no_accounts {
            match source.accounts().await {
                Ok(Some(accounts)) => transfer.copy_accounts(&accounts).await?,
                Ok(None) => {}
                Err(error) => transfer.give_up_accounts(&error),
            }
        }
        transfer.report.conclude(remote, self.dry_run)
    }
}
