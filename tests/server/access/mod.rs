//! Logins, users and grants.

mod accounts;
mod audit;
mod first_admin;
mod grants;
mod guessing;
mod imported;
mod logins;
mod sessions;
mod strangers;
mod switching;
mod walk;
