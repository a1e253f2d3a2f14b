//! Who is calling, and what they may do.
//!
//! A request gets a [`Caller`] only from [`Authenticator::admit_caller`], which judges its
//! credentials after the read barrier. So a change of users or grants holds on every node for the
//! next request, and a node without a quorum denies nobody: it cannot know. Each operation then
//! checks the keys that it touches.

mod access;
mod access_log;
mod accounts;
mod authenticator;
mod caller;
mod change;
mod explain;
mod first_admin;
mod grant;
mod imported_hash;
mod link;
mod logins;
mod passwords;
mod permit;
mod rehash;
mod rights;
pub mod sso;
mod state;
mod throttle;
mod tokens;

pub use self::access::{
    ADMIN_ROLE, Access, ApiToken, FIRST_ADMIN, TOKEN_PREFIX, TrustedIssuer, check_account_name,
    external_name, is_same_person,
};
#[cfg(test)]
pub use self::access::{AccessRecord, User};
pub use self::access_log::{AccessLog, LogTarget};
pub use self::accounts::{Accounts, NewToken};
pub use self::authenticator::{Authenticator, LoginPolicy};
pub use self::caller::{Caller, Credentials, Who};
#[cfg(test)]
pub use self::change::AccessChange;
pub use self::explain::{Because, Profile};
pub use self::first_admin::FirstAdmin;
pub use self::grant::{Action, Grant, Resource};
pub use self::imported_hash::check_bcrypt;
pub use self::link::{Link, Trust};
pub use self::logins::Logins;
pub use self::passwords::{hash_password, random_password};
pub use self::permit::Permit;
pub use self::rights::Rights;
pub use self::state::{ChangeAccess, confirm, load_access, withhold_signing_key};
pub use self::tokens::Login;

#[cfg(any(test, feature = "fuzzing"))]
pub mod for_fuzzing {
    pub use super::access::AccessRecord;
}
