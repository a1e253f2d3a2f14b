//! The calls about services.

pub mod naming_session;
pub mod service_watch;
pub mod services;
