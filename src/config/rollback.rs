//! Rollback, restoring an old version, and promoting a beta: releases of contents already stored.
//! Going back must always work, so only a promotion has its syntax checked.
//!
//! Each is planned from one view of the state, and guarded so that it applies only to that state.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use super::commands::Release;
use super::edit::{Edit, Guard, Inherit, Publish};
use super::history::kept_version;
use super::journal::{changes_of, summary_of};
use super::releases::{Conditions, ReleaseOptions, Releases, check_size};
use super::syntax::Format;
use super::syntax_check::SyntaxCheck;
use super::tables::ConfigView;
use crate::auth::{Action, Authenticator, Caller, Permit};
use crate::context::Context;
use crate::model::{
    Author, Change, Config, ConfigKey, Conflict, Details, Error, Invalid, Pick, Variant, Version,
};

/// Which later changes may be overwritten.
#[derive(Clone, Copy)]
pub enum Force {
    None,
    /// Those that this node last showed the caller, when it refused the same request without force.
    Shown,
    /// Those up to that revision.
    UpTo(u64),
}

/// A release that is ready, unless it overwrites what it may not.
struct Plan {
    release: Release,
    guards: Vec<Guard>,
    /// Each with the revision of the change that would be lost.
    overwritten: Vec<(Conflict, u64)>,
    revision: u64,
}

pub struct Rollbacks {
    context: Arc<Context>,
    auth: Arc<Authenticator>,
    releases: Arc<Releases>,
    syntax: Arc<SyntaxCheck>,
    /// The revision at which a request was last refused, by the caller's name, address and request.
    shown_conflicts: quick_cache::sync::Cache<(Option<String>, IpAddr, String), u64>,
}

impl Rollbacks {
    pub fn new(
        context: Arc<Context>,
        auth: Arc<Authenticator>,
        releases: Arc<Releases>,
        syntax: Arc<SyntaxCheck>,
    ) -> Self {
        Self {
            context,
            auth,
            releases,
            syntax,
            shown_conflicts: quick_cache::sync::Cache::new(1000),
        }
    }

    /// Puts back what `revision` replaced.
    pub async fn roll_back(
        &self,
        caller: &Caller,
        revision: u64,
        force: Force,
        options: ReleaseOptions,
    ) -> Result<u64, Error> {
        let (permit, mut release) = (self.auth.catch_up_for(caller).await?, options.begin(caller)?);
        if let Some(revision) = self.releases.repeated(&release)? {
            return Ok(revision);
        }
        release.note.undoes = Some(revision);
        let planner = permit.clone();
        let plan = self
            .context
            .query(&self.context.scans, move |view: &ConfigView| {
                plan_rollback(view, revision, release, &planner)
            })
            .await?;
        self.carry_out(caller, &permit, plan, force, revision.to_string()).await
    }

    /// The later changes that a rollback would overwrite, and the revision up to which that holds.
    pub async fn preview(
        &self,
        caller: &Caller,
        revision: u64,
    ) -> Result<(Vec<Conflict>, u64), Error> {
        let permit = self.auth.catch_up_for(caller).await?;
        let release = ReleaseOptions { message: String::new(), retry: None }.begin(caller)?;
        let plan = move |view: &ConfigView| plan_rollback(view, revision, release, &permit);
        let Plan { overwritten, revision, .. } =
            self.context.query(&self.context.scans, plan).await?;
        Ok((overwritten.into_iter().map(|(conflict, _)| conflict).collect(), revision))
    }

    /// Makes one config what `revision` made it.
    pub async fn restore(
        &self,
        caller: &Caller,
        key: ConfigKey,
        revision: u64,
        conditions: Conditions,
        options: ReleaseOptions,
    ) -> Result<u64, Error> {
        let (permit, mut release) = (self.auth.catch_up_for(caller).await?, options.begin(caller)?);
        [Action::Write, Action::Read].into_iter().try_for_each(|it| permit.check(it, &key))?;
        if let Some(revision) = self.releases.repeated(&release)? {
            return Ok(revision);
        }
        let (wanted, mut guards) = (key.clone(), Vec::new());
        let version = self
            .context
            .query(&self.context.lookups, move |view: &ConfigView| {
                kept_version(view, &wanted, &Variant::Main, revision)
            })
            .await?;
        release.edits.push(put_back(&key, version, &release.note.author));
        conditions.add_to(&mut release, &mut guards, &key, &Variant::Main);
        self.releases.commit_release(caller, release, guards, &permit).await
    }

    /// Gives everybody the beta's content and ends the beta, so that its clients notice nothing.
    /// The `conditions` are on the beta.
    pub async fn promote(
        &self,
        caller: &Caller,
        key: ConfigKey,
        conditions: Conditions,
        force: Force,
        checks_syntax: bool,
        options: ReleaseOptions,
    ) -> Result<u64, Error> {
        let (permit, release) = (self.auth.catch_up_for(caller).await?, options.begin(caller)?);
        [Action::Write, Action::Read].into_iter().try_for_each(|it| permit.check(it, &key))?;
        // Plan first: if an earlier try has ended the beta, its receipt is there by now.
        let (wanted, begun) = (key.clone(), release.clone());
        let plan = self
            .context
            .query(&self.context.lookups, move |view: &ConfigView| {
                plan_promotion(view, &wanted, begun)
            })
            .await;
        if let Some(revision) = self.releases.repeated(&release)? {
            return Ok(revision);
        }
        let mut plan = plan?;
        let check = |it: &Publish| {
            Some((key.clone(), Format::of(key.parts()[2], &it.details, false)?, it.content.clone()))
        };
        let publishes = plan.release.edits.iter().filter_map(Edit::publish);
        self.syntax
            .check_syntax(publishes.filter(|_| checks_syntax).filter_map(check).collect())
            .await?;
        conditions.add_to(&mut plan.release, &mut plan.guards, &key, &Variant::Beta);
        self.carry_out(caller, &permit, plan, force, key.to_string()).await
    }

    async fn carry_out(
        &self,
        caller: &Caller,
        permit: &Permit,
        plan: Plan,
        force: Force,
        request: String,
    ) -> Result<u64, Error> {
        let (Plan { release, guards, overwritten, revision }, request) =
            (plan, (caller.name(), caller.address, request));
        let forced_up_to = match force {
            Force::None => 0,
            Force::Shown => self.shown_conflicts.get(&request).unwrap_or(0),
            Force::UpTo(seen) if seen > revision => {
                return Err(Invalid::new(
                    "upToRevision",
                    format!("this cluster is only at {revision}"),
                )
                .into());
            }
            Force::UpTo(seen) => seen,
        };
        if overwritten.iter().all(|(_, written_at)| *written_at <= forced_up_to) {
            return self.releases.commit_release(caller, release, guards, permit).await;
        }
        // What stands in the way may be an earlier try of this very request.
        self.context.raft.wait_until_applied(revision).await;
        if let Some(revision) = self.releases.repeated(&release)? {
            return Ok(revision);
        }
        // Not for a forced request, or a loop of retries would overwrite whatever there is.
        if let Force::None = force {
            self.shown_conflicts.insert(request, revision);
        }
        Err(Error::Overwrites {
            conflicts: overwritten.into_iter().map(|(conflict, _)| conflict).collect(),
            revision,
        })
    }
}

impl Plan {
    fn of(view: &ConfigView, release: Release) -> Result<Self, Error> {
        Ok(Self {
            release,
            guards: Vec::new(),
            overwritten: Vec::new(),
            revision: view.revision()?,
        })
    }

    /// Guards the variant as it is now. Notes it as overwritten unless it has the `expected` value.
    fn expect(
        &mut self,
        view: &ConfigView,
        key: &ConfigKey,
        variant: &Variant,
        expected: Option<&Arc<Config>>,
    ) -> Result<(), Error> {
        let variants = view.variants(key)?;
        self.guards.push(Guard::unchanged(key, variant, &variants));
        let written_at = match (expected, variants.get(variant)) {
            (None, None) => return Ok(()),
            (Some(expected), Some(actual)) if expected.has_value_of(actual) => return Ok(()),
            (_, Some(actual)) => actual.revision(),
            (Some(_), None) => view
                .find_change(key, |it| it.subject().variant == *variant)?
                .map_or(self.revision, |it| it.id.revision()),
        };
        self.overwritten
            .push((Conflict::between(key, variant, expected, variants.get(variant)), written_at));
        Ok(())
    }

    fn add(&mut self, edit: Edit, bytes: &mut usize) -> Result<(), Error> {
        *bytes += edit.weight();
        self.release.edits.push(edit);
        check_size(*bytes).map_err(|_| {
            let problem =
                "what it replaced is too much for one release; restore its configs one by one";
            Error::TooLarge(Invalid::new("rollback", problem))
        })
    }
}

fn plan_rollback(
    view: &ConfigView,
    revision: u64,
    release: Release,
    permit: &Permit,
) -> Result<Plan, Error> {
    let events = summary_of(view, revision, |_| true)?.changes;
    // By its revision, since the caller may have no right to know the names.
    if !events
        .iter()
        .all(|it| permit.rights().allow(Action::Write, &it.key) && permit.may_read(&it.key))
    {
        return Err(permit
            .denial("read and write", format_args!("every config of release {revision}"))
            .into());
    }
    let changed: BTreeSet<_> = events.iter().map(|it| (&it.key, &it.variant)).collect();
    let (mut plan, mut bytes) = (Plan::of(view, release)?, 0);
    for change in changes_of(view, &events)? {
        let (key, variant) = (&change.key, &change.subject().variant);
        plan.expect(view, key, variant, change.after())?;
        let edit = match change.before().cloned() {
            Some(config) => put_back(
                key,
                Version { content: view.content(&config)?, config },
                &plan.release.note.author,
            ),
            None => Edit::Remove(key.clone(), variant.clone()),
        };
        plan.add(edit, &mut bytes)?;
        if *variant == Variant::Main && change.before().is_none() {
            // The variants that the config has been given since go with it.
            let variants = view.variants(key)?;
            plan.guards.push(Guard::OnlyVariants(
                key.clone(),
                variants.gray().map(|it| it.variant.clone()).collect(),
            ));
            for later in variants
                .gray()
                .filter(|it| it.id > change.id && !changed.contains(&(key, &it.variant)))
            {
                plan.expect(view, key, &later.variant, None)?;
                plan.add(Edit::Remove(key.clone(), later.variant.clone()), &mut bytes)?;
            }
        }
    }
    Ok(plan)
}

fn plan_promotion(view: &ConfigView, key: &ConfigKey, release: Release) -> Result<Plan, Error> {
    let (variants, mut plan) = (view.variants(key)?, Plan::of(view, release)?);
    let beta = variants.pick(&Pick::Exactly(Variant::Beta));
    let beta = beta.ok_or_else(|| Error::NotFound(format!("{key} has no beta")))?;
    plan.guards.extend(
        [Variant::Beta, Variant::Main].map(|variant| Guard::unchanged(key, &variant, &variants)),
    );

    // Only the content is replaced, so later details are in nobody's way.
    let began = beginning_of(view, key, &beta)?;
    if let Some(main) =
        variants.main().filter(|main| main.revision() > began && main.md5 != beta.md5)
    {
        let is_first_since = |it: &Change| {
            it.subject().variant == Variant::Main
                && it.id.revision() > began
                && it.before().is_none_or(|old| old.revision() <= began)
        };
        let first = view.find_change(key, is_first_since)?;
        let base = first.as_ref().and_then(Change::before);
        if base.is_none_or(|base| base.md5 != main.md5) {
            plan.overwritten
                .push((Conflict::between(key, &Variant::Main, base, Some(main)), main.revision()));
        }
    }

    let Details { config_type, encrypted_data_key, .. } = beta.details.clone();
    let details = Details { config_type, encrypted_data_key, ..Details::default() };
    let main = Config {
        variant: Variant::Main,
        beta_addresses: Vec::new(),
        details,
        ..Config::clone(&beta)
    };
    let publish = publish_again(
        key,
        Version { config: main.into(), content: view.content(&beta)? },
        &plan.release.note.author,
    );
    plan.release.edits =
        vec![Edit::Put(publish, Inherit::DetailsAndType), Edit::Remove(key.clone(), Variant::Beta)];
    Ok(plan)
}

/// The revision that began a beta, not counting a rollback that brought it back. 0 if expired.
fn beginning_of(view: &ConfigView, key: &ConfigKey, beta: &Config) -> Result<u64, Error> {
    let mut began = beta.id.revision();
    while let Some(undone) = view.note(began)?.and_then(|note| note.undoes) {
        let ending = view.find_change(key, |it| {
            it.id.revision() == undone && it.subject().variant == Variant::Beta
        })?;
        began = ending.map_or(0, |it| it.subject().id.revision());
    }
    Ok(began)
}

fn put_back(key: &ConfigKey, version: Version, author: &Author) -> Edit {
    Edit::Put(publish_again(key, version, author), Inherit::Nothing)
}

fn publish_again(
    key: &ConfigKey,
    Version { config, content }: Version,
    author: &Author,
) -> Box<Publish> {
    let Config { md5, variant, beta_addresses, details, .. } = Arc::unwrap_or_clone(config);
    let (key, author) = (key.clone(), author.clone());
    Box::new(Publish { key, variant, beta_addresses, content, md5, details, if_md5: None, author })
}
