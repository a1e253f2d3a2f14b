//! The sending side of Raft's messages, in the shape that openraft asks for.
//!
//! The time limit that openraft suggests for entries is ignored: it is one heartbeat interval
//! whatever their size. A stalled connection is closed by the kernel instead.

use std::future::ready;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, Stream, StreamExt, TryStreamExt, stream};
use openraft::RaftNetworkFactory;
use openraft::errors::{RPCError, ReplicationClosed, StreamingError, Unreachable};
use openraft::network::{
    Backoff, NetBackoff, NetSnapshot, NetStreamAppend, NetTransferLeader, NetVote, RPCOption,
};
use openraft::raft::{
    AppendEntriesRequest, SnapshotResponse, StreamAppendError, StreamAppendResult,
    TransferLeaderRequest, TransferLeaderResponse, VoteRequest, VoteResponse,
};
use tokio::sync::mpsc;

use super::Peers;
use super::connection::Connection;
use super::messages::{Append, Appended, Lane, Request, Response};
use crate::model::NodeId;
use crate::raft::state_machine::SnapshotData;
use crate::raft::types::{LogId, Member, Snapshot, Types, Vote};

/// Between tries to replicate to a node that is down. Constant, so that its return is not missed.
const BACKOFF: Duration = Duration::from_millis(100);

type RpcResult<T> = Result<T, RPCError<Types>>;
type AppendResults<'a> = BoxStream<'a, RpcResult<StreamAppendResult<Types>>>;

pub struct Client {
    peers: Arc<Peers>,
    to: NodeId,
    /// Heartbeats are calls, so that they never wait behind entries.
    is_for_heartbeats: bool,
    /// The log connection, between one run of appends and the next.
    idle: Option<Connection>,
    /// The last entry that the peer has confirmed. A client serves one leader in one term.
    confirmed: Option<LogId>,
}

impl RaftNetworkFactory<Types> for Arc<Peers> {
    type Network = Client;

    async fn new_client(&mut self, to: NodeId, _: &Member) -> Client {
        Client { peers: self.clone(), to, is_for_heartbeats: false, idle: None, confirmed: None }
    }

    async fn new_heartbeat_client(&mut self, to: NodeId, member: &Member) -> Client {
        Client { is_for_heartbeats: true, ..self.new_client(to, member).await }
    }
}

impl Client {
    async fn call(&self, request: Request) -> RpcResult<Response> {
        self.peers.lines(self.to).control.call(request).await.map_err(unreachable)
    }

    async fn ask_for_vote(&self, request: Request) -> RpcResult<VoteResponse<Types>> {
        match self.call(request).await? {
            Response::Vote(ballot) => Ok(ballot.into()),
            _ => Err(unexpected()),
        }
    }

    async fn heartbeat(&self, append: Append) -> RpcResult<StreamAppendResult<Types>> {
        match self.call(Request::Heartbeat(append)).await? {
            Response::Heartbeat(appended) => Ok(appended.into()),
            _ => Err(unexpected()),
        }
    }

    /// Sends appends without waiting for answers, and yields the answers as they come.
    async fn pipeline(
        &mut self,
        mut appends: impl Stream<Item = Append> + Send + Unpin + 'static,
    ) -> io::Result<AppendResults<'_>> {
        // openraft pauses between failed tries inside this stream, so it comes before the dial.
        let Some(first) = appends.next().await else { return Ok(stream::empty().boxed()) };
        let Connection { reader, mut writer } = match self.idle.take() {
            Some(connection) => connection,
            None => self.peers.dialer.dial(self.to, Lane::Log).await?,
        };

        let (owe_answer, owed) = mpsc::unbounded_channel();
        let (return_writer, returned_writer) = tokio::sync::oneshot::channel();
        let sending = async move {
            let counted = stream::iter([first]).chain(appends).map(move |append| {
                owe_answer.send(()).ok();
                Ok(append)
            });
            writer.send_all(counted).await?;
            return_writer.send(writer).ok();
            Ok(None)
        };

        let start = (reader, owed, returned_writer, &mut self.idle);
        let answers = stream::try_unfold(start, |(mut reader, mut owed, writer, idle)| async {
            let is_owed = tokio::select! {
                biased;
                owed = owed.recv() => owed.is_some(),
                // Notices a closed connection now, rather than by delaying the next entry.
                unasked = reader.receive::<()>() => unasked.and(Err(io::ErrorKind::InvalidData.into()))?,
            };
            if !is_owed {
                *idle = writer.await.ok().map(|writer| Connection { reader, writer });
                return Ok(None);
            }
            let answer: Appended = reader.receive().await?;
            io::Result::Ok(Some((Some(answer.into()), (reader, owed, writer, idle))))
        });
        let both = stream::select(answers, sending.into_stream());
        let confirmed = &mut self.confirmed;
        let check = move |answer: Option<_>| ready(answer.map(|it| vet(it, confirmed)).transpose());
        Ok(both.try_filter_map(check).map_err(unreachable).boxed())
    }
}

/// openraft cannot cope with a peer that takes back what it has confirmed, so to openraft that
/// peer is down. The next heartbeat makes it stop.
fn vet(
    answer: StreamAppendResult<Types>,
    confirmed: &mut Option<LogId>,
) -> io::Result<StreamAppendResult<Types>> {
    match answer {
        Ok(matched) => *confirmed = matched.max(*confirmed),
        Err(StreamAppendError::Conflict(lacking)) if Some(lacking) <= *confirmed => {
            return Err(io::Error::other("the peer has lost entries that it had confirmed"));
        }
        Err(_) => {}
    }
    Ok(answer)
}

impl NetStreamAppend<Types> for Client {
    fn stream_append<'s, S>(
        &'s mut self,
        requests: S,
        _: RPCOption,
    ) -> BoxFuture<'s, RpcResult<AppendResults<'s>>>
    where
        S: Stream<Item = AppendEntriesRequest<Types>> + Send + Unpin + 'static,
    {
        let appends = requests.map(Append::from);
        if self.is_for_heartbeats {
            let client = &*self;
            ready(Ok(appends.then(|append| client.heartbeat(append)).boxed())).boxed()
        } else {
            self.pipeline(appends).map(|result| result.map_err(unreachable)).boxed()
        }
    }
}

impl NetVote<Types> for Client {
    async fn vote(
        &mut self,
        ask: VoteRequest<Types>,
        _: RPCOption,
    ) -> RpcResult<VoteResponse<Types>> {
        self.ask_for_vote(Request::Vote(ask.into())).await
    }

    async fn pre_vote(
        &mut self,
        ask: VoteRequest<Types>,
        _: RPCOption,
    ) -> RpcResult<VoteResponse<Types>> {
        self.ask_for_vote(Request::PreVote(ask.into())).await
    }
}

impl NetTransferLeader<Types> for Client {
    async fn transfer_leader(
        &mut self,
        transfer: TransferLeaderRequest<Types>,
        _: RPCOption,
    ) -> RpcResult<TransferLeaderResponse<Types>> {
        let request = Request::TransferLeader {
            from: (*transfer.from_leader()).into(),
            to: *transfer.to_node_id(),
            last: transfer.last_log_id().map(|&id| id.into()),
        };
        match self.call(request).await? {
            Response::TransferLeader { accepted: true } => Ok(Ok(())),
            _ => Err(unexpected()),
        }
    }
}

impl NetSnapshot<Types> for Client {
    type SnapshotData = SnapshotData;

    async fn full_snapshot(
        &mut self,
        vote: Vote,
        snapshot: Snapshot,
        cancelled: impl Future<Output = ReplicationClosed> + Send + 'static,
        _: RPCOption,
    ) -> Result<SnapshotResponse<Types>, StreamingError<Types>> {
        let SnapshotData::Local(export) = snapshot.snapshot else {
            unreachable!("the state machine offers only its own state")
        };
        // The state may have been frozen just after this node was deposed, with its successor's
        // entries in it. The receiver would take that for corruption.
        if snapshot.meta.last_log_id.is_some_and(|last| last.leader_id > vote.leader_id) {
            return Err(ReplicationClosed::new("no longer the leader").into());
        }
        tokio::select! {
            closed = cancelled => Err(closed.into()),
            sent = self.peers.send_snapshot(self.to, vote, export) => match sent {
                Ok(vote) => Ok(SnapshotResponse::new(vote)),
                Err(error) => Err(Unreachable::new(&error).into()),
            },
        }
    }
}

impl NetBackoff<Types> for Client {
    fn backoff(&self) -> Option<Backoff> {
        Some(Backoff::new(std::iter::repeat(BACKOFF)))
    }
}

/// Every failure is reported as this kind, which is the one that openraft backs off from.
fn unreachable(error: impl std::error::Error + 'static) -> RPCError<Types> {
    Unreachable::new(&error).into()
}

fn unexpected() -> RPCError<Types> {
    unreachable(io::Error::other("the peer did not do what was asked"))
}
