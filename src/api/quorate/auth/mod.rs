//! The routes about logins, tokens and the audit trail.

pub mod access;
pub mod logins;
