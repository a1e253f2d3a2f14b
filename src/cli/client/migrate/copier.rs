//! Copies one namespace, many configs to a release, and then reads it back.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};

use super::source::{Item, Source, Space};
use super::{Migrate, Tally};
use crate::api::shapes::{Config, Name, NewChange, NewRelease, Releases};
use crate::cli::client::change_of;
use crate::cli::client::configs::fetch;
use crate::cli::client::snapshot::Snapshot;
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::cli::remote::Remote;
use crate::model::{ConfigType, Md5, Variant};

const CHANGES_PER_RELEASE: usize = 500;
/// Leaves room for the largest config on top.
const BYTES_PER_RELEASE: usize = 2 << 20;
const READS_AT_ONCE: usize = 4;
const COPIED_FROM: &str = "Copied from";

pub struct Copier<'a> {
    remote: &'a Remote,
    source: &'a Source,
    space: &'a Space,
    options: &'a Migrate,
    not_carried: &'a mut Vec<String>,
    tally: Tally,
    pending: Vec<NewChange>,
    /// The MD5 that each config, and each beta, should have here in the end.
    expected: BTreeMap<(Name, bool), String>,
}

impl<'a> Copier<'a> {
    pub fn new(
        remote: &'a Remote,
        source: &'a Source,
        space: &'a Space,
        options: &'a Migrate,
        not_carried: &'a mut Vec<String>,
    ) -> Self {
        let tally = Tally { id: space.id().into(), ..Tally::default() };
        Self {
            remote,
            source,
            space,
            options,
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
        let read = |listed| async move { (listed, source.config(space, listed).await) };
        let mut reads = stream::iter(&listed).map(read).buffered(READS_AT_ONCE);
        while let Some((listed, found)) = reads.next().await {
            bar.inc(1);
            let name = self.name(&listed.group, &listed.data_id);
            let old = here.remove(&name);
            match found {
                _ if space.is_shadowed => self.give_up(
                    &name,
                    false,
                    "it is in a tenant called public, which here is the default namespace",
                ),
                Ok(None) => {
                    self.give_up(&name, false, "it is listed, but the source does not give it out");
                }
                Err(error) if Exit::of(&error).is_none() => {
                    self.give_up(&name, false, &format!("{error:#}"));
                }
                Err(error) => return Err(error),
                Ok(Some((main, beta))) => {
                    self.consider(&name, main, false, old.as_ref()).await?;
                    if let Some(beta) = beta {
                        let old = self.beta_here(&name).await?;
                        self.consider(&name, beta, true, old.as_ref()).await?;
                    }
                }
            }
            let bytes: usize =
                self.pending.iter().flat_map(|it| &it.content).map(String::len).sum();
            if self.pending.len() >= CHANGES_PER_RELEASE || bytes >= BYTES_PER_RELEASE {
                self.publish().await?;
            }
        }
        self.publish().await?;
        self.tally.only_here = if space.is_shadowed { 0 } else { here.len() };
        if !self.options.dry_run {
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

    async fn beta_here(&self, name: &Name) -> anyhow::Result<Option<Config>> {
        match fetch(self.remote, name, true, None).await {
            Err(error) if matches!(Exit::of(&error), Some(Exit::NotFound | Exit::Invalid)) => {
                Ok(None)
            }
            found => found.map(Some),
        }
    }

    fn give_up(&mut self, name: &Name, is_beta: bool, why: &str) {
        self.expected.remove(&(name.clone(), is_beta));
        let what = if is_beta { "the beta of " } else { "" };
        self.not_carried.push(format!("{what}{}/{}: {why}", name.namespace, output::path(name)));
    }

    async fn consider(
        &mut self,
        name: &Name,
        item: Item,
        is_beta: bool,
        old: Option<&Config>,
    ) -> anyhow::Result<()> {
        let md5 = md5(item.content.as_deref());
        if item.md5.as_ref().is_some_and(|stated| !stated.is_empty() && *stated != md5) {
            self.give_up(name, is_beta, "its content in the source does not match its MD5 there");
            return Ok(());
        }
        let beta_ips = match is_beta
            .then(|| Variant::beta_addresses(&item.beta_ips.unwrap_or_default()))
            .transpose()
        {
            Ok(addresses) => addresses,
            Err(invalid) => {
                self.give_up(name, is_beta, &invalid.to_string());
                return Ok(());
            }
        };
        let stated = |text: Option<String>| Some(text.unwrap_or_default());
        let change = NewChange {
            content: stated(item.content),
            if_md5: stated(old.map(|old| old.md5.clone())),
            r#type: item
                .r#type
                .and_then(|name| ConfigType::spelled(&name))
                .map(|it| it.name().into()),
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
        } else if let Some(old) = old.filter(|old| old.md5 != md5 && !self.options.overwrite)
            && !self.is_a_copy(old.revision).await?
        {
            self.give_up(
                name,
                is_beta,
                "it has been published here; pass --overwrite to replace that",
            );
            return Ok(());
        } else {
            self.pending.push(change);
        }
        self.expected.insert((name.clone(), is_beta), md5);
        Ok(())
    }

    /// Whether an earlier run has made that release.
    async fn is_a_copy(&self, revision: u64) -> anyhow::Result<bool> {
        let query = [("before", revision + 1), ("limit", 1)];
        let Releases { releases, .. } = self.remote.get("releases", &query).await?;
        Ok(releases.iter().any(|it| it.revision == revision && it.message.starts_with(COPIED_FROM)))
    }

    /// A release that is refused is halved until the configs at fault are alone.
    async fn publish(&mut self) -> anyhow::Result<()> {
        let mut parts = vec![std::mem::take(&mut self.pending)];
        while let Some(changes) = parts.pop().filter(|changes| !changes.is_empty()) {
            let (namespace, message) =
                (self.space.id().into(), format!("{COPIED_FROM} {}", self.source.name()));
            let mut release = NewRelease { namespace, message, changes, check_syntax: false };
            let result = if self.options.dry_run {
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
                        only.beta_ips.is_some(),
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
        for ((name, is_beta), expected) in std::mem::take(&mut self.expected) {
            let found = match is_beta {
                true => self.beta_here(&name).await?.map(|beta| md5(beta.content.as_deref())),
                false => here.get(&name).map(|config| config.md5.clone()),
            };
            if found != Some(expected) {
                self.give_up(
                    &name,
                    is_beta,
                    "it has another MD5 here now; has somebody published it meanwhile?",
                );
            }
        }
        Ok(())
    }
}

fn md5(content: Option<&str>) -> String {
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
