//! The tokens that `quorate login` has saved. Each is filed under the URLs of the nodes that it is
//! for, so it is never found for another server, or for the same one without TLS.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::private_file;
use super::servers::{Server, Servers};

const FILE: &str = "logins.json";

type Logins = BTreeMap<String, SavedLogin>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SavedLogin {
    pub name: String,
    pub token: String,
}

/// The keys of one login in the file.
#[derive(Clone)]
pub struct LoginSlot(Vec<String>);

impl LoginSlot {
    pub fn of_servers(servers: &Servers) -> Self {
        Self(servers.0.iter().map(Server::origin).collect())
    }

    /// With the name, so that two contexts can be two users of one cluster.
    pub fn of_context(name: &str, servers: &Servers) -> Self {
        Self(vec![format!("{name}@{servers}")])
    }

    /// Only a login that was saved for all of the nodes, since a request may go to any.
    pub fn load(&self) -> anyhow::Result<Option<SavedLogin>> {
        let logins: Logins = private_file::load(FILE)?;
        let first = self.0.first().and_then(|key| logins.get(key));
        Ok(first.filter(|_| self.0.iter().all(|key| logins.get(key) == first)).cloned())
    }

    pub fn save(&self, login: &SavedLogin) -> anyhow::Result<()> {
        private_file::update(FILE, |logins: &mut Logins| {
            logins.extend(self.0.iter().map(|key| (key.clone(), login.clone())));
            Ok(())
        })
    }
}

/// A login that has taken its place meanwhile stays.
pub fn forget(login: &SavedLogin) -> anyhow::Result<()> {
    private_file::update(FILE, |logins: &mut Logins| {
        logins.retain(|_, saved| saved.token != login.token);
        Ok(())
    })
}
