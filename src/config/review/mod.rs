//! Change requests: releases that wait for approvals. [`Write`](super::Write) refuses every other
//! change of a guarded config.

mod commands;
mod request;
mod service;

#[cfg(any(test, feature = "fuzzing"))]
pub use self::commands::Proposal;
pub use self::commands::{ProposeChange, ReviewRequest};
pub use self::request::{ChangeRequest, ChangeRequests, RequestState};
pub use self::service::{ProposedChange, RequestDetail, Reviews, Standing};
