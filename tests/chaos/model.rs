//! What one correct server would do, for Porcupine to hold a history against.

use std::collections::BTreeMap;
use std::time::Duration;

use porcupine_rs::{CheckResult, Model, Operation};

/// Every publish has a value of its own. `None` is a config that does not exist.
pub type Value = Option<u64>;

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Read(Value),
    /// A publish or a delete.
    Write(Value),
    /// `won` is `None` if the client never learnt.
    Swap {
        from: u64,
        to: u64,
        won: Option<bool>,
    },
}

#[derive(Clone, Debug)]
pub struct Configs;

impl Model for Configs {
    type State = Value;
    /// A key, and what was done to it.
    type Op = (usize, Action);
    type Metadata = ();

    fn partition_operations(history: &[Operation<Self>]) -> Vec<Vec<Operation<Self>>> {
        let mut by_key = BTreeMap::<_, Vec<_>>::new();
        for operation in history {
            by_key.entry(operation.op.0).or_default().push(operation.clone());
        }
        by_key.into_values().collect()
    }

    fn init() -> Value {
        None
    }

    fn step(state: &Value, (_, action): &Self::Op) -> (bool, Value) {
        match *action {
            Action::Read(seen) => (seen == *state, *state),
            Action::Write(value) => (true, value),
            Action::Swap { from, to, won } => {
                let wins = state.is_none_or(|current| current == from);
                (won.is_none_or(|won| won == wins), if wins { Some(to) } else { *state })
            }
        }
    }
}

pub fn check(history: &[Operation<Configs>]) -> CheckResult {
    porcupine_rs::check_operations_timeout(history, Duration::from_secs(300))
}
