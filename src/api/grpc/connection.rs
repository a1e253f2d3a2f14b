//! One client's TCP connection, and the list of all of them.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::SetOnce;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::client::Client;
use super::envelope::Push;
use super::outbox::Outbox;
use super::stalls::StallDetector;
use crate::api::response_budget::Share;
use crate::auth::{Link, Trust};
use crate::metrics::METRICS;
use crate::model::{Address, Timestamp};
use crate::node::Node;
use crate::raft::Presence;

/// Some clients do not wait for their setup to arrive before they make a call.
const SETUP_TIME_MAX: Duration = Duration::from_secs(1);

const WRITING_PAUSE_MAX: Duration = Duration::from_secs(10);

pub struct Connection {
    pub id: String,
    pub peer: SocketAddr,
    pub opened_at: Timestamp,
    pub(super) outbox: Outbox,
    pub(super) answers: Arc<Share>,
    pub(super) closing: CancellationToken,
    has_stream: AtomicBool,
    has_hung_up: AtomicBool,
    was_sent_away: AtomicBool,
    trust: Arc<Trust>,
    born: Instant,
    heard_at: Mutex<Instant>,
    wrote_at: Mutex<Option<Instant>>,
    client: SetOnce<Client>,
    probe: Mutex<Option<Arc<Push>>>,
    reset: Mutex<Option<Arc<Push>>>,
}

impl Connection {
    fn new(peer: SocketAddr) -> Self {
        let (opened_at, born) = (Timestamp::from(SystemTime::now()), Instant::now());
        Self {
            id: format!("{}_{}_{}", opened_at.0, peer.ip(), peer.port()),
            peer,
            opened_at,
            outbox: Outbox::new(),
            answers: Arc::default(),
            has_stream: false.into(),
            has_hung_up: false.into(),
            was_sent_away: false.into(),
            trust: Arc::default(),
            closing: CancellationToken::new(),
            born,
            heard_at: born.into(),
            wrote_at: None.into(),
            client: SetOnce::new(),
            probe: None.into(),
            reset: None.into(),
        }
    }

    /// `None` until it has been set up.
    pub fn client(&self) -> Option<&Client> {
        self.client.get()
    }

    /// `None` if it is not set up in time, or has lost its stream.
    pub(super) async fn registered(&self) -> Option<&Client> {
        let client = match self.client() {
            Some(client) => client,
            None => timeout(SETUP_TIME_MAX, self.client.wait()).await.ok()?,
        };
        (!self.closing.is_cancelled()).then_some(client)
    }

    /// Whether the caller is the first to open a stream on it.
    pub(super) fn claim_stream(&self) -> bool {
        !self.has_stream.swap(true, Relaxed)
    }

    /// Uses the socket's address, not the one that the client reports.
    pub(super) fn link(&self, presence: Presence) -> Link {
        Link { address: self.peer.ip(), presence, trust: self.trust.clone() }
    }

    pub(super) fn note_hang_up(&self) {
        self.has_hung_up.store(true, Relaxed);
    }

    pub(super) fn has_hung_up(&self) -> bool {
        self.has_hung_up.load(Relaxed)
    }

    pub(super) fn is_for_discovery(&self) -> bool {
        self.client().is_some_and(Client::is_for_discovery)
    }

    pub(super) fn age(&self) -> Duration {
        self.born.elapsed()
    }

    pub fn silence(&self) -> Duration {
        self.heard_at.lock().elapsed()
    }

    pub(super) fn note_sign_of_life(&self) {
        *self.heard_at.lock() = Instant::now();
        *self.probe.lock() = None;
    }

    /// Asks whether the client is still there, unless that has been asked since it was last heard.
    pub(super) fn probe(&self) {
        let mut probe = self.probe.lock();
        if probe.is_none() {
            let push = Push::new("ClientDetectionRequest", "internal", json!({}));
            self.outbox.post(probe.insert(push.into()), None);
        }
    }

    /// Asks the client to connect to `target`, or to any other node. It closes this connection
    /// itself once it has another.
    pub fn ask_to_move(&self, target: Option<&Address>) {
        let mut fields = json!({ "connectionId": self.id });
        if let Some(Address { host, port }) = target {
            fields["serverIp"] = host.as_str().into();
            fields["serverPort"] = port.to_string().into();
        }
        let push = Push::new("ConnectResetRequest", "internal", fields);
        self.outbox.post(self.reset.lock().insert(push.into()), None);
        METRICS.connect_resets.inc();
    }

    pub(super) fn was_asked_to_move(&self) -> bool {
        self.reset.lock().is_some()
    }

    pub(super) fn note_write(&self) {
        *self.wrote_at.lock() = Some(Instant::now());
    }

    /// A client that has just written is not moved. Java repeats the calls that a move cuts short,
    /// so a compare-and-set that had succeeded would be reported as failed.
    pub(super) fn is_writing(&self) -> bool {
        self.wrote_at.lock().is_some_and(|at| at.elapsed() < WRITING_PAUSE_MAX)
    }

    /// Ends the stream with an error, which every client takes as a reason to try another node.
    /// Calls that are under way may finish.
    pub(super) fn close(&self, reason: &str) {
        self.was_sent_away.fetch_or(!self.closing.is_cancelled(), Relaxed);
        self.end(reason);
    }

    /// Whether this node has ended it or asked it to move, so that its client may well be alive.
    pub(super) fn was_sent_away(&self) -> bool {
        self.was_sent_away.load(Relaxed) || self.was_asked_to_move()
    }

    /// Like [`Self::close`], for a client that has gone or is taken for dead.
    pub(super) fn end(&self, reason: &str) {
        self.outbox.close(reason);
        self.closing.cancel();
    }
}

pub struct Connections {
    pub(super) stalls: StallDetector,
    node: Arc<Node>,
    list: Mutex<List>,
}

#[derive(Default)]
struct List {
    by_id: HashMap<String, Arc<Connection>>,
    set_up: usize,
}

impl Connections {
    pub fn new(node: Arc<Node>) -> Self {
        Self { stalls: StallDetector::new(), node, list: Mutex::default() }
    }

    pub(super) fn add(&self, peer: SocketAddr) -> Arc<Connection> {
        let mut list = self.list.lock();
        let mut connection = Connection::new(peer);
        // One port of a client can reach two addresses of this node in the same millisecond.
        while list.by_id.contains_key(&connection.id) {
            connection.id.push('_');
        }
        let connection = Arc::new(connection);
        list.by_id.insert(connection.id.clone(), connection.clone());
        connection
    }

    pub(super) fn set_up(&self, connection: &Connection, client: Client) {
        let mut list = self.list.lock();
        if list.by_id.contains_key(&connection.id) && connection.client.set(client).is_ok() {
            list.set_up += 1;
            self.node.load.set_connections(list.set_up);
        }
    }

    pub(super) fn remove(&self, connection: &Connection) {
        let mut list = self.list.lock();
        if list.by_id.remove(&connection.id).is_some() && connection.client().is_some() {
            list.set_up -= 1;
            self.node.load.set_connections(list.set_up);
        }
    }

    /// The number of connections that have been set up.
    pub fn count(&self) -> usize {
        self.list.lock().set_up
    }

    pub fn get(&self, id: &str) -> Option<Arc<Connection>> {
        self.list.lock().by_id.get(id).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Connection>> {
        self.list.lock().by_id.values().cloned().collect()
    }

    /// The connections whose clients move well, and have not been asked to yet.
    pub fn movable(&self) -> impl Iterator<Item = Arc<Connection>> + use<> {
        self.all().into_iter().filter(|connection| {
            connection.client().is_some_and(Client::moves_well) && !connection.was_asked_to_move()
        })
    }
}
