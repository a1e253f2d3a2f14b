//! Commits the registrations that have no connection. Those that arrive during one commit share the
//! next entry of the log.

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::Context as _;
use tokio::sync::{mpsc, oneshot};

use super::commands::{SlotChange, UpdateSlots};
use crate::context::Context;
use crate::model::{Unavailable, WriteError, limits};
use crate::raft::{Presence, Tasks};

struct Pending {
    change: SlotChange,
    client: Presence,
    done: oneshot::Sender<Result<(), WriteError>>,
}

/// Unbounded, because each in it is a request that is being served anyway.
pub struct Registrations(mpsc::UnboundedSender<Pending>);

impl Registrations {
    pub fn start(context: Arc<Context>, tasks: &mut Tasks) -> Self {
        let (sender, queue) = mpsc::unbounded_channel();
        tasks.spawn(commit_in_batches(context, queue));
        Self(sender)
    }

    /// Once this has returned or `client` has gone, the change cannot overtake another.
    pub async fn commit(&self, client: Presence, change: SlotChange) -> Result<(), WriteError> {
        let (request, (done, result)) = (Arc::new(()), oneshot::channel());
        let alive = Arc::downgrade(&request);
        let client = Presence::new(move || alive.strong_count() > 0 && client.is_waiting());
        self.0.send(Pending { change, client, done }).ok();
        result.await.unwrap_or_else(|_| Err(WriteError::Unknown(Unavailable::stopping())))
    }
}

async fn commit_in_batches(
    context: Arc<Context>,
    mut queue: mpsc::UnboundedReceiver<Pending>,
) -> anyhow::Result<Infallible> {
    loop {
        let mut batch = vec![queue.recv().await.context("discovery has ended")?];
        let mut bytes = batch[0].change.weight();
        while bytes < limits::BATCH_BYTES / 2
            && let Ok(next) = queue.try_recv()
        {
            bytes += next.change.weight();
            batch.push(next);
        }
        while !batch.is_empty() {
            batch = commit(&context, batch).await;
        }
    }
}

/// An entry is proposed only while all its clients wait. Returns those that are to go again, since
/// another has left.
async fn commit(context: &Context, batch: Vec<Pending>) -> Vec<Pending> {
    let clients = Vec::from_iter(batch.iter().map(|it| it.client.clone()));
    let all = Presence::new(move || clients.iter().all(Presence::is_waiting));
    let command = UpdateSlots::now(batch.iter().map(|it| it.change.clone()).collect());
    let result = context.raft.commit(&all, Box::new(command)).await.map(drop);
    let may_repeat = matches!(result, Err(WriteError::NotApplied(_))) && !all.is_waiting();
    let (again, settled): (Vec<_>, _) =
        batch.into_iter().partition(|it| may_repeat && it.client.is_waiting());
    settled.into_iter().for_each(|it| _ = it.done.send(result.clone()));
    again
}
