//! Copies one namespace, many configs to a release, and then reads it back.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};
use serde::Serialize;

use super::options::{Replaces, Rules};
use super::origin::{BETA, Item, Origin, Space};
use crate::api::shapes::{Action, Config, HistoryEntry, Name, NewChange, NewRelease};
use crate::cli::client::history::past_of;
use crate::cli::client::options::change_of;
use crate::cli::client::read::fetch;
use crate::cli::client::snapshot::Snapshot;
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::cli::remote::Remote;
use crate::model::{ConfigType, Md5, Variant, limits};

const CHANGES_PER_RELEASE: usize = 500;
/// Leaves room for the largest config on top.
const BYTES_PER_RELEASE: usize = 2 << 20;
const READS_AT_ONCE: usize = 4;
const COPIED_FROM: &str = "Copied from";

pub struct Copier<'a, O> {
    remote: &'a Remote,
    source: &'a O,
    space: &'a Space,
    rules: Rules,
    not_carried: &'a mut Vec<String>,
    tally: Tally,
    pending: Vec<NewChange>,
    /// The MD5 that each variant, by its label, should have here in the end.
    expected: BTreeMap<(Name, String), String>,
}

impl<'a, O: Origin> Copier<'a, O> {
    pub fn new(
        remote: &'a Remote,
        source: &'a O,
        space: &'a Space,
        rules: Rules,
        not_carried: &'a mut Vec<String>,
    ) -> Self {
        let tally = Tally { id: space.id().into(), ..Tally::default() };
        Self {
            remote,
            source,
            space,
            rules,
            not_carried,
            tally,
            pending: Vec::new(),
            expected: BTreeMap::new(),
        }
    }

    pub async fn copy(mut self) -> anyhow::Result<Tally> {
        let (source, space) = (self.source, self.space);
        let (listed, mut here) = (source.configs(space).await?, self.configs_here().await?);
        let bar = output::progress(space.id(), listed.len() as u64);
        let read = |listed| async move { (listed, source.variants(space, listed).await) };
        let mut reads = stream::iter(&listed).map(read).buffered(READS_AT_ONCE);
        while let Some((listed, found)) = reads.next().await {
            bar.inc(1);
            let name = self.name(&listed.group, &listed.data_id);
            let old = here.remove(&name);
            match found {
                _ if space.is_shadowed => self.give_up(
                    &name,
                    "",
                    "it is in a tenant called public, which here is the default namespace",
                ),
                Ok(variants) if variants.is_empty() => {
                    self.give_up(&name, "", "it is listed, but the source does not give it out");
                }
                Err(error) if Exit::of(&error).is_none() => {
                    self.give_up(&name, "", &format!("{error:#}"));
                }
                Err(error) => return Err(error),
                Ok(variants) => self.consider_all(&name, variants, old.as_ref()).await?,
            }
            let bytes: usize =
                self.pending.iter().flat_map(|it| &it.content).map(String::len).sum();
            if self.pending.len() >= CHANGES_PER_RELEASE || bytes >= BYTES_PER_RELEASE {
                self.publish().await?;
            }
        }
        self.publish().await?;
        self.tally.only_here = if space.is_shadowed { 0 } else { here.len() };
        if !self.rules.dry_run {
            self.verify().await?;
        }
        Ok(self.tally)
    }

    fn name(&self, group: &str, data_id: &str) -> Name {
        Name { namespace: self.space.id().into(), group: group.into(), data_id: data_id.into() }
    }

    /// Without their contents, but with the MD5s of those.
    async fn configs_here(&self) -> anyhow::Result<BTreeMap<Name, Config>> {
        let (mut snapshot, mut all) =
            (Snapshot::take(self.remote, self.space.id()).await?, BTreeMap::new());
        while let Some(mut config) = snapshot.next().await? {
            config.md5 = md5(config.content.take().as_deref());
            all.insert(config.name.clone(), config);
        }
        Ok(all)
    }

    async fn variant_here(&self, name: &Name, variant: &str) -> anyhow::Result<Option<Config>> {
        match fetch(self.remote, name, Some(variant), None).await {
            Err(error) if matches!(Exit::of(&error), Some(Exit::NotFound | Exit::Invalid)) => {
                Ok(None)
            }
            found => found.map(Some),
        }
    }

    fn give_up(&mut self, name: &Name, variant: &str, why: &str) {
        self.expected.remove(&(name.clone(), variant.to_owned()));
        self.not_carried.push(format!("{}: {why}", describe(name, variant)));
    }

    async fn consider_all(
        &mut self,
        name: &Name,
        variants: Vec<Item>,
        main_here: Option<&Config>,
    ) -> anyhow::Result<()> {
        let is_encrypted = variants.iter().any(|it| it.variant.is_empty() && it.has_data_key());
        let has_beta = variants.iter().any(|it| it.variant == BETA);
        for item in variants {
            if item.variant.is_empty() {
                self.consider(name, item, main_here).await?;
            } else if is_encrypted && !item.has_data_key() {
                self.give_up(
                    name,
                    &item.variant,
                    "the source gives it out without its data key; \
                     publish it here through its own client",
                );
            } else {
                let old = self.variant_here(name, &item.variant).await?;
                self.consider(name, item, old.as_ref()).await?;
            }
        }
        if !has_beta
            && main_here.is_some_and(|main| main.variants.contains_key(BETA))
            && let Some(old) = self.variant_here(name, BETA).await?
            && self.own_deed(name, BETA, Some(&old)).await?.is_none()
        {
            self.give_up(
                name,
                BETA,
                "it has ended in the source, and goes on here; `quorate beta stop` ends it",
            );
        }
        Ok(())
    }

    async fn consider(
        &mut self,
        name: &Name,
        item: Item,
        old: Option<&Config>,
    ) -> anyhow::Result<()> {
        let variant = item.variant.as_str();
        let md5 = md5(item.content.as_deref());
        if item.md5.as_ref().is_some_and(|stated| !stated.is_empty() && *stated != md5) {
            self.give_up(name, variant, "its content in the source does not match its MD5 there");
            return Ok(());
        }
        // Without an MD5, the source has decrypted it on the way out.
        if name.data_id.starts_with("cipher-")
            && item.md5.as_deref().is_none_or(str::is_empty)
            && item.has_data_key()
        {
            self.give_up(
                name,
                variant,
                "the source gives it out decrypted; publish it here through its own client",
            );
            return Ok(());
        }
        let beta_ips = match (variant == BETA)
            .then(|| Variant::beta_addresses(item.beta_ips.as_deref().unwrap_or_default()))
            .transpose()
        {
            Ok(addresses) => addresses,
            Err(invalid) => {
                self.give_up(name, variant, &invalid.to_string());
                return Ok(());
            }
        };
        let stated = |text: Option<String>| Some(text.unwrap_or_default());
        let change = NewChange {
            content: stated(item.content),
            if_revision: Some(old.map_or(0, |old| old.revision)),
            r#type: item
                .r#type
                .and_then(|name| ConfigType::spelled(&name))
                .map(|it| it.name().into()),
            variant: (!variant.is_empty()).then(|| variant.to_owned()),
            beta_ips,
            app_name: item.app_name,
            tags: item.config_tags,
            description: item.desc,
            r#use: item.r#use,
            effect: item.effect,
            schema: item.schema,
            encrypted_data_key: stated(item.encrypted_data_key),
            ..change_of(name.clone())
        };
        if old.is_some_and(|old| old.md5 == md5 && has_details(old, &change)) {
            self.tally.unchanged += 1;
        } else if self.rules.replaces == Replaces::Nothing && old.is_some() {
            self.tally.skipped.push(describe(name, variant));
            return Ok(());
        } else if self.rules.replaces == Replaces::Copies
            && let Some(event) = self.own_deed(name, variant, old).await?
        {
            self.give_up(
                name,
                variant,
                &format!("it has been {event} here; pass --overwrite to replace that"),
            );
            return Ok(());
        } else {
            self.pending.push(change);
        }
        self.expected.insert((name.clone(), variant.to_owned()), md5);
        Ok(())
    }

    /// What somebody has done to it here, unless its last change was an earlier run's, or it has had none.
    async fn own_deed(
        &self,
        name: &Name,
        variant: &str,
        old: Option<&Config>,
    ) -> anyhow::Result<Option<&'static str>> {
        let changes = match past_of(self.remote, name, limits::HISTORY_PAGE_MAX).await {
            Ok(changes) => changes,
            // The release says what is wrong with its name.
            Err(error) if Exit::of(&error) == Some(Exit::Invalid) => Vec::new(),
            Err(error) => return Err(error),
        };
        // A variant goes with its config.
        let concerns = |it: &&HistoryEntry| {
            it.variant == variant
                || it.variant.is_empty() && old.is_none() && it.action == Action::Delete
        };
        Ok(match changes.iter().find(concerns) {
            Some(last) if last.message.starts_with(COPIED_FROM) => None,
            Some(last) if last.action == Action::Delete => Some("deleted"),
            _ => old.map(|_| "published"),
        })
    }

    /// A release that is refused is halved until the configs at fault are alone.
    async fn publish(&mut self) -> anyhow::Result<()> {
        let mut parts = vec![std::mem::take(&mut self.pending)];
        while let Some(changes) = parts.pop().filter(|changes| !changes.is_empty()) {
            let (namespace, message) =
                (self.space.id().into(), format!("{COPIED_FROM} {}", self.source.name()));
            let mut release = NewRelease { namespace, message, changes, ..NewRelease::default() };
            let result = if self.rules.dry_run {
                Ok(0)
            } else {
                self.remote.release("releases", &release).await
            };
            match (result, release.changes.as_slice()) {
                (Ok(_), changes) => self.tally.copied += changes.len(),
                (Err(error), _)
                    if !matches!(Exit::of(&error), Some(Exit::Invalid | Exit::Conflict)) =>
                {
                    return Err(error);
                }
                (Err(error), [only]) => {
                    self.give_up(
                        &self.name(&only.group, &only.data_id),
                        only.variant.as_deref().unwrap_or_default(),
                        &error.to_string(),
                    );
                }
                (Err(_), changes) => {
                    parts.extend([release.changes.split_off(changes.len() / 2), release.changes]);
                }
            }
        }
        Ok(())
    }

    async fn verify(&mut self) -> anyhow::Result<()> {
        let here = self.configs_here().await?;
        for ((name, variant), expected) in std::mem::take(&mut self.expected) {
            let found = match variant.as_str() {
                "" => here.get(&name).map(|config| config.md5.clone()),
                gray => self.variant_here(&name, gray).await?.map(|it| md5(it.content.as_deref())),
            };
            if found != Some(expected) {
                self.give_up(
                    &name,
                    &variant,
                    "it has another MD5 here now; has somebody published it meanwhile?",
                );
            }
        }
        Ok(())
    }
}

/// Such as `the beta of dev/G/a`.
pub fn describe(name: &Name, variant: &str) -> String {
    let what = if variant.is_empty() { String::new() } else { format!("the {variant} of ") };
    format!("{what}{}/{}", name.namespace, output::path(name))
}

pub fn md5(content: Option<&str>) -> String {
    Md5::of(content.unwrap_or_default().as_bytes()).to_string()
}

fn has_details(old: &Config, new: &NewChange) -> bool {
    let texts = [
        (&old.app_name, &new.app_name),
        (&old.tags, &new.tags),
        (&old.description, &new.description),
        (&old.r#use, &new.r#use),
        (&old.effect, &new.effect),
        (&old.schema, &new.schema),
        (&old.encrypted_data_key, &new.encrypted_data_key),
    ];
    texts
        .iter()
        .all(|(old, new)| new.as_ref().is_none_or(|new| new == old.as_deref().unwrap_or_default()))
        && match &new.beta_ips {
            // A beta is shown with the type of its config.
            Some(addresses) => *addresses == old.beta_ips,
            None => new.r#type.as_ref().is_none_or(|name| *name == old.r#type),
        }
}

/// Variants count as configs.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    pub id: String,
    pub copied: usize,
    pub unchanged: usize,
    /// Configs that the source does not have. They are left alone.
    pub only_here: usize,
    /// Those that differ here, if nothing is to be replaced.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
}
