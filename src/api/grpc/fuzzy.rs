//! Fuzzy watch: which keys of a pattern exist, whatever their content.
//!
//! A watch keeps the keys that the client may be wrong about. Each push says what is true of some
//! of them as it is made, so neither repeating nor coalescing can leave the client behind.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use derive_where::derive_where;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::capped::Capped;
use crate::api::grpc::call::Call;
use crate::api::grpc::connection::Connection;
use crate::api::grpc::envelope::{Push, Reply, Text};
use crate::api::grpc::outbox::{Next, Topic};
use crate::api::grpc::refusal::{Answer, Refusal};
use crate::auth::Permit;
use crate::config::WatchError;
use crate::model::{ConfigKey, Invalid, KeyPattern, Pattern, limits};
use crate::node::Node;

const KEYS_PER_PUSH: usize = 100;

/// A client that is further behind is made to connect again, and starts from what it has.
const BACKLOG_MAX: usize = 3 * limits::POLL_KEYS_MAX;

/// A connection's fuzzy watches, by the pattern as the client wrote it.
#[derive_where(Default)]
pub struct Watches<K, R>(Mutex<HashMap<String, Entry<K, R>>>);

/// With whatever keeps it registered.
type Entry<K, R> = (Arc<Watched<K>>, R);

/// The key of a config or of a service, and how the pushes about it are spelled.
pub trait FuzzyKey: Clone + Ord + Send + Sync + 'static {
    const MODULE: &'static str;
    const SYNC_REQUEST: &'static str;
    const CHANGE_REQUEST: &'static str;

    fn parse(text: &str) -> Result<Self, Invalid>;
    fn is_visible(&self, permit: &Permit) -> bool;
    fn exists(&self, node: &Node) -> bool;
    /// An item of a sync, or else all fields of a change.
    fn to_json(&self, exists: bool, is_in_sync: bool) -> Value;
}

pub struct Watched<K> {
    pattern: String,
    node: Arc<Node>,
    permit: Permit,
    connection: Arc<Connection>,
    progress: Mutex<Progress<K>>,
}

#[derive_where(Default)]
struct Progress<K> {
    stage: SyncPhase,
    untold: BTreeSet<K>,
    unconfirmed: Vec<K>,
    confirmed_batches: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum SyncPhase {
    /// The keys are being listed.
    #[default]
    Starting,
    /// The application waits for its first list.
    Initializing,
    /// It is being told that the list is complete.
    Finishing,
    Following,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Request {
    group_key_pattern: Text,
    watch_type: Text,
    received_group_keys: Option<Capped<Text>>,
    initializing: bool,
}

/// Reads `namespace>>group>>name`.
pub fn parse_pattern(text: &str) -> Result<KeyPattern, Invalid> {
    Invalid::unless_within("groupKeyPattern", text, limits::SEARCH_CHARS_MAX)?;
    match text.split(">>").collect::<Vec<_>>()[..] {
        [namespace, group, data_id] if !group.is_empty() && !data_id.is_empty() => Ok(KeyPattern {
            namespace: ConfigKey::namespace_spelled(namespace).into(),
            group: Pattern::wild(group.into()),
            data_id: Pattern::wild(data_id.into()),
        }),
        _ => {
            Err(Invalid::new("groupKeyPattern", "it is not namespace>>group>>dataId, or >>service"))
        }
    }
}

/// A request to begin a watch.
pub struct WatchRequest<K> {
    text: String,
    pub pattern: KeyPattern,
    received: BTreeSet<K>,
    is_initializing: bool,
}

impl<K: FuzzyKey, R> Watches<K, R> {
    /// Carries out a request to cancel a watch, and returns any other.
    pub fn read(&self, call: &Call) -> Result<Option<WatchRequest<K>>, Refusal> {
        let request = call.request.read::<Request>()?;
        let text = request.group_key_pattern.into_string();
        match request.watch_type.as_str() {
            "WATCH" => {}
            "CANCEL_WATCH" => {
                let _gone = self.0.lock().remove(&text);
                return Ok(None);
            }
            _ => return Err(Invalid::new("watchType", "it must be WATCH or CANCEL_WATCH").into()),
        }
        let (pattern, received) = (
            parse_pattern(&text)?,
            request.received_group_keys.map(|keys| keys.0).unwrap_or_default(),
        );
        if received.len() > limits::POLL_KEYS_MAX {
            return Err(Refusal::Watch(WatchError::TooManyKeys));
        }
        let received =
            received.iter().map(|key| K::parse(key.as_str())).collect::<Result<_, _>>()?;
        Ok(Some(WatchRequest { text, pattern, received, is_initializing: request.initializing }))
    }

    /// `present` was listed after `topic` had been registered.
    pub fn begin(
        &self,
        request: WatchRequest<K>,
        topic: &Arc<Watched<K>>,
        registration: R,
        present: Vec<K>,
    ) -> Answer {
        let mut watches = self.0.lock();
        if watches.len() >= limits::WATCHES_PER_CONNECTION_MAX
            && !watches.contains_key(&request.text)
        {
            return Err(Refusal::Watch(WatchError::TooManyPatterns));
        }
        let former = watches.insert(request.text, (topic.clone(), registration));
        // A push may have overtaken the client's list, and be undone by a change since.
        let in_doubt = former.map(|(former, _)| std::mem::take(&mut *former.progress.lock()));
        let mut progress = topic.progress.lock();
        progress
            .untold
            .extend(request.received.symmetric_difference(&present.into_iter().collect()).cloned());
        progress.untold.extend(
            in_doubt.into_iter().flat_map(|it| it.untold.into_iter().chain(it.unconfirmed)),
        );
        progress.stage =
            if request.is_initializing { SyncPhase::Initializing } else { SyncPhase::Following };
        topic.connection.outbox.post(topic, None);
        Ok(Reply::success(()))
    }

    pub fn check_grants(&self) {
        self.0.lock().values().for_each(|(watched, _)| _ = watched.has_same_grants());
    }
}

impl<K: FuzzyKey> Watched<K> {
    pub fn new(call: &Call, request: &WatchRequest<K>, permit: Permit) -> Arc<Self> {
        Arc::new(Self {
            pattern: request.text.clone(),
            node: call.api.node.clone(),
            permit,
            connection: call.connection.clone(),
            progress: Mutex::default(),
        })
    }

    /// The key has come or gone.
    pub fn note(self: &Arc<Self>, key: &K, committed_at: Instant) {
        if !key.is_visible(&self.permit) {
            return;
        }
        let mut progress = self.progress.lock();
        if progress.untold.len() >= BACKLOG_MAX {
            return self.connection.close("this client is too far behind on a fuzzy watch");
        }
        progress.untold.insert(key.clone());
        self.connection.outbox.post(self, Some(committed_at));
    }

    fn state_of(&self, key: &K, is_in_sync: bool) -> Value {
        key.to_json(key.is_visible(&self.permit) && key.exists(&self.node), is_in_sync)
    }

    /// Closes the connection if the grants have changed, since the client now sees other keys.
    fn has_same_grants(&self) -> bool {
        let is_same = self
            .node
            .auth
            .renew(&self.permit)
            .is_ok_and(|now| now.rights() == self.permit.rights());
        if !is_same {
            self.connection.close("the grants behind a fuzzy watch have changed");
        }
        is_same
    }

    fn batch(&self, sync_type: &str, progress: &Progress<K>) -> Push {
        let context = |key| self.state_of(key, true);
        let number = progress.confirmed_batches + 1;
        let fields = json!({
            "groupKeyPattern": self.pattern,
            "syncType": sync_type,
            "contexts": progress.unconfirmed.iter().map(context).collect::<Value>(),
            "currentBatch": number,
            "totalBatch": number + progress.untold.len().div_ceil(KEYS_PER_PUSH),
        });
        Push::new(K::SYNC_REQUEST, K::MODULE, fields)
    }
}

impl<K: FuzzyKey> Topic for Watched<K> {
    fn push(&self) -> Option<Push> {
        let progress = &mut *self.progress.lock();
        if progress.stage == SyncPhase::Initializing
            && progress.untold.is_empty()
            && progress.unconfirmed.is_empty()
        {
            progress.stage = SyncPhase::Finishing;
        }
        match progress.stage {
            SyncPhase::Starting => return None,
            _ if !self.has_same_grants() => return None,
            SyncPhase::Finishing => {
                return Some(self.batch("FINISH_FUZZY_WATCH_INIT_NOTIFY", progress));
            }
            SyncPhase::Initializing | SyncPhase::Following => {}
        }
        while progress.unconfirmed.len() < KEYS_PER_PUSH
            && let Some(key) = progress.untold.pop_first()
        {
            progress.unconfirmed.push(key);
        }
        match (progress.stage, progress.unconfirmed.as_slice()) {
            (_, []) => None,
            (SyncPhase::Initializing, _) => Some(self.batch("FUZZY_WATCH_INIT_NOTIFY", progress)),
            (_, [key]) => Some(Push::new(K::CHANGE_REQUEST, K::MODULE, self.state_of(key, false))),
            _ => Some(self.batch("FUZZY_WATCH_DIFF_SYNC_NOTIFY", progress)),
        }
    }

    fn confirm(&self) -> Next {
        let mut progress = self.progress.lock();
        progress.unconfirmed = Vec::new();
        progress.confirmed_batches += 1;
        match progress.stage {
            SyncPhase::Starting => return Next::Nothing,
            SyncPhase::Initializing => return Next::More,
            SyncPhase::Finishing | SyncPhase::Following => progress.stage = SyncPhase::Following,
        }
        if progress.untold.is_empty() {
            progress.confirmed_batches = 0;
            return Next::Nothing;
        }
        Next::More
    }

    /// The remaining keys would wait for the next change. A new connection syncs them at once.
    fn abandon(&self) {
        self.connection.close("this client does not ack the pushes of a fuzzy watch");
    }
}
