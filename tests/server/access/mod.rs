//! Logins, users and grants.

mod accounts;
mod audit;
mod first_admin;
mod grants;
mod logins;
mod walk;
