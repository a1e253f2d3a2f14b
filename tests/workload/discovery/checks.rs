//! The six promises of discovery, each as a function of a history that finds the first breach.

use std::collections::HashMap;
use std::time::Duration;

use super::history::{End, History, Instance, List, Owner, Port, Source, Time};
use crate::pace::SLACK;

/// The grace and the client timeout of a run's last step, in which dead providers have to go.
pub const SHORT_TIMER: Duration = Duration::from_secs(2);

type Check = fn(&History) -> Option<String>;

const CHECKS: [(&str, Check); 6] = [
    ("D1", acknowledged_changes_show),
    ("D2", living_providers_stay),
    ("D3", dead_providers_go),
    ("D4", subscribers_move_forward),
    ("D5", nodes_serve_without_a_quorum),
    ("D6", registrations_outlast_an_outage),
];

/// Each with the name of its promise.
pub fn violations(history: &History) -> Vec<(&'static str, String)> {
    CHECKS.iter().filter_map(|&(promise, check)| Some((promise, check(history)?))).collect()
}

fn acknowledged_changes_show(history: &History) -> Option<String> {
    let has_quorum = |list: &List| list.source == Source::Quorum;
    let missing = find_missing(
        history,
        |_, instance| instance.committed_ack(),
        |list| list.as_of.filter(|_| has_quorum(list)),
    );
    missing.or_else(|| find_removed(history, has_quorum))
}

fn living_providers_stay(history: &History) -> Option<String> {
    find_missing(
        history,
        |port, instance| seen_committed(history, port, instance),
        |list| list.as_of.filter(|_| list.source == Source::Quorum),
    )
}

/// The timers start anew at each election, so only time without faults counts.
fn dead_providers_go(history: &History) -> Option<String> {
    let is_overdue = |list: &List, instance: &Instance| {
        let (called, (ended, end)) = (list.as_of?, instance.end?);
        let calm = history.calm_since(called, list.arrived)?;
        let last = instance.registrations.last()?.called;
        let stated = match (instance.owner, end) {
            (Owner::Beats { gone_after }, _) => gone_after,
            // A node that died since may never have seen the connection close.
            (_, End::Closed) if instance.registrations.len() == 1 && last >= calm => Duration::ZERO,
            _ if history.short_timers_from.is_some_and(|from| from <= calm) => 2 * SHORT_TIMER,
            _ => return None,
        };
        // The clock of a node may be 30% slow.
        Some(called > ended.max(last).max(calm) + stated * 3 / 2 + SLACK)
    };
    find_listed(history, "is long dead", |list, instance| {
        list.source == Source::Quorum && is_overdue(list, instance) == Some(true)
    })
}

/// Versions are compared within a connection, since one that a node made up without a quorum means
/// nothing to the next node. Across connections, the instances tell whether a list is older.
fn subscribers_move_forward(history: &History) -> Option<String> {
    let mut last_pushes = HashMap::new();
    for list in &history.lists {
        if let Source::Push { connection } = list.source
            && let Some(last) = last_pushes.insert(connection, list)
            && list.version < last.version
        {
            return Some(format!("{list:?} came after {last:?}"));
        }
    }
    if let Some([held, current]) = history.endings.iter().find(|[held, current]| held != current) {
        return Some(format!("a subscriber ends on {held:?}, and the list is {current:?}"));
    }
    let is_push = |list: &List| matches!(list.source, Source::Push { .. });
    let missing = find_missing(
        history,
        |port, instance| known_committed(history, port, instance),
        |list| list.as_of.filter(|_| is_push(list)),
    );
    missing.or_else(|| find_removed(history, is_push))
}

fn nodes_serve_without_a_quorum(history: &History) -> Option<String> {
    // A wiped node may answer only once it has caught up.
    let refilled_to = |list: &List, called| {
        let round = history.rounds.iter().find(|round| round.span.contains(&list.arrived))?;
        round.wiped.filter(|&(node, at)| node == list.node && at < called).map(|_| round.span.start)
    };
    let missing = find_missing(
        history,
        |port, instance| known_committed(history, port, instance),
        |list| match list.source {
            Source::Stale { called } => list.as_of.or_else(|| refilled_to(list, called)),
            _ => None,
        },
    );
    missing.or_else(|| find_refusal(history, false))
}

fn registrations_outlast_an_outage(history: &History) -> Option<String> {
    let lacks_own = |list: &&List| list.own.is_some_and(|own| !list.ports.contains(&own));
    if let Some(list) = history.lists.iter().find(lacks_own) {
        return Some(format!("a provider does not see itself in {list:?}"));
    }
    let missing = find_missing(
        history,
        |_, instance| Some(instance.registrations.iter().find_map(|it| it.ack)?.at + SLACK),
        |list| {
            let called = list.as_of.filter(|_| list.source == Source::Quorum)?;
            (called > history.calm_since(called, list.arrived)? + SLACK).then_some(called)
        },
    );
    missing.or_else(|| find_refusal(history, true))
}

/// When a node showed the instance that can only have had it from the log.
fn seen_committed(history: &History, port: Port, instance: &Instance) -> Option<Time> {
    let is_proof = |list: &&List| {
        let mut so_far = instance.registrations.iter().filter(|it| it.called <= list.arrived);
        list.ports.contains(&port) && so_far.all(|it| it.node != list.node)
    };
    history.lists_in_life_of(instance).iter().find(is_proof).map(|list| list.arrived)
}

fn known_committed(history: &History, port: Port, instance: &Instance) -> Option<Time> {
    instance.committed_ack().or_else(|| seen_committed(history, port, instance))
}

/// A list that lacks a living instance, which was `due` before the time that the list is `as_of`.
fn find_missing(
    history: &History,
    due: impl Fn(Port, &Instance) -> Option<Time>,
    as_of: impl Fn(&List) -> Option<Time>,
) -> Option<String> {
    (1..).zip(&history.instances).find_map(|(port, instance)| {
        let due = due(port, instance)?;
        let lacks = |list: &&List| !list.ports.contains(&port) && as_of(list) > Some(due);
        let list = history.lists_in_life_of(instance).iter().find(lacks)?;
        Some(format!("port {port} is due from {due:?} but missing in {list:?}: {instance:?}"))
    })
}

/// A registration that was repeated, or taken without a quorum, may still be on its way to the log
/// when the instance is deregistered. So such instances are passed over.
fn find_removed(history: &History, is_judged: impl Fn(&List) -> bool) -> Option<String> {
    find_listed(history, "was deregistered", |list, instance| {
        let Some((_, End::Deregistered(Some(ack)))) = instance.end else { return false };
        let was_plain = instance.registrations.len() == 1 && instance.committed_ack().is_some();
        is_judged(list) && was_plain && ack.surely_had_quorum && list.as_of > Some(ack.at)
    })
}

fn find_listed(
    history: &History,
    why: &str,
    is_wrong: impl Fn(&List, &Instance) -> bool,
) -> Option<String> {
    history.lists.iter().find_map(|list| {
        let mut listed = list.ports.iter().map(|&port| (port, &history.instances[port - 1]));
        let (port, instance) = listed.find(|(_, instance)| is_wrong(list, instance))?;
        Some(format!("port {port} {why} but shows in {list:?}: {instance:?}"))
    })
}

/// One by a node that has had a whole registry all along.
fn find_refusal(history: &History, of_registration: bool) -> Option<String> {
    let mut refusals = history.refusals.iter().filter(|refusal| {
        let mut rounds = history.rounds.iter().filter(|round| round.span.end >= refusal.since);
        refusal.is_of_registration == of_registration
            && history.short_timers_from.is_none_or(|from| refusal.at < from)
            && rounds.all(|it| it.span.start > refusal.at || it.spared.contains(&refusal.node))
    });
    refusals.next().map(|it| format!("node {} refused at {:?}: {}", it.node, it.at, it.words))
}
