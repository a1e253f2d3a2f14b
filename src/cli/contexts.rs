//! Names for clusters, and which cluster a command is meant for. When that is in doubt, it fails.

use std::collections::BTreeMap;

use anyhow::{Context as _, ensure};
use serde::{Deserialize, Serialize};

use super::connection::Target;
use super::exit::Exit;
use super::saved_logins::LoginSlot;
use super::servers::Servers;
use super::{output, private_file};

const FILE: &str = "contexts.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Contexts {
    /// It outlasts its context, or deleting that would send commands to another cluster.
    pub current: Option<String>,
    #[serde(rename = "contexts")]
    pub by_name: BTreeMap<String, Target>,
}

pub struct NamedContext {
    pub name: String,
    pub servers: Servers,
    pub target: Target,
}

impl Contexts {
    pub fn load() -> anyhow::Result<Self> {
        private_file::load(FILE)
    }

    pub fn update(change: impl FnOnce(&mut Self) -> anyhow::Result<()>) -> anyhow::Result<()> {
        private_file::update(FILE, change)
    }

    pub fn get(&self, name: &str) -> anyhow::Result<NamedContext> {
        let unknown = || {
            let guess = output::near_miss(name, self.by_name.keys().map(String::as_str));
            let guess = guess.map_or(".".into(), |meant| format!("; did you mean {meant}?"));
            Exit::NotFound.because(format!(
                "there is no context {name:?}{guess} `quorate context list` shows the \
                 contexts, and `quorate context use` chooses one"
            ))
        };
        let target = self.by_name.get(name).ok_or_else(unknown)?.clone();
        let servers = target.servers.clone();
        let servers = servers.with_context(|| format!("the context {name} has no servers"))?;
        Ok(NamedContext { name: name.into(), servers, target })
    }

    /// The context of a command that has this `--context` and this `--server`.
    pub fn select(
        &self,
        named: Option<&str>,
        given: Option<&Servers>,
    ) -> anyhow::Result<Option<NamedContext>> {
        let Some(name) = named.map(str::trim).or(self.current.as_deref()) else { return Ok(None) };
        let Some(given) = given else { return self.get(name).map(Some) };
        if named.is_none() {
            return Ok(self.get(name).ok().filter(|current| current.has_all(given)));
        }
        let context = self.get(name)?;
        let reason = format!(
            "--server or QUORATE_SERVER names {given}, and the context {name} is for {}; \
             leave one of them out",
            context.servers
        );
        ensure!(context.has_all(given), Exit::Invalid.because(reason));
        Ok(Some(context))
    }
}

impl NamedContext {
    pub fn login_slot(&self) -> LoginSlot {
        LoginSlot::of_context(&self.name, &self.servers)
    }

    fn has_all(&self, servers: &Servers) -> bool {
        servers.0.iter().all(|server| self.servers.0.contains(server))
    }
}
