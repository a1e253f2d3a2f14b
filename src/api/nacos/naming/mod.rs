//! The routes about services.

pub mod arguments;
pub mod browse;
pub mod endpoints;
pub mod owners;
pub mod prometheus_sd;
pub mod registration;
pub mod service_edits;
