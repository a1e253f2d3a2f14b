//! Which handler each type of call leads to.

use std::sync::Arc;
use std::time::Instant;

use serde_json::json;
use tonic::Status;

use super::client::Client;
use super::connection::Connection;
use super::envelope::{Letter, Payload, Reply};
use super::fuzzy::{self, Watches};
use super::listen::{self, Listens};
use super::refusal::{Purpose, Refusal};
use super::{Answer, configs};
use crate::api::Api;
use crate::api::room::{self, AnswerRoom};
use crate::metrics::METRICS;
use crate::service::Unavailable;

/// A connection, and what its calls have registered. That goes when the socket does.
pub struct Session {
    pub api: Arc<Api>,
    pub connection: Arc<Connection>,
    pub listens: Listens,
    pub watches: Watches,
}

pub struct Call<'a> {
    pub session: &'a Session,
    pub client: &'a Client,
    pub letter: Letter,
}

#[derive(Clone, Copy)]
enum Kind {
    ServerCheck,
    HealthCheck,
    Query,
    Publish,
    Remove,
    Listen,
    FuzzyWatch,
}

/// Each with the types of its request and of its response.
const KINDS: [(Kind, &str, &str, Purpose); 7] = [
    (Kind::ServerCheck, "ServerCheckRequest", "ServerCheckResponse", Purpose::Check),
    (Kind::HealthCheck, "HealthCheckRequest", "HealthCheckResponse", Purpose::Check),
    (Kind::Query, "ConfigQueryRequest", "ConfigQueryResponse", Purpose::Read),
    (Kind::Publish, "ConfigPublishRequest", "ConfigPublishResponse", Purpose::Write),
    (Kind::Remove, "ConfigRemoveRequest", "ConfigRemoveResponse", Purpose::Write),
    (Kind::Listen, "ConfigBatchListenRequest", "ConfigChangeBatchListenResponse", Purpose::Listen),
    (Kind::FuzzyWatch, "ConfigFuzzyWatchRequest", "ConfigFuzzyWatchResponse", Purpose::Listen),
];

const NAMING_KINDS: [&str; 7] = [
    "InstanceRequest",
    "BatchInstanceRequest",
    "PersistentInstanceRequest",
    "ServiceQueryRequest",
    "SubscribeServiceRequest",
    "ServiceListRequest",
    "NamingFuzzyWatchRequest",
];

impl Session {
    pub fn new(api: Arc<Api>, connection: Arc<Connection>) -> Self {
        Self { api, connection, listens: Listens::default(), watches: Watches::default() }
    }

    pub async fn answer(&self, payload: Payload) -> Result<(Payload, Option<AnswerRoom>), Status> {
        let start = Instant::now();
        // The label of a metric comes from a closed set, so that no client can make new series.
        let (request, response, purpose, answer) = match Letter::open(payload) {
            Err(malformed) => ("UNKNOWN", "", Purpose::Check, Err(malformed.into())),
            Ok(letter) => match KINDS.into_iter().find(|it| it.1 == letter.metadata.kind) {
                None => ("UNKNOWN", "", Purpose::Check, Err(unknown(letter.metadata.kind))),
                Some((kind, request, response, purpose)) => {
                    if purpose == Purpose::Write {
                        self.connection.note_write();
                    }
                    (request, response, purpose, self.handle(kind, letter).await)
                }
            },
        };
        let counted = answer.and_then(|reply| {
            Ok((room::for_answer(&self.api, reply.size(), Some(&self.connection.answers))?, reply))
        });
        let (room, (reply, response)) = match counted {
            Ok((room, reply)) => (room, (reply, response)),
            // After any answer in a payload, the Go client would connect anyway.
            Err(refusal) if request == "ServerCheckRequest" => {
                return Err(Status::unavailable(refusal.to_string()));
            }
            Err(refusal) => (None, refusal.reply(&self.api.service, purpose, response)),
        };
        let series = METRICS.calls.with_label_values(&[request, &reply.error_code.to_string()]);
        series.observe(start.elapsed().as_secs_f64());
        Ok((reply.seal(response), room))
    }

    async fn handle(&self, kind: Kind, letter: Letter) -> Answer {
        match kind {
            Kind::ServerCheck => self.check_server().await,
            Kind::HealthCheck => self.check_health(letter).await,
            Kind::Query => configs::query(self.call(letter).await?).await,
            Kind::Publish => configs::publish(self.call(letter).await?).await,
            Kind::Remove => configs::remove(self.call(letter).await?).await,
            Kind::Listen => listen::listen(self.call(letter).await?).await,
            Kind::FuzzyWatch => fuzzy::watch(self.call(letter).await?).await,
        }
    }

    async fn call(&self, letter: Letter) -> Result<Call<'_>, Refusal> {
        let client = self.connection.registered().await.ok_or(Refusal::NotRegistered)?;
        self.connection.note_sign_of_life();
        Ok(Call { session: self, client, letter })
    }

    async fn check_server(&self) -> Answer {
        self.api.service.admit().await?;
        let id = &self.connection.id;
        Ok(Reply::success(json!({ "connectionId": id, "supportAbilityNegotiation": true })))
    }

    async fn check_health(&self, letter: Letter) -> Answer {
        if let Some(reason) = self.api.service.reason_to_leave() {
            return Err(reason.into());
        }
        // Without an address to go to, the Go client moves only if this check fails.
        if self.connection.was_asked_to_move() {
            return Err(
                Unavailable::new("this client has been asked to move to another node").into()
            );
        }
        self.call(letter).await.map(|_| Reply::success(()))
    }
}

fn unknown(kind: String) -> Refusal {
    if NAMING_KINDS.contains(&kind.as_str()) { Refusal::Naming } else { Refusal::UnknownKind(kind) }
}
