//! The bugs that seeds have found, and the rare paths that too few seeds take by chance.
//!
//! A seed's history changes with the code, and would soon miss its bug. So a case keeps what
//! mattered about the seed, and tries several with that. For each bug, the patch of the same
//! name in `tests/teeth` brings it back, to show that a search still finds it.

use clap::ValueEnum;

use crate::fault::Fault;
use crate::setup::Setup;

pub const SEEDS_PER_CASE: u64 = 4;

#[derive(Clone, Copy, ValueEnum)]
pub enum Case {
    /// A leader that reached too few voters kept those from electing another
    NoStepDown,
    /// A newcomer waited for ever if the leader that added it was deposed before that committed
    NoSecondApplication,
    /// A learner that was slow to come back was forgotten, since a member had moved to its address
    ForgottenLearner,
    /// A retried removal was answered with "not a member" before it had committed
    UncommittedRemoval,
    /// A learner comes back without its data
    WipedLearner,
    /// Replicas differ, perhaps without a majority that agrees
    Dispute,
    /// A node misses so much that it needs a snapshot, perhaps with a proposal under way
    Snapshots,
}

impl Case {
    pub fn narrow(self, setup: &mut Setup) {
        (setup.voters, setup.learners, setup.faults) = match self {
            Self::NoStepDown => (4, 0, vec![Fault::Bridge]),
            Self::NoSecondApplication => (3, 0, vec![Fault::LostAdmission, Fault::Clock]),
            Self::ForgottenLearner => {
                (3, 1, vec![Fault::Readdress, Fault::Readdress, Fault::Clock])
            }
            Self::UncommittedRemoval => (3, 1, vec![Fault::Remove, Fault::Remove, Fault::Clock]),
            Self::WipedLearner => (3, 1, vec![Fault::Wipe, Fault::Wipe, Fault::Clock]),
            Self::Dispute => (3, 0, vec![Fault::Diverge, Fault::Diverge, Fault::Clock]),
            Self::Snapshots => (3, 0, vec![Fault::BrokenSnapshot, Fault::OneWay, Fault::Pause]),
        };
        (setup.is_encrypted, setup.log_bytes) = (false, 1 << 10);
    }
}
