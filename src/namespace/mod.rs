//! Namespaces and their settings. A config can be published without one, and outlives its deletion.

mod commands;
mod service;
mod settings;
mod state;

pub use self::commands::{CreateNamespace, DeleteNamespace, EditNamespace};
pub use self::service::NamespaceService;
pub use self::settings::{CheckSyntax, ConfigureNamespace, SettingsChange};
pub use self::state::{Namespace, Namespaces};

#[cfg(any(test, feature = "fuzzing"))]
pub mod for_fuzzing {
    pub use super::state::ReviewPolicy;
}
