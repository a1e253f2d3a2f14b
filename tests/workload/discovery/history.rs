//! What the clients of discovery did and were told, and when the faults struck.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

/// Since the run began.
pub type Time = Duration;

/// Each instance has a port of its own, which is its position in [`History::instances`] plus one.
pub type Port = usize;

#[derive(Debug, Default)]
pub struct History {
    pub instances: Vec<Instance>,
    /// In the order of their arrival.
    pub lists: Vec<List>,
    pub refusals: Vec<Refusal>,
    pub rounds: Vec<Round>,
    /// What each subscriber held at the end, and the list of that moment.
    pub endings: Vec<[BTreeSet<Port>; 2]>,
    /// From then on, the nodes ran with the short grace and the short client timeout.
    pub short_timers_from: Option<Time>,
}

#[derive(Debug)]
pub struct Instance {
    pub owner: Owner,
    pub registrations: Vec<Registration>,
    /// When its provider began to go, and how. Until then the provider is alive.
    pub end: Option<(Time, End)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    Connection,
    Beats { gone_after: Duration },
}

#[derive(Debug)]
pub struct Registration {
    pub node: usize,
    pub called: Time,
    pub ack: Option<Ack>,
}

#[derive(Clone, Copy, Debug)]
pub struct Ack {
    pub at: Time,
    /// If not, the node may or may not have had one.
    pub surely_had_quorum: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum End {
    Deregistered(Option<Ack>),
    Closed,
    /// It froze, stopped beating, or died with its node.
    Silent,
}

#[derive(Debug)]
pub struct List {
    pub node: usize,
    pub source: Source,
    /// The node is known to have caught up with all that was committed before this. For an answer
    /// with a quorum, it is the time of the call. Otherwise it is that of the last such call on the
    /// same connection, since a node that restarts may come back with an older copy.
    pub as_of: Option<Time>,
    pub arrived: Time,
    pub version: u64,
    pub ports: BTreeSet<Port>,
    /// What the connection that asked has registered.
    pub own: Option<Port>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Quorum,
    Stale { called: Time },
    Push { connection: u64 },
}

/// A node has refused a call or ended a connection, on which it had served the registry at `since`.
#[derive(Debug)]
pub struct Refusal {
    pub node: usize,
    pub since: Time,
    pub at: Time,
    pub is_of_registration: bool,
    pub words: String,
}

#[derive(Debug)]
pub struct Round {
    /// From before the first fault until all nodes are well again.
    pub span: Range<Time>,
    /// The nodes whose processes ran throughout, among members that did not change.
    pub spared: Vec<usize>,
    /// A node that started without data at that time, and then ran for the rest of the round.
    pub wiped: Option<(usize, Time)>,
}

impl History {
    pub fn instance(&mut self, port: Port) -> &mut Instance {
        &mut self.instances[port - 1]
    }

    /// The lists that arrived between the instance's first registration and its provider's end.
    pub fn lists_in_life_of(&self, instance: &Instance) -> &[List] {
        let position = |time| self.lists.partition_point(|list| list.arrived < time);
        let Some(first) = instance.registrations.first() else { return &[] };
        let end = instance.end.map_or(Time::MAX, |(at, _)| at);
        &self.lists[position(first.called.min(end))..position(end)]
    }

    /// Since when there had been no fault, if there was none from `from` to `to`.
    pub fn calm_since(&self, from: Time, to: Time) -> Option<Time> {
        let last = self.rounds.iter().rfind(|round| round.span.start <= to);
        Some(last.map_or(Time::ZERO, |round| round.span.end)).filter(|&end| end <= from)
    }
}

impl Instance {
    /// When it was acknowledged as committed. A repeat says nothing, since the node may have
    /// compared it with a registration that it took without a quorum.
    pub fn committed_ack(&self) -> Option<Time> {
        self.registrations.first()?.ack.filter(|ack| ack.surely_had_quorum).map(|ack| ack.at)
    }
}
