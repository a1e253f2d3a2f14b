//! `migrate`: it only reads the source, and never deletes here, so it can be run until the last client has moved.

mod copier;
mod source;

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use self::copier::Copier;
use self::source::Source;
use super::{Perform, counted, namespaces};
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::cli::remote::Remote;
use crate::model::ConfigKey;

#[derive(Args)]
pub struct Migrate {
    /// The server to copy from, such as http://nacos:8848. Without a path, /nacos is meant
    #[arg(long, value_name = "URL")]
    from: String,
    /// An admin of that server
    #[arg(long, env = "QUORATE_FROM_USERNAME", value_name = "NAME", default_value = "nacos")]
    from_username: String,
    /// Its password. Prefer the variable, since other users can see a flag
    #[arg(long, env = "QUORATE_FROM_PASSWORD", value_name = "PASSWORD", hide_env_values = true)]
    from_password: Option<String>,
    /// The authorities to trust for that server, in PEM
    #[arg(long, value_name = "FILE")]
    from_ca_cert: Option<PathBuf>,
    /// Only these namespaces [default: all]
    #[arg(short, long = "namespace", value_name = "ID[,ID...]", value_delimiter = ',')]
    namespaces: Vec<String>,
    /// Say what would be copied, but change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also replace contents that were published here, rather than copied by an earlier run
    #[arg(long)]
    overwrite: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    source: String,
    namespaces: Vec<Tally>,
    /// Each names something and says why.
    not_carried: Vec<String>,
    /// What this kind of server does not give out at all.
    never_carried: &'static str,
}

/// Betas count as configs.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Tally {
    id: String,
    copied: usize,
    unchanged: usize,
    /// Configs that the source does not have. They are left alone.
    only_here: usize,
}

impl Perform for Migrate {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let known: BTreeSet<_> =
            namespaces::all(remote).await?.into_iter().map(|it| it.id).collect();
        let source = Source::open(&self).await?;
        let mut report = Report {
            source: source.name().into(),
            never_carried: source.never_gives(),
            ..Report::default()
        };

        let mut spaces = source.namespaces().await?;
        let wanted: Vec<_> =
            self.namespaces.iter().map(|it| ConfigKey::namespace_spelled(it.trim())).collect();
        if let Some(id) = wanted.iter().find(|&&id| spaces.iter().all(|it| it.id() != id)) {
            return Err(Exit::NotFound
                .because(format!("the source has no namespace {id}; give its id, not its name"))
                .into());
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
        }

        self.print(remote, &report)?;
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

impl Migrate {
    fn print(&self, remote: &Remote, report: &Report) -> std::io::Result<()> {
        if remote.json {
            return output::json(report);
        }
        let row = |it: &Tally| {
            [
                it.id.clone(),
                it.copied.to_string(),
                it.unchanged.to_string(),
                it.only_here.to_string(),
            ]
        };
        let copied = if self.dry_run { "TO COPY" } else { "COPIED" };
        output::table(
            &format!("NAMESPACE\t{copied}\tUNCHANGED\tONLY HERE"),
            report.namespaces.iter().map(row),
        )?;
        if !self.dry_run {
            output::line(&format!(
                "each that was carried has the same MD5 here as in {}",
                report.source
            ))?;
        }
        output::line(&format!("never carried: {}", report.never_carried))?;
        report.not_carried.iter().try_for_each(|it| output::line(&format!("not carried: {it}")))
    }
}
