//! Listening to keys. A listen is answered at once with what is out of date, and stays registered.
//! A later change is pushed without its content, which the client then asks for.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Instant;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::Answer;
use super::calls::{Call, Session};
use super::client::Client;
use super::configs::key;
use super::connection::Connection;
use super::envelope::{Push, Reply, Text};
use super::outbox::{Next, Topic};
use crate::api::capped::Capped;
use crate::model::{Action, ClientMd5, ConfigKey, Interest, Invalid, limits};
use crate::runtime::sized;
use crate::service::{Bell, Error, Following, Permit};

/// What registering one key is like, in bytes to be copied.
const KEY_WEIGHT: usize = 256;

#[derive(Default)]
pub struct Listens(Mutex<HashMap<Spelling, Listen>>);

struct Listen {
    topic: Arc<Listened>,
    following: Following,
    permit: Permit,
}

/// A key as the client wrote it. It finds its listener by the spelling of the namespace.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Spelling {
    key: ConfigKey,
    names_namespace: bool,
}

struct Listened {
    spelling: Spelling,
    connection: Arc<Connection>,
    /// How often it has changed, and how often it had when the client last showed that it is current.
    changes: AtomicU64,
    heeded: AtomicU64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    listen: Option<bool>,
    config_listen_contexts: Option<Capped<Context>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Context {
    data_id: Text,
    group: Text,
    tenant: Text,
    md5: Text,
}

pub async fn listen(call: Call<'_>) -> Answer {
    let request: Request = call.letter.read()?;
    let contexts = request.config_listen_contexts.map(|keys| keys.0).unwrap_or_default();
    check_count(contexts.len())?;
    let asked = contexts.into_iter().map(Context::parse).collect::<Result<Vec<_>, _>>()?;
    let changed = if request.listen == Some(false) {
        let mut listens = call.session.listens.0.lock().await;
        asked.iter().for_each(|(spelling, _)| drop(listens.remove(spelling)));
        Vec::new()
    } else {
        register(&call, asked).await?
    };
    Ok(Reply::success(json!({ "changedConfigs": changed })))
}

/// Returns the keys that are out of date.
async fn register(call: &Call<'_>, asked: Vec<(Spelling, ClientMd5)>) -> Result<Vec<Value>, Error> {
    let (session, audience) = (call.session, call.audience());
    let keys: Vec<_> = asked.iter().map(|(spelling, _)| &spelling.key).collect();
    // Under the lock, so that a revocation either is seen here or finds these keys registered.
    let mut listens = session.listens.0.lock().await;
    let registrar = session.api.service.registrar(&call.caller, &keys).await?;
    let new = asked.iter().filter(|(spelling, _)| !listens.contains_key(spelling)).count();
    check_count(listens.len() + new)?;

    let mut changed = Vec::new();
    sized(asked.len() * KEY_WEIGHT, || {
        for (spelling, md5) in asked {
            let (topic, former) =
                listens.remove(&spelling).map(|it| (it.topic, it.following)).unzip();
            let is_new = topic.is_none();
            let topic =
                topic.unwrap_or_else(|| Listened::new(spelling.clone(), &session.connection));
            let changes = topic.changes.load(SeqCst);
            let interest = Interest { key: spelling.key.clone(), md5 };
            let (following, is_outdated) =
                registrar.follow(audience.clone(), interest, topic.clone(), former)?;
            if is_outdated {
                changed.push(spelling.to_json());
                // It throws away the answer to its first listen.
                if is_new && call.client.is_rust() {
                    topic.changes.fetch_add(1, SeqCst);
                    session.connection.outbox.post(&topic, None);
                }
            } else {
                topic.heeded.store(changes, SeqCst);
            }
            listens.insert(spelling, Listen { topic, following, permit: registrar.permit.clone() });
        }
        Ok(changed)
    })
}

fn check_count(keys: usize) -> Result<(), Error> {
    if keys > limits::POLL_KEYS_MAX {
        let problem = format!("a connection listens to at most {} keys", limits::POLL_KEYS_MAX);
        return Err(Error::TooLarge(Invalid::new("configListenContexts", problem)));
    }
    Ok(())
}

impl Listens {
    pub async fn check_grants(&self, session: &Session) {
        let check = |(spelling, listen): (&Spelling, &Listen)| {
            session.api.service.renew(&listen.permit)?.check(Action::Read, &spelling.key)
        };
        if let Err(denied) = self.0.lock().await.iter().try_for_each(check) {
            session.connection.close(&denied.to_string());
        }
    }
}

impl Context {
    fn parse(self) -> Result<(Spelling, ClientMd5), Invalid> {
        let key = key(&self.tenant, &self.group, &self.data_id)?;
        let names_namespace = !self.tenant.as_str().trim().is_empty();
        Ok((Spelling { key, names_namespace }, ClientMd5::parse(self.md5.as_str())))
    }
}

impl Spelling {
    fn to_json(&self) -> Value {
        let [namespace, group, data_id] = self.key.parts();
        let tenant = if self.names_namespace { namespace } else { "" };
        json!({ "dataId": data_id, "group": group, "tenant": tenant })
    }
}

impl Listened {
    fn new(spelling: Spelling, connection: &Arc<Connection>) -> Arc<Self> {
        Arc::new(Self {
            spelling,
            connection: connection.clone(),
            changes: 0.into(),
            heeded: 0.into(),
        })
    }

    fn is_heeded(&self) -> bool {
        self.heeded.load(SeqCst) == self.changes.load(SeqCst)
    }
}

impl Bell for Listened {
    fn ring(self: Arc<Self>, _: &ConfigKey, committed_at: Instant) {
        self.changes.fetch_add(1, SeqCst);
        self.connection.outbox.post(&self, Some(committed_at));
    }
}

impl Topic for Listened {
    fn push(&self) -> Option<Push> {
        let fields = (!self.is_heeded()).then(|| self.spelling.to_json())?;
        Some(Push { kind: "ConfigChangeNotifyRequest", module: "config", fields })
    }

    fn confirm(&self) -> Next {
        let is_trusted = self.connection.client().is_some_and(Client::heeds_every_push);
        if is_trusted || self.is_heeded() { Next::Nothing } else { Next::Reminder }
    }
}
