//! Whether this replica's data can be trusted, and what happens if not.
//!
//! [`check`] compares the replicas, and [`contradiction`] watches the leader's log. Either can
//! raise a [`doubt`], which [`rebuild`] clears by itself, or an operator through [`resolve`].

pub mod check;
pub mod contradiction;
pub mod digests;
pub mod doubt;
pub mod rebuild;
pub mod resolve;
