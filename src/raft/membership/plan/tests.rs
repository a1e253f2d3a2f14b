use std::collections::BTreeMap;

use super::{JoinAction, MemberChange, join_action, next_step, rival};
use crate::cluster::{Directory, Member, Profile};
use crate::model::{Address, ClusterId, NodeId};
use crate::raft::types::Membership;

const SILENT: u64 = 0;

fn ours() -> ClusterId {
    ClusterId(99.into())
}

fn address(position: usize) -> Address {
    format!("n{position}").parse().unwrap()
}

/// Who answers at each listed address. Those in `bound` belong to our cluster. Nodes 1, 2 and 3
/// were last at the first three addresses, unless they answer elsewhere now.
fn directory(answering: &[u64], bound: &[u64]) -> Directory {
    let listed: Vec<_> = (0..answering.len()).map(address).collect();
    let mut directory = Directory { listed: listed.clone(), ..Directory::default() };
    directory.addresses.extend((0..3).map(|at| ((at as u64 + 1).into(), address(at))));
    for (at, &id) in listed.iter().zip(answering) {
        let cluster = bound.contains(&id).then_some(ours());
        let profile = Profile { cluster, listed: listed.clone(), ..Profile::sample(id.into()) };
        let seen = if id == SILENT { Err("refused".to_owned()) } else { Ok(profile) };
        directory.seen.insert(at.clone(), seen);
        directory.addresses.insert(id.into(), at.clone());
    }
    directory
}

fn voters(ids: &[u64]) -> Option<MemberChange> {
    Some(MemberChange::SetVoters(ids.iter().map(|&id| id.into()).collect()))
}

/// Voters 1, 2 and 3, and one learner.
fn membership(learner: u64, may_vote: bool, directory: &Directory) -> Membership {
    let member = |id: u64| {
        let address = directory.addresses[&id.into()].clone();
        (id.into(), Member { address, feature_level: 1, may_vote: may_vote || id != learner })
    };
    let members = BTreeMap::from([1, 2, 3, learner].map(member));
    Membership::new(vec![[1, 2, 3].map(NodeId::from).into()], members).unwrap()
}

fn step(directory: &Directory, is_overdue: bool) -> Option<MemberChange> {
    next_step(&membership(4, true, directory), directory, |_| true, is_overdue)
}

fn waits(me: u64, directory: &Directory) -> String {
    match join_action(me.into(), directory) {
        JoinAction::Wait(reason) => reason,
        other => panic!("{other:?}"),
    }
}

#[test]
fn only_the_lowest_id_founds() {
    let directory = directory(&[5, 2, 7], &[]);
    assert!(matches!(join_action(2.into(), &directory), JoinAction::Found(all) if all.len() == 3));
    assert_eq!(waits(5, &directory), "waiting for n1:8848 to found it");
}

#[test]
fn nobody_founds_while_there_is_doubt() {
    assert_eq!(waits(1, &directory(&[1, 2, SILENT], &[])), "waiting for n2:8848 (refused)");
    assert!(waits(1, &directory(&[1, 2, 2], &[])).contains("one node"));
    assert_eq!(
        join_action(1.into(), &directory(&[1, 2, 3], &[3])),
        JoinAction::Join(vec![address(2)])
    );

    let mut disagreeing = directory(&[1, 2, 3], &[]);
    disagreeing.seen.get_mut(&address(1)).unwrap().as_mut().unwrap().listed.pop();
    assert_eq!(waits(1, &disagreeing), "n1:8848 was given a different member list");

    let joining =
        Directory { listed: Vec::new(), seed: Some(address(1)), ..directory(&[1, 2], &[]) };
    assert_eq!(waits(1, &joining), "n1:8848 is not in one either");
}

#[test]
fn a_learner_votes_only_if_it_is_meant_to_and_has_caught_up() {
    let grown = directory(&[1, 2, 3, 4], &[]);
    assert_eq!(step(&grown, false), voters(&[1, 2, 3, 4]));
    assert_eq!(next_step(&membership(4, true, &grown), &grown, |_| false, true), None);
    assert_eq!(next_step(&membership(4, false, &grown), &grown, |_| true, true), None);
}

#[test]
fn a_wiped_node_replaces_its_former_self_even_at_a_new_address() {
    let mut directory = directory(&[4, 2, 3], &[]);
    assert_eq!(step(&directory, false), voters(&[2, 3, 4]));
    directory.addresses.insert(1.into(), address(9));
    assert_eq!(step(&directory, false), voters(&[2, 3, 4]));
}

#[test]
fn a_voter_that_is_only_silent_keeps_its_seat() {
    let directory = directory(&[1, 2, SILENT, 4], &[]);
    assert_eq!(step(&directory, false), None);
    assert_eq!(step(&directory, true), voters(&[1, 2, 3, 4]));
}

#[test]
fn a_list_alone_never_removes_a_voter() {
    for list in [&[][..], &[1], &[1, 2]] {
        let directory = directory(list, &[]);
        assert_eq!(next_step(&membership(1, true, &directory), &directory, |_| true, true), None);
    }
}

#[test]
fn a_stray_gives_way() {
    let stray = ClusterId(1.into());
    let one_of_theirs = directory(&[1, 2, SILENT], &[2]);
    assert_eq!(rival(stray, true, &one_of_theirs), Some((address(1), ours())));
    assert_eq!(rival(stray, false, &one_of_theirs), None);
    assert!(rival(stray, false, &directory(&[1, 2, 3], &[2, 3])).is_some());
}

#[test]
fn a_cluster_that_calls_is_joined_only_once_the_list_has_none() {
    let called = |answering| {
        let mut directory = directory(answering, &[3]);
        directory.callers.extend(directory.listed.pop());
        directory
    };
    assert_eq!(join_action(1.into(), &called(&[1, 2, 3])), JoinAction::Join(vec![address(2)]));
    assert_eq!(waits(1, &called(&[1, SILENT, 3])), "waiting for n1:8848 (refused)");
    assert!(waits(1, &called(&[1, 2, SILENT])).contains("n2:8848 had a member here"));
}
