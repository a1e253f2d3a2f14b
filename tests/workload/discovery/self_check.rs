//! Shows before each run that every check rejects its bug, and accepts what is not promised.

use super::checks::violations;
use super::history::{
    Ack, End, History, Instance, List, Owner, Port, Refusal, Registration, Round, Source, Time,
};

type Change = fn(&mut History);

/// What happens after [`beginning`], and the promises that it breaks.
const CASES: &[(&str, &[&str], Change)] = &[
    ("nothing", &[], |_| {}),
    ("an acknowledged registration does not show", &["D1"], |it| {
        it.instances.push(registered(20, true));
        it.lists.push(list(1, 22, &[1]));
    }),
    ("a registration without a quorum does not show yet", &[], |it| {
        it.instances.push(registered(20, false));
        it.lists.extend([list(0, 22, &[1, 2]), list(1, 24, &[1])]);
    }),
    ("an acknowledged removal does not show", &["D1"], |it| {
        it.instances.push(registered(20, true));
        it.instance(2).end = Some((at(22), End::Deregistered(ack(23, true))));
        it.lists.push(list(1, 24, &[1, 2]));
    }),
    ("a removal without a quorum does not show yet", &[], |it| {
        it.instances.push(registered(20, true));
        it.instance(2).end = Some((at(22), End::Deregistered(ack(23, false))));
        it.lists.push(list(1, 24, &[1, 2]));
    }),
    ("an instance goes with its node", &["D2"], |it| it.lists.push(list(1, 12, &[]))),
    ("an instance goes with its provider", &[], |it| {
        it.instance(1).end = Some((at(12), End::Silent));
        it.lists.push(list(1, 12, &[]));
    }),
    ("an instance outlives its connection", &["D3"], |it| {
        it.instances.push(registered(20, true));
        it.instance(2).end = Some((at(22), End::Closed));
        it.lists.push(list(1, 50, &[1, 2]));
    }),
    ("an instance outlives its beats", &["D3"], |it| {
        it.instance(1).owner = Owner::Beats { gone_after: at(30) };
        it.instance(1).end = Some((at(20), End::Silent));
        it.lists.push(list(1, 90, &[1]));
    }),
    ("an instance outlives the grace", &["D3"], |it| {
        it.short_timers_from = Some(at(10));
        it.instance(1).end = Some((at(10), End::Silent));
        it.lists.push(list(1, 50, &[1]));
    }),
    ("an instance whose node died stays for the grace", &[], |it| {
        it.instance(1).end = Some((at(10), End::Closed));
        it.lists.push(list(1, 50, &[1]));
    }),
    ("an older push follows a newer", &["D4"], |it| {
        let source = Source::Push { connection: 1 };
        it.lists.push(List { source, ..list(1, 20, &[1]) });
        it.lists.push(List { source, version: 19, ..list(1, 22, &[1]) });
    }),
    ("a new subscription begins with an old list", &["D4"], |it| {
        it.lists.push(List { source: Source::Push { connection: 1 }, ..list(1, 20, &[]) });
    }),
    ("the last push is lost", &["D4"], |it| it.endings.push([[].into(), [1].into()])),
    ("a node expires an instance without a quorum", &["D5"], |it| {
        it.lists.push(List { as_of: Some(at(8)), ..stale(1, 12, &[]) });
    }),
    ("a wiped node serves an empty registry", &["D5"], |it| it.lists.push(stale(2, 12, &[]))),
    ("a restarted node serves an older registry", &[], |it| it.lists.push(stale(0, 12, &[]))),
    ("a node ends a connection", &["D5"], |it| it.refusals.push(refusal(1, false))),
    ("a connection ends with its node", &[], |it| it.refusals.push(refusal(0, false))),
    ("a node refuses a registration", &["D6"], |it| it.refusals.push(refusal(1, true))),
    ("a provider does not see itself", &["D6"], |it| {
        it.instances.push(registered(11, false));
        it.lists.push(List { own: Some(2), ..stale(0, 13, &[1]) });
    }),
    ("a registration never reaches the others", &["D6"], |it| {
        it.instances.push(registered(11, false));
        it.lists.push(list(1, 50, &[1]));
    }),
];

pub fn self_check() {
    for (case, expected, change) in CASES {
        let mut history = beginning();
        change(&mut history);
        let broken: Vec<_> = violations(&history).into_iter().map(|(promise, _)| promise).collect();
        assert_eq!(broken, *expected, "the checks of discovery misjudge this: {case}");
    }
}

/// Port 1 registers at node 0, and node 1 lists it. From second 10 to 15, node 0 is killed and
/// node 2 is wiped.
fn beginning() -> History {
    History {
        instances: vec![registered(1, false)],
        lists: vec![list(1, 3, &[1])],
        rounds: vec![Round { span: at(10)..at(15), spared: vec![1], wiped: Some((2, at(11))) }],
        ..History::default()
    }
}

fn at(second: u64) -> Time {
    Time::from_secs(second)
}

fn ack(second: u64, surely_had_quorum: bool) -> Option<Ack> {
    Some(Ack { at: at(second), surely_had_quorum })
}

fn registered(second: u64, has_quorum: bool) -> Instance {
    let first = Registration { node: 0, called: at(second), ack: ack(second + 1, has_quorum) };
    Instance { owner: Owner::Connection, registrations: vec![first], end: None }
}

fn list(node: usize, second: u64, ports: &[Port]) -> List {
    List {
        node,
        source: Source::Quorum,
        as_of: Some(at(second)),
        arrived: at(second + 1),
        version: second,
        ports: ports.iter().copied().collect(),
        own: None,
    }
}

fn stale(node: usize, second: u64, ports: &[Port]) -> List {
    List { source: Source::Stale { called: at(second) }, as_of: None, ..list(node, second, ports) }
}

fn refusal(node: usize, is_of_registration: bool) -> Refusal {
    Refusal { node, since: at(8), at: at(12), is_of_registration, words: "no quorum".into() }
}
