//! Which contents have their syntax checked.

use std::collections::HashSet;

use bytes::Bytes;

use super::{Caller, Error, Service};
use crate::model::{Command, ConfigKey, ConfigType, Flaw, Format, Publish, RELEASES_LEVEL};

/// Enough to work on. The rest of a release is not looked at.
const FLAWS_MAX: usize = 100;

pub type Check = (ConfigKey, Format, Bytes);

impl Service {
    /// Returns once every node that can be reached goes by it, since a publish passes no read barrier.
    pub async fn set_syntax_check(
        &self,
        caller: &Caller,
        namespace: &str,
        is_on: bool,
    ) -> Result<(), Error> {
        let namespace = ConfigKey::namespace_spelled(namespace).into();
        self.commit(Command::CheckSyntax { namespace, is_on, author: caller.author()? }).await?;
        self.replica.rollout(self.replica.revision(), &[]).await?;
        Ok(())
    }

    /// The namespaces in which every publish is checked, by this node's copy.
    pub fn syntax_checks(&self) -> HashSet<String> {
        self.cache.catalog().syntax_checks.clone()
    }

    /// For what comes through Nacos's API, which has to work at any feature level.
    pub(super) async fn vet(&self, publishes: &mut [Publish]) -> Result<(), Error> {
        let mut checks = Vec::new();
        for publish in publishes {
            if self.cache.catalog().syntax_checks.contains(publish.key.parts()[0]) {
                let format = Format::of(publish.key.parts()[2], &publish.details, false);
                checks.extend(
                    format.map(|format| (publish.key.clone(), format, publish.content.clone())),
                );
            }
            let config_type = &mut publish.details.config_type;
            if *config_type == ConfigType::Toml && self.replica.check_level(RELEASES_LEVEL).is_err()
            {
                *config_type = ConfigType::Text;
            }
        }
        self.check_syntax(checks).await
    }

    pub async fn check_syntax(&self, checks: Vec<Check>) -> Result<(), Error> {
        if checks.is_empty() {
            return Ok(());
        }
        let flaw = |(key, format, content): Check| {
            Some((key, format.check(&String::from_utf8_lossy(&content)).err()?))
        };
        let flaws: Vec<_> = self
            .syntax_checks
            .run(move || checks.into_iter().filter_map(flaw).take(FLAWS_MAX).collect())
            .await?;
        if flaws.is_empty() { Ok(()) } else { Err(Error::Malformed(flaws)) }
    }
}

pub(super) fn explain(flaws: &[(ConfigKey, Flaw)]) -> String {
    let named: Vec<_> =
        flaws.iter().take(5).map(|(key, flaw)| format!("{key} is {flaw}")).collect();
    named.join("; ")
}
