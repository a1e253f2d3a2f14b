//! Keeps asking each address who is there, and tells the operator when that changes.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::TryStreamExt;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::Peers;
use super::connection::Connection;
use super::messages::{Hello, Profile};
use crate::model::{Address, NodeId};

const INTERVAL: Duration = Duration::from_millis(200);
/// A peer that has given the same answer for a while is asked less often. Waking up is most of what
/// an idle node does.
const SETTLED_AFTER: Duration = Duration::from_secs(5);
const SETTLED_INTERVAL: Duration = Duration::from_millis(600);

const ANSWER_TIME_MAX: Duration = Duration::from_secs(2);

/// Trouble is logged once it has lasted this long, so nodes may start or restart in peace.
const GRACE: Duration = Duration::from_secs(2);

impl Peers {
    /// Keeps one task on each address that is worth surveying.
    pub async fn run_surveys(self: Arc<Self>) -> anyhow::Result<Infallible> {
        let own_address = &self.dialer.identity.address;
        let mut watchers = HashMap::new();
        loop {
            let wanted = self.dialer.directory.read().wanted();
            watchers.retain(|address, _| wanted.contains(address));
            let is_kept = |address: &Address| address == own_address || wanted.contains(address);
            self.dialer.directory.write().seen.retain(|address, _| is_kept(address));
            for address in wanted.into_iter().filter(|address| address != own_address) {
                let watch = || tokio::spawn(self.clone().watch(address.clone()));
                watchers.entry(address.clone()).or_insert_with(|| AbortOnDropHandle::new(watch()));
            }
            timeout(INTERVAL, self.news.notified()).await.ok();
        }
    }

    /// Returns once every address has answered or failed to.
    pub async fn first_survey(&self) {
        loop {
            let directory = self.directory();
            if directory.wanted().iter().all(|address| directory.seen.contains_key(address)) {
                return;
            }
            self.wait_for_news().await;
        }
    }

    /// Returns when the directory has changed, and soon in any case.
    pub async fn wait_for_news(&self) {
        timeout(INTERVAL, self.news.notified()).await.ok();
    }

    pub async fn wait_until_reachable(&self, node: NodeId, is_reachable: bool) {
        loop {
            let news = self.news.notified();
            if self.is_reachable(node) == is_reachable {
                return;
            }
            news.await;
        }
    }

    pub(super) fn profile(&self) -> Profile {
        let identity = &self.dialer.identity;
        let cluster = identity.cluster();
        let directory = self.dialer.directory.read();
        let reached_at =
            |id| directory.is_reachable(id).then(|| directory.addresses.get(&id).cloned());
        Profile {
            node: identity.node,
            address: identity.address.clone(),
            cluster,
            listed: directory.listed.clone(),
            feature_level: identity.feature_level,
            membership_index: directory.membership_index,
            members: directory.members.iter().map(|&id| (id, reached_at(id).flatten())).collect(),
        }
    }

    /// Asks one address, once.
    pub async fn ask(&self, address: &Address) -> io::Result<Profile> {
        self.ask_on(address, &mut None).await
    }

    pub async fn answers_now(&self, node: NodeId) -> bool {
        let Some(address) = self.address_of(node) else { return false };
        node == self.dialer.identity.node
            || self.ask(&address).await.is_ok_and(|profile| profile.node == node)
    }

    /// Whether the node's machine says that no process has its peer port.
    pub async fn refuses_now(&self, node: NodeId) -> bool {
        let Some(address) = self.address_of(node) else { return false };
        self.ask(&address).await.is_err_and(|why| why.kind() == io::ErrorKind::ConnectionRefused)
    }

    async fn ask_on(
        &self,
        address: &Address,
        kept: &mut Option<Connection>,
    ) -> io::Result<Profile> {
        let mut connection = match kept.take() {
            Some(connection) => connection,
            None => Connection::open(&self.dialer.tls, address, &Hello::Survey).await?,
        };
        connection.writer.send(&self.profile()).await?;
        let profile = timeout(ANSWER_TIME_MAX, connection.reader.receive()).await??;
        *kept = Some(connection);
        Ok(profile)
    }

    pub(super) async fn answer_survey(&self, mut connection: Connection) -> io::Result<()> {
        let answers = connection.reader.into_stream().map_ok(|asker: Profile| {
            self.learn_from(&asker);
            self.dialer.directory.write().note_caller(&asker);
            self.profile()
        });
        connection.writer.send_all(answers).await
    }

    /// Addresses spread from node to node, so one right address is enough to find all the others.
    fn learn_from(&self, profile: &Profile) {
        if profile.cluster.is_some() && profile.cluster == self.dialer.identity.cluster() {
            let mut directory = self.dialer.directory.write();
            for (id, address) in &profile.members {
                address.iter().for_each(|address| directory.hear_of(*id, address));
            }
            directory.hear_of(profile.node, &profile.address);
        }
    }

    async fn watch(self: Arc<Self>, address: Address) {
        let mut connection = None;
        let (mut last_well, mut last_news) = (Instant::now(), Instant::now());
        let mut reported = false;
        loop {
            let seen = self.ask_on(&address, &mut connection).await.map_err(|why| why.to_string());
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
            if self.record(&address, seen) {
                last_news = Instant::now();
            }
            // Nothing comes unasked but the end of the connection, which is news at once.
            let Some(open) = &mut connection else {
                sleep(INTERVAL).await;
                continue;
            };
            let pause =
                if last_news.elapsed() < SETTLED_AFTER { INTERVAL } else { SETTLED_INTERVAL };
            if timeout(pause, open.reader.receive::<()>()).await.is_ok() {
                connection = None;
            }
        }
    }

    /// Whether it is news.
    fn record(&self, address: &Address, seen: Result<Profile, String>) -> bool {
        seen.iter().for_each(|profile| self.learn_from(profile));
        let mut directory = self.dialer.directory.write();
        if let Ok(Profile { node, .. }) = seen
            && node != self.dialer.identity.node
        {
            directory.addresses.insert(node, address.clone());
        }
        let is_news = directory.seen.get(address) != Some(&seen);
        if is_news {
            directory.seen.insert(address.clone(), seen);
            self.news.notify_waiters();
        }
        is_news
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
