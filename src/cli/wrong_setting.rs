//! Tells the failures of `serve` that need another setting from those that a restart may mend.

use std::io::ErrorKind;

use anyhow::anyhow;

use crate::store::OpenError;

/// Marks an error, and leaves its text as it is.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct WrongSetting(pub anyhow::Error);

impl WrongSetting {
    pub fn because(reason: impl Into<String>) -> Self {
        Self(anyhow!(reason.into()))
    }
}

/// 2, as for a flag that clap refuses, tells a supervisor not to start the node again.
pub fn exit_status(error: &anyhow::Error) -> i32 {
    let data_does_not_fit = match error.downcast_ref::<OpenError>() {
        Some(OpenError::Io(_, cause)) => {
            matches!(cause.kind(), ErrorKind::AlreadyExists | ErrorKind::NotADirectory)
        }
        other => matches!(other, Some(OpenError::Foreign(..) | OpenError::Key(..))),
    };
    if error.is::<WrongSetting>() || data_does_not_fit { 2 } else { 1 }
}
