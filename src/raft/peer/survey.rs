//! Keeps asking each listed address who is there, and tells the operator when that changes.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::Peers;
use super::connection::Connection;
use super::messages::{FEATURE_LEVEL, Hello, Profile};
use crate::model::{Address, NodeId};
use crate::raft::Tasks;

/// Each listed address, this node's included, with its last answer or why there was none.
pub type Survey = BTreeMap<Address, Result<Profile, String>>;

pub const UNASKED: &str = "not asked yet";

const INTERVAL: Duration = Duration::from_millis(200);
const ANSWER_TIME_MAX: Duration = Duration::from_secs(2);

/// Trouble is logged once it has lasted this long, so nodes may start or restart in peace.
const GRACE: Duration = Duration::from_secs(2);

impl Peers {
    /// Returns once every listed address has answered or failed to.
    pub async fn start_surveys(self: &Arc<Self>, tasks: &mut Tasks) {
        let identity = &self.dialer.identity;
        for address in identity.listed.iter().filter(|&address| *address != identity.address) {
            tasks.spawn(self.clone().watch(address.clone()));
        }
        let is_unasked = |seen: &Result<_, String>| seen.as_ref().is_err_and(|why| why == UNASKED);
        while self.survey().values().any(is_unasked) {
            timeout(INTERVAL, self.survey_changed()).await.ok();
        }
    }

    pub fn survey(&self) -> Survey {
        let mut survey = self.survey.borrow().clone();
        survey.insert(self.dialer.identity.address.clone(), Ok(self.profile()));
        survey
    }

    pub async fn survey_changed(&self) {
        self.survey.subscribe().changed().await.ok();
    }

    pub fn is_reachable(&self, node: NodeId) -> bool {
        node == self.dialer.identity.node
            || self.survey.borrow().values().flatten().any(|profile| profile.node == node)
    }

    pub(super) fn profile(&self) -> Profile {
        let identity = &self.dialer.identity;
        Profile {
            node: identity.node,
            cluster: identity.cluster(),
            listed: identity.listed.clone(),
            feature_level: FEATURE_LEVEL,
        }
    }

    async fn watch(self: Arc<Self>, address: Address) -> anyhow::Result<Infallible> {
        let mut connection = None;
        let mut last_well = Instant::now();
        let mut reported = false;
        loop {
            let seen = self.ask(&address, &mut connection).await.map_err(|why| why.to_string());
            if let Ok(profile) = &seen {
                self.confirm_address(profile.node, address.clone());
            }
            match self.trouble_with(&seen) {
                None => {
                    last_well = Instant::now();
                    if std::mem::take(&mut reported) {
                        tracing::info!(peer = %address, "a peer is reachable again");
                    }
                }
                Some(cause) if !reported && last_well.elapsed() >= GRACE => {
                    reported = true;
                    tracing::warn!(peer = %address, %cause, "a peer is unreachable");
                }
                Some(_) => {}
            }
            self.survey.send_if_modified(|survey| {
                survey.insert(address.clone(), seen.clone()) != Some(seen)
            });
            sleep(INTERVAL).await;
        }
    }

    async fn ask(&self, address: &Address, kept: &mut Option<Connection>) -> io::Result<Profile> {
        let mut connection = match kept.take() {
            Some(connection) => connection,
            None => Connection::open(&self.dialer.tls, address, &Hello::Survey).await?,
        };
        connection.writer.send(&()).await?;
        let profile = timeout(ANSWER_TIME_MAX, connection.reader.receive()).await??;
        *kept = Some(connection);
        Ok(profile)
    }

    fn trouble_with(&self, seen: &Result<Profile, String>) -> Option<String> {
        match (seen, self.dialer.identity.cluster()) {
            (Err(cause), _) => Some(cause.clone()),
            (Ok(Profile { cluster: Some(theirs), .. }), Some(ours)) if *theirs != ours => {
                Some(format!("it belongs to cluster {theirs}, and this node to {ours}"))
            }
            (Ok(_), _) => None,
        }
    }
}
