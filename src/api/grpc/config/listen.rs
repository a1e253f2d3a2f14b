//! Listening to keys. A listen is answered at once with what is out of date, and stays registered.
//! A later change is pushed without its content, which the client then asks for.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::configs::key;
use crate::api::capped::Capped;
use crate::api::grpc::call::Call;
use crate::api::grpc::client::Client;
use crate::api::grpc::connection::Connection;
use crate::api::grpc::envelope::{Push, Reply, Text};
use crate::api::grpc::outbox::{Next, Topic};
use crate::api::grpc::refusal::Answer;
use crate::auth::Permit;
use crate::cache::Notifier;
use crate::config::{Following, Registrar};
use crate::model::{
    Audience, ClientMd5, ConfigKey, Error, Interest, Invalid, RefusedListen, limits,
};
use crate::node::Node;
use crate::runtime::sized;

/// The cost of registering one key, expressed in bytes for [`sized`].
const KEY_WEIGHT: usize = 256;

/// The delay before disconnecting a client that repeats a refused listen only on a new connection.
const REFUSAL_DELAY: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Listens(Mutex<HashMap<Spelling, Listen>>);

struct Listen {
    topic: Arc<Listened>,
    following: Following,
    audience: Audience,
    md5: ClientMd5,
}

/// A key as the client wrote it. The client finds its listener by the spelling of the namespace.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Spelling {
    key: ConfigKey,
    names_namespace: bool,
}

struct Listened {
    spelling: Spelling,
    connection: Arc<Connection>,
    node: Arc<Node>,
    /// The permit of the last listen to this key.
    permit: parking_lot::Mutex<Permit>,
    /// Counts the key's changes. `seen` is that count when the client last proved to be current.
    changes: AtomicU64,
    seen: AtomicU64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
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

pub async fn listen(call: Call<'_>, listens: &Listens) -> Answer {
    let request: Request = call.request.read()?;
    let contexts = request.config_listen_contexts.map(|keys| keys.0).unwrap_or_default();
    check_count(contexts.len())?;
    let (mut asked, mut invalid) = (Vec::new(), Vec::new());
    for context in &contexts {
        match context.parse() {
            Ok(parsed) => asked.push(parsed),
            Err(cause) => invalid.push((context, cause)),
        }
    }
    if request.listen == Some(false) {
        let mut listens = listens.0.lock().await;
        asked.iter().for_each(|(spelling, _)| drop(listens.remove(spelling)));
        return Ok(Reply::success(json!({ "changedConfigs": [] })));
    }
    let refused = |(context, cause): &(&Context, Invalid)| {
        RefusedListen::new(call.client.address, context.names(), cause)
    };
    call.api.node.configs.listening.note_refused(invalid.iter().map(refused));
    match invalid.into_iter().next() {
        Some((_, cause)) if asked.is_empty() => Err(cause.into()),
        _ => {
            Ok(Reply::success(json!({ "changedConfigs": register(&call, listens, asked).await? })))
        }
    }
}

/// For any refusal of a listen, also one before the caller was known.
pub fn after_refusal(connection: &Arc<Connection>) {
    if connection.client().is_some_and(|client| !client.listens_again()) {
        let connection = connection.clone();
        tokio::spawn(async move {
            tokio::time::sleep(REFUSAL_DELAY).await;
            connection.close("this client does not repeat a listen that was refused");
        });
    }
}

/// Returns the keys that are out of date.
async fn register(
    call: &Call<'_>,
    listens: &Listens,
    asked: Vec<(Spelling, ClientMd5)>,
) -> Result<Vec<Value>, Error> {
    let audience = Audience { user: call.caller.name().map(Into::into), ..call.audience() };

    // Under the lock, so that a revocation either is seen here or finds these keys registered.
    let mut listens = listens.0.lock().await;
    let registrar = Registrar::new(&call.api.node.configs.listening, &call.caller).await?;
    call.api.node.configs.listening.permitted_listens(
        &registrar.permit,
        audience.address,
        asked.iter().map(|(it, _)| &it.key),
    )?;
    let new = asked.iter().filter(|(spelling, _)| !listens.contains_key(spelling)).count();
    check_count(listens.len() + new)?;

    let mut changed = Vec::new();
    sized(asked.len() * KEY_WEIGHT, || {
        for (spelling, md5) in asked {
            let (topic, former) =
                listens.remove(&spelling).map(|it| (it.topic, it.following)).unzip();
            let is_new = topic.is_none();
            let topic =
                topic.unwrap_or_else(|| Listened::new(spelling.clone(), call, &registrar.permit));
            *topic.permit.lock() = registrar.permit.clone();

            let changes = topic.changes.load(SeqCst);
            let interest = Interest { key: spelling.key.clone(), md5 };
            let (following, is_outdated) =
                registrar.follow(audience.clone(), interest, topic.clone(), former)?;
            if is_outdated {
                changed.push(spelling.to_json());
                // It throws away the answer to its first listen.
                if is_new && call.client.is_rust() {
                    topic.changes.fetch_add(1, SeqCst);
                    call.connection.outbox.post(&topic, None);
                }
            } else {
                topic.seen.store(changes, SeqCst);
            }
            listens.insert(spelling, Listen { topic, following, audience: audience.clone(), md5 });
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
    /// A client whose login has ended is sent away, and comes back with the one that it has by now.
    pub async fn check_grants(&self, connection: &Connection) {
        let mut listens = self.0.lock().await;
        let renewed =
            listens.drain().map(|(spelling, listen)| Ok((spelling, listen.follow_grants()?)));
        match renewed.collect::<Result<_, Error>>() {
            Ok(renewed) => *listens = renewed,
            Err(error) => connection.close(&error.to_string()),
        }
    }
}

impl Listen {
    /// Mutes the listen when its grant is revoked, and pushes once when a grant is added.
    fn follow_grants(self) -> Result<Self, Error> {
        let (topic, permit) = (&self.topic, self.topic.permit.lock().clone());
        let (registrar, key) =
            (Registrar::again(&topic.node.configs.listening, &permit)?, &topic.spelling.key);
        if registrar.permit.may_read(key) != self.following.is_muted() {
            return Ok(self);
        }
        let interest = Interest { key: key.clone(), md5: self.md5 };
        let (following, _) = registrar.follow(
            self.audience.clone(),
            interest,
            topic.clone(),
            Some(self.following),
        )?;
        if topic
            .node
            .configs
            .listening
            .permitted_listens(&registrar.permit, self.audience.address, [key])
            .is_ok()
        {
            // Whatever its last MD5 was: the client may have read the config since that listen.
            topic.changes.fetch_add(1, SeqCst);
            topic.connection.outbox.post(topic, None);
        }
        Ok(Self { following, ..self })
    }
}

impl Context {
    fn names(&self) -> [&str; 3] {
        [&self.tenant, &self.group, &self.data_id].map(Text::as_str)
    }

    fn parse(&self) -> Result<(Spelling, ClientMd5), Invalid> {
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
    fn new(spelling: Spelling, call: &Call, permit: &Permit) -> Arc<Self> {
        Arc::new(Self {
            spelling,
            connection: call.connection.clone(),
            node: call.api.node.clone(),
            permit: permit.clone().into(),
            changes: 0.into(),
            seen: 0.into(),
        })
    }

    fn is_seen(&self) -> bool {
        self.seen.load(SeqCst) == self.changes.load(SeqCst)
    }
}

impl Notifier for Listened {
    fn notify(self: Arc<Self>, _: &ConfigKey, committed_at: Instant) {
        self.changes.fetch_add(1, SeqCst);
        self.connection.outbox.post(&self, Some(committed_at));
    }
}

impl Topic for Listened {
    fn push(&self) -> Option<Push> {
        let permit = self.node.auth.renew(&self.permit.lock());
        let permit = permit.inspect_err(|error| self.connection.close(&error.to_string())).ok()?;
        let fields = (!self.is_seen() && permit.may_read(&self.spelling.key))
            .then(|| self.spelling.to_json())?;
        Some(Push::new("ConfigChangeNotifyRequest", "config", fields))
    }

    fn confirm(&self) -> Next {
        let is_trusted = self.connection.client().is_some_and(Client::acts_on_every_push);
        if is_trusted || self.is_seen() { Next::Nothing } else { Next::Reminder }
    }

    /// On a new connection it listens anew, and is told what it has missed.
    fn abandon(&self) {
        if self.connection.client().is_some_and(Client::acks_every_push) {
            self.connection.close("this client does not ack its pushes");
        }
    }
}
