//! The routes about configs and releases.

pub mod configs;
pub mod journal;
pub mod preflight;
pub mod releases;
pub mod watch;
