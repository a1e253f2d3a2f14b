//! Gray release: besides its main content, a config may have others, each for some clients.

use std::net::IpAddr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::key::check_name;
use super::{Config, Invalid, limits};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Variant {
    Main,
    /// For the clients at [`Config::beta_addresses`].
    Beta,
    Tag(Tag),
}

impl Variant {
    /// Empty for the main one. The audit trail stores this.
    pub fn label(&self) -> String {
        match self {
            Self::Main => String::new(),
            Self::Beta => "beta".into(),
            Self::Tag(tag) => format!("tag {}", tag.as_str()),
        }
    }

    pub(super) fn labelled(label: &str) -> Self {
        match label.strip_prefix("tag ") {
            Some(tag) => Self::Tag(Tag(tag.into())),
            None if label.is_empty() => Self::Main,
            None => Self::Beta,
        }
    }

    /// Reads the addresses of a beta, which are separated by commas.
    pub fn beta_addresses(list: &str) -> Result<Vec<IpAddr>, Invalid> {
        let parse = |item: &str| {
            let invalid = |_| {
                Invalid::new("betaIps", format!("{:?} is not an IP address", format!("{item:.64}")))
            };
            item.parse().map(|address: IpAddr| address.to_canonical()).map_err(invalid)
        };
        let addresses = list
            .split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .map(parse)
            .collect::<Result<Vec<_>, _>>()?;
        if addresses.is_empty() { Err(Invalid::missing("betaIps")) } else { Ok(addresses) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Tag(Arc<str>);

impl Tag {
    pub fn new(name: &str) -> Result<Self, Invalid> {
        check_name("tag", name, limits::VARIANT_TAG_CHARS_MAX).map(|()| Self(name.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// What decides which variant a client gets.
#[derive(Clone, Debug, PartialEq)]
pub struct Audience {
    pub address: IpAddr,
    pub tag: Option<Tag>,
    /// It would rather have nothing than the main content.
    pub insists_on_tag: bool,
}

/// Which variant a read is after.
pub enum Pick {
    Exactly(Variant),
    ServedTo(Audience),
}

/// The current variants of one key, in order. There need not be a main one. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Family(Arc<[Arc<Config>]>);

impl Family {
    pub fn members(&self) -> &[Arc<Config>] {
        &self.0
    }

    pub fn get(&self, variant: &Variant) -> Option<&Arc<Config>> {
        self.0.iter().find(|config| config.variant == *variant)
    }

    pub fn main(&self) -> Option<&Arc<Config>> {
        self.get(&Variant::Main)
    }

    /// Reads and polls both ask here. If they disagreed, a client would poll without a pause.
    pub fn served_to(&self, audience: &Audience) -> Option<&Arc<Config>> {
        let is_for_it = |config: &&Arc<Config>| match &config.variant {
            Variant::Main => false,
            Variant::Beta => config.beta_addresses.contains(&audience.address),
            Variant::Tag(tag) => audience.tag.as_ref() == Some(tag),
        };
        self.0.iter().find(is_for_it).or_else(|| self.main().filter(|_| !audience.insists_on_tag))
    }

    /// As in Nacos, a gray variant comes with the type that the main one has now.
    pub fn pick(&self, pick: &Pick) -> Option<Arc<Config>> {
        let mut config = match pick {
            Pick::Exactly(variant) => self.get(variant),
            Pick::ServedTo(audience) => self.served_to(audience),
        }?
        .clone();
        if let Some(main) = self.main().filter(|_| config.variant != Variant::Main) {
            Arc::make_mut(&mut config).details.config_type = main.details.config_type;
        }
        Some(config)
    }

    /// This family with `variant` set to `config`, or taken out.
    pub(super) fn with(&self, variant: &Variant, config: Option<Arc<Config>>) -> Self {
        let earlier = self.0.iter().filter(|other| other.variant < *variant).cloned();
        let later = self.0.iter().filter(|other| other.variant > *variant).cloned();
        Self(earlier.chain(config).chain(later).collect())
    }

    pub(super) fn has_room_for(&self, variant: &Variant) -> bool {
        let others = self.0.iter().filter(|it| ![&Variant::Main, variant].contains(&&it.variant));
        *variant == Variant::Main || others.count() < limits::VARIANTS_MAX
    }
}
