//! `migrate`: it only reads the source, and never deletes here, so it can be run until the last client has moved.

mod copier;
mod options;
mod services;
mod source;

use std::collections::BTreeSet;

use serde::Serialize;

use self::copier::{Copier, Tally};
pub use self::options::Migrate;
use self::services::ServiceCopier;
use self::source::{Source, Space};
use super::namespaces;
use super::options::Perform;
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::cli::output::counted;
use crate::cli::remote::Remote;
use crate::model::ConfigKey;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    source: String,
    namespaces: Vec<Tally>,
    /// Persistent instances, and settings of services and clusters.
    service_items: usize,
    /// Each names something and says why.
    not_carried: Vec<String>,
    /// What this kind of server does not give out at all.
    never_carried: &'static str,
}

impl Perform for Migrate {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let known: BTreeSet<_> = namespaces::all(remote)
            .await?
            .into_iter()
            .filter(|it| it.created)
            .map(|it| it.id)
            .collect();
        let source = Source::open(&self).await?;
        let mut report = Report {
            source: source.name().into(),
            never_carried: source.never_gives(),
            ..Report::default()
        };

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
            if let Some(name) =
                space.name.as_ref().filter(|_| !known.contains(space.id()) && !self.dry_run)
            {
                match namespaces::create(remote, space.id(), name, space.description.as_deref())
                    .await
                {
                    Err(error) if Exit::of(&error) == Some(Exit::Invalid) => {
                        report
                            .not_carried
                            .push(format!("the name of the namespace {}: {error}", space.id()));
                    }
                    made => made?,
                }
            }
            let copier = Copier::new(remote, &source, space, &self, &mut report.not_carried);
            report.namespaces.push(copier.copy().await?);
            if source.has_service_catalog() && !space.is_shadowed {
                let copier = ServiceCopier {
                    remote,
                    source: &source,
                    options: &self,
                    namespace: space.id(),
                };
                report.service_items += copier.copy(&mut report.not_carried).await?;
            }
        }

        print(self.dry_run, remote, &report)?;
        match report.not_carried.len() {
            0 => Ok(()),
            count => Err(Exit::Incomplete
                .because(format!(
                    "{} could not be carried, and all else was",
                    counted(count, "item")
                ))
                .into()),
        }
    }
}

fn print(is_dry_run: bool, remote: &Remote, report: &Report) -> std::io::Result<()> {
    if remote.json {
        return output::json(report);
    }
    let row = |it: &Tally| {
        [it.id.clone(), it.copied.to_string(), it.unchanged.to_string(), it.only_here.to_string()]
    };
    let copied = if is_dry_run { "TO COPY" } else { "COPIED" };
    output::table(
        &format!("NAMESPACE\t{copied}\tUNCHANGED\tONLY HERE"),
        report.namespaces.iter().map(row),
    )?;
    if !is_dry_run {
        output::line(&format!(
            "each that was carried has the same MD5 here as in {}",
            report.source
        ))?;
    }
    if report.service_items > 0 {
        output::line(&format!(
            "persistent instances and settings of services {}: {}",
            copied.to_lowercase(),
            report.service_items
        ))?;
    }
    output::line(&format!("never carried: {}", report.never_carried))?;
    report.not_carried.iter().try_for_each(|it| output::line(&format!("not carried: {it}")))
}
