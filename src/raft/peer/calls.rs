//! Many requests at once over one connection, which is opened when it is first needed.

use std::collections::HashMap;
use std::future::ready;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::Dialer;
use super::connection::Connection;
use super::messages::{Lane, Request, Response};
use crate::model::NodeId;

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("cannot connect: {0}")]
    NotSent(String),
    #[error("the connection broke before the answer came")]
    Unanswered,
}

type Caller = oneshot::Sender<Result<Response, CallError>>;
type Queue = mpsc::UnboundedReceiver<(Request, Caller)>;

/// Owns a task, which ends when this is dropped. Callers bound what they have waiting in it.
pub struct Calls(mpsc::UnboundedSender<(Request, Caller)>);

impl Calls {
    pub(super) fn start(dialer: Arc<Dialer>, to: NodeId) -> Self {
        let (sender, mut queue): (_, Queue) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Some(first) = queue.recv().await {
                match dialer.dial(to, Lane::Calls).await {
                    Ok(connection) => carry(connection, first, &mut queue).await,
                    Err(error) => {
                        let waiting = std::iter::from_fn(|| queue.try_recv().ok());
                        for (_, caller) in [first].into_iter().chain(waiting) {
                            caller.send(Err(CallError::NotSent(error.to_string()))).ok();
                        }
                    }
                }
            }
        });
        Self(sender)
    }

    /// Sends `request` at most once. May be cancelled without disturbing other calls.
    pub async fn call(&self, request: Request) -> Result<Response, CallError> {
        let (caller, answer) = oneshot::channel();
        self.0.send((request, caller)).ok();
        answer.await.unwrap_or(Err(CallError::Unanswered))
    }
}

/// Carries calls until the connection breaks. Those still in the queue wait for the next one.
async fn carry(mut connection: Connection, first: (Request, Caller), queue: &mut Queue) {
    let callers = Mutex::new(HashMap::new());
    let requests = stream::iter([first])
        .chain(stream::poll_fn(|context| queue.poll_recv(context)))
        .filter(|(_, caller)| ready(!caller.is_closed()))
        .zip(stream::iter(0_u64..))
        .map(|((request, caller), number)| {
            callers.lock().insert(number, caller);
            Ok((number, request))
        });
    let responses = connection.reader.into_stream().try_for_each(|(number, response)| {
        if let Some(caller) = callers.lock().remove(&number) {
            caller.send(Ok(response)).ok();
        }
        ready(Ok(()))
    });
    let ended = tokio::select! {
        // First, so that no request is sent into a connection that is known to be closed.
        biased;
        ended = responses => ended,
        ended = connection.writer.send_all(requests) => ended,
    };
    if let Err(error) = ended {
        tracing::debug!(%error, "a connection to a peer ended");
    }
}
