//! The routes about logins, tokens and the audit trail.

pub mod access;
pub mod imports;
pub mod logged_reads;
pub mod logins;
pub mod sso;
pub mod tokens;
pub mod whoami;
