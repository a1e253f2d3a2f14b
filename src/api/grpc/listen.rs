//! Listening to keys. A listen is answered at once with what is out of date, and stays registered.
//! A later change is pushed without its content, which the client then asks for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Answer;
use super::calls::Call;
use super::configs::key;
use super::connection::Connection;
use super::envelope::{Keys, Push, Reply, Text};
use super::outbox::Topic;
use crate::model::{ClientMd5, ConfigKey, Interest, Invalid, limits};
use crate::runtime::sized;
use crate::service::{Bell, Error, Following};

/// What registering one key is like, in bytes to be copied.
const KEY_WEIGHT: usize = 256;

#[derive(Default)]
pub struct Listens(Mutex<HashMap<Spelling, (Arc<Listened>, Following)>>);

/// A key as the client wrote it. It finds its listener by the spelling of the namespace.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Spelling {
    key: ConfigKey,
    names_namespace: bool,
}

struct Listened {
    spelling: Spelling,
    connection: Arc<Connection>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    listen: Option<bool>,
    config_listen_contexts: Option<Keys<Context>>,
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
    let asked = contexts.into_iter().map(Context::parse).collect::<Result<Vec<_>, _>>()?;
    let changed = if request.listen == Some(false) {
        let mut listens = call.session.listens.0.lock();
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
    let registrar = session.api.service.registrar().await?;
    let mut listens = session.listens.0.lock();
    let new = asked.iter().filter(|(spelling, _)| !listens.contains_key(spelling)).count();
    if listens.len() + new > limits::POLL_KEYS_MAX {
        let problem = format!("a connection listens to at most {} keys", limits::POLL_KEYS_MAX);
        return Err(Error::TooLarge(Invalid::new("configListenContexts", problem)));
    }

    let mut changed = Vec::new();
    sized(asked.len() * KEY_WEIGHT, || {
        for (spelling, md5) in asked {
            let (topic, former) = listens.remove(&spelling).unzip();
            let is_new = topic.is_none();
            let topic = topic.unwrap_or_else(|| {
                Listened { spelling: spelling.clone(), connection: session.connection.clone() }
                    .into()
            });
            let interest = Interest { key: spelling.key.clone(), md5 };
            let (following, is_outdated) =
                registrar.follow(audience.clone(), interest, topic.clone(), former)?;
            if is_outdated {
                changed.push(spelling.to_json());
                // It throws away the answer to its first listen.
                if is_new && call.client.is_rust() {
                    session.connection.outbox.post(&topic, None);
                }
            }
            listens.insert(spelling, (topic, following));
        }
        Ok(changed)
    })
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

impl Bell for Listened {
    fn ring(self: Arc<Self>, _: &ConfigKey, committed_at: Instant) {
        self.connection.outbox.post(&self, Some(committed_at));
    }
}

impl Topic for Listened {
    fn push(&self) -> Option<Push> {
        let fields = self.spelling.to_json();
        Some(Push { kind: "ConfigChangeNotifyRequest", module: "config", fields })
    }
}
