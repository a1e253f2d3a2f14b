//! The stream of a connection: its setup, then pushes down and acks up.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures::{Stream, StreamExt};
use serde::Deserialize;
use serde_json::json;
use tonic::{Status, Streaming};

use super::client::Client;
use super::connection::Connection;
use super::envelope::{GrpcRequest, Malformed, Payload, Push, Text};
use super::outbox::Outgoing;
use crate::api::state::Api;
use crate::metrics::METRICS;

/// The largest setup or ack. A setup is kept for as long as its connection.
pub const MESSAGE_BYTES_MAX: usize = 16 << 10;

/// Is polled only while the client reads. Its end is the end of the connection.
pub struct Pushes {
    api: Arc<Api>,
    connection: Arc<Connection>,
    inbound: Streaming<Payload>,
}

impl Pushes {
    pub fn open(
        api: Arc<Api>,
        connection: Arc<Connection>,
        inbound: Streaming<Payload>,
    ) -> Result<Self, Status> {
        if !connection.claim_stream() {
            return Err(Status::failed_precondition(
                "this connection has a stream already; a proxy must not let clients share one",
            ));
        }
        Ok(Self { api, connection, inbound })
    }

    /// Returns the answer, if the message needs one.
    fn receive(&self, payload: Payload) -> Result<Option<Payload>, Status> {
        let request = GrpcRequest::open(payload)?;
        if self.connection.client().is_none() {
            return self.set_up(&request);
        }

        // Not by the ack's type, which Go and Python get wrong, nor by `success`, which Go does.
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Ack {
            request_id: Text,
            result_code: Option<i64>,
        }
        let ack: Ack = request.read()?;
        self.connection.note_sign_of_life();
        if let (Ok(id), None | Some(200)) = (ack.request_id.as_str().parse(), ack.result_code) {
            self.connection.outbox.confirm(id);
        }
        Ok(None)
    }

    fn set_up(&self, request: &GrpcRequest) -> Result<Option<Payload>, Status> {
        if request.metadata.kind != "ConnectionSetupRequest" {
            return Err(Status::invalid_argument("a stream begins with a ConnectionSetupRequest"));
        }
        let client = Client::from_setup(request, self.connection.peer.ip())?;
        // A client of configs that has passed the server check is let in too: Java would wait 5 s for
        // an answer, and Dubbo would not start. Its first call then sends it to another node.
        if let Some(reason) = self.api.node.reason_to_leave(true) {
            return Err(Status::unavailable(reason.to_string()));
        }
        let abilities = client.negotiates.then(|| {
            let fields = json!({ "abilityTable": { "fuzzyWatch": true, "supportPersistentInstanceByGrpc": true } });
            Push::new("SetupAckRequest", "internal", fields).seal(0)
        });
        self.api.clients.set_up(&self.connection, client);
        self.connection.note_sign_of_life();
        Ok(abilities)
    }
}

impl Stream for Pushes {
    type Item = Result<Payload, Status>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        while let Poll::Ready(received) = self.inbound.poll_next_unpin(context) {
            let Some(received) = received else { return Poll::Ready(None) };
            if let Some(answer) = received.and_then(|payload| self.receive(payload)).transpose() {
                return Poll::Ready(Some(answer));
            }
        }
        Poll::Ready(Some(match ready!(self.connection.outbox.poll_next(context)) {
            Outgoing::Push { push, request_id, changed_at } => {
                METRICS.pushes.inc();
                changed_at.inspect(|at| METRICS.notify_delay.observe(at.elapsed().as_secs_f64()));
                Ok(push.seal(request_id))
            }
            Outgoing::End(reason) => Err(Status::unavailable(reason)),
        }))
    }
}

impl Drop for Pushes {
    fn drop(&mut self) {
        self.connection.end("its stream has ended");
    }
}

impl From<Malformed> for Status {
    fn from(malformed: Malformed) -> Self {
        Self::invalid_argument(malformed.to_string())
    }
}
