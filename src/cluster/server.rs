//! The peer port: checks whom a connection is for, and hands it to whoever serves its lane.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use futures::TryStreamExt;
use tokio::task::JoinSet;

use super::connection::Connection;
use super::handshake::{Hello, Lane, MemberRequest, Route, Welcome};
use super::peers::Peers;
use super::probe::Prober;
use crate::model::PasswordHash;
use crate::runtime::{TcpListener, TcpStream, accept};

/// Calls of one connection that are worked on at once. Further ones wait in the socket.
const CALLS_AT_ONCE: usize = 4096;

/// What the layers above do with connections that are neither probes nor calls.
pub trait Host: Send + Sync + 'static {
    fn carry(
        &self,
        lane: Lane,
        connection: Connection,
    ) -> impl Future<Output = io::Result<()>> + Send;
    fn admit(&self, request: MemberRequest) -> impl Future<Output = anyhow::Result<()>> + Send;
    fn check_serving(&self) -> impl Future<Output = anyhow::Result<()>> + Send;
    fn reset_admin(
        &self,
        hash: PasswordHash,
        from: IpAddr,
    ) -> impl Future<Output = anyhow::Result<()>> + Send;
}

pub struct PeerServer<H> {
    pub peers: Arc<Peers>,
    pub prober: Arc<Prober>,
    pub host: H,
}

impl<H: Host> PeerServer<H> {
    pub async fn serve_peers(self: Arc<Self>, listener: TcpListener) -> anyhow::Result<Infallible> {
        let mut connections = JoinSet::new();
        loop {
            let (socket, from) = accept(&listener).await;
            while connections.try_join_next().is_some() {}
            let server = self.clone();
            connections.spawn(async move {
                // At debug level: strangers must not be able to fill the log, and the node that
                // made the connection reports what went wrong with it.
                if let Err(error) = server.serve_peer(socket).await {
                    tracing::debug!(%from, %error, "a connection from a peer ended");
                }
            });
        }
    }

    async fn serve_peer(&self, socket: TcpStream) -> io::Result<()> {
        let from = socket.peer_addr()?.ip().to_canonical();
        let (mut connection, hello) = Connection::accept(&self.peers.dialer.tls, socket).await?;
        let (welcome, lane) = match hello {
            Hello::Probe => (Ok(()), None),
            Hello::Member(route, lane) => (self.admit(&route)?, Some(lane)),
            Hello::Apply(request) => {
                (self.host.admit(request).await.map_err(|why| why.to_string()), None)
            }
            Hello::IsServing => {
                (self.host.check_serving().await.map_err(|why| why.to_string()), None)
            }
            Hello::ResetAdmin(hash) => {
                tracing::warn!(%from, "asked to reset the admin's password, with the cluster secret");
                (self.host.reset_admin(hash, from).await.map_err(|why| why.to_string()), None)
            }
        };
        connection.writer.send(&welcome).await?;
        welcome.map_err(io::Error::other)?;
        match lane {
            None => self.prober.answer_probe(connection).await,
            Some(Lane::Calls) => self.answer_calls(connection).await,
            Some(lane) => self.host.carry(lane, connection).await,
        }
    }

    /// A new node joins the first cluster that asks for it by its id.
    fn admit(&self, route: &Route) -> io::Result<Welcome> {
        if route.to != self.peers.dialer.identity.node {
            return Ok(Err(format!(
                "this is node {}, not {}",
                self.peers.dialer.identity.node, route.to
            )));
        }
        let cluster = self.peers.dialer.identity.bind(route.cluster)?;
        if cluster != route.cluster {
            return Ok(Err(format!("this node belongs to cluster {cluster}")));
        }
        self.peers.hint_address(route.from, &route.from_address);
        Ok(Ok(()))
    }

    async fn answer_calls(&self, mut connection: Connection) -> io::Result<()> {
        let answers = connection.reader.into_frames().map_ok(|request| self.peers.answer(request));
        connection.writer.send_by_urgency(answers.try_buffer_unordered(CALLS_AT_ONCE)).await
    }
}
