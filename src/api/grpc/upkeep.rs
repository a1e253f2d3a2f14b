//! Looks at every connection once a second: repeats pushes, finds dead clients, and sends the
//! living away while this node has no quorum.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use super::connection::Connection;
use crate::api::Api;

const INTERVAL: Duration = Duration::from_secs(1);

/// In an outage, clients leave over this many rounds, so that they do not all arrive at the next
/// node at once.
const LEAVING_ROUNDS: u32 = 3;

/// A node that serves stale reads lets clients in during an outage. They stay long enough for an
/// application to start, and then look for a node that can tell them of changes.
const STALE_STAY: Duration = Duration::from_secs(10);

pub async fn run(api: &Api) -> Infallible {
    let mut rounds_out = 0;
    loop {
        tokio::time::sleep(INTERVAL.min(api.limits.client_timeout / 4)).await;
        let outage = api.service.outage().map(|reason| reason.to_string());
        rounds_out = if outage.is_some() { LEAVING_ROUNDS.min(rounds_out + 1) } else { 0 };
        let stay =
            if api.service.reason_to_leave().is_some() { Duration::ZERO } else { STALE_STAY };

        for connection in api.clients.all() {
            match &outage {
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

fn look_after(connection: &Connection, timeout: Duration) {
    let silence = connection.silence();
    if silence > timeout {
        connection.close("this client has been silent for longer than --client-timeout");
    } else if connection.answers.unread_for() > timeout {
        connection.close("this client has not read an answer within --client-timeout");
    } else if silence > timeout / 3 && connection.client().is_some() {
        connection.probe();
    }
    connection.outbox.repeat_overdue(Instant::now());
}
