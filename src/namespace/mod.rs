//! Namespaces and their settings. A config can be published without one, and outlives its deletion.

mod commands;
mod service;
mod state;

pub use self::commands::{CheckSyntax, CreateNamespace, DeleteNamespace, EditNamespace};
pub use self::service::NamespaceService;
pub use self::state::{Namespace, Namespaces};
