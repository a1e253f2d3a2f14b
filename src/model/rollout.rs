//! How far a release has reached. Each node counts its own listeners, and one adds up the counts.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::change_id::ChangeId;
use super::conflict::Expected;
use super::key::ConfigKey;
use super::md5::ClientMd5;
use super::variant::Variant;

/// Tells apart the HTTP clients at one address, as far as their polls differ. 0 if it is not known.
pub type ClientFingerprint = u64;

/// Some listeners at one address, of the config at position `target` in the question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RolloutCount {
    pub target: u32,
    pub address: IpAddr,
    pub stage: RolloutStage,
    pub count: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RolloutStage {
    /// They listen with the MD5 of the release, or of what has followed it.
    Confirmed {
        over_grpc: bool,
    },
    Behind {
        over_grpc: bool,
        has: ClientMd5,
    },
    /// Their polls were answered for that change, or for a deletion. They may return to any node.
    Told {
        of: Option<ChangeId>,
        had: ClientMd5,
        one_is_back: bool,
    },
    /// They get this gray variant, which the release has left alone.
    Shielded(Variant),
}

#[derive(Default)]
pub struct Progress {
    pub confirmed: u64,
    pub laggards: Vec<Laggard>,
    /// How many listeners each variant keeps the release from.
    pub shielded: BTreeMap<(ConfigKey, Variant), u64>,
}

pub struct Rollout {
    pub progress: Progress,
    /// The members that did not answer, and whose listeners are missing from `progress`.
    pub unanswered: Vec<String>,
    /// Those of them that refuse connections, and so have no listeners.
    pub down: Vec<String>,
}

pub struct Laggard {
    pub key: ConfigKey,
    pub address: IpAddr,
    /// Where they were last seen.
    pub node: String,
    pub over_grpc: bool,
    pub has: ClientMd5,
    pub count: u32,
}

/// The polls for one config that look alike. They have no client ids, so they can only be counted.
#[derive(Default)]
struct Polls {
    held: u32,
    /// By the change that they were told of: who they are, and how many are known to be back.
    told: BTreeMap<Option<ChangeId>, (Laggard, u32)>,
}

impl Progress {
    /// From what each of the named nodes has said about the `targets`.
    pub fn add_up(
        targets: &[Expected],
        answers: Vec<(String, Vec<(ClientFingerprint, RolloutCount)>)>,
    ) -> Self {
        let (mut all, mut polls) = (Self::default(), BTreeMap::<_, Polls>::new());
        for (node, counts) in answers {
            for (client, RolloutCount { target, address, stage, count }) in counts {
                let laggard = |over_grpc, has, count| {
                    let key = targets[target as usize].key.clone();
                    Laggard { key, address, node: node.clone(), over_grpc, has, count }
                };
                let polls = polls.entry((target, address, client)).or_default();
                match stage {
                    RolloutStage::Confirmed { over_grpc } => {
                        all.confirmed += u64::from(count);
                        polls.held += if over_grpc { 0 } else { count };
                    }
                    RolloutStage::Behind { over_grpc, has } => {
                        all.laggards.push(laggard(over_grpc, has, count));
                        polls.held += if over_grpc { 0 } else { count };
                    }
                    RolloutStage::Told { of, had, one_is_back } => {
                        let (told, back) =
                            polls.told.entry(of).or_insert((laggard(false, had, 0), 0));
                        told.count += count;
                        // One client may have been back at several nodes.
                        *back |= u32::from(one_is_back);
                    }
                    RolloutStage::Shielded(variant) => {
                        let key = targets[target as usize].key.clone();
                        *all.shielded.entry((key, variant)).or_default() += u64::from(count);
                    }
                }
            }
        }
        all.laggards.extend(polls.into_values().filter_map(Polls::missing));
        all.laggards.sort_by(|a, b| (&a.key, a.address).cmp(&(&b.key, b.address)));
        all
    }
}

impl Polls {
    /// A client that has moved is known to two nodes, by two changes. So those are not added.
    fn missing(self) -> Option<Laggard> {
        let missing = |(told, back): (Laggard, u32)| Laggard {
            count: told.count.saturating_sub(self.held.max(back)),
            ..told
        };
        self.told.into_values().map(missing).filter(|it| it.count > 0).max_by_key(|it| it.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::node::samples::{author, key};

    /// Each on a node of its own. Returns the confirmed and the missing.
    fn added_up(stages: &[(RolloutStage, u32)]) -> (u64, u32) {
        let answer = |(stage, count): &(RolloutStage, u32)| {
            let (address, stage, count) = (author().address, stage.clone(), *count);
            ("n".to_owned(), vec![(0, RolloutCount { target: 0, address, stage, count })])
        };
        let target = Expected { key: key("a"), variant: Variant::Main, md5: None };
        let progress = Progress::add_up(&[target], stages.iter().map(answer).collect());
        (progress.confirmed, progress.laggards.iter().map(|it| it.count).sum())
    }

    #[test]
    fn a_poll_that_was_answered_is_missing_until_one_comes_back_on_any_node() {
        let had = ClientMd5::Absent;
        let told =
            |of, one_is_back| RolloutStage::Told { of: Some(ChangeId(of)), had, one_is_back };
        const POLL: RolloutStage = RolloutStage::Confirmed { over_grpc: false };
        let stream = RolloutStage::Confirmed { over_grpc: true };
        assert_eq!(added_up(&[(told(1, true), 1), (told(1, true), 1), (POLL, 1)]), (1, 1));
        assert_eq!(added_up(&[(told(1, false), 2), (told(1, false), 1)]), (0, 3));
        assert_eq!(added_up(&[(told(1, true), 2), (told(1, false), 1), (POLL, 2)]), (2, 1));
        assert_eq!(added_up(&[(told(1, false), 1), (stream, 1)]), (1, 1));
        assert_eq!(added_up(&[(told(1, true), 1)]), (0, 0));
        assert_eq!(added_up(&[(told(1, false), 1), (told(2, false), 1), (POLL, 1)]), (1, 0));
        let being_answered = RolloutStage::Behind { over_grpc: false, has: had };
        assert_eq!(added_up(&[(told(1, false), 1), (being_answered, 1)]), (0, 1));
    }
}
