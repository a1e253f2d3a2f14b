//! Which handler each type of call leads to.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use serde_json::json;
use tonic::Status;

use super::client::Client;
use super::connection::Connection;
use super::envelope::{Letter, Payload, Reply};
use super::fuzzy::{self, Watches};
use super::listen::{self, Listens};
use super::refusal::Purpose::{self, Check, Listen, Read, Write};
use super::refusal::Refusal;
use super::{Answer, configs};
use crate::api::room::{self, AnswerRoom};
use crate::api::{Api, gate};
use crate::metrics::METRICS;
use crate::service::Who::{self, Anyone, User};
use crate::service::{Caller, Consistency, Unavailable};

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
    pub caller: Caller,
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

/// Each with the types of its request and of its response, and who may call it.
const KINDS: [(Kind, &str, &str, Purpose, Who); 7] = [
    (Kind::ServerCheck, "ServerCheckRequest", "ServerCheckResponse", Check, Anyone),
    (Kind::HealthCheck, "HealthCheckRequest", "HealthCheckResponse", Check, Anyone),
    (Kind::Query, "ConfigQueryRequest", "ConfigQueryResponse", Read, User),
    (Kind::Publish, "ConfigPublishRequest", "ConfigPublishResponse", Write, User),
    (Kind::Remove, "ConfigRemoveRequest", "ConfigRemoveResponse", Write, User),
    (Kind::Listen, "ConfigBatchListenRequest", "ConfigChangeBatchListenResponse", Listen, User),
    (Kind::FuzzyWatch, "ConfigFuzzyWatchRequest", "ConfigFuzzyWatchResponse", Listen, User),
];

pub fn who_may_call() -> impl Iterator<Item = (&'static str, Who)> {
    KINDS.into_iter().map(|(_, request, _, _, who)| (request, who))
}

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

    /// Closes the connection once something that it has registered is no longer granted. The client
    /// then listens anew, and is told which key it may not have.
    pub async fn keep_within_grants(&self) -> Infallible {
        let mut changes = self.api.service.access_changes();
        loop {
            changes.next().await;
            self.listens.check_grants(self).await;
            self.watches.check_grants();
        }
    }

    pub async fn answer(&self, payload: Payload) -> Result<(Payload, Option<AnswerRoom>), Status> {
        let start = Instant::now();
        // The label of a metric comes from a closed set, so that no client can make new series.
        let (request, response, purpose, answer) = match Letter::open(payload) {
            Err(malformed) => ("UNKNOWN", "", Check, Err(malformed.into())),
            Ok(letter) => match KINDS.into_iter().find(|it| it.1 == letter.metadata.kind) {
                None => ("UNKNOWN", "", Check, Err(unknown(letter.metadata.kind))),
                Some((kind, request, response, purpose, who)) => {
                    if purpose == Write {
                        self.connection.note_write();
                    }
                    (request, response, purpose, self.handle(kind, who, letter).await)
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

    async fn handle(&self, kind: Kind, who: Who, letter: Letter) -> Answer {
        match kind {
            Kind::ServerCheck => self.check_server().await,
            Kind::HealthCheck => self.check_health(who, letter).await,
            Kind::Query => configs::query(self.call(who, letter).await?).await,
            Kind::Publish => configs::publish(self.call(who, letter).await?).await,
            Kind::Remove => configs::remove(self.call(who, letter).await?).await,
            Kind::Listen => listen::listen(self.call(who, letter).await?).await,
            Kind::FuzzyWatch => fuzzy::watch(self.call(who, letter).await?).await,
        }
    }

    async fn call(&self, who: Who, letter: Letter) -> Result<Call<'_>, Refusal> {
        let client = self.connection.registered().await.ok_or(Refusal::NotRegistered)?;
        self.connection.note_sign_of_life();
        let header = |name| Ok(letter.header(name).map(String::from));
        let credentials = || gate::credentials(letter.header("Authorization"), header);
        // The socket's word for the address, not the client's.
        let address = self.connection.peer.ip();
        let caller = self
            .api
            .service
            .admit_caller(who, address, Consistency::Linearizable, credentials)
            .await?;
        Ok(Call { session: self, client, letter, caller })
    }

    async fn check_server(&self) -> Answer {
        self.api.service.admit().await?;
        let id = &self.connection.id;
        Ok(Reply::success(json!({ "connectionId": id, "supportAbilityNegotiation": true })))
    }

    async fn check_health(&self, who: Who, letter: Letter) -> Answer {
        if let Some(reason) = self.api.service.reason_to_leave() {
            return Err(reason.into());
        }
        // Without an address to go to, the Go client moves only if this check fails.
        if self.connection.was_asked_to_move() {
            return Err(
                Unavailable::new("this client has been asked to move to another node").into()
            );
        }
        self.call(who, letter).await.map(|_| Reply::success(()))
    }
}

fn unknown(kind: String) -> Refusal {
    if NAMING_KINDS.contains(&kind.as_str()) { Refusal::Naming } else { Refusal::UnknownKind(kind) }
}
