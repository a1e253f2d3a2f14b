//! Questions about who is listening, which every node answers for its own clients.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::{ClientMd5, ConfigKey};

/// A key that a client listens to, and what it has for that key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interest {
    pub key: ConfigKey,
    pub md5: ClientMd5,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum ListenerQuery {
    To(ConfigKey),
    From(IpAddr),
}

/// The answer to a [`ListenerQuery`].
pub type Sightings = Vec<(IpAddr, Interest)>;
