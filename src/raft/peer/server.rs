//! The receiving side: checks who a connection is for, then hands its messages to Raft.

use std::convert::Infallible;
use std::future::ready;
use std::io;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use openraft::raft::{AppendEntriesRequest, TransferLeaderRequest};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::connection::Connection;
use super::messages::{Append, Appended, Hello, Lane, Request, Response, Route, Welcome};
use crate::model::Command;
use crate::raft::Replica;
use crate::raft::proposals::Handover;
use crate::runtime::accept;
use crate::store::Note;

/// Calls of one connection that are worked on at once. Further ones wait in the socket.
const CALLS_AT_ONCE: usize = 4096;

impl Replica {
    pub(in crate::raft) async fn serve_peers(
        self: Arc<Self>,
        listener: TcpListener,
    ) -> anyhow::Result<Infallible> {
        let mut connections = JoinSet::new();
        loop {
            let (socket, from) = accept(&listener).await;
            while connections.try_join_next().is_some() {}
            let replica = self.clone();
            connections.spawn(async move {
                // Only for debugging: strangers must not be able to fill the log, and the node
                // that made the connection reports what went wrong with it.
                if let Err(error) = replica.serve_peer(socket).await {
                    tracing::debug!(%from, %error, "a connection from a peer ended");
                }
            });
        }
    }

    async fn serve_peer(&self, socket: TcpStream) -> io::Result<()> {
        let from = socket.peer_addr()?.ip().to_canonical();
        let (mut connection, hello) = Connection::accept(&self.peers.dialer.tls, socket).await?;
        let (welcome, lane) = match hello {
            Hello::Survey => (Ok(()), None),
            Hello::Member(route, lane) => (self.admit(&route)?, Some(lane)),
            Hello::Apply(order) => {
                (self.take_application(order).await.map_err(|why| why.to_string()), None)
            }
            Hello::ResetAdmin(hash) => {
                tracing::warn!(%from, "asked to reset the admin's password, with the cluster secret");
                let reset = self.commit(Command::set_up_admin(hash, true, from)).await;
                (reset.map(drop).map_err(|why| why.to_string()), None)
            }
        };
        connection.writer.send(&welcome).await?;
        welcome.map_err(io::Error::other)?;
        match lane {
            None => self.peers.answer_survey(connection).await,
            Some(Lane::Calls) => self.answer_calls(connection).await,
            Some(Lane::Log) => self.receive_log(connection).await,
            Some(Lane::Snapshot) => self.receive_snapshot(connection).await,
            Some(Lane::Fetch) => self.lend_state(connection).await,
        }
    }

    /// A new node joins the first cluster that asks for it by its id.
    fn admit(&self, route: &Route) -> io::Result<Welcome> {
        if route.to != self.identity.node {
            return Ok(Err(format!("this is node {}, not {}", self.identity.node, route.to)));
        }
        let cluster = self.identity.bind(route.cluster)?;
        if cluster != route.cluster {
            return Ok(Err(format!("this node belongs to cluster {cluster}")));
        }
        self.peers.hear_of(route.from, &route.from_address);
        Ok(Ok(()))
    }

    async fn answer_calls(&self, mut connection: Connection) -> io::Result<()> {
        let answer = |(number, request): (u64, _)| async move {
            Ok((number, self.answer(request).await.map_err(io::Error::other)?))
        };
        let responses = connection.reader.into_stream().map_ok(answer);
        // A proposer learns of its success from the log.
        let is_urgent = |(_, it): &_| !matches!(it, Response::Propose { refused: false });
        let responses = responses.try_buffer_unordered(CALLS_AT_ONCE);
        connection.writer.send_by_urgency(responses, is_urgent).await
    }

    async fn answer(&self, request: Request) -> anyhow::Result<Response> {
        Ok(match request {
            Request::Heartbeat(append) => {
                let append = AppendEntriesRequest::try_from(append)?;
                let last = append.entries.last().map(|entry| entry.log_id).or(append.prev_log_id);
                let previous = append.prev_log_id;
                let response = self.raft.append_entries(append).await?;
                // A heartbeat follows on from the last entry that this node has confirmed.
                if response.is_conflict() {
                    let cause = "it lacks entries that it has confirmed, so it is an older copy \
                                 of itself, or its disk does not honour syncs";
                    // Noted for good, since another leader would not know better than to trust it.
                    let advice = format!("{cause}; start this node with an empty --data-dir");
                    self.store.set_note(Note::Unfit, &Some(advice))?;
                    self.store.sync()?;
                    return Err(self.store.condemn(cause).into());
                }
                let result = response.into_stream_result(previous, last);
                if result.is_ok() {
                    self.succession.note_heartbeat();
                }
                Response::Heartbeat(result.into())
            }
            Request::PreVote(ask) => {
                let mut ballot = self.raft.pre_vote(ask.into()).await?;
                ballot.vote_granted &= !self.succession.stands_by_leader();
                Response::Vote(ballot.into())
            }
            Request::Vote(ask) => Response::Vote(self.raft.vote(ask.into()).await?.into()),
            Request::TransferLeader { from, to, last } => {
                let transfer = TransferLeaderRequest::new(from.into(), to, last.map(Into::into));
                let accepted = self.raft.handle_transfer_leader(transfer).await?.is_ok();
                Response::TransferLeader { accepted }
            }
            Request::ReadIndex => Response::ReadIndex(self.read_index_as_leader().await),
            Request::Propose { leader, proposal } => {
                let handover = self.append_as(leader.into(), proposal).await;
                Response::Propose { refused: handover == Handover::NotAppended }
            }
            Request::Order(order) => Response::Order(self.obey(order).await),
            Request::Digest { index } => Response::Digest(self.own_digest(index).await),
            Request::Verdict(verdict) => self.heed(verdict).map(|()| Response::Verdict)?,
            Request::Listeners(query) => Response::Listeners(self.own_sightings(query).await),
            Request::Headcounts { revision, targets } => {
                Response::Headcounts(self.own_headcounts(revision, targets).await)
            }
            Request::Vitals => Response::Vitals(self.own_vitals()),
            Request::Load => Response::Load(self.own_load()),
            Request::Rebalance { tolerance } => {
                self.load.ask_to_rebalance(tolerance);
                Response::Rebalance
            }
        })
    }

    async fn receive_log(&self, mut connection: Connection) -> io::Result<()> {
        let appends = connection
            .reader
            .into_stream()
            .and_then(|append: Append| ready(AppendEntriesRequest::try_from(append)))
            .scan((), |(), append| ready(append.ok()));
        let results = self.raft.stream_append(appends);
        let answers = results.map_ok(Appended::from).map_err(io::Error::other);
        // An append that only tells of a commit gets the same answer as the one before it.
        let mut last = None;
        let is_news = |answer: &Appended| last.replace(*answer) != Some(*answer);
        connection.writer.send_by_urgency(answers, is_news).await
    }
}
