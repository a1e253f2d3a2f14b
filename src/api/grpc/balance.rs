//! Evens out the connections among the nodes.
//!
//! Every node asks the others for their counts, and one that has more than its share asks a few of
//! its clients to move. No node commands another, and no connection is ever closed for this.

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::sleep;

use super::client::Client;
use crate::api::state::Api;
use crate::model::Address;

/// Nothing moves while every node is within this many percent of the mean.
const TOLERANCE: u32 = 10;

/// Nor while every node is within this many connections of the mean.
const SLACK_MIN: f64 = 2.0;

/// A node that keeps coming and going is not sent any clients.
const STEADY_ROUNDS: u32 = 3;

/// A round moves at most a tenth of a node's clients, and at most this many.
const MOVES_PER_ROUND_MAX: usize = 1000;
const PAUSE_BETWEEN_MOVES: Duration = Duration::from_millis(5);

/// Clients may come straight back, if they know only a balancer's address, or only this node's.
/// Each round that does not help is followed by a longer rest.
const FIRST_REST_ROUNDS: u32 = 6;
const REST_ROUNDS_MAX: u32 = 360;

/// The nodes that take clients, and how many each has.
type Counts = [(Address, usize)];

pub async fn run(api: &Api) -> Infallible {
    let (node, interval) = (&api.node, api.limits.rebalance_interval);
    let (mut requests, mut backoff) = (node.load.rebalance_requests(), Backoff::default());
    loop {
        let asked = tokio::select! {
            () = sleep(interval), if !interval.is_zero() => None,
            _ = requests.changed() => Some(*requests.borrow_and_update()),
        };
        let loads = node.load.loads().await;
        let counts: Vec<_> = (loads.iter())
            .filter_map(|(node, load)| {
                Some((node.clone(), load.filter(|it| it.takes_more)?.connections))
            })
            .collect();
        let most = match asked {
            Some(_) => usize::MAX,
            None if backoff.allows(&counts) => {
                api.clients.count().div_ceil(10).min(MOVES_PER_ROUND_MAX)
            }
            None => continue,
        };

        let targets =
            plan(&counts, node.context.raft.peers().address(), asked.unwrap_or(TOLERANCE), most);
        let mut moved = 0;
        let idle = api.clients.movable().filter(|it| !it.is_writing());
        for (target, connection) in targets.into_iter().zip(idle) {
            // Java goes by the host alone, and takes the first node of its list with that host. Go
            // would retry a named node for ever, even a dead one, so it is given no target.
            let is_plain = loads.iter().filter(|(node, _)| node.host == target.host).count() == 1;
            let is_java = connection.client().is_some_and(Client::is_java);
            connection.ask_to_move((is_plain && is_java).then_some(target));
            moved += 1;
            sleep(PAUSE_BETWEEN_MOVES).await;
        }
        if moved > 0 {
            tracing::info!(clients = moved, "asked clients to move to nodes that have fewer");
            backoff.last_round = Some((moved, unevenness(&counts)));
        }
    }
}

fn mean(counts: &Counts) -> f64 {
    counts.iter().map(|(_, count)| *count).sum::<usize>() as f64 / counts.len() as f64
}

/// Each client that moves as it was asked lowers this by two.
fn unevenness(counts: &Counts) -> f64 {
    counts.iter().map(|(_, count)| (*count as f64 - mean(counts)).abs()).sum()
}

/// Where each of the clients that `me` should give up is to go. Every node that has too many shares
/// them out by what the others lack, so together they overfill none.
fn plan<'a>(counts: &'a Counts, me: &Address, tolerance: u32, most: usize) -> Vec<&'a Address> {
    let mean = mean(counts);
    let slack = SLACK_MIN.max(mean * f64::from(tolerance) / 100.0);
    let own = counts.iter().find(|(node, _)| node == me);
    let Some((_, own)) =
        own.filter(|_| counts.iter().any(|(_, it)| (*it as f64 - mean).abs() > slack))
    else {
        return Vec::new();
    };

    let mut wanting: Vec<_> =
        counts.iter().map(|(node, it)| (node, mean - *it as f64, 1.0)).collect();
    let next = |_| {
        let (node, _, divisor) =
            wanting.iter_mut().max_by(|a, b| (a.1 / a.2).total_cmp(&(b.1 / b.2)))?;
        *divisor += 1.0;
        Some(*node)
    };
    (0..most.min((*own as f64 - mean) as usize)).filter_map(next).collect()
}

/// Keeps a node from thrashing, by resting after rounds that did not help.
#[derive(Default)]
struct Backoff {
    nodes: Vec<Address>,
    rounds_to_wait: u32,
    last_rest: u32,
    /// How many clients were asked to move, and how uneven things were.
    last_round: Option<(usize, f64)>,
}

impl Backoff {
    /// Asked once in each round.
    fn allows(&mut self, counts: &Counts) -> bool {
        let nodes: Vec<_> = counts.iter().map(|(node, _)| node.clone()).collect();
        if nodes != self.nodes {
            *self = Self { nodes, rounds_to_wait: STEADY_ROUNDS, ..Self::default() };
        }
        if let Some((moved, before)) = self.last_round.take() {
            let has_helped = before - unevenness(counts) >= moved as f64 / 4.0;
            let longer_rest = (2 * self.last_rest).clamp(FIRST_REST_ROUNDS, REST_ROUNDS_MAX);
            self.last_rest = if has_helped { 0 } else { longer_rest };
            self.rounds_to_wait = self.last_rest;
        }
        let is_time = self.rounds_to_wait == 0;
        self.rounds_to_wait = self.rounds_to_wait.saturating_sub(1);
        is_time
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn named(counts: &[usize]) -> Vec<(Address, usize)> {
        (0..)
            .zip(counts)
            .map(|(port, &count)| (Address { host: "n".into(), port }, count))
            .collect()
    }

    #[test]
    fn nodes_that_plan_at_once_settle_and_move_nobody_twice() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..300 {
            let (size, scale) =
                (random.random_range(1..8), [5, 50, 2000][random.random_range(0..3)]);
            let start: Vec<_> = (0..size).map(|_| random.random_range(0..scale)).collect();
            let (mut counts, mut moves) = (named(&start), 0);
            let needed = unevenness(&counts) / 2.0;
            for _ in 0..50 {
                let seen = counts.clone();
                for (from, (me, own)) in seen.iter().enumerate() {
                    for target in plan(&seen, me, TOLERANCE, own.div_ceil(10)) {
                        counts[from].1 -= 1;
                        counts[usize::from(target.port)].1 += 1;
                        moves += 1;
                    }
                }
            }
            assert!(f64::from(moves) <= needed + size as f64, "{start:?}: {moves} moves");
            // Each node keeps the fraction of a client that it has too many.
            let (mean, slack) = (mean(&counts), SLACK_MIN.max(size as f64));
            let is_near = |count: usize| (count as f64 - mean).abs() <= slack.max(mean / 10.0);
            assert!(counts.iter().all(|(_, count)| is_near(*count)), "{start:?}: {counts:?}");
            assert!(counts.iter().all(|(me, _)| plan(&counts, me, TOLERANCE, 9).is_empty()));
        }
    }

    #[test]
    fn clients_that_come_straight_back_are_asked_ever_more_rarely() {
        let (counts, mut backoff) = (named(&[300, 0, 0]), Backoff::default());
        let asks = |_: &u32| {
            let is_time = backoff.allows(&counts);
            backoff.last_round = is_time.then(|| (30, unevenness(&counts)));
            is_time
        };
        let rounds: Vec<_> = (0..1200).filter(asks).collect();
        assert_eq!(rounds, [3, 10, 23, 48, 97, 194, 387, 748, 1109]);
    }

    #[test]
    fn a_node_that_comes_and_goes_gets_no_clients() {
        let (mut backoff, counts) = (Backoff::default(), named(&[150, 150, 0]));
        assert!((0..100).all(|round| !backoff.allows(&counts[..2 + round / 3 % 2])));
    }
}
