//! Providers, consumers and subscribers. They all use one service.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rand::RngExt;
use rand::rngs::StdRng;
use tokio::time::{sleep, timeout};

use super::calls::{JAVA, Link, Lost, RUST, Via};
use super::checks::SHORT_TIMER;
use super::history::{End, Instance, Owner, Port};
use super::{GRACE, Shared};
use crate::pace::think;

/// Between two tries, and between two lists of a consumer.
pub const PAUSE: Duration = Duration::from_millis(150);
const BEAT_INTERVAL: Duration = Duration::from_millis(500);

/// Java registers again at the next tick of a timer with this period.
const REDO_MILLIS: u64 = 3000;

impl Shared {
    /// Lives for the whole run, and moves to any node when it loses its own.
    pub(super) async fn provide(self: Arc<Self>, mut node: usize, mut random: StdRng) {
        let port = self.new_instance(Owner::Connection);
        loop {
            let mut link = self.register_anywhere(port, node, JAVA).await;
            while link.next_list().await.is_ok() {}
            drop(link);
            sleep(Duration::from_millis(random.random_range(0..REDO_MILLIS))).await;
            node = random.random_range(0..self.nodes.len());
        }
    }

    /// Lives for the whole run. It beats at each node in turn, so no fault keeps it from the leader.
    pub(super) async fn provide_by_beats(self: Arc<Self>) {
        let port = self.new_instance(Owner::Beats { gone_after: Duration::from_secs(30) });
        for node in (0..self.nodes.len()).cycle() {
            if timeout(2 * BEAT_INTERVAL, self.beat(node, port)).await == Ok(Some(false)) {
                self.register(Via::Http(node), port).await.ok();
            }
            sleep(BEAT_INTERVAL).await;
        }
    }

    /// Starts one provider after another at `home`, whether or not that node has a quorum.
    pub(super) async fn come_and_go(self: Arc<Self>, home: usize, mut random: StdRng) {
        while !self.stop_coming.is_cancelled() {
            match random.random_range(0..10) {
                0..4 => {
                    let (port, mut link) = self.start_provider(home, JAVA).await;
                    self.deregister(Via::Grpc(&mut link), port).await;
                }
                4..6 => _ = self.come_and_close(home).await,
                6..9 => self.come_and_go_over_http(home).await,
                _ => _ = self.come_and_never_beat(home).await,
            }
            think(Duration::from_millis(random.random_range(0..300) * self.nodes.len() as u64))
                .await;
        }
    }

    pub(super) async fn come_and_close(&self, home: usize) -> Port {
        let (port, _link) = self.start_provider(home, RUST).await;
        self.end(port, End::Closed);
        port
    }

    /// `None` if the node did not take it.
    pub(super) async fn come_and_never_beat(&self, home: usize) -> Option<Port> {
        let port = self.new_instance(Owner::Beats { gone_after: SHORT_TIMER });
        self.end(port, End::Silent);
        self.register(Via::Http(home), port).await.ok()?.then_some(port)
    }

    /// The connection stays open for as long as the result is kept.
    pub(super) async fn come_and_freeze(&self, home: usize) -> Link {
        let port = self.new_instance(Owner::Connection);
        self.end(port, End::Silent);
        let link = self.register_anywhere(port, home, RUST).await;
        link.acks.store(false, Relaxed);
        link
    }

    /// It stays with a node that may be cut off, so its instance outlasts any fault without beats.
    async fn come_and_go_over_http(&self, home: usize) {
        let port = self.new_instance(Owner::Beats { gone_after: GRACE });
        loop {
            if self.beat(home, port).await == Some(false) {
                self.register(Via::Http(home), port).await.ok();
            }
            if self.is_listed_beyond(home, port).await {
                return self.deregister(Via::Http(home), port).await;
            }
            sleep(PAUSE).await;
        }
    }

    /// Returns once another node lists it, so one that starts in an outage lives to the end of that.
    async fn start_provider(&self, home: usize, version: &str) -> (Port, Link) {
        let port = self.new_instance(Owner::Connection);
        loop {
            let mut link = self.register_anywhere(port, home, version).await;
            while self.query(&mut link).await.is_ok() {
                if self.is_listed_beyond(link.node, port).await {
                    return (port, link);
                }
                sleep(PAUSE).await;
            }
        }
    }

    async fn is_listed_beyond(&self, node: usize, port: Port) -> bool {
        let other = (node + rand::random_range(1..self.nodes.len().max(2))) % self.nodes.len();
        self.list_over_http(other).await.is_some_and(|it| it.ports.contains(&port))
    }

    /// It never closes a connection over a refusal, since that would rightly remove the instance.
    async fn register_anywhere(&self, port: Port, mut node: usize, version: &str) -> Link {
        loop {
            if let Ok(mut link) = self.connect(node, version).await {
                while let Ok(is_acked) = self.register(Via::Grpc(&mut link), port).await {
                    if is_acked {
                        return link;
                    }
                    sleep(PAUSE).await;
                }
            }
            node = (node + 1) % self.nodes.len();
            sleep(PAUSE).await;
        }
    }

    fn new_instance(&self, owner: Owner) -> Port {
        let instances = &mut self.history.lock().instances;
        instances.push(Instance { owner, registrations: Vec::new(), end: None });
        instances.len()
    }

    /// Stays with its node, and keeps its connection for as long as the node does.
    pub(super) async fn consume(self: Arc<Self>, home: usize) {
        loop {
            if let Ok(mut link) = self.connect(home, RUST).await {
                while self.query(&mut link).await.is_ok() {
                    think(PAUSE).await;
                }
            }
            sleep(PAUSE).await;
        }
    }

    pub(super) async fn follow(self: Arc<Self>, subscriber: usize, mut random: StdRng) {
        loop {
            let node = random.random_range(0..self.nodes.len());
            let Err(Lost) = self.follow_until_lost(subscriber, node, random.random()).await;
            sleep(PAUSE).await;
        }
    }

    /// Like Java after a reconnect, it relies on the pushes alone.
    async fn follow_until_lost(
        &self,
        subscriber: usize,
        node: usize,
        connection: u64,
    ) -> Result<Infallible, Lost> {
        let mut link = self.connect(node, JAVA).await?;
        self.subscribe(&mut link).await?.ok_or(Lost)?;
        loop {
            let ports = self.take_push(&mut link, connection).await?;
            self.held.lock()[subscriber] = ports;
        }
    }
}
