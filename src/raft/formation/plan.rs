//! Who founds a cluster, who joins it and whom they replace. Silence is never taken for absence.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Address, ClusterId, NodeId};
use crate::raft::peer::{Profile, Survey};
use crate::raft::types::{Member, Membership};

#[derive(Debug, PartialEq)]
pub enum Founding {
    Found(BTreeMap<NodeId, Member>),
    Wait(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Admit(NodeId, Member),
    Forget(NodeId),
    SetVoters(BTreeSet<NodeId>),
}

/// What a node without a log should do. Exactly one founds: the lowest id, once every listed node
/// has answered, belongs to no cluster, and has the same list.
pub fn founding(me: NodeId, survey: &Survey) -> Founding {
    // A founder that crashed before writing its first entry is bound to its own cluster already.
    let is_taken = |profile: &Profile| profile.cluster.is_some_and(|id| id != ClusterId(me));
    if let Some((address, _)) = survey.iter().find(|(_, seen)| seen.as_ref().is_ok_and(is_taken)) {
        return Founding::Wait(format!("waiting to be admitted to the cluster of {address}"));
    }
    if let Some(reason) = silence(survey) {
        return Founding::Wait(reason);
    }

    let mut members = BTreeMap::new();
    for (address, profile) in survey.iter().flat_map(|(at, seen)| seen.iter().map(move |p| (at, p)))
    {
        if !profile.listed.iter().eq(survey.keys()) {
            return Founding::Wait(format!("{address} was given different --members"));
        }
        if let Some(twin) = members.insert(profile.node, Member { address: address.clone() }) {
            return Founding::Wait(format!(
                "{} and {address} are one node, or have copies of one data directory",
                twin.address
            ));
        }
    }
    match members.first_key_value() {
        Some((&lowest, founder)) if lowest != me => {
            Founding::Wait(format!("waiting for {} to found it", founder.address))
        }
        _ => Founding::Found(members),
    }
}

/// The leader's next change. A new node learns first, and votes once it has caught up.
pub fn next_step(
    cluster: ClusterId,
    membership: &Membership,
    survey: &Survey,
    is_caught_up: impl Fn(NodeId) -> bool,
) -> Option<Step> {
    if let [_, goal] = membership.get_joint_config().as_slice() {
        return Some(Step::SetVoters(goal.clone()));
    }
    // A lone voter may be a stray, and must not carry off the blank nodes of the real cluster.
    if membership.voter_ids().count() == 1 && silence(survey).is_some() {
        return None;
    }
    for (address, seen) in survey {
        if let Ok(Profile { node, cluster: theirs, .. }) = seen
            && theirs.is_none_or(|theirs| theirs == cluster)
            && membership.get_node(node).is_none()
        {
            return Some(Step::Admit(*node, Member { address: address.clone() }));
        }
    }

    // A member is gone only if every listed address has answered, and none of them is it.
    let present: BTreeSet<_> =
        survey.values().map(|seen| Some(seen.as_ref().ok()?.node)).collect::<Option<_>>()?;
    if let Some(gone) = membership.learner_ids().find(|id| !present.contains(id)) {
        return Some(Step::Forget(gone));
    }
    let newcomer = membership.learner_ids().find(|&id| is_caught_up(id))?;
    let replaced = membership.voter_ids().find(|id| !present.contains(id));
    let staying = membership.voter_ids().filter(|&id| Some(id) != replaced);
    Some(Step::SetVoters(staying.chain([newcomer]).collect()))
}

/// Who has not answered, if anybody.
pub fn silence(survey: &Survey) -> Option<String> {
    let silent: Vec<_> = survey
        .iter()
        .filter_map(|(address, seen)| seen.as_ref().err().map(|why| format!("{address} ({why})")))
        .collect();
    (!silent.is_empty()).then(|| format!("waiting for {}", silent.join(", ")))
}

/// A listed node of another cluster that this node must give way to: one that has most of the list
/// on its side, or any at all if this node is alone on its own.
pub fn rival(ours: ClusterId, is_alone: bool, survey: &Survey) -> Option<(Address, ClusterId)> {
    let others = || {
        let clusters =
            survey.iter().filter_map(|(at, seen)| Some((at, seen.as_ref().ok()?.cluster?)));
        clusters.filter(|(_, cluster)| *cluster != ours)
    };
    let has_majority = |theirs| 2 * others().filter(|(_, id)| *id == theirs).count() > survey.len();
    let (address, theirs) = others().find(|(_, theirs)| is_alone || has_majority(*theirs))?;
    Some((address.clone(), theirs))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SILENT: u64 = 0;

    fn ours() -> ClusterId {
        ClusterId(99.into())
    }

    fn address(position: usize) -> Address {
        format!("n{position}").parse().unwrap()
    }

    /// Node ids by listed position. Those in `bound` belong to our cluster.
    fn survey(ids: &[u64], bound: &[u64]) -> Survey {
        let profile = |id: u64| Profile {
            cluster: bound.contains(&id).then_some(ours()),
            listed: (0..ids.len()).map(address).collect(),
            ..Profile::sample(id.into())
        };
        let seen = |id| if id == SILENT { Err("refused".to_owned()) } else { Ok(profile(id)) };
        ids.iter().enumerate().map(|(position, &id)| (address(position), seen(id))).collect()
    }

    fn ids(ids: &[u64]) -> BTreeSet<NodeId> {
        ids.iter().map(|&id| id.into()).collect()
    }

    fn step(voters: &[u64], learners: &[u64], survey: &Survey) -> Option<Step> {
        let membership = Membership::new_with_defaults(vec![ids(voters)], ids(learners));
        next_step(ours(), &membership, survey, |_| true)
    }

    fn waits(me: u64, survey: &Survey) -> String {
        match founding(me.into(), survey) {
            Founding::Wait(reason) => reason,
            found => panic!("{found:?}"),
        }
    }

    #[test]
    fn only_the_lowest_id_founds() {
        let survey = survey(&[5, 2, 7], &[]);
        assert!(matches!(founding(2.into(), &survey), Founding::Found(all) if all.len() == 3));
        assert_eq!(waits(5, &survey), "waiting for n1:8848 to found it");
    }

    #[test]
    fn nobody_founds_while_there_is_doubt() {
        assert_eq!(waits(1, &survey(&[1, 2, SILENT], &[])), "waiting for n2:8848 (refused)");
        assert!(waits(1, &survey(&[1, 2, 3], &[3])).contains("admitted"));
        assert!(waits(1, &survey(&[1, 2, 2], &[])).contains("one node"));

        let mut disagreeing = survey(&[1, 2, 3], &[]);
        disagreeing.get_mut(&address(1)).unwrap().as_mut().unwrap().listed.pop();
        assert_eq!(waits(1, &disagreeing), "n1:8848 was given different --members");
    }

    #[test]
    fn a_wiped_node_learns_and_then_replaces_its_former_self() {
        assert_eq!(
            step(&[1, 2, 3], &[], &survey(&[4, 2, 3], &[2, 3])),
            Some(Step::Admit(4.into(), Member { address: address(0) }))
        );
        let admitted = survey(&[4, 2, 3], &[4, 2, 3]);
        let membership = Membership::new_with_defaults(vec![ids(&[1, 2, 3])], ids(&[4]));
        assert_eq!(next_step(ours(), &membership, &admitted, |_| false), None);
        assert_eq!(step(&[1, 2, 3], &[4], &admitted), Some(Step::SetVoters(ids(&[2, 3, 4]))));
    }

    #[test]
    fn a_replaced_member_that_returns_is_admitted_again() {
        let back = Step::Admit(1.into(), Member { address: address(0) });
        assert_eq!(step(&[4, 2, 3], &[], &survey(&[1, 2, 3], &[1, 2, 3])), Some(back));
    }

    #[test]
    fn a_stray_gives_way_and_takes_nobody_along() {
        let stray = ClusterId(1.into());
        let one_of_theirs = survey(&[1, 2, SILENT], &[2]);
        assert_eq!(rival(stray, true, &one_of_theirs), Some((address(1), ours())));
        assert_eq!(rival(stray, false, &one_of_theirs), None);
        assert!(rival(stray, false, &survey(&[1, 2, 3], &[2, 3])).is_some());
        assert_eq!(step(&[1], &[], &survey(&[1, 2, SILENT], &[1])), None);
    }

    #[test]
    fn a_silent_address_costs_nobody_a_seat() {
        assert_eq!(step(&[1, 2, 3], &[4], &survey(&[4, 2, SILENT], &[4, 2])), None);
        assert_eq!(step(&[1, 2, 3], &[], &survey(&[1, 2], &[1, 2])), None);
    }
}
