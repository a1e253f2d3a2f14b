//! Probes each address for the node that is there, and logs when a peer is lost or comes back.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::connection::{Connection, decode, frame};
use super::handshake::Profile;
use super::peers::{PROBE_INTERVAL, Peers};
use crate::model::Address;

/// A peer that has given the same answer for a while is asked less often. Waking up is most of what
/// an idle node does.
const SETTLED_AFTER: Duration = Duration::from_secs(5);
const SETTLED_INTERVAL: Duration = Duration::from_millis(600);

/// A failure is logged once it has lasted this long, so that a restart causes no warning.
const GRACE: Duration = Duration::from_secs(2);

pub struct Prober {
    pub peers: Arc<Peers>,
}

impl Prober {
    /// Keeps one probing task for each address that the directory wants.
    pub async fn run_probes(self: Arc<Self>) -> anyhow::Result<Infallible> {
        let own_address = &self.peers.dialer.identity.address;
        let mut watchers = HashMap::new();
        loop {
            let wanted = self.peers.dialer.directory.read().wanted();
            watchers.retain(|address, _| wanted.contains(address));
            let is_kept = |address: &Address| address == own_address || wanted.contains(address);
            self.peers.dialer.directory.write().seen.retain(|address, _| is_kept(address));
            for address in wanted.into_iter().filter(|address| address != own_address) {
                let watch = || tokio::spawn(self.clone().watch(address.clone()));
                watchers.entry(address.clone()).or_insert_with(|| AbortOnDropHandle::new(watch()));
            }
            timeout(PROBE_INTERVAL, self.peers.changed.notified()).await.ok();
        }
    }

    /// Returns once every address has answered or failed to.
    pub async fn first_probe(&self) {
        loop {
            let directory = self.peers.directory();
            if directory.wanted().iter().all(|address| directory.seen.contains_key(address)) {
                return;
            }
            self.peers.wait_for_change().await;
        }
    }

    pub async fn answer_probe(&self, mut connection: Connection) -> io::Result<()> {
        let answers = connection.reader.into_frames().map(|asker| {
            let asker: Profile = decode(&asker?)?;
            self.learn_from(&asker);
            self.peers.dialer.directory.write().note_caller(&asker);
            Ok(frame(&self.peers.profile()))
        });
        connection.writer.send_all(answers).await
    }

    /// Addresses spread from node to node, so one right address is enough to find all the others.
    fn learn_from(&self, profile: &Profile) {
        if profile.cluster.is_some() && profile.cluster == self.peers.dialer.identity.cluster() {
            let mut directory = self.peers.dialer.directory.write();
            for (id, address) in &profile.members {
                address.iter().for_each(|address| directory.hint_address(*id, address));
            }
            directory.hint_address(profile.node, &profile.address);
        }
    }

    async fn watch(self: Arc<Self>, address: Address) {
        let mut connection = None;
        let (mut last_ok, mut changed_at) = (Instant::now(), Instant::now());
        let mut reported = false;
        loop {
            let seen =
                self.peers.ask_on(&address, &mut connection).await.map_err(|why| why.to_string());
            match self.trouble_with(&seen) {
                None => {
                    last_ok = Instant::now();
                    if std::mem::take(&mut reported) {
                        tracing::info!(peer = %address, "a peer is reachable again");
                    }
                }
                Some(cause) if !reported && last_ok.elapsed() >= GRACE => {
                    reported = true;
                    tracing::warn!(peer = %address, %cause, "a peer is unreachable");
                }
                Some(_) => {}
            }
            if self.record(&address, seen) {
                changed_at = Instant::now();
            }
            // The peer sends nothing unasked, so this read notices a closed connection at once.
            let Some(open) = &mut connection else {
                sleep(PROBE_INTERVAL).await;
                continue;
            };
            let pause = if changed_at.elapsed() < SETTLED_AFTER {
                PROBE_INTERVAL
            } else {
                SETTLED_INTERVAL
            };
            if timeout(pause, open.reader.receive::<()>()).await.is_ok() {
                connection = None;
            }
        }
    }

    /// Returns whether the directory has changed.
    fn record(&self, address: &Address, seen: Result<Profile, String>) -> bool {
        seen.iter().for_each(|profile| self.learn_from(profile));
        let mut directory = self.peers.dialer.directory.write();
        if let Ok(Profile { node, .. }) = seen
            && node != self.peers.dialer.identity.node
        {
            directory.addresses.insert(node, address.clone());
        }
        let is_changed = directory.seen.get(address) != Some(&seen);
        if is_changed {
            directory.seen.insert(address.clone(), seen);
            self.peers.changed.notify_waiters();
        }
        is_changed
    }

    fn trouble_with(&self, seen: &Result<Profile, String>) -> Option<String> {
        match (seen, self.peers.dialer.identity.cluster()) {
            (Err(cause), _) => Some(cause.clone()),
            (Ok(Profile { cluster: Some(theirs), .. }), Some(ours)) if *theirs != ours => {
                Some(format!("it belongs to cluster {theirs}, and this node to {ours}"))
            }
            (Ok(_), _) => None,
        }
    }
}
