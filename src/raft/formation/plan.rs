//! Who founds a cluster, who joins it and whom they replace. Silence is never taken for absence.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{ClusterId, NodeId};
use crate::raft::peer::{Profile, Survey};
use crate::raft::types::{Member, Membership};

#[derive(Debug, PartialEq)]
pub enum Founding {
    Found(BTreeMap<NodeId, Member>),
    Wait(String),
}

#[derive(Debug, PartialEq)]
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
    let silent = survey.iter().filter_map(|(address, seen)| {
        seen.as_ref().err().map(|cause| format!("{address} ({cause})"))
    });
    let silent: Vec<_> = silent.collect();
    if !silent.is_empty() {
        return Founding::Wait(format!("waiting for {}", silent.join(", ")));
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
    membership: &Membership,
    survey: &Survey,
    is_caught_up: impl Fn(NodeId) -> bool,
) -> Option<Step> {
    if let [_, goal] = membership.get_joint_config().as_slice() {
        return Some(Step::SetVoters(goal.clone()));
    }
    for (address, seen) in survey {
        if let Ok(Profile { node, cluster: None, .. }) = seen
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

/// The cluster that more than half of the listed nodes belong to.
pub fn majority_cluster(survey: &Survey) -> Option<ClusterId> {
    let clusters = || survey.values().flatten().filter_map(|profile| profile.cluster);
    clusters()
        .find(|&cluster| 2 * clusters().filter(|&other| other == cluster).count() > survey.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Address;

    const SILENT: u64 = 0;

    fn address(position: usize) -> Address {
        format!("n{position}").parse().unwrap()
    }

    /// Node ids by listed position. Those in `bound` belong to cluster 99.
    fn survey(ids: &[u64], bound: &[u64]) -> Survey {
        let profile = |id: u64| Profile {
            cluster: bound.contains(&id).then_some(ClusterId(99.into())),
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
        next_step(&Membership::new_with_defaults(vec![ids(voters)], ids(learners)), survey, |_| {
            true
        })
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
        assert_eq!(next_step(&membership, &admitted, |_| false), None);
        assert_eq!(step(&[1, 2, 3], &[4], &admitted), Some(Step::SetVoters(ids(&[2, 3, 4]))));
    }

    #[test]
    fn a_silent_address_costs_nobody_a_seat() {
        assert_eq!(step(&[1, 2, 3], &[4], &survey(&[4, 2, SILENT], &[4, 2])), None);
        assert_eq!(step(&[1, 2, 3], &[], &survey(&[1, 2], &[1, 2])), None);
    }
}
