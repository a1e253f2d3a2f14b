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
use futures::{FutureExt, Stream, StreamExt, TryFutureExt, TryStreamExt, stream};
use openraft::RaftNetworkFactory;
use openraft::errors::{RPCError, ReplicationClosed, StreamingError, Unreachable};
use openraft::network::{
    Backoff, NetBackoff, NetSnapshot, NetStreamAppend, NetTransferLeader, NetVote, RPCOption,
};
use openraft::raft::{
    AppendEntriesRequest, AppendError, AppendResult, SnapshotResponse, TransferLeaderRequest,
    TransferLeaderResponse, VoteRequest, VoteResponse,
};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::machine::Command;
use super::messages::{Append, Appended, Candidacy, PreVote, TransferLeader};
use super::snapshots::Transfers;
use super::stamps::Stamps;
use super::types::{LogId, Snapshot, SnapshotData, Types, Vote};
use crate::cluster::{Call, Connection, Lane, Member, Peers, frame};
use crate::model::NodeId;

/// Between tries to replicate to a node that is down. Constant, so that a restart is noticed soon.
const BACKOFF: Duration = Duration::from_millis(100);

/// An append is waited for this long, and then for as long as the peer answers probes.
const ANSWER_TIME_MIN: Duration = Duration::from_secs(3);

type RpcResult<C, T> = Result<T, RPCError<Types<C>>>;
type AppendResults<'a, C> = BoxStream<'a, RpcResult<C, AppendResult<Types<C>>>>;

#[derive(Clone)]
pub struct Network {
    pub peers: Arc<Peers>,
    pub transfers: Arc<Transfers>,
    pub stamps: Arc<Stamps>,
}

pub struct Client {
    network: Network,
    to: NodeId,
    /// Heartbeats are calls, so that they never wait behind entries.
    is_for_heartbeats: bool,
    /// The log connection, between one run of appends and the next.
    idle: Option<Connection>,
    /// The last entry that the peer has confirmed. A client serves one leader in one term.
    confirmed: Option<LogId>,
}

impl<C: Command> RaftNetworkFactory<Types<C>> for Network {
    type Network = Client;

    async fn new_client(&mut self, to: NodeId, _: &Member) -> Client {
        Client { network: self.clone(), to, is_for_heartbeats: false, idle: None, confirmed: None }
    }

    async fn new_heartbeat_client(&mut self, to: NodeId, member: &Member) -> Client {
        Client {
            is_for_heartbeats: true,
            ..RaftNetworkFactory::<Types<C>>::new_client(self, to, member).await
        }
    }
}

impl Client {
    /// openraft waits for as long as a call takes, and sends no other heartbeat meanwhile.
    async fn call<C: Command, Q: Call>(
        &self,
        call: Q,
        time_max: Duration,
    ) -> RpcResult<C, Q::Answer> {
        let answer = timeout(time_max, self.network.peers.call(self.to, &call)).await;
        answer.map_err(unreachable)?.map_err(unreachable)
    }

    /// Sends appends without waiting for answers, and yields the answers as they come.
    async fn pipeline<C: Command>(
        &mut self,
        mut appends: impl Stream<Item = Append<C>> + Send + Unpin + 'static,
    ) -> io::Result<AppendResults<'_, C>> {
        // openraft pauses between failed tries inside this stream, so it comes before the dial.
        let Some(first) = appends.next().await else { return Ok(stream::empty().boxed()) };
        let Connection { reader, mut writer } = match self.idle.take() {
            Some(connection) => connection,
            None => self.network.peers.dialer.dial(self.to, Lane::Log).await?,
        };

        let (owe_answer, owed) = mpsc::unbounded_channel();
        let (return_writer, returned_writer) = tokio::sync::oneshot::channel();
        let sending = async move {
            let counted = stream::iter([first]).chain(appends).map(move |append| {
                owe_answer.send(()).ok();
                Ok(frame(&append))
            });
            writer.send_all(counted).await?;
            return_writer.send(writer).ok();
            Ok(None)
        };

        let (peers, to) = (&*self.network.peers, self.to);
        let start = (reader, owed, returned_writer, &mut self.idle);
        let answers = stream::try_unfold(
            start,
            move |(mut reader, mut owed, writer, idle)| async move {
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
                // openraft waits for this stream to end, and a frozen peer keeps its socket open.
                let gone = async {
                    sleep(ANSWER_TIME_MIN).await;
                    peers.wait_until_reachable(to, false).await;
                };
                let answer: Appended = tokio::select! {
                    biased;
                    answer = reader.receive() => answer?,
                    () = gone => Err(io::ErrorKind::TimedOut)?,
                };
                io::Result::Ok(Some((Some(answer.into()), (reader, owed, writer, idle))))
            },
        );
        let both = stream::select(answers, sending.into_stream());
        let confirmed = &mut self.confirmed;
        let check = move |answer: Option<_>| {
            ready(answer.map(|it| check_no_revert(it, confirmed)).transpose())
        };
        Ok(both.try_filter_map(check).map_err(unreachable).boxed())
    }
}

/// openraft cannot cope with a peer that loses entries it has confirmed, so that peer is reported
/// as unreachable. The next heartbeat makes the peer stop itself.
fn check_no_revert<C: Command>(
    answer: AppendResult<Types<C>>,
    confirmed: &mut Option<LogId>,
) -> io::Result<AppendResult<Types<C>>> {
    match answer {
        Ok(matched) => *confirmed = matched.max(*confirmed),
        Err(AppendError::Conflict { log_id: lacking, .. }) if Some(lacking) <= *confirmed => {
            return Err(io::Error::other("the peer has lost entries that it had confirmed"));
        }
        Err(_) => {}
    }
    Ok(answer)
}

impl<C: Command> NetStreamAppend<Types<C>> for Client {
    fn stream_append<'s, S>(
        &'s mut self,
        requests: S,
        option: RPCOption,
    ) -> BoxFuture<'s, RpcResult<C, AppendResults<'s, C>>>
    where
        S: Stream<Item = AppendEntriesRequest<Types<C>>> + Send + Unpin + 'static,
    {
        let stamps = self.network.stamps.clone();
        let appends = requests.map(move |request| Append::new(&request, &stamps));
        if self.is_for_heartbeats {
            let (client, time_max) = (&*self, option.hard_ttl());
            ready(Ok(appends
                .then(move |append| client.call(append, time_max).map_ok(Into::into))
                .boxed()))
            .boxed()
        } else {
            self.pipeline(appends).map(|result| result.map_err(unreachable)).boxed()
        }
    }
}

impl<C: Command> NetVote<Types<C>> for Client {
    async fn vote(
        &mut self,
        ask: VoteRequest<Types<C>>,
        option: RPCOption,
    ) -> RpcResult<C, VoteResponse<Types<C>>> {
        self.call(Candidacy::from(ask), option.hard_ttl()).await.map(Into::into)
    }

    async fn pre_vote(
        &mut self,
        ask: VoteRequest<Types<C>>,
        option: RPCOption,
    ) -> RpcResult<C, VoteResponse<Types<C>>> {
        self.call(PreVote(ask.into()), option.hard_ttl()).await.map(Into::into)
    }
}

impl<C: Command> NetTransferLeader<Types<C>> for Client {
    async fn transfer_leader(
        &mut self,
        transfer: TransferLeaderRequest<Types<C>>,
        option: RPCOption,
    ) -> RpcResult<C, TransferLeaderResponse<Types<C>>> {
        let request = TransferLeader {
            from: (*transfer.from_leader()).into(),
            to: *transfer.to_node_id(),
            last: transfer.last_log_id().map(|&id| id.into()),
        };
        self.call(request, option.hard_ttl())
            .await?
            .then_some(Ok(()))
            .ok_or_else(|| unreachable(io::Error::other("the peer has declined")))
    }
}

impl<C: Command> NetSnapshot<Types<C>> for Client {
    type SnapshotData = SnapshotData;

    async fn full_snapshot(
        &mut self,
        vote: Vote,
        snapshot: Snapshot,
        cancelled: impl Future<Output = ReplicationClosed> + Send + 'static,
        _: RPCOption,
    ) -> Result<SnapshotResponse<Types<C>>, StreamingError<Types<C>>> {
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
            sent = self.network.transfers.send(&self.network.peers, self.to, vote, export) => match sent {
                Ok(vote) => Ok(SnapshotResponse::new(vote)),
                Err(error) => Err(Unreachable::new(&error).into()),
            },
        }
    }
}

impl<C: Command> NetBackoff<Types<C>> for Client {
    fn backoff(&self) -> Option<Backoff> {
        Some(Backoff::new(std::iter::repeat(BACKOFF)))
    }
}

/// Every failure is reported as this kind, which is the one that openraft backs off from.
fn unreachable<C: Command>(error: impl std::error::Error + 'static) -> RPCError<Types<C>> {
    Unreachable::new(&error).into()
}
