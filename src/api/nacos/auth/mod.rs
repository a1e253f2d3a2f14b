//! The routes about logins and accounts.

pub mod accounts;
pub mod login;
