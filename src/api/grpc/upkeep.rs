//! Visits every connection once a second: repeats pushes, closes those of dead clients, and sends
//! the other clients away while this node has no quorum.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use futures::future::join_all;
use tokio::time::timeout;

use super::client::Client;
use super::connection::Connection;
use crate::api::state::Api;

const INTERVAL: Duration = Duration::from_secs(1);

/// In an outage, clients leave over this many rounds, so that they do not all arrive at the next
/// node at once.
const LEAVING_ROUNDS: u32 = 3;

/// A node that serves stale reads or discovery lets clients in during an outage. They stay long enough for an
/// application to start, and then look for a node that can tell them of changes.
const STALE_STAY: Duration = Duration::from_secs(10);

/// A frozen provider has to be gone from all lists within 30 s.
const PROVIDER_SILENCE_MAX: Duration = Duration::from_secs(25);

/// When, in an outage, the clients of discovery are first asked to look for a node that has a quorum.
/// Each further time comes after twice as long.
const MOVE_INTERVAL: Duration = Duration::from_secs(10);

pub async fn run(api: &Api) -> Infallible {
    let (mut rounds_out, mut settled_at, mut pause) = (0, Instant::now(), MOVE_INTERVAL);
    loop {
        tokio::time::sleep(INTERVAL.min(api.limits.client_timeout / 4)).await;
        api.clients.stalls.beat(Instant::now());
        let outage = api.node.context.raft.outage().map(|reason| reason.to_string());
        rounds_out = if outage.is_some() { LEAVING_ROUNDS.min(rounds_out + 1) } else { 0 };
        let stay =
            if api.node.reason_to_leave(true).is_some() { Duration::ZERO } else { STALE_STAY };

        let keeps_discovery = api.node.discovery.outlasts_outage();
        if outage.is_none() {
            (settled_at, pause) = (Instant::now(), MOVE_INTERVAL);
        } else if keeps_discovery && settled_at.elapsed() > pause {
            (settled_at, pause) = (Instant::now(), 2 * pause);
            offer_other_nodes(api).await;
        }

        for connection in api.clients.all() {
            match &outage {
                _ if keeps_discovery && connection.is_for_discovery() => {
                    look_after(&connection, api.limits.client_timeout);
                }
                Some(reason)
                    if connection.age() >= stay
                        && rand::random_ratio(rounds_out, LEAVING_ROUNDS) =>
                {
                    connection.close(reason);
                }
                _ => look_after(&connection, api.limits.client_timeout),
            }
            tokio::task::consume_budget().await;
        }
    }
}

/// The others may have a quorum, and would expire these clients' instances. Java keeps its connection
/// until it has another, so it loses nothing if it can reach no node but this one.
async fn offer_other_nodes(api: &Api) {
    let peers = api.node.context.raft.peers();
    let is_in_the_dark = async |id| {
        !peers.is_reachable(id) && timeout(INTERVAL / 4, peers.refuses_now(id)).await != Ok(true)
    };
    let members = join_all(peers.members().into_iter().map(is_in_the_dark)).await;
    if 2 * members.iter().filter(|&&it| it).count() > members.len() {
        let movable = api
            .clients
            .movable()
            .filter(|it| it.is_for_discovery() && it.client().is_some_and(Client::is_java));
        movable.for_each(|connection| connection.ask_to_move(None));
    }
}

fn look_after(connection: &Connection, timeout: Duration) {
    let timeout =
        if connection.is_for_discovery() { timeout.min(PROVIDER_SILENCE_MAX) } else { timeout };
    let silence = connection.silence();
    if silence > timeout {
        connection.end(
            "this client has been silent for longer than --client-timeout, or 25 s for discovery",
        );
    } else if connection.answers.unread_for() > timeout {
        connection.close("this client has not read an answer within --client-timeout");
    } else if silence > timeout / 3 && connection.client().is_some() {
        connection.probe();
    }
    connection.outbox.repeat_overdue(Instant::now());
}
