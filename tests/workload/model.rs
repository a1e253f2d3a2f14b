//! What one correct server would do, for Porcupine to hold a history against.

use std::collections::BTreeMap;
use std::time::Duration;

use porcupine_rs::{CheckResult, Model, Operation};

/// Every write has a number of its own, which is its content and its author's name.
/// `None` is something that does not exist.
pub type Value = Option<u64>;

#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// A tester is among the addresses of every beta.
    Read { by_tester: bool, seen: Value },
    /// The author of the newest row in the config's history.
    Recall(Value),
    /// `won` is `None` if the client never learnt.
    Write { number: u64, kind: Write, won: Option<bool> },
}

#[derive(Clone, Copy, Debug)]
pub enum Write {
    Publish,
    Swap { from: u64 },
    Delete,
    StartBeta,
    StopBeta,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Config {
    main: Value,
    beta: Value,
    last_changed_by: Value,
}

impl Config {
    /// `None` if the write is declined.
    fn after(self, number: u64, kind: Write) -> Option<Self> {
        let (main, beta) = match kind {
            Write::Swap { from } if self.main.is_some_and(|main| main != from) => return None,
            Write::Publish | Write::Swap { .. } => (Some(number), self.beta),
            Write::Delete => (None, None),
            Write::StartBeta => (self.main, Some(number)),
            Write::StopBeta => (self.main, None),
        };
        let is_change = (main, beta) != (self.main, self.beta);
        Some(if is_change { Self { main, beta, last_changed_by: Some(number) } } else { self })
    }
}

#[derive(Clone, Debug)]
pub struct Configs;

impl Model for Configs {
    type State = Config;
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

    fn init() -> Config {
        Config::default()
    }

    fn step(&state: &Config, &(_, action): &Self::Op) -> (bool, Config) {
        match action {
            Action::Read { by_tester, seen } => {
                (seen == state.beta.filter(|_| by_tester).or(state.main), state)
            }
            Action::Recall(seen) => (seen == state.last_changed_by, state),
            Action::Write { number, kind, won } => {
                let after = state.after(number, kind);
                (won.is_none_or(|won| won == after.is_some()), after.unwrap_or(state))
            }
        }
    }
}

pub fn check(history: &[Operation<Configs>]) -> CheckResult {
    porcupine_rs::check_operations_timeout(history, Duration::from_secs(300))
}
