//! How far a release has reached. Each node counts its own listeners, and one adds up the counts.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::{ChangeId, ClientMd5, ConfigKey, Expected};

/// Some listeners at one address, of the config at position `target` in the question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Headcount {
    pub target: u32,
    pub address: IpAddr,
    pub stage: Stage,
    pub count: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stage {
    /// They listen with the MD5 of the release, or of what has followed it.
    Confirmed {
        over_grpc: bool,
    },
    Behind {
        over_grpc: bool,
        has: ClientMd5,
    },
    /// Their polls were answered because of that change, or of a deletion. They may come back on any node.
    Told {
        of: Option<ChangeId>,
        had: ClientMd5,
        one_is_back: bool,
    },
}

#[derive(Default)]
pub struct Progress {
    pub confirmed: u64,
    pub laggards: Vec<Laggard>,
}

pub struct Rollout {
    pub progress: Progress,
    /// The members whose listeners are missing from it.
    pub unanswered: Vec<String>,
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

/// The polls of one address for one config. They have no names, so they can only be counted.
#[derive(Default)]
struct Polls {
    held: u32,
    /// By the change that they were told of: who they are, and how many are known to be back.
    told: BTreeMap<Option<ChangeId>, (Laggard, u32)>,
}

impl Progress {
    /// From what each of the named nodes has said about the `targets`.
    pub fn add_up(targets: &[Expected], answers: Vec<(String, Vec<Headcount>)>) -> Self {
        let (mut all, mut polls) = (Self::default(), BTreeMap::<_, Polls>::new());
        for (node, counts) in answers {
            for Headcount { target, address, stage, count } in counts {
                let laggard = |over_grpc, has, count| {
                    let key = targets[target as usize].key.clone();
                    Laggard { key, address, node: node.clone(), over_grpc, has, count }
                };
                let polls = polls.entry((target, address)).or_default();
                match stage {
                    Stage::Confirmed { over_grpc } => {
                        all.confirmed += u64::from(count);
                        polls.held += if over_grpc { 0 } else { count };
                    }
                    Stage::Behind { over_grpc, has } => {
                        all.laggards.push(laggard(over_grpc, has, count));
                        polls.held += if over_grpc { 0 } else { count };
                    }
                    Stage::Told { of, had, one_is_back } => {
                        let (told, back) =
                            polls.told.entry(of).or_insert((laggard(false, had, 0), 0));
                        told.count += count;
                        *back += u32::from(one_is_back);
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
    use crate::model::Variant;
    use crate::model::samples::{author, key};

    /// Each on a node of its own. Returns the confirmed and the missing.
    fn added_up(stages: &[(Stage, u32)]) -> (u64, u32) {
        let answer = |&(stage, count): &_| {
            ("n".to_owned(), vec![Headcount { target: 0, address: author().address, stage, count }])
        };
        let target = Expected { key: key("a"), variant: Variant::Main, md5: None };
        let progress = Progress::add_up(&[target], stages.iter().map(answer).collect());
        (progress.confirmed, progress.laggards.iter().map(|it| it.count).sum())
    }

    #[test]
    fn a_poll_that_was_answered_is_missing_until_one_comes_back_on_any_node() {
        let had = ClientMd5::Absent;
        let told = |of, one_is_back| Stage::Told { of: Some(ChangeId(of)), had, one_is_back };
        let [poll, stream] = [false, true].map(|over_grpc| Stage::Confirmed { over_grpc });
        assert_eq!(added_up(&[(told(1, false), 2), (told(1, false), 1)]), (0, 3));
        assert_eq!(added_up(&[(told(1, true), 2), (told(1, false), 1), (poll, 2)]), (2, 1));
        assert_eq!(added_up(&[(told(1, false), 1), (stream, 1)]), (1, 1));
        assert_eq!(added_up(&[(told(1, true), 1)]), (0, 0));
        assert_eq!(added_up(&[(told(1, false), 1), (told(2, false), 1), (poll, 1)]), (1, 0));
        let being_answered = Stage::Behind { over_grpc: false, has: had };
        assert_eq!(added_up(&[(told(1, false), 1), (being_answered, 1)]), (0, 1));
    }
}
