//! Calls between nodes: many at once over one connection, which is opened when it is first needed.

use std::collections::HashMap;
use std::future::ready;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::{mpsc, oneshot};

use super::connection::Connection;
use super::dialer::Dialer;
use super::handshake::Lane;
use crate::model::NodeId;
use crate::store::codec;

/// A request to a node. Like all messages, it and its answer never change once they are released.
pub trait Call: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Identifies the call on the wire. Unique among calls.
    const KIND: u32;
    /// Calls 1 and 2 share a kind of answer, so from call 2 on the answer's kind is one lower.
    const ANSWER_KIND: u32 = if Self::KIND < 2 { Self::KIND } else { Self::KIND - 1 };
    /// Whether it or its answer may be large enough to delay a heartbeat.
    const IS_BULKY: bool = false;
    type Answer: Serialize + DeserializeOwned + Send;

    /// An answer that is not urgent may wait a moment to share a write with others.
    fn is_urgent(_: &Self::Answer) -> bool {
        true
    }
}

/// Implements [`Call`]: the kind, the call, its answer, and then `bulky` if it is.
macro_rules! peer_call {
    ($kind:literal, $call:ty => $answer:ty $(, $bulky:ident)?) => {
        impl $crate::cluster::Call for $call {
            const KIND: u32 = $kind;
            const IS_BULKY: bool = !stringify!($($bulky)?).is_empty();
            type Answer = $answer;
        }
    };
}

pub(crate) use peer_call;

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("cannot connect: {0}")]
    NotSent(String),
    #[error("the connection broke before the answer came")]
    Unanswered,
}

type Waiter = oneshot::Sender<Result<Bytes, CallError>>;
/// Each call with its number, and as a frame.
type Queue = mpsc::UnboundedReceiver<((u64, Bytes), Waiter)>;

/// Owns a task, which ends when this is dropped. Callers bound what they have waiting in it.
pub struct Calls(mpsc::UnboundedSender<((u64, Bytes), Waiter)>);

impl Calls {
    pub fn start(dialer: Arc<Dialer>, to: NodeId) -> Self {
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
    pub async fn call(&self, request: (u64, Bytes)) -> Result<Bytes, CallError> {
        let (caller, answer) = oneshot::channel();
        self.0.send((request, caller)).ok();
        answer.await.unwrap_or(Err(CallError::Unanswered))
    }
}

/// Carries calls until the connection breaks. Those still in the queue wait for the next one.
async fn carry(mut connection: Connection, first: ((u64, Bytes), Waiter), queue: &mut Queue) {
    let callers = Mutex::new(HashMap::new());
    let requests = stream::iter([first])
        .chain(stream::poll_fn(|context| queue.poll_recv(context)))
        .filter(|(_, caller)| ready(!caller.is_closed()))
        .map(|((number, request), caller)| {
            callers.lock().insert(number, caller);
            Ok(request)
        });
    let responses = connection.reader.into_frames().try_for_each(|response| {
        ready(codec::peek(&response).map(|number: u64| {
            if let Some(caller) = callers.lock().remove(&number) {
                caller.send(Ok(response)).ok();
            }
        }))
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

/// Fails unless the call and its answer have the bytes that `hex` spells, after their number.
#[cfg(test)]
#[track_caller]
pub fn assert_golden_call<C: Call>(call: C, answer: C::Answer, hex: [&str; 2]) {
    codec::assert_golden(&(C::KIND, call), &format!("01 {}", hex[0]));
    codec::assert_golden(&(C::ANSWER_KIND, answer), &format!("01 {}", hex[1]));
}
