//! The words that every other room speaks. Nothing here does I/O.
//!
//! Types that derive `Serialize` are stored and sent to peers by position, not by name. Their
//! fields never change, and their enums grow only at the end.

mod command;
mod config;
mod key;
pub mod limits;
mod md5;
mod node;
#[cfg(test)]
pub mod samples;

pub use self::command::{Change, Command, FEATURE_LEVEL, Publish, Reply};
pub use self::config::{Author, Config, ConfigType, Details, Timestamp, Version};
pub use self::key::ConfigKey;
pub use self::md5::{ClientMd5, Md5};
pub use self::node::{Address, ClusterId, NodeId};

/// A value from a client that cannot be accepted, under the name that the client knows it by.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("invalid {field}: {problem}")]
pub struct Invalid {
    field: &'static str,
    problem: String,
}

impl Invalid {
    pub fn new(field: &'static str, problem: impl Into<String>) -> Self {
        Self { field, problem: problem.into() }
    }

    fn unless_within(field: &'static str, value: &str, chars_max: usize) -> Result<(), Self> {
        match value.chars().nth(chars_max) {
            None => Ok(()),
            Some(_) => Err(Self::new(field, format!("it is over {chars_max} characters long"))),
        }
    }
}
