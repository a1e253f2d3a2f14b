//! Fuzzy watch: which keys of a pattern exist, whatever their content.
//!
//! A watch keeps the keys that the client may be wrong about. Each push says what is true of some
//! of them as it is made, so neither repeating nor coalescing can leave the client behind.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Answer;
use super::calls::Call;
use super::connection::Connection;
use super::envelope::{Push, Reply, Text};
use super::outbox::{Next, Topic};
use super::refusal::Refusal;
use crate::api::capped::Capped;
use crate::model::{ConfigKey, Invalid, KeyPattern, Pattern, limits};
use crate::service::{Bell, Permit, Service, WatchError, Watching};

const KEYS_PER_PUSH: usize = 100;

/// A client that is further behind is made to connect again, and starts from what it has.
const BACKLOG_MAX: usize = 3 * limits::POLL_KEYS_MAX;

/// By the pattern as the client wrote it.
#[derive(Default)]
pub struct Watches(Mutex<HashMap<String, (Arc<Watched>, Watching)>>);

struct Watched {
    pattern: String,
    service: Arc<Service>,
    permit: Permit,
    connection: Arc<Connection>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    stage: Stage,
    untold: BTreeSet<ConfigKey>,
    unconfirmed: Vec<ConfigKey>,
    confirmed_batches: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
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
struct Request {
    group_key_pattern: Text,
    watch_type: Text,
    received_group_keys: Option<Capped<Text>>,
    initializing: bool,
}

pub async fn watch(call: Call<'_>) -> Answer {
    let (request, session) = (call.letter.read::<Request>()?, call.session);
    let text = request.group_key_pattern.into_string();
    match request.watch_type.as_str() {
        "WATCH" => {}
        "CANCEL_WATCH" => {
            session.watches.0.lock().remove(&text);
            return Ok(Reply::success(()));
        }
        _ => return Err(Invalid::new("watchType", "it must be WATCH or CANCEL_WATCH").into()),
    }
    let pattern = parse_pattern(&text)?;
    let received = request.received_group_keys.map(|keys| keys.0).unwrap_or_default();
    if received.len() > limits::POLL_KEYS_MAX {
        return Err(Refusal::Watch(WatchError::TooManyKeys));
    }
    let received: BTreeSet<_> =
        received.iter().map(|key| parse_key(key.as_str())).collect::<Result<_, _>>()?;

    let registrar = session.api.service.registrar(&call.caller, &[]).await?;
    let topic = Arc::new(Watched {
        pattern: text.clone(),
        service: session.api.service.clone(),
        permit: registrar.permit.clone(),
        connection: session.connection.clone(),
        progress: Mutex::default(),
    });
    let (watching, present) =
        registrar.watch(pattern, topic.clone()).await.map_err(Refusal::Watch)?;

    let mut watches = session.watches.0.lock();
    if watches.len() >= limits::WATCHES_PER_CONNECTION_MAX && !watches.contains_key(&text) {
        return Err(Refusal::Watch(WatchError::TooManyPatterns));
    }
    let former = watches.insert(text, (topic.clone(), watching));
    // A push may have overtaken the client's list, and be undone by a change since.
    let in_doubt = former.map(|(former, _)| std::mem::take(&mut *former.progress.lock()));
    let mut progress = topic.progress.lock();
    progress.untold.extend(received.symmetric_difference(&present.into_iter().collect()).cloned());
    progress
        .untold
        .extend(in_doubt.into_iter().flat_map(|it| it.untold.into_iter().chain(it.unconfirmed)));
    progress.stage = if request.initializing { Stage::Initializing } else { Stage::Following };
    session.connection.outbox.post(&topic, None);
    Ok(Reply::success(()))
}

/// Reads `namespace>>group>>dataId`.
fn parse_pattern(text: &str) -> Result<KeyPattern, Invalid> {
    Invalid::unless_within("groupKeyPattern", text, limits::SEARCH_CHARS_MAX)?;
    match text.split(">>").collect::<Vec<_>>()[..] {
        [namespace, group, data_id] if !group.is_empty() && !data_id.is_empty() => Ok(KeyPattern {
            namespace: ConfigKey::namespace_spelled(namespace).into(),
            group: Pattern::wild(group.into()),
            data_id: Pattern::wild(data_id.into()),
        }),
        _ => Err(Invalid::new("groupKeyPattern", "it is not namespace>>group>>dataId")),
    }
}

/// Reads `dataId+group+namespace`. No name has a character that Nacos would escape.
fn parse_key(text: &str) -> Result<ConfigKey, Invalid> {
    let mut parts = text.splitn(3, '+');
    let [data_id, group, namespace] = [(); 3].map(|()| parts.next().unwrap_or_default());
    ConfigKey::new(namespace, group, data_id)
}

impl Watches {
    pub fn check_grants(&self) {
        self.0.lock().values().for_each(|(watched, _)| _ = watched.has_same_grants());
    }
}

impl Watched {
    /// If not, more keys or fewer are to be seen, and the client has to start again.
    fn has_same_grants(&self) -> bool {
        let is_same =
            self.service.renew(&self.permit).is_ok_and(|now| now.rights() == self.permit.rights());
        if !is_same {
            self.connection.close("the grants behind a fuzzy watch have changed");
        }
        is_same
    }

    /// The key as Nacos spells it, and what the client should make of it.
    fn state_of(&self, key: &ConfigKey) -> (String, &'static str) {
        let [namespace, group, data_id] = key.parts();
        let change = if self.permit.may_read(key) && self.service.has(key) {
            "ADD_CONFIG"
        } else {
            "DELETE_CONFIG"
        };
        (format!("{data_id}+{group}+{namespace}"), change)
    }

    fn batch(&self, sync_type: &str, progress: &Progress) -> Push {
        let context = |key| {
            let (key, change) = self.state_of(key);
            json!({ "groupKey": key, "changedType": change })
        };
        let number = progress.confirmed_batches + 1;
        let fields = json!({
            "groupKeyPattern": self.pattern,
            "syncType": sync_type,
            "contexts": progress.unconfirmed.iter().map(context).collect::<Value>(),
            "currentBatch": number,
            "totalBatch": number + progress.untold.len().div_ceil(KEYS_PER_PUSH),
        });
        Push { kind: "ConfigFuzzyWatchSyncRequest", module: "config", fields }
    }
}

impl Bell for Watched {
    fn ring(self: Arc<Self>, key: &ConfigKey, committed_at: Instant) {
        if !self.permit.may_read(key) {
            return;
        }
        let mut progress = self.progress.lock();
        if progress.untold.len() >= BACKLOG_MAX {
            return self.connection.close("this client is too far behind on a fuzzy watch");
        }
        progress.untold.insert(key.clone());
        self.connection.outbox.post(&self, Some(committed_at));
    }
}

impl Topic for Watched {
    fn push(&self) -> Option<Push> {
        let progress = &mut *self.progress.lock();
        if progress.stage == Stage::Initializing
            && progress.untold.is_empty()
            && progress.unconfirmed.is_empty()
        {
            progress.stage = Stage::Finishing;
        }
        match progress.stage {
            Stage::Starting => return None,
            _ if !self.has_same_grants() => return None,
            Stage::Finishing => {
                return Some(self.batch("FINISH_FUZZY_WATCH_INIT_NOTIFY", progress));
            }
            Stage::Initializing | Stage::Following => {}
        }
        while progress.unconfirmed.len() < KEYS_PER_PUSH
            && let Some(key) = progress.untold.pop_first()
        {
            progress.unconfirmed.push(key);
        }
        match (progress.stage, progress.unconfirmed.as_slice()) {
            (_, []) => None,
            (Stage::Initializing, _) => Some(self.batch("FUZZY_WATCH_INIT_NOTIFY", progress)),
            (_, [key]) => {
                let (key, change) = self.state_of(key);
                let fields = json!({ "groupKey": key, "changeType": change });
                Some(Push { kind: "ConfigFuzzyWatchChangeNotifyRequest", module: "config", fields })
            }
            _ => Some(self.batch("FUZZY_WATCH_DIFF_SYNC_NOTIFY", progress)),
        }
    }

    fn confirm(&self) -> Next {
        let mut progress = self.progress.lock();
        progress.unconfirmed = Vec::new();
        progress.confirmed_batches += 1;
        match progress.stage {
            Stage::Starting => return Next::Nothing,
            Stage::Initializing => return Next::More,
            Stage::Finishing | Stage::Following => progress.stage = Stage::Following,
        }
        if progress.untold.is_empty() {
            progress.confirmed_batches = 0;
            return Next::Nothing;
        }
        Next::More
    }

    /// The rest would wait for the next change. On a new connection it starts from what it has.
    fn abandon(&self) {
        self.connection.close("this client does not ack the pushes of a fuzzy watch");
    }
}
