//! One instance of a service, and who keeps it alive.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::metadata::{Metadata, check_metadata, metadata_size};
use crate::model::{Invalid, OVERHEAD, check_word, limits};
use crate::store::{Key, codec};

/// A service lists each of these once.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct InstanceId {
    pub ip: Arc<str>,
    pub port: u16,
    pub cluster: Arc<str>,
}

impl InstanceId {
    /// The `ip` may be a host name.
    pub fn new(ip: &str, port: u16, cluster: &str) -> Result<Self, Invalid> {
        check_word("ip", ip.trim(), limits::HOST_CHARS_MAX)?;
        Ok(Self { ip: ip.trim().into(), port, cluster: cluster_name(cluster)?.into() })
    }

    pub fn address(&self) -> String {
        format!("{}:{}", self.ip, self.port)
    }
}

impl fmt::Display for InstanceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{} in {}", self.ip, self.port, self.cluster)
    }
}

pub fn cluster_name(spelling: &str) -> Result<&str, Invalid> {
    let name = Some(spelling.trim()).filter(|it| !it.is_empty()).unwrap_or("DEFAULT");
    Invalid::unless_within("clusterName", name, limits::CLUSTER_CHARS_MAX)?;
    let is_name = name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    is_name.then_some(name).ok_or_else(|| {
        Invalid::new("clusterName", "it may hold only ASCII letters, digits and _ -")
    })
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instance {
    pub id: InstanceId,
    pub weight: f64,
    pub is_enabled: bool,
    pub is_healthy: bool,
    pub is_ephemeral: bool,
    /// The `instanceId` that its client has chosen.
    pub own_id: Option<String>,
    pub metadata: Metadata,
}

/// How an instance that lives by its beats is timed.
pub struct BeatTimes {
    pub interval: Duration,
    pub unhealthy_after: Duration,
    pub gone_after: Duration,
}

impl Instance {
    pub fn check(&self) -> Result<(), Invalid> {
        check_weight(self.weight)?;
        check_metadata(&self.metadata)?;
        Invalid::unless_within(
            "instanceId",
            self.own_id.as_deref().unwrap_or_default(),
            2 * limits::SERVICE_CHARS_MAX,
        )?;
        let times = self.beat_times();
        if times.interval > times.unhealthy_after.min(times.gone_after) {
            return Err(Invalid::new(
                "metadata",
                "preserved.heart.beat.interval must not be longer than either timeout",
            ));
        }
        Ok(())
    }

    /// As in Nacos, a value that is no number means the default.
    pub fn beat_times(&self) -> BeatTimes {
        let millis = |key: &str, default| {
            Duration::from_millis(
                self.metadata
                    .get(key)
                    .and_then(|it| it.trim().parse::<u32>().ok())
                    .filter(|&it| it > 0)
                    .map_or(default, u64::from),
            )
        };
        BeatTimes {
            interval: millis("preserved.heart.beat.interval", 5000),
            unhealthy_after: millis("preserved.heart.beat.timeout", 15_000),
            gone_after: millis("preserved.ip.delete.timeout", 30_000),
        }
    }

    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        OVERHEAD
            + self.id.ip.len()
            + self.own_id.as_ref().map_or(0, String::len)
            + metadata_size(&self.metadata)
    }
}

pub fn check_weight(weight: f64) -> Result<(), Invalid> {
    let problem = || Invalid::new("weight", format!("it must be from 0 to {}", limits::WEIGHT_MAX));
    (0.0..=limits::WEIGHT_MAX).contains(&weight).then_some(()).ok_or_else(problem)
}

pub type Instances = Vec<Arc<Instance>>;

/// Who keeps an instance alive. An owner has one slot in each service, which a registration replaces whole.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Owner {
    /// A gRPC connection, on one run of one node's process.
    Connection { run: u64, id: Arc<str> },
    /// The `ip:port` of an instance that beats over HTTP.
    Beats(Arc<str>),
    /// The `ip:port` of an instance that stays until it is deregistered.
    Persistent(Arc<str>),
}

impl Owner {
    /// Of an instance that does not live by a connection.
    pub fn of(id: &InstanceId, is_ephemeral: bool) -> Self {
        if is_ephemeral {
            Self::Beats(id.address().into())
        } else {
            Self::Persistent(id.address().into())
        }
    }

    pub fn name(&self) -> &str {
        let (Self::Connection { id: name, .. } | Self::Beats(name) | Self::Persistent(name)) = self;
        name
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Connection { .. } => "connection",
            Self::Beats(_) => "beats",
            Self::Persistent(_) => "persistent",
        }
    }
}

impl Key for Owner {
    fn append_to(&self, row: &mut Vec<u8>) {
        row.extend(codec::encode(self));
    }
}
