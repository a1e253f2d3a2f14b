use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A value that no log may show.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Hidden<T>(pub T);

impl<T> fmt::Debug for Hidden<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("hidden")
    }
}

/// Argon2id, as a PHC string. Its salt makes each one unique, even for the same password.
pub type PasswordHash = Hidden<Arc<str>>;
